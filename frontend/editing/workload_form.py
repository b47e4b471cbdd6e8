"""A workload's form, drawn from its profile's settings."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from frontend.markup import with_code, words
from frontend.resources.forms import ListField, ModelForm, NestedField
from studio.design import Design
from studio.design.goals import Workload
from studio.workloads.profile import Setting, find_profile

_SUGGESTED = {"subnet": "subnets", "subnets": "subnets", "address": "addresses", "addresses": "addresses"}
_LISTS = ("subnets", "prefixes", "ips", "addresses", "hosts", "ports", "choices", "names")


class FlagField(forms.NullBooleanField):
    """Unlike a tick, it can leave the answer to the profile."""

    widget = forms.Select(choices=[("", ""), ("True", "Yes"), ("False", "No")])


def _field(name: str, setting: Setting) -> forms.Field:
    notes = [setting.help]
    if setting.type == "choices":
        notes.append(f"Any of {', '.join(f'`{choice}`' for choice in setting.choices)}.")
    if setting.type == "list":
        notes.append(f"One entry to a line, as `- {{{', '.join(f'{key}: …' for key in setting.fields)}}}`.")
    if setting.default not in (None, [], {}):
        default = ", ".join(map(str, setting.default)) if isinstance(setting.default, list) else setting.default
        notes.append(f"If left empty, `{default}`.")
    common: dict[str, Any] = {
        "label": words(name),
        "required": setting.required,
        "help_text": with_code(" ".join(notes)),
    }
    attrs = {"class": "mono", "autocomplete": "off", "spellcheck": "false"}
    if setting.type in _SUGGESTED:
        attrs["data-suggest"] = _SUGGESTED[setting.type]
    match setting.type:
        case "flag":
            return FlagField(**common)
        case "number":
            return forms.IntegerField(**common)
        case "decimal":
            return forms.FloatField(**common)
        case "choice":
            return forms.ChoiceField(choices=[("", ""), *((word, word) for word in setting.choices)], **common)
        case "mapping" | "list":
            return NestedField(widget=forms.Textarea({**attrs, "rows": 3}), **common)
    return (ListField if setting.type in _LISTS else forms.CharField)(widget=forms.TextInput(attrs), **common)


class WorkloadForm(ModelForm):
    def __init__(self, posted: QueryDict | None, design: Design, stored: Mapping[str, Any], **options: Any) -> None:
        super().__init__(posted, Workload, stored, without=("profile",), **options)
        for name, setting in find_profile(design, stored["profile"]).settings.items():
            self.fields[name], self.initial[name] = _field(name, setting), stored.get(name)
        self.fields["description"] = self.fields.pop("description")

    def is_seldom_used(self, name: str) -> bool:
        return False
