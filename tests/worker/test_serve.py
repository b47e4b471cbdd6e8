"""The embedded studio as a real process on loopback. A team's is in `tests/deployment`."""

import socket
import sys

import psutil

from studio.cli.main import main
from tests.deployment.scripts import Caller, address_in, has_ended, password_in, until
from tests.servers import Program, plain_environment, running


def sign_in(studio, email):
    said = studio.log.read_text()
    return Caller(address_in(said)).sign_in(email, password_in(said))


def test_the_demo_tells_its_story_and_outlives_a_kill():
    serve = [sys.executable, "-m", "studio.cli", "serve", "--demo", "--port", "0", "--data", "data"]
    with running(Program, serve, environment=plain_environment(), ready="Ctrl-C") as studio:
        approver = sign_in(studio, "approver@demo.example")
        [approver.project] = (each["slug"] for each in approver.call("GET", "projects/", 200)["results"])
        [waiting] = approver.call("GET", "changes/?state=in_review", 200)["results"]
        review = approver.finished(f"runs/{waiting['check']['id']}/")["result"]
        assert {port for box in review["diff"]["closed"] for port in box["ports"]} == {"4443"}
        assert {finding["new"] for finding in review["findings"] if finding["severity"] == "error"} == {True}

        first_password = password_in(studio.log.read_text())
        asked = approver.call("POST", "runs/", 202, kind="reach")
        children = psutil.Process(studio.process.pid).children()
        studio.process.kill()
        studio.process.wait()
        studio.log.unlink()
        studio.start()
        assert password_in(studio.log.read_text()) != first_password
        editor = sign_in(studio, "editor@demo.example")
        editor.project = approver.project
        assert editor.finished(f"runs/{asked['id']}/")["result"]["cells"]
        assert [editor.call("GET", route, 200)["count"] for route in ("changes/", "snapshots/")] == [3, 1]
        until(lambda: all(map(has_ended, children)))
        studio.stop()
        assert (studio.process.returncode, "Traceback" in studio.log.read_text()) == (0, False)


def test_a_port_that_is_taken_is_a_clear_error(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1])]) == 2
    assert "Try another --host or --port" in capsys.readouterr().err
