import pytest

from studio.reviews import pins
from tests.reviews.test_pins import lending_hub, pin


@pytest.fixture
def pinned(cast):
    hub = lending_hub(cast)
    change = pin(pins.pin_hub, cast, source=hub.slug)
    return f"changes/{pin(pins.pin_rule_set, cast, change, source=hub.slug, name='base').number}/resources"


@pytest.mark.parametrize("path", ["rule_sets/base", "rule_sets/base/rules/Dns", "nsgs/dns", "vnets/hub/subnets"])
def test_a_pinned_copy_says_whose_it_is_and_offers_no_edit(editor, pinned, path):
    editor.open(f"{pinned}/{path}/")
    assert "Pinned from hub" in editor.text
    assert [control for control in ("/edit/", "?edit=", "?add", "/rename/", "/move/") if control in editor.html] == []


def test_a_pinned_rule_set_can_be_let_go(editor, pinned):
    assert "base" not in editor.open(f"{pinned}/rule_sets/base/").press("Remove the pin").design.rule_sets


def test_a_spoke_may_state_the_hubs_half_of_a_peering(editor, pinned):
    assert "Add a peering" in editor.open(f"{pinned}/vnets/hub/peerings/").text
