"""Moving rules, and pasting them from a spreadsheet."""

import pytest

from frontend.editing.order import move_edits
from frontend.editing.pasted import pasted_edits
from studio.design import InputError, edited
from tests.cast import allow, small_design
from tests.frontend.designs import everything

RULES = "nsgs/web/rules"
HEADINGS = "Rule name\tPriority\tDirection\tAction\tProtocol\tSource\tDestination\tPort\n"


def nsg_with(priorities, **nsg):
    rules = [allow(1000 + priority, priority, name=name) for name, priority in priorities.items()]
    included = {"reserved_priorities": "100-199", "rules": [allow(22, 199, name="included")]}
    return edited(small_design(), {"rule_sets/base": included, "nsgs/web": {"rules": rules, **nsg}})


MOVES = {
    "up into a gap": ({"a": 200, "b": 300, "c": 400}, "c", -1, {"a": 200, "c": 290, "b": 300}),
    "down into a gap": ({"a": 200, "b": 300, "c": 400}, "a", 1, {"b": 300, "a": 310, "c": 400}),
    "into a narrow gap": ({"a": 200, "b": 204, "c": 400}, "c", -1, {"a": 200, "c": 202, "b": 204}),
    "with no gap, by a swap": ({"a": 200, "b": 201, "c": 202}, "c", -1, {"a": 200, "c": 201, "b": 202}),
    "to the top of Azure's range": ({"a": 100, "b": 110}, "b", -1, {"b": 100, "a": 110}),
}


@pytest.mark.parametrize(("before", "name", "places", "after"), MOVES.values(), ids=list(MOVES))
def test_a_moved_rule_gets_a_priority_between_its_new_neighbours(before, name, places, after):
    design = nsg_with(before)
    moved = edited(design, move_edits(design, f"{RULES}/{name}", places))
    assert [(rule.name, rule.priority) for rule in moved.custom_rules("web")] == list(after.items())


def test_a_move_keeps_out_of_a_reserved_band():
    design = nsg_with({"a": 200, "b": 210}, rule_sets=["base"])
    assert move_edits(design, f"{RULES}/b", -1) == {f"{RULES}/b/priority": 200, f"{RULES}/a/priority": 210}
    with pytest.raises(InputError, match="other side of included"):
        move_edits(design, f"{RULES}/a", -1)


def test_a_firewalls_rule_moves_in_its_list():
    design = edited(everything(), {"firewalls/fw/network_rules/last": {"ports": 53}})
    moved = edited(design, move_edits(design, "firewalls/fw/network_rules/last", -1))
    assert [rule.name for rule in moved.firewalls["fw"].network_rules] == ["last", "web"]
    with pytest.raises(InputError, match="already the first"):
        move_edits(moved, "firewalls/fw/network_rules/last", -1)


def pasted(text, collection=RULES, design=None):
    design = design or small_design()
    return edited(design, pasted_edits(design, collection, text))


SAME_RULE = {
    "cells from Excel": HEADINGS + "Dns\t300\tInbound\tAllow\tUDP\tsubnet:app/data\t*\t53, 5353\r\n",
    "no headings": "Dns\t300\tin\tpermit\tudp\tsubnet:app/data\tAny\t53;5353",
    "CSV with a title": "Our rules\n\nName,Direction,Access,Port,Source,Protocol,Priority\n"
    'Dns,Inbound,Allow,"53,5353",subnet:app/data,17,300',
    "a cell of two lines": HEADINGS + 'Dns\t300\tInbound\tAllow\tUdp\tsubnet:app/data\t-\t"53\n5353"\n\t\t\n',
}


@pytest.mark.parametrize("text", SAME_RULE.values(), ids=list(SAME_RULE))
def test_rows_read_alike_however_they_were_copied(text):
    assert pasted(text) == edited(small_design(), {f"{RULES}/Dns": allow([53, 5353], protocol="Udp")})


def test_fifty_rows_without_priorities_get_them_in_order_ahead_of_the_closing_deny():
    design = pasted("".join(f"R{n}\t\tInbound\tAllow\tTcp\t*\t*\t{8000 + n}\n" for n in range(50)))
    assert [rule.name for rule in design.custom_rules("web")] == ["Https", *(f"R{n}" for n in range(50)), "Deny-All"]


