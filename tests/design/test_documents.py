"""Reading, writing and comparing designs."""

import json
from pathlib import Path

import jsonschema
import pytest

from studio.design import (
    InputError,
    compare_designs,
    design_schema,
    dump_json,
    dump_yaml,
    edited,
    load_design,
    parse_design,
    resource_at,
    revision_hash,
    to_data,
)
from tests.engine.networks import ESTATE, FLAT, rule

TEXT = """\
name: tiny
vnets:
  main:
    address_space: 10.0.0.0/16
    subnets:
      web: {prefixes: [10.0.1.0/24], nsg: web}
nsgs:
  web:
    rules:
      - name: In
        priority: 100
        direction: inbound
        access: ALLOW
        source: internet
        ports: 443
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("ports: 443", "prots: 443", r"tiny.yaml:15: .*Did you mean 'ports'"),
        ("ports: 443", "ports: 443-80", r"tiny.yaml:15: nsgs/web/rules/In/ports: .*backwards"),
        ("nsg: web}", "nsg: wbe}", r"tiny.yaml:6: .*no NSG named 'wbe'. Did you mean 'web'"),
        ("10.0.1.0/24", "10.0.1.7/24", r"tiny.yaml:6: .*host bits"),
        ("source: internet", "source: Intrenet", r"tiny.yaml:14: .*Did you mean 'Internet'"),
        ("direction: inbound", "direction: sideways", r"tiny.yaml:12: .*Inbound, Outbound"),
        ("        priority: 100\n", "", r"tiny.yaml:10: .*priority"),
        ("name: tiny", "name: tiny\nname: again", r"tiny.yaml:2: "),
        ("name: tiny", "format: 2", r"tiny.yaml:1: .*format"),
        ("name: tiny", "groups: {a: ['group:a']}", r"includes itself"),
        ("[10.0.1.0/24]", "[10.0.1.0/24", r"tiny.yaml:\d+: "),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(old, new, expected):
    with pytest.raises(InputError, match=expected):
        parse_design(TEXT.replace(old, new), "tiny.yaml")


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-16"),
        b"---\n" + TEXT.encode(),
        TEXT.replace("  ", "\xa0 ").replace("name: ", "name:\xa0").encode(),
    ],
    ids=["mark", "crlf", "utf-16", "document start", "no-break spaces"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content, tmp_path):
    (path := tmp_path / "tiny.yaml").write_bytes(content)
    assert load_design(path) == parse_design(TEXT)


def alias_bomb():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["a0: &a0 [x]", *levels])


@pytest.mark.parametrize("text", ["", "[" * 5000, "\x00\x01", "- a list", alias_bomb()], ids=range(5))
def test_what_is_not_a_design_is_refused(text):
    with pytest.raises(InputError, match=r"odd\.yaml"):
        parse_design(text, "odd.yaml")


@pytest.mark.parametrize("design", [FLAT, ESTATE])
def test_yaml_and_json_read_back_the_same_and_fit_the_schema(design):
    assert parse_design(dump_yaml(design)) == parse_design(dump_json(design)) == design
    jsonschema.validate(to_data(design), design_schema())


def test_the_published_schema_is_current():
    published = Path(__file__).parents[2] / "docs" / "design.schema.json"
    assert json.loads(published.read_text()) == design_schema(), "Run: vnet-studio schema > docs/design.schema.json"


def test_the_hash_follows_meaning_and_not_spelling():
    respelt = TEXT.replace("ports: 443", 'ports: ["443"]\n        protocol: "*"').replace("ALLOW", "Allow")
    assert revision_hash(parse_design(respelt)) == revision_hash(parse_design(TEXT))
    assert revision_hash(parse_design(TEXT.replace("443", "444"))) != revision_hash(parse_design(TEXT))


def test_the_order_of_firewall_rules_is_content_and_that_of_routes_is_not():
    def reversed_at(path):
        holder, _, field = path.rpartition("/")
        return edited(ESTATE, {path: getattr(resource_at(ESTATE, holder), field)[::-1]})

    assert revision_hash(reversed_at("route_tables/inward/routes")) == revision_hash(ESTATE)
    assert revision_hash(reversed_at("firewalls/wall/network_rules")) != revision_hash(ESTATE)


def test_a_design_cannot_be_changed_in_place():
    with pytest.raises(TypeError, match="immutable"):
        FLAT.nsgs["other"] = FLAT.nsgs["back"]


def test_an_edit_is_checked_and_compared_by_resource():
    changes = {"nsgs/back/rules/no": rule(100, "In", "Deny"), "vnets/main/subnets/front/route_table": None}
    found = compare_designs(FLAT, edited(FLAT, changes))
    assert [(change.resource, change.change) for change in found] == [
        ("vnets/main/subnets/front", "changed"),
        ("nsgs/back/rules/no", "added"),
    ]
    with pytest.raises(InputError, match="no NSG named 'back'"):
        edited(FLAT, {"nsgs/back": None})
