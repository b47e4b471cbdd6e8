"""A workload's form, drawn from its profile's settings."""

from collections.abc import Iterator, Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from frontend.markup import with_code, words
from frontend.resources.forms import ListField, ModelForm, NestedField
from studio.design import Design
from studio.design.goals import Workload
from studio.planning.drift.differences import shown
from studio.workloads.profile import Setting, find_profile

_SUGGESTED = {"subnet": "subnets", "subnets": "subnets", "address": "addresses", "addresses": "addresses"}
_LISTS = ("subnets", "prefixes", "ips", "addresses", "hosts", "ports", "choices", "names")


class FlagField(forms.NullBooleanField):
    """Unlike a tick, it can leave the answer to the profile."""

    widget = forms.Select(choices=[("", ""), ("True", "Yes"), ("False", "No")])


def _field(name: str, setting: Setting, value: Any) -> forms.Field:
    notes = [setting.help]
    if setting.type == "choices":
        notes.append(f"Any of {', '.join(f'`{choice}`' for choice in setting.choices)}.")
    if setting.default not in (None, [], {}):
        notes.append(f"If left empty, `{shown(setting.default)}`.")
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
            # A file may spell its choice in another letter case, which must not read as no choice.
            choices = dict.fromkeys(("", *setting.choices, str(value or "")))
            return forms.ChoiceField(choices=[(word, word) for word in choices], **common)
        case "mapping" | "list":
            return NestedField(widget=forms.Textarea({**attrs, "rows": 3}), **common)
    return (ListField if setting.type in _LISTS else forms.CharField)(widget=forms.TextInput(attrs), **common)


class WorkloadForm(ModelForm):
    """A setting that is a list has a group of fields for each entry, and one more for a new entry."""

    def __init__(self, posted: QueryDict | None, design: Design, stored: Mapping[str, Any], **options: Any) -> None:
        super().__init__(posted, Workload, stored, without=("profile",), **options)
        self.entries: dict[tuple[str, int], dict[str, str]] = {}  # Each entry's keys, by the name of their field.
        for name, setting in find_profile(design, stored["profile"]).settings.items():
            if setting.type != "list":
                self._add(name, name, setting, stored.get(name))
                continue
            for index, entry in enumerate([*_listed(stored.get(name)), {}]):
                self.entries[name, index] = {f"{name}-{index}-{key}": key for key in setting.fields}
                for field, key in self.entries[name, index].items():
                    self._add(field, key, setting.fields[key], entry.get(key)).required = False
        self.fields["description"] = self.fields.pop("description")

    def _add(self, field: str, key: str, setting: Setting, value: Any) -> forms.Field:
        self.fields[field], self.initial[field] = _field(key, setting, value), value
        return self.fields[field]

    def main_fields(self) -> Iterator[forms.BoundField]:
        return (field for field in self.visible_fields() if "-" not in field.name)

    def groups(self) -> Iterator[tuple[str, list[forms.BoundField], bool]]:
        """Each one's title and fields, and whether it should be open."""
        for (name, _), keys in self.entries.items():
            fields = [self[field] for field in keys]
            label = next((each.initial for each in fields if each.initial), "add one")
            yield (
                f"{words(name)}: {label}",
                fields,
                self.is_bound and any(each.name in self.changed_data for each in fields),
            )

    def as_data(self) -> dict[str, Any]:
        """An entry whose first field is emptied is removed."""
        data, lists = super().as_data(), dict[str, list[dict[str, Any]]]()
        for (name, _), keys in self.entries.items():
            values = {
                key: data.pop(field, None) if field in self.changed_data else self.initial[field]
                for field, key in keys.items()
            }
            first = next(iter(keys))
            is_removed = self.initial[first] is not None and values[keys[first]] is None
            entry = {key: value for key, value in values.items() if value is not None}
            lists.setdefault(name, []).extend([entry] if entry and not is_removed else [])
        return data | {name: entries for name, entries in lists.items() if entries != _listed(data.get(name))}


def _listed(entries: Any) -> list[dict[str, Any]]:
    return [entries] if isinstance(entries, dict) else list(entries or ())
