"""Mappings, lists and profiles are edited in rows, with no YAML."""

from urllib.parse import urlencode

import pytest
from django.http import QueryDict

from frontend.editing.data_form import RowsField
from frontend.editing.fields import YamlField
from frontend.editing.model_form import ModelForm
from frontend.editing.workload_form import profile_form, workload_form
from frontend.resources.kinds import KINDS, model_of, parts_of
from studio.design import edited
from studio.design.documents import parse_document
from studio.workloads.profile import BUILT_IN, Profile, built_in_names, profile_names
from tests.frontend.designs import everything

SAVE = "Save"
NOTES = {"source": "Our notes", "as_of": "2026-01"}


@pytest.fixture
def form_of(cast, editor):
    def opened(path, edits=None):
        change = cast.draft(edited(everything(), edits or {}))
        return editor.open(f"changes/{change.number}/edit/{path}/")

    return opened


def typed_as_yaml(form):
    for name, field in form.fields.items():
        if isinstance(field, YamlField):
            yield name
        elif isinstance(field, RowsField):
            yield from typed_as_yaml(field.blank())


def test_only_azures_own_properties_are_typed_as_yaml():
    design = everything()
    forms = [ModelForm(None, None, model_of(kind), without=parts_of(kind)) for kind in KINDS]
    forms += [workload_form(None, design, {"profile": name}) for name in profile_names(design)]
    assert {name for form in (*forms, profile_form(None, None)) for name in typed_as_yaml(form)} == {"azure"}


def test_tags_are_changed_removed_and_added_and_stay_text(form_of):
    typed = {"tags__1__value": "007", "tags__2__key": "on", "tags__2__value": "a: b", "tags__3__key": "empty"}
    saved = form_of("vnets/hub").press(SAVE, tags=["1", "2", "3", "4"], **typed).design
    assert len(saved.vnets["hub"].tags) == 3
    assert {"on": "a: b", "empty": ""}.items() < saved.vnets["hub"].tags.items()
    assert "007" in saved.vnets["hub"].tags.values()


def test_removing_the_last_row_empties_the_field(form_of):
    assert form_of("vnets/hub").press(SAVE, tags=None).design.vnets["hub"].tags == {}


def test_a_name_that_two_rows_have_is_refused_and_both_are_kept(form_of):
    page = form_of("asgs/web").press(SAVE, tags=["0", "1"], tags__0__key="a", tags__1__key="a", tags__1__value="kept")
    assert "Another row has 'a' too." in page.text
    assert page.typed("tags-1-value") == "kept"


def test_a_problem_in_a_row_is_marked_at_its_own_field(form_of):
    typed = {"load_balancers__5__name": "shop", "load_balancers__5__ports": "99999"}
    page = form_of("workloads/cluster").press(SAVE, load_balancers=["5"], **typed)
    assert 'id="id_load_balancers-5-ports_error"' in page.html
    assert page.typed("load_balancers-5-ports") == "99999"


def test_a_nics_other_public_ips_are_rows(form_of):
    typed = {"secondary_public_ips__0__key": "10.1.0.5", "secondary_public_ips__0__value": "front"}
    page = form_of("nics/web-1").press(SAVE, ips="10.1.0.4, 10.1.0.5", secondary_public_ips="0", **typed)
    assert page.design.nics["web-1"].secondary_public_ips == {"10.1.0.5": "front"}
    assert "Used by lb/public web-1" in page.open(page.url.replace("nics/web-1", "public_ips/front")).text


def test_a_setting_may_have_the_name_of_one_of_the_pages_own_fields(form_of):
    profile = NOTES | {"settings": {"key": {"type": "text"}, "etag": {"type": "number"}}}
    page = form_of("workloads", {"profiles/ours": profile})
    page.open(f"{page.url}?profile=ours").press(SAVE, key="tool", key__value="secret", etag__value="3")
    assert page.design.workloads["tool"].settings == {"key": "secret", "etag": 3}


def test_a_flag_that_a_file_wrote_as_text_is_not_lost(form_of):
    entry = {"name": "shop", "ports": 443, "internal": "true", "protocols": "udp"}
    page = form_of("workloads/cluster", {"workloads/cluster/load_balancers": [entry]})
    saved = page.press(SAVE, load_balancers__0__name="store").design.workloads["cluster"]
    assert saved.settings["load_balancers"] == [entry | {"name": "store"}]


def as_sent(form):
    """What a browser would send for the form as it is shown."""
    for field in form:
        if isinstance(field.field, RowsField):
            for number, row in field.field.rows.items():
                yield field.html_name, number
                yield from as_sent(row)
        elif isinstance(value := field.value(), list | tuple):
            yield from ((field.html_name, each) for each in value)
        elif value is not None and value is not False:
            yield field.html_name, value


@pytest.mark.parametrize("name", built_in_names())
def test_the_profile_form_can_say_all_that_a_built_in_profile_does(name):
    written = parse_document((BUILT_IN / f"{name}.yaml").read_text())
    sent = QueryDict(urlencode(list(as_sent(profile_form(None, written)))))
    assert profile_form(sent, written).changed_data == []
    retyped = profile_form(sent, None)
    assert retyped.is_valid(), retyped.errors
    assert as_read(retyped.as_data()) == as_read(written)


def as_read(data):
    """A default or a condition may be one value or a list of one."""

    def loose(value):
        if isinstance(value, dict):
            return {key: loose(each) for key, each in value.items()}
        if isinstance(value, list) and not any(isinstance(each, dict) for each in value):
            return ", ".join(sorted(map(str, value)))
        return [loose(each) for each in value] if isinstance(value, list) else str(value).strip()

    return loose(Profile.model_validate(data).model_dump(mode="json"))


def test_an_edit_of_a_profile_leaves_the_rest_as_it_was_written(form_of):
    flow = {"name": "dns", "source": "subnet:app/web", "to": "Internet", "ports": 53, "purpose": "names"}
    page = form_of("profiles/ours", {"profiles/ours": NOTES | {"flows": flow}}).press(SAVE, title="Ours")
    assert page.design.profiles["ours"] == NOTES | {"flows": flow, "title": "Ours"}
