"""Checks a workload's keys against its profile's settings, and gives each value its normal spelling."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, create_model

from studio.design import InputError, Problem, to_data
from studio.design.errors import quoted, suggestion
from studio.design.fields import (
    Hosts,
    Key,
    Listed,
    Members,
    Model,
    Names,
    Number,
    OneAddress,
    OptionalIps,
    Ports,
    Prefixes,
    Properties,
    Text,
    Words,
    any_case,
)
from studio.design.load import validation_problems
from studio.design.references import References
from studio.workloads.profile import Setting


def _as_mapping(value: object) -> object:
    return dict.fromkeys(map(str, value), True) if isinstance(value, list) else value


def _subnet(name: str) -> str:
    return name.strip().removeprefix("subnet:")


_TYPES: Mapping[str, Any] = {
    "subnet": Annotated[Text, AfterValidator(_subnet)],
    "subnets": Annotated[Words, AfterValidator(lambda names: tuple(dict.fromkeys(map(_subnet, names))))],
    "prefixes": Prefixes,
    "ips": OptionalIps,
    "address": OneAddress,
    "addresses": Members,
    "hosts": Hosts,
    "ports": Ports,
    "flag": bool,
    "name": Key,
    "names": Names,
    "text": Text,
    "mapping": Annotated[Properties, BeforeValidator(_as_mapping)],
}
_PLURAL = frozenset(("subnets", "prefixes", "ips", "addresses", "hosts", "ports", "choices", "names", "list"))


def read_settings(
    settings: Mapping[str, Setting], given: Mapping[str, Any], references: References, place: str
) -> dict[str, Any]:
    """Every setting: a tuple for a plural type, else its value or None. Raises InputError."""
    values = _parsed(settings, given, place)
    inferred = {
        name: defaults.get(str(values.get(other)))
        for name, setting in settings.items()
        for other, defaults in setting.default_by.items()
        if values[name] in (None, ())
    }
    if inferred:
        values = _parsed(settings, {**given, **inferred}, place)
    if problems := list(_lost_names(settings, values, references, place)):
        raise InputError(*problems)
    return values


def as_tuple(value: Any) -> tuple[Any, ...]:
    """A setting's values, whether its type is plural or not."""
    if value is None:
        return ()
    return value if isinstance(value, tuple) else (value,)


def _parsed(settings: Mapping[str, Setting], given: Mapping[str, Any], place: str) -> dict[str, Any]:
    model, data = _model(json.dumps({name: to_data(setting) for name, setting in settings.items()})), _stated(given)
    try:
        return _values(settings, model.model_validate(data))
    except ValidationError as error:
        raise InputError(*validation_problems(error, model, data, place)) from None


def _stated(data: Any) -> Any:
    """An empty value means the same as leaving its key out."""
    if not isinstance(data, Mapping):
        return data
    return {
        key: [_stated(item) for item in value] if isinstance(value, list) else value
        for key, value in data.items()
        if value not in (None, [], "")
    }


@lru_cache(maxsize=256)
def _model(described: str) -> type[Model]:
    fields: dict[str, Any] = {}
    for name, data in json.loads(described).items():
        setting = Setting.model_validate(data)
        default: Any = None if setting.default is None else Field(setting.default, validate_default=True)
        fields[name] = (_annotation(setting, data), ... if setting.required else default)
    return create_model("Settings", __base__=Model, **fields)


def _annotation(setting: Setting, data: Mapping[str, Any]) -> Any:
    match setting.type:
        case "number":
            return Annotated[Number, AfterValidator(_within(setting))]
        case "decimal":
            return Annotated[float, Field(ge=setting.minimum, le=setting.maximum)]
        case "choice" | "choices":
            choose = any_case(Literal[setting.choices])
            if setting.type == "choice":
                return Annotated[str, choose]
            one: Any = choose.func
            return Annotated[Words, AfterValidator(lambda words: tuple(dict.fromkeys(map(one, words))))]
        case "list":
            return Listed[_model(json.dumps(data["fields"]))]  # type: ignore[misc]
    return _TYPES[setting.type]


def _within(setting: Setting) -> Callable[[int], int]:
    def check(number: int) -> int:
        if not setting.minimum <= number <= setting.maximum:
            raise ValueError(f"should be from {setting.minimum:,} to {setting.maximum:,}, not {number:,}")
        return number

    return check


def _values(settings: Mapping[str, Setting], parsed: Model) -> dict[str, Any]:
    values = {}
    for name, setting in settings.items():
        value = getattr(parsed, name)
        if setting.type == "list":
            value = tuple(_values(setting.fields, entry) for entry in value or ())
        values[name] = () if value is None and setting.type in _PLURAL else value
    return values


def _lost_names(
    settings: Mapping[str, Setting], values: Mapping[str, Any], references: References, place: str
) -> Iterator[Problem]:
    for name, setting in settings.items():
        items = as_tuple(values[name])
        if setting.required and not items:
            yield Problem("is required", f"{place}/{name}")
        seen = set()
        for position, item in enumerate(items):
            if setting.type in ("subnet", "subnets") and item not in references.subnets:
                yield Problem(_no_such_subnet(item, references), f"{place}/{name}")
            elif setting.type in ("address", "addresses") and (fault := references.address_fault(item)):
                yield Problem(fault, f"{place}/{name}")
            elif setting.type == "list":
                key = item.get("name") or position
                if key in seen:
                    yield Problem(f"two entries have the name {quoted(key)}", f"{place}/{name}/{key}")
                seen.add(key)
                yield from _lost_names(setting.fields, item, references, f"{place}/{name}/{key}")


def _no_such_subnet(name: str, references: References) -> str:
    in_a_vnet = next((known for known in references.subnets if known.endswith(f"/{name}")), None)
    hint = f" Did you mean '{in_a_vnet}'?" if in_a_vnet else suggestion(name, references.subnets)
    return f"there is no subnet named {quoted(name)}.{hint or ' Write it as VNET/SUBNET'}"
