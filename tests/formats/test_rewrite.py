import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.design import dump_json, edited, parse_design, resources
from studio.formats.rewrite import rewrite_design, saved_like

TEXT = """\
# Zürich's network 🌍
format: 1
name: shop  # the name
vnets:
  v:
    address_space: [10.0.0.0/16]
    subnets:
      a: {prefixes: [10.0.0.0/24], nsg: lines}  # first
      b:
        prefixes:
        - 10.0.1.0/24
        description: |
          Two
          lines

# The NSGs
nsgs:
  lines:
    rules:
      # For the web
      - {name: Web, priority: 100, <<: &in {direction: inbound, access: allow}, ports: 443}  # why
      - {name: Ssh, priority: 110, <<: *in, ports: "22"}
      - {name: Deny, priority: 4000, direction: Inbound, access: Deny}
  blocks:
    rules:
    - name: Old  # kept
      priority: 100
      direction: Inbound
      access: Allow
  flow: {rules: [{name: A, priority: 100, <<: *in}, {name: B, priority: 110, <<: *in}]}
  empty:
    rules: []  # none yet
  bare:
route_tables:
  one: &table
    routes:
      - {name: default, prefix: 0.0.0.0/0, next_hop: Internet}
  two: *table
"""
RULE = {"priority": 200, "direction": "Inbound", "access": "Allow"}
LINE = "{name: New, priority: 200, direction: Inbound, access: Allow}"
ROUTE = {"prefix": "10.9.0.0/16", "next_hop": "None"}


def rewritten(edits, text=TEXT):
    new = edited(parse_design(text), edits)
    result = rewrite_design(text, new)
    assert result.kept_layout
    assert parse_design(result.text) == new
    return result.text


CHANGES = {
    "a rule joins one-line rules": (
        {"nsgs/lines/rules/New": RULE},
        "access: Deny}\n",
        f"access: Deny}}\n      - {LINE}\n",
    ),
    "a rule joins block rules as a block": (
        {"nsgs/blocks/rules/New": RULE},
        "      access: Allow\n",
        "      access: Allow\n    - name: New\n      priority: 200\n      direction: Inbound\n      access: Allow\n",
    ),
    "a rule joins a flow list": ({"nsgs/flow/rules/New": RULE}, "*in}]}", f"*in}}, {LINE}]}}"),
    "the first rule": (
        {"nsgs/empty/rules/New": RULE},
        "rules: []  # none yet\n",
        f"rules:  # none yet\n      - {LINE}\n",
    ),
    "under a bare key": ({"nsgs/bare/rules/New": RULE}, "  bare:\n", f"  bare:\n    rules:\n      - {LINE}\n"),
    "one field": ({"nsgs/lines/rules/Ssh/priority": 120}, "Ssh, priority: 110", "Ssh, priority: 120"),
    "a merged field": ({"nsgs/lines/rules/Ssh/access": "Deny"}, 'ports: "22"}', 'ports: "22", access: Deny}'),
    "a field goes": ({"vnets/v/subnets/a/nsg": None}, ", nsg: lines}", "}"),
    "after a block of text": ({"vnets/v/subnets/b/nsg": "flow"}, "  lines\n", "  lines\n        nsg: flow\n"),
    "a rule goes": ({"nsgs/flow/rules/A": None}, "{name: A, priority: 100, <<: *in}, ", ""),
    "a resource goes": ({"nsgs/bare": None}, "  bare:\n", ""),
    "a new section": ({"asgs/web": {}}, "  two: *table\n", "  two: *table\nasgs:\n  web: {}\n"),
}


@pytest.mark.parametrize(("edits", "before", "after"), CHANGES.values(), ids=list(CHANGES))
def test_only_what_changed_is_touched(edits, before, after):
    assert TEXT.count(before) == 1
    assert rewritten(edits) == TEXT.replace(before, after)


def test_an_unchanged_design_is_the_same_text():
    assert rewritten({}, TEXT.rstrip()) == TEXT.rstrip()


@pytest.mark.parametrize("table", ["one", "two"])
def test_a_change_does_not_travel_through_an_alias(table):
    design = parse_design(rewritten({f"route_tables/{table}/routes/new": ROUTE}))
    assert {key: len(each.routes) for key, each in design.route_tables.items()} == {"one": 1, "two": 1, table: 2}


def test_deleting_an_anchor_leaves_its_users_whole():
    assert "{name: Ssh, priority: 110, <<: {direction: inbound, access: allow}" in rewritten(
        {"nsgs/lines/rules/Web": None}
    )


def test_a_rule_put_first_goes_above_the_comment_of_the_old_first():
    rules = parse_design(TEXT).nsgs["lines"].rules
    assert f"- {LINE}\n      # For the web\n" in rewritten({"nsgs/lines/rules": [{"name": "New", **RULE}, *rules]})


def test_json_stays_json():
    text = rewritten({"nsgs/bare/rules/New": RULE}, dump_json(parse_design(TEXT)))
    assert json.loads(text)["nsgs"]["bare"] == {"rules": [{"name": "New", **RULE}]}


def test_line_ends_and_the_mark_are_kept():
    assert saved_like(codecs.BOM_UTF8 + b"a\r\nb\r\n", "é\n") == codecs.BOM_UTF8 + "é\r\n".encode()
    assert saved_like(b"a\n", "b\n") == b"b\n"


ENTRIES = [path for path, _ in resources(parse_design(TEXT)) if "/rules/" in path or "/routes/" in path]
EDITS = [
    *((path, None) for path in ENTRIES),
    *((f"nsgs/{nsg}/rules/N", RULE | {"description": "a: #b, 'c'\n"}) for nsg in parse_design(TEXT).nsgs),
    *((f"nsgs/{nsg}/description", "007") for nsg in parse_design(TEXT).nsgs),
    *((f"route_tables/{table}/routes/n", ROUTE) for table in ("one", "two", "three")),
    ("vnets/v/subnets/b/description", None),
    ("vnets/v/subnets/b/prefixes", ["10.0.2.0/24"]),
    ("vnets/v/subnets/c", {"prefixes": ["10.0.3.0/24"]}),
]


@given(st.lists(st.sampled_from(EDITS), max_size=8))
def test_any_mix_of_edits_keeps_the_comments_outside_them(edits):
    text = rewritten(dict(edits))
    assert all(comment in text for comment in ("# Zürich's network 🌍", "# the name", "# first", "# The NSGs"))
