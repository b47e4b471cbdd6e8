"""The real commands, as processes on loopback."""

import os
import re
import socket
import sys
import time
from contextlib import ExitStack

import psutil
import requests

from studio.cli.main import main
from tests.cast import SMALL_DESIGN
from tests.servers import START_SECONDS, Server, running


class Studio(Server):
    """`vnet-studio serve`, or with `arguments` another Python module beside it."""

    def __init__(self, folder, *options, arguments=None, **variables):
        super().__init__(folder)
        self.url = f"http://127.0.0.1:{self.port}"
        self.arguments = arguments or ["studio.cli", "serve", "--port", str(self.port), *options]
        self.is_web = not arguments
        self.variables = {"VNET_STUDIO_DATA": f"{folder}/data", **variables}

    def command(self):
        return [sys.executable, "-m", *self.arguments]

    def process_options(self):
        ours = ("VNET_STUDIO_", "DJANGO_", "DATABASE_URL", "REDIS_URL")
        return {
            "env": {name: value for name, value in os.environ.items() if not name.startswith(ours)} | self.variables
        }

    def is_ready(self):
        return not self.is_web or self.log.read_text().endswith("Press Ctrl-C to stop.\n")

    def sign_in(self, email, printed=None):
        password = re.findall(r"Password.*: (\S+)", printed or self.log.read_text())[-1]
        session = requests.Session()
        session.trust_env = False
        session.get(f"{self.url}/accounts/login/")
        form = {"login": email, "password": password, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
        assert session.post(f"{self.url}/accounts/login/", form, allow_redirects=False).status_code == 302

        def call(path, body=None, **options):
            method, headers = "POST" if body or options else "GET", {"X-CSRFToken": session.cookies["csrftoken"]}
            response = session.request(method, f"{self.url}/api/v1/{path}", json=body, headers=headers, **options)
            assert response.ok, response.text
            return response.json()

        return call


def outcome(call, project, run_id):
    deadline = time.monotonic() + START_SECONDS
    while (run := call(f"projects/{project}/runs/{run_id}/"))["state"] in ("queued", "running"):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return run


def test_the_demo_tells_its_story_and_outlives_a_kill():
    with running(Studio, "--demo") as studio:
        call = studio.sign_in("approver@demo.example")
        [project] = (each["slug"] for each in call("projects/")["results"])
        [waiting] = call(f"projects/{project}/changes/?state=in_review")["results"]
        review = outcome(call, project, waiting["check"]["id"])["result"]
        assert {port for box in review["diff"]["closed"] for port in box["ports"]} == {"4443"}
        assert {finding["new"] for finding in review["findings"] if finding["severity"] == "error"} == {True}

        first_password = studio.log.read_text()
        asked = call(f"projects/{project}/runs/", {"kind": "reach"})
        children = psutil.Process(studio.process.pid).children()
        studio.process.kill()
        studio.process.wait()
        studio.log.unlink()
        studio.start()
        assert studio.log.read_text() != first_password
        call = studio.sign_in("editor@demo.example")
        assert outcome(call, project, asked["id"])["result"]["cells"]
        assert len(call(f"projects/{project}/changes/")["results"]) == 3
        assert len(call(f"projects/{project}/snapshots/")["results"]) == 1
        assert all(not child.is_running() or child.status() == "zombie" for child in children)
        studio.stop()
        assert (studio.process.returncode, "Traceback" in studio.log.read_text()) == (0, False)


def test_a_team_runs_the_same_code_on_postgresql_and_redis(empty_postgres_url, redis_url, tmp_path):
    shared = {"DATABASE_URL": empty_postgres_url, "REDIS_URL": redis_url, "VNET_STUDIO_DATA": str(tmp_path)}

    def command(*arguments):
        with running(Studio, arguments=["studio.cli", *arguments], **shared) as done:
            return done.process.wait(START_SECONDS), done.log.read_text()

    status, printed = command("account", "first@example.com")
    assert (status, "vnet-studio migrate" in printed) == (2, True)
    assert command("migrate")[0] == 0
    _, printed = command("account", "first@example.com", "--operator")
    with ExitStack() as stack:
        call = stack.enter_context(running(Studio, **shared)).sign_in("first@example.com", printed)
        stack.enter_context(running(Studio, arguments=["celery", "-A", "worker", "worker"], **shared))
        project = call("projects/", {"name": "Shop"})["slug"]
        run = call(f"projects/{project}/imports/", files={"files": ("shop.yaml", SMALL_DESIGN)})
        assert outcome(call, project, run["id"])["result"]["change"] == 1
        check = call(f"projects/{project}/changes/1/")["check"]
        assert outcome(call, project, check["id"])["result"]["intents"][0]["status"] == "holds"


def test_a_port_that_is_taken_is_a_clear_error(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1])]) == 2
    assert "Try another --host or --port" in capsys.readouterr().err
