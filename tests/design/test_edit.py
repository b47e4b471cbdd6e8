"""Edits by path."""

import pytest

from studio.design import InputError, edited
from tests.cast import allow, small_design


@pytest.mark.parametrize(
    "path", ["nsgs/gone", "nsgs/gone/description", "nsgs/gone/rules/Ssh", "vnets/gone/peerings/app"]
)
def test_deleting_what_is_not_there_changes_nothing(path):
    assert edited(small_design(), {path: None}) == small_design()


def test_a_new_entry_takes_its_name_from_its_path_and_may_start_its_list():
    design = edited(small_design(), {"nsgs/new/rules/Ssh": allow(22), "admin_rules/guard/rules/Ssh": allow(22)})
    assert [rule.name for rule in (*design.nsgs["new"].rules, *design.admin_rules["guard"].rules)] == ["Ssh", "Ssh"]


def test_a_field_of_an_entry_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="no entry named 'Gone'"):
        edited(small_design(), {"nsgs/web/rules/Gone/ports": 80})


def test_what_is_untouched_is_shared_with_the_original():
    before = small_design()
    after = edited(before, {"nsgs/web/rules/Https/ports": 8443})
    assert after.nsgs["data"] is before.nsgs["data"]
    assert after.nsgs["web"].rules[1] is before.nsgs["web"].rules[1]
