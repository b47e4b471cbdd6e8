"""A change that planning suggests."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from studio.design import Design

Edits = dict[str, Any]  # As `studio.design.edited` takes them.


@dataclass(frozen=True)
class Proposal:
    """`edits` are plain data for `studio.design.edited`, and `design` is their result."""

    design: Design = field(repr=False)
    edits: Mapping[str, Any]
    notes: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {"edits": dict(self.edits), "notes": list(self.notes)}


def unused_name(wanted: str, taken: Iterable[str]) -> str:
    """Azure's names ignore letter case, and hold 80 characters at most."""
    lowered = {name.lower() for name in taken}
    name, number = wanted[:80].rstrip("-."), 1
    while name.lower() in lowered:
        number += 1
        name = f"{wanted[:74]}-{number}"
    return name


def placed_like(design: Design, subnet: str) -> dict[str, Any]:
    """The fields that put a new resource where a subnet's VNet is."""
    vnet = design.vnets[subnet.partition("/")[0]]
    return {name: value for name in ("subscription", "resource_group", "region") if (value := getattr(vnet, name))}
