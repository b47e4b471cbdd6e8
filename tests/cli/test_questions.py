"""trace, routes, reach and diff, as a pipeline and a person call them."""

import json

import pytest

from studio.cli.main import main
from studio.design import dump_yaml, edited
from tests.engine.networks import ESTATE


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.yaml").write_text(dump_yaml(ESTATE))
    wider = {"firewalls/wall/network_rules/postings/ports": "5432-5433"}
    (tmp_path / "new.yaml").write_text(dump_yaml(edited(ESTATE, wider)))
    (tmp_path / "unread.yaml").write_text(dump_yaml(edited(ESTATE, {"nsgs/ledger/unknown": "not in the files"})))

    def run(line):
        status = main(line.split())
        out, err = capsys.readouterr()
        return status, json.loads(out) if "json" in line and out else out or err

    return run


@pytest.mark.parametrize(
    ("line", "status", "shown"),
    [
        ("trace old.yaml web to ledger 5432", 0, "Allowed through wall."),
        ("trace old.yaml --from 10.101.0.4 --to 10.102.0.4 --protocol tcp --port 22", 1, "No rule of firewall wall"),
        ("trace old.yaml web to ledger 5432-5433", 1, "shop/web to bank/ledger, TCP 5433"),
        ("trace unread.yaml web to ledger 5432", 3, "something that was not read"),
        ("trace old.yaml --source-port 1024 web to ledger 5432", 0, "Allowed through wall."),
        ("trace old.yaml --from web", 2, "Give --from and --to"),
        ("trace missing.yaml web to ledger", 2, "missing.yaml"),
        ("routes old.yaml core/tools", 0, "and 17 more system routes to None"),
        ("reach old.yaml --from branch --to shop", 0, "branch to shop/web, TCP 443"),
        ("reach unread.yaml", 3, "may or may not connect"),
        ("diff old.yaml new.yaml", 1, "shop/web to bank/ledger, TCP 5433"),
        ("diff old.yaml old.yaml", 0, "No flow is opened"),
        ("diff old.yaml unread.yaml", 3, "UNCERTAIN"),
    ],
)
def test_text_and_exit_status(run, line, status, shown):
    found, text = run(line)
    assert found == status
    assert shown in text


def test_an_option_cannot_be_abbreviated(run, capsys):
    with pytest.raises(SystemExit, match="2"):
        run("diff old.yaml new.yaml --form text")
    assert "unrecognized arguments: --form" in capsys.readouterr().err


def test_json_has_the_fields_that_pipelines_read(run):
    _, trace = run("trace old.yaml branch to web 443 --format json")
    assert (trace["verdict"], trace["reason"], trace["decided_by"], trace["egress"]) == ("allowed", None, None, None)
    assert trace["via"] == ["gateways/link", "firewalls/wall"]
    assert trace["forward"][0]["resource"] == trace["reply"][-2]["resource"] == "gateways/link"
    _, routes = run("routes old.yaml shop/web --format json")
    assert [row["next_hop_ip"] for row in routes if row["source"] == "User"] == ["10.100.0.4"]
    _, diff = run("diff old.yaml new.yaml --format json")
    assert ([box["ports"] for box in diff["opened"]], diff["closed"]) == ([["5433"]], [])
    assert diff["resources"][0]["resource"] == "firewalls/wall/network_rules/postings"


def test_a_sheet_of_flows_is_traced_in_order_however_it_was_saved(run, tmp_path):
    sheet = "From;To;Protocol;Port\r\n10.101.0.4;10.102.0.4;TCP;5432\r\n\r\n10.101.0.4;10.102.0.4;icmp;\r\n"
    (tmp_path / "flows.csv").write_text(sheet, encoding="utf-8-sig")
    status, traces = run("trace old.yaml --flows flows.csv --format json")
    assert (status, [trace["verdict"] for trace in traces]) == (1, ["allowed", "denied"])
    (tmp_path / "flows.csv").write_text("from,to,protocol,port\nweb,ledger,tcp,1\nweb,ledger,tcp,99999\n")
    status, error = run("trace old.yaml --flows flows.csv")
    assert (status, error.split(": ")[:2]) == (2, ["flows.csv:3", "port"])
