"""No container engine is needed: the file is validated, and its very commands are run as plain processes."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cast import SMALL_DESIGN
from tests.deployment.scripts import Caller, command, password_in, until
from tests.deployment.studios import BIN, ROOT, SERVICES, WORKERS, team
from tests.servers import plain_environment


@pytest.fixture
def configure(docker_compose, tmp_path):
    """Reads a copy of the file, beside a `.env` of the test's own."""

    def read(settings):
        shutil.copy(ROOT / "compose.yaml", tmp_path)
        (tmp_path / ".env").write_text(settings)
        environment = {name: value for name, value in plain_environment().items() if name != "POSTGRES_PASSWORD"}
        arguments = [docker_compose, "config", "--format", "json"]
        return subprocess.run(arguments, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return read


def test_there_is_no_default_password(configure):
    refused = configure("")
    assert refused.returncode != 0
    assert "set POSTGRES_PASSWORD" in refused.stderr


def test_only_the_web_server_is_published_and_only_on_loopback(configure):
    services = json.loads(configure("POSTGRES_PASSWORD=a\nVNET_STUDIO_LOG_LEVEL=info").stdout)["services"]
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())]
    assert published == [("web", "127.0.0.1")]
    assert services["long-worker"]["environment"]["VNET_STUDIO_LOG_LEVEL"] == "info"


def test_every_service_that_keeps_running_has_a_health_check(configure):
    services = json.loads(configure("POSTGRES_PASSWORD=a").stdout)["services"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]


@pytest.fixture
def composed():
    with team() as studio:
        for name in SERVICES.keys() - {"migrate", "postgres", "redis"}:
            service = studio.start(name)
            ours = {variable for variable in service.environment if variable.startswith(("VNET_", "DATABASE", "REDIS"))}
            assert ours <= SERVICES[name]["environment"].keys()
            command(*service.health_check, environment=service.environment)
        yield studio
        for service in studio.services:
            assert service.process.poll() is None, service.said
            service.stop()
            assert (service.process.returncode, "Traceback" in service.said) == (0, False), service.said
            service.heartbeat.unlink(missing_ok=True)
            assert subprocess.run(service.health_check, env=service.environment, capture_output=True).returncode


def test_a_script_completes_a_review_with_tokens(composed, tmp_path):
    url, environment = composed.url, composed.environment

    def person(email):
        password = password_in(command(BIN / "vnet-studio", "account", email, environment=environment))
        return Caller(url).sign_in(email, password)

    author, reviewer = person("author@example.com"), person("reviewer@example.com")
    slug = author.call("POST", "projects/", 201, name="Shop")["slug"]
    project, change = f"projects/{slug}/", f"projects/{slug}/changes/1/"
    link = author.call("POST", f"{project}invitations/", 201, email="reviewer@example.com", role="approver")["link"]
    reviewer.call("POST", "invitations/accept/", 200, secret=link.split("/")[-2])
    token = author.call("POST", f"{project}tokens/", 201, name="Pipeline", role="editor")["secret"]
    pipeline = Caller(url, token)
    bot = Caller(url, reviewer.call("POST", f"{project}tokens/", 201, name="Bot", role="approver")["secret"])

    def studio(*arguments):
        variables = plain_environment(
            VNET_STUDIO_URL=url, VNET_STUDIO_PROJECT=slug, VNET_STUDIO_TOKEN=token, no_proxy="*"
        )
        return json.loads(
            command(BIN / "vnet-studio", *arguments, "--format", "json", environment=variables, cwd=tmp_path)
        )

    (tmp_path / "network.yaml").write_text(SMALL_DESIGN)
    revision = studio("push", "network.yaml", "--wait")["revision"]
    thread = bot.call("POST", f"{change}threads/", 201, resource="nsgs/data/rules/Sql", body="Is it encrypted?")["id"]
    pipeline.call("POST", f"{change}threads/{thread}/comments/", 201, body="Yes.")
    bot.call("PATCH", f"{change}threads/{thread}/", 200, resolved=True)
    bot.call("POST", f"{change}approve/", 403, revision=revision)
    author.call("POST", f"{change}approve/", 403, revision=revision)
    pipeline.call("POST", f"{change}merge/", 409, revision=revision)
    reviewer.call("POST", f"{change}approve/", 201, revision=revision)
    pipeline.call("POST", f"{change}merge/", 200, revision=revision)

    assert "Approved by reviewer@example.com" in studio("gate", "network.yaml")["why"]
    assert studio("pull", "--out", "out")["files"][0] == str(Path("out/main.bicep"))
    assert studio("deployed", revision) == {"revision": revision, "stage": None}
    assert pipeline.call("GET", f"{project}audit/verification/", 200)["fault"] == ""

    trace = pipeline.call("POST", f"{project}traces/", 202, question="10.1.0.4 to 10.1.1.4 1433")
    assert pipeline.finished(f"{project}runs/{trace['id']}/")["result"]["verdict"] == "allowed"

    def logged(service, message):
        records = [record for each in composed.services if each.name == service for record in each.records]
        return [record for record in records if record["message"] == message]

    [queued] = (record for record in logged("web", "Run queued") if record["run_id"] == trace["id"])
    [asked] = (record for record in logged("web", "Request answered") if record["request_id"] == queued["request_id"])
    assert (asked["route"], asked["project"], asked["status"]) == ("/api/v1/projects/<str:project>/traces/", slug, 202)
    until(lambda: [record["run_id"] for record in logged(WORKERS[0], "Run ended")] == [trace["id"]])
    assert not [each.name for each in composed.services if token in each.said or link.split("/")[-2] in each.said]