def test_rows_are_set_closer_where_round_priorities_would_run_out():
    design = edited(small_design(), {f"{RULES}/Deny-All/priority": 301})
    rows = [f"R{n}\t\tInbound\tAllow\tTcp\t*\t*\t{8000 + n}\n" for n in range(101)]
    chosen = [rule.priority for rule in pasted("".join(rows[:50]), design=design).custom_rules("web")]
    assert chosen == [200, *range(201, 301, 2), 301]
    with pytest.raises(InputError, match="only 100 of 101 are free"):
        pasted("".join(rows), design=design)


def test_rows_without_priorities_go_ahead_of_a_closing_deny_that_is_pasted_with_them():
    design = pasted("Rest\t4096\tOutbound\tDeny\t*\t*\t*\t*\nDns\t\tOutbound\tAllow\tUdp\t*\t*\t53")
    assert [rule.priority for rule in design.custom_rules("web") if rule.direction == "Outbound"] == [100, 4096]


def test_a_row_changes_only_the_columns_that_it_has():
    rule = pasted("Name\tDirection\tAccess\tPort\nHttps\tInbound\tAllow\t8443").nsgs["web"].rules[0]
    assert (rule.priority, rule.source, rule.ports) == (200, ("vnet:app",), ("8443",))


def test_routes_are_pasted_under_the_pages_own_headings():
    text = "Name\tPrefix\tNext hop\tNext hop IP\nlab\t10.9.0.0/16\tNone\t"
    route = pasted(text, "route_tables/out/routes", everything()).route_tables["out"].routes[-1]
    assert (route.name, route.prefix, route.next_hop) == ("lab", "10.9.0.0/16", "None")


REFUSED = {
    "a bad cell": (HEADINGS + "A\t300\tin\tallow\ttcp\t*\t*\t1\nB\t310\tin\tmaybe\ttcp\t*\t*\t2", "line 3: access"),
    "a name twice": (
        HEADINGS + "A\t300\tin\tallow\ttcp\t*\t*\t1\nA\t310\tin\tallow\ttcp\t*\t*\t2",
        "line 2 has the name",
    ),
    "a row cut short": (HEADINGS + "A\t300\tin\tallow\ttcp", "ends before this column"),
    "a heading that may be the source": (
        HEADINGS.replace("Source", "Origin") + "A\t300\tin\tallow\ttcp\t10.0.0.1\t*\t1",
        "no column for source",
    ),
    "a list without quotation marks": ("A,300,in,allow,tcp,*,*,1\nB,310,in,allow,tcp,*,*,80,443", "more than 8 cells"),
    "several NSGs": (
        "NSG\t" + HEADINGS + "x\tA\t300\tin\tallow\ttcp\t*\t*\t1\ny\tB\t310\tin\tallow\ttcp\t*\t*\t1",
        "several NSGs",
    ),
    "no names": (HEADINGS + "\t300\tin\tallow\ttcp\t*\t*\t1\n" * 2, "line 3: name: is required"),
    "prose": ("Please open port 22.", "start with a row of headings"),
}


@pytest.mark.parametrize(("text", "said"), REFUSED.values(), ids=list(REFUSED))
def test_rows_that_could_be_misread_are_refused(text, said):
    with pytest.raises(InputError, match=said):
        pasted(text)


def test_a_preview_saves_nothing(cast, editor):
    editor.open(f"merged/paste/{RULES}/").press("Preview", rows=SAME_RULE["no headings"])
    assert "Added Rule web/Dns" in editor.text
    assert cast.project.changes.count() == 1
    assert editor.press("Save as a new change").design == pasted(SAME_RULE["no headings"])


def test_the_arrows_move_a_rule_and_say_when_it_can_go_no_further(editor):
    editor.open("merged/resources/nsgs/web/").press("Move Https down")
    assert [rule.name for rule in editor.design.custom_rules("web")] == ["Deny-All", "Https"]
    assert "already the last" in editor.press("Move Https down").text
