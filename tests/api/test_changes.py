import pytest

from studio.design import revision_hash, to_data
from tests.api.clients import Api, error_of
from tests.cast import SMALL_DESIGN, allow, run_queued_work, small_design

RULE = "nsgs/web/rules/Metrics"


@pytest.fixture
def draft(api):
    return api.post("changes/", {"title": "First", "design": SMALL_DESIGN})


def rule_names(api, change, nsg="web"):
    return [rule["name"] for rule in api.rows(f"revisions/{change['head']}/nsgs/{nsg}/rules/") if rule["written_at"]]


def test_a_design_is_the_same_as_text_as_an_object_or_by_its_revision(api, draft):
    expected = revision_hash(small_design())
    bodies = [{"design": to_data(small_design())}, {"revision": expected[:7]}]
    assert [api.post("changes/", {"title": "A"} | body).json()["head"] for body in bodies] == [expected] * 2
    assert api.get(f"revisions/{draft.json()['head']}/design/").json()["design"] == to_data(small_design())
    yaml = api.get(f"revisions/{expected}/design/yaml/").text
    assert api.post("changes/", {"title": "A", "design": yaml}).json()["head"] == expected


def test_a_save_needs_the_etag_of_the_latest_copy(api, draft):
    def save(port, **headers):
        return api.send("PUT", f"changes/1/resources/{RULE}/", {"content": allow(port)}, **headers)

    error_of(save(1), 428)
    saved = save(2, If_Match=draft["ETag"])
    assert error_of(save(3, If_Match=draft["ETag"]), 412)["code"] == "stale"
    head = api.get("changes/1/").json()["head"]
    assert api.get(f"revisions/{head}/resources/{RULE}/").json()["content"]["ports"] == [2]
    assert save(4, If_Match=f"W/{saved['ETag']}").status_code == 200
    assert save(5, If_Match="*").status_code == 200


def test_a_rule_for_a_misspelt_nsg_does_not_make_that_nsg(api, draft):
    def save(path, content):
        return api.send("PUT", f"changes/1/resources/{path}/", {"content": content}, If_Match="*")

    assert "nsgs/wbe" in error_of(save("nsgs/wbe/rules/Metrics", allow(9100)), 404)["message"]
    assert api.get("changes/1/").json()["head"] == draft.json()["head"]
    assert save("nsgs/jobs", {}).status_code == 200
    assert save("settings/outbound_smtp", False).status_code == 200


def test_edits_are_all_or_nothing_and_can_be_undone(api, draft):
    edits = {RULE: allow(9100), "nsgs/web/rules/Https": None}
    error_of(api.post("changes/1/edits/", {"edits": edits | {"nsgs/data": None}}, If_Match="*"), 400)
    assert api.get("changes/1/").json()["head"] == draft.json()["head"]
    edited = api.post("changes/1/edits/", {"edits": edits}, If_Match="*").json()
    assert rule_names(api, edited) == ["Metrics", "Deny-All"]
    assert api.post("changes/1/undo/", If_Match=edited["etag"]).json()["head"] == draft.json()["head"]


def test_deleting_what_is_not_written_there_says_so(api, draft):
    shared = {"rule_sets/base": {"rules": [allow(22, 100, name="Ssh")]}, "nsgs/web/rule_sets": ["base"]}
    api.post("changes/1/edits/", {"edits": shared}, If_Match="*")

    def delete(rule):
        return api.send("DELETE", f"changes/1/resources/nsgs/web/rules/{rule}/", If_Match="*")

    error_of(delete("Missing"), 404)
    assert "default rules" in error_of(delete("DenyAllInBound"), 400)["message"]
    assert "rule_sets/base/rules/Ssh" in error_of(delete("Ssh"), 400)["message"]
    assert rule_names(api, delete("Https").json()) == ["Ssh", "Deny-All"]


