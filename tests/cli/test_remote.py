"""The pipeline commands, when what answers is not a healthy studio."""

import json
import threading
from argparse import Namespace
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from types import SimpleNamespace

import pytest

from studio.cli import remote
from studio.cli.main import main
from studio.design import InputError
from tests.servers import closed_address


@pytest.fixture(autouse=True)
def pauses(monkeypatch, tmp_path):
    slept = []
    monkeypatch.setattr(remote, "time", SimpleNamespace(monotonic=count(step=100).__next__, sleep=slept.append))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("VNET_STUDIO_PROJECT", "shop")
    monkeypatch.setenv("VNET_STUDIO_TOKEN", "vns_secret")
    for name in ("VNET_STUDIO_URL", "VNET_STUDIO_ALLOW_HTTP"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "network.yaml").write_text("format: 1\nname: shop\n")
    return slept


@pytest.fixture
def server(monkeypatch):
    """Gives its `answers` in turn, and then the last one again."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.asked.append(self.headers)
            status, body, headers = server.answers[min(len(server.asked), len(server.answers)) - 1]
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def do_POST(self):
            self.do_GET()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        monkeypatch.setenv("VNET_STUDIO_URL", f"http://127.0.0.1:{server.server_port}/projects/shop/")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


NOT_A_YES = {
    "a proxy's sign-in page": ((200, "<html>Sign in</html>", {}), 2),
    "a redirect": ((302, "", {"Location": "/elsewhere"}), 2),
    "another service's error": ((404, {"error": "no"}, {}), 2),
    "an empty object": ((200, {}, {}), 1),
    "a yes for other content": ((200, {"approved": True, "revision": "0" * 64, "why": ""}, {}), 1),
    "a fault": ((500, "", {}), 3),
}


@pytest.mark.parametrize(("answer", "status"), NOT_A_YES.values(), ids=list(NOT_A_YES))
def test_the_gate_stays_shut_unless_the_studio_says_yes(server, answer, status):
    server.answers = [answer]
    assert (main(["gate", "network.yaml"]), len(server.asked)) == (status, 1)


def test_a_passing_fault_is_tried_again_with_the_same_key(server, pauses):
    recorded = {"revision": "a" * 64, "stage": None}
    server.answers = [(502, "", {}), (429, "", {"Retry-After": "7"}), (201, recorded, {})]
    assert (main(["deployed", "head"]), pauses) == (0, [1, 7])
    assert len({headers["Idempotency-Key"] for headers in server.asked}) == 1


def test_a_studio_that_is_down_decides_nothing(capsys):
    with closed_address() as address:
        assert main(["gate", "network.yaml", "--url", f"http://{address}"]) == 3
    errors = capsys.readouterr().err
    assert "did not answer" in errors
    assert "vns_secret" not in errors


@pytest.mark.parametrize("state", ["running", "failed", "cancelled"])
def test_a_run_that_does_not_succeed_decides_nothing(server, tmp_path, state):
    run = {"id": "1", "state": state, "failure": "", "error": ""}
    server.answers = [(200, {"hash": "a" * 64, "merged_as": 1}, {}), (200, run, {})]
    assert (main(["pull", "--out", "out"]), (tmp_path / "out").exists()) == (3, False)


def test_netrc_does_not_displace_the_token(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server.answers = [(200, {}, {})]
    main(["gate", "network.yaml"])
    assert server.asked[0]["Authorization"] == "Bearer vns_secret"


BAD_SETTINGS = {
    "no address": (None, "shop", "vns_a", "Set VNET_STUDIO_URL, or give --url"),
    "no scheme": ("studio.invalid", "shop", "vns_a", "should be like"),
    "plain HTTP": ("http://studio.invalid", "shop", "vns_a", "unencrypted"),
    "a project's name": ("https://studio.invalid", "My shop", "vns_a", "slug"),
    "no token": ("https://studio.invalid", "shop", "", "Set VNET_STUDIO_TOKEN"),
    "an unmapped secret": ("https://studio.invalid", "shop", "$(studioToken)", "mapped"),
}


@pytest.mark.parametrize(("url", "project", "token", "cause"), BAD_SETTINGS.values(), ids=list(BAD_SETTINGS))
def test_a_bad_setting_is_refused_before_any_request(monkeypatch, url, project, token, cause):
    monkeypatch.setenv("VNET_STUDIO_TOKEN", token)
    with pytest.raises(InputError, match=cause):
        remote.Studio(Namespace(url=url, project=project))
