import pytest

from studio.design import compare_designs
from studio.projects.revisions import design_of
from tests.api.clients import Api
from tests.cast import make_cast
from tests.frontend.readers import Reader
from tests.workloads.designs import SECOND_SHOOT, variant

TWO_OPEN_SHOOTS = variant("gardener", SECOND_SHOOT, {"nsgs/nsg-shoot-workers/rules": []})


@pytest.fixture
def cast(db):
    cast = make_cast()
    cast.draft(TWO_OPEN_SHOOTS)
    return cast


def changed_resources(design):
    return {"/".join(change.resource.split("/")[:2]) for change in compare_designs(TWO_OPEN_SHOOTS, design)}


def test_the_button_on_a_workloads_page_locks_down_that_workload_alone(cast, client):
    client.force_login(cast.editor.user)
    editor = Reader(client, cast).open("changes/1/resources/workloads/shoot/").follow("Lock it down")
    assert "It is limited to workloads/shoot" in editor.text
    editor.press("Apply to this change")
    assert changed_resources(editor.design) == {"nsgs/nsg-shoot-workers"}


def test_a_run_is_limited_to_the_resources_that_its_parameters_name(cast):
    api, head = Api(cast, cast.editor, "editor"), cast.project.changes.get().head.hash

    def fix(path):
        params = {"lock_down": True, "only": [path]}
        return api.finished(api.post("runs/", {"kind": "fix", "revision": head, "params": params}))

    fixed = cast.project.revisions.get(hash=fix("workloads/shoot")["result"]["revision"])
    assert changed_resources(design_of(fixed)) == {"nsgs/nsg-shoot-workers"}
    assert fix("workloads/three")["failure"] == "invalid"
