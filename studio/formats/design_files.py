"""Tells a design file from the other things that people import, without loading any reader."""

from typing import Any

from studio.design.paths import SECTIONS

_FOREIGN_KEYS = frozenset(("apiVersion", "contentVersion", "format_version", "terraform_version", "properties", "id"))


def is_design(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    return "format" in document or (not document.keys().isdisjoint(SECTIONS) and _FOREIGN_KEYS.isdisjoint(document))