def test_a_designs_parts_are_listed_and_filtered(api, draft):
    head = f"revisions/{draft.json()['head']}"
    [vnet] = api.rows(f"{head}/vnets/")
    assert (vnet["subnets"], vnet["region"]) == (["web", "data"], "westeurope")
    assert [subnet["prefixes"] for subnet in api.rows(f"{head}/subnets/", nsg="data")] == [["10.1.1.0/24"]]
    [nsg] = api.rows(f"{head}/nsgs/", name="web")
    assert (nsg["rule_count"], nsg["attached_to"]) == (2, ["vnets/app/subnets/web"])
    denies = api.rows(f"{head}/nsgs/web/rules/", direction="Inbound", access="Deny")
    assert [(rule["priority"], rule["written_at"]) for rule in denies] == [
        (4000, "nsgs/web/rules/Deny-All"),
        (65500, None),
    ]
    assert [row["path"] for row in api.rows(f"{head}/resources/", section="intents")] == ["intents/web-reaches-sql"]


def test_a_review_leads_to_a_merge_that_the_rule_remembers(api, cast):
    first = cast.merge(small_design())
    api.post("changes/", {"title": "Metrics"})
    api.send("PUT", f"changes/2/resources/{RULE}/", {"content": allow(9100)}, If_Match="*")
    seen = {"revision": api.post("changes/2/submit/").json()["head"]}
    run_queued_work()
    approver = Api(cast, cast.approver)
    [waiting] = approver.rows("/changes/awaiting-review/")
    [opened] = approver.get(f"runs/{waiting['check']['id']}/").json()["result"]["diff"]["opened"]
    assert opened["ports"] == ["9100"]

    thread = approver.post("changes/2/threads/", {"resource": RULE, "body": "Who scrapes it?"}).json()
    error_of(approver.post("changes/2/approve/", {"revision": first.head.hash}), 412)
    assert approver.post("changes/2/approve/", seen).status_code == 201
    assert "1 thread to resolve" in error_of(api.post("changes/2/merge/", seen), 409)["message"]
    api.post(f"changes/2/threads/{thread['id']}/comments/", {"body": "Our monitor."})
    api.send("PATCH", f"changes/2/threads/{thread['id']}/", {"resolved": True})
    assert api.rows("changes/2/threads/", open="true") == []
    assert api.get("changes/2/requirements/").json()["can_merge"]
    assert api.post("changes/2/merge/", seen).json()["state"] == "merged"

    [origin] = api.rows("provenance/", resource=RULE)
    assert [approval["by"] for approval in origin["approval_record"]["approvals"]] == ["approver@example.com"]
    difference = api.rows("revisions/head/comparison/", base=first.head.hash)
    assert difference == [{"resource": RULE, "change": "added", "fields": []}]
    assert [event["actor"] for event in api.rows("audit/", action="change.merged", target="changes/2")] == [
        "editor@example.com"
    ]
    assert api.get("audit/verification/").json()["fault"] == ""


def test_a_conflict_is_shown_and_then_settled(api, cast):
    cast.merge(small_design())
    ours = cast.draft({"nsgs/web/rules/Https/ports": 8443})
    cast.merge({"nsgs/web/rules/Https/ports": 9443})
    [conflict] = api.post(f"changes/{ours.number}/rebase/", If_Match="*").json()["conflicts"]
    settled = api.post(
        f"changes/{ours.number}/rebase/", {"choices": {conflict["resource"]: "ours"}}, If_Match="*"
    ).json()
    assert (settled["conflicts"], settled["is_behind"]) == ([], False)
    [difference] = api.rows(f"revisions/{settled['head']}/comparison/", base="head")
    assert difference["fields"] == [{"field": "ports", "before": [9443], "after": [8443]}]


def test_rules_download_as_a_sheet(api, draft):
    sheet = f"revisions/{draft.json()['head']}/rules/csv/"
    assert [line.split(",")[6] for line in api.get(sheet, nsg="web").text.splitlines()] == ["Name", "Https", "Deny-All"]
    assert "Sql" in api.get(sheet).text
    assert "no NSG named" in error_of(api.get(sheet, nsg="wbe"), 400)["message"]
