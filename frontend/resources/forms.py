"""A form for any part of a design, derived from its model. The model does the checking."""

import json
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Annotated, Any, Literal, get_args, get_origin

import yaml
from django import forms
from django.http import QueryDict
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from frontend.forms import Form
from frontend.markup import with_code, words
from frontend.resources.kinds import ADDRESS_FIELDS, REFERENCES
from studio.design import InputError
from studio.design.documents import parse_document
from studio.design.fields import Entry, Resource

# Fields that nearly every resource has, and that few people fill in.
SELDOM_USED = frozenset((*Resource.model_fields, *Entry.model_fields, "owner", "pin")) - {"description"}

_LABELS = {"azure": "Other Azure properties", "unknown": "Partly known because", "existing": "Owned elsewhere"}
_EXAMPLES = {
    "address_space": "10.1.0.0/16",
    "prefixes": "10.1.0.0/24",
    "prefix": "0.0.0.0/0, or a service tag",
    "addresses": "10.0.0.4, 192.168.0.0/24",
    "source": "subnet:VNET/SUBNET, 10.0.0.0/24, a tag",
    "destination": "subnet:VNET/SUBNET, 10.0.0.0/24, a tag",
    "fqdns": "mcr.microsoft.com, *.example.com",
    "service_endpoints": "Microsoft.Storage",
    "delegations": "Microsoft.App/environments",
    "reserved_priorities": "100-199",
    "policy_priorities": "100-199",
    "tags": "team: payments",
}
_SUGGESTED = {**REFERENCES, **dict.fromkeys(ADDRESS_FIELDS, "addresses"), "region": "regions", "prefix": "tags"}
_PROSE = frozenset(("description", "reason", "unknown"))


class NestedField(forms.CharField):
    """A mapping or list with no fixed keys, as `key: value` lines."""

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, str) or not value:
            return value or ""
        return yaml.safe_dump(json.loads(json.dumps(value)), sort_keys=False, allow_unicode=True)

    def to_python(self, value: Any) -> Any:
        try:
            return parse_document(value, "") if value and value.strip() else None
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(self.prepare_value(initial).split() != (data or "").split())

    def run_validators(self, value: Any) -> None:
        """The validators of a CharField are for text, and this is no longer text."""


class ListField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        return [part.strip() for part in super().clean(value).split(",") if part.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)


def _bare(annotation: Any) -> Any:
    """A type without its annotations or its `| None`."""
    arguments = get_args(annotation)
    if get_origin(annotation) is Annotated or (len(arguments) == 2 and type(None) in arguments):
        return _bare(arguments[0])
    return annotation


def form_field(name: str, info: FieldInfo) -> forms.Field:
    kind, required = _bare(info.annotation), info.is_required()
    origin = get_origin(kind) or kind
    common: dict[str, Any] = {
        "label": _LABELS.get(name) or words(info.alias or name),
        "help_text": with_code(info.description or ""),
        "required": required,
    }
    if kind is bool:
        return forms.BooleanField(**{**common, "required": False})
    if origin is Literal:
        blank = [("", "")] * (required or info.default is None)
        return forms.ChoiceField(choices=[*blank, *((word, word) for word in get_args(kind))], **common)
    if kind is date:
        return forms.DateField(widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **common)
    if kind in (int, float):
        return (forms.IntegerField if kind is int else forms.FloatField)(**common)
    attrs = {"placeholder": _EXAMPLES.get(name, ""), "autocomplete": "off"}
    if name not in _PROSE:
        attrs |= {"class": "mono", "spellcheck": "false"}
    if name in _SUGGESTED:
        attrs["data-suggest"] = _SUGGESTED[name]
    if kind is str:
        widget = forms.Textarea({**attrs, "rows": 2}) if name == "description" else forms.TextInput(attrs)
        return forms.CharField(widget=widget, **common)
    if origin in (tuple, list) and _bare(get_args(kind)[0]) in (str, int):
        return ListField(widget=forms.TextInput(attrs), **common)
    common["help_text"] = with_code(f"{info.description or ''} One `key: value` to a line.")
    return NestedField(widget=forms.Textarea({**attrs, "rows": 3}), **common)


class ModelForm(Form):
    """`stored` is the resource's present data, or None for a new one. Fields that are not changed stay as they are."""

    use_required_attribute = False

    def __init__(
        self,
        posted: QueryDict | None,
        model: type[BaseModel],
        stored: Mapping[str, Any] | None,
        *,
        without: tuple[str, ...] = (),
        suggested: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(posted, **options)
        self.stored = stored
        self.has_own_name = "name" in model.model_fields and model.model_fields["name"].is_required()
        self.has_many = issubclass(model, Resource | Entry)
        for name, info in model.model_fields.items():
            if name not in without:
                key = info.alias or name
                self.fields[key] = form_field(name, info)
                default = None if info.is_required() else info.get_default(call_default_factory=True)
                self.initial[key] = (stored or {}).get(key, default)
                if posted is None and key in (suggested or {}):
                    self.initial[key] = (suggested or {})[key]
        if "name" in self.fields and issubclass(model, Resource):
            self.fields["name"].label, self.fields["name"].help_text = "Name in Azure", "Only where it differs."
        self.order_fields([*(name for name in self.fields if name != "description"), "description"])

    def is_seldom_used(self, name: str) -> bool:
        return self.has_many and name in SELDOM_USED and not (name == "name" and self.has_own_name)

    def main_fields(self) -> Iterator[forms.BoundField]:
        return (field for field in self.visible_fields() if not self.is_seldom_used(field.name))

    def other_fields(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if self.is_seldom_used(field.name)]

    def others_need_a_look(self) -> bool:
        return any(field.errors for field in self.other_fields())

    def as_data(self) -> dict[str, Any]:
        data = dict(self.stored or {})
        for name in self.changed_data:
            value = self.cleaned_data[name]
            if value in (None, "", []):
                data.pop(name, None)
            else:
                data[name] = value.replace("\r\n", "\n") if isinstance(value, str) else value
        return data
