"""Writes values as Bicep. Every plain string is quoted and escaped, so users' text can only ever be text."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

INDENT = "  "

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t", "${": "\\${"}
_NEEDS_ESCAPE = re.compile(r"\$\{|[\\']|[^ -~]")

# The linter takes these for endpoints that should come from environment(), even in a firewall rule that allows them.
_CLOUD_HOSTS = re.compile(
    r"\.windows\.net|(management|gallery)\.azure\.com|login\.microsoftonline\.com|api\.loganalytics\.io"
    r"|azuredatalake(analytics|store)\.net|(datalake|vault)\.azure\.net|trafficmanager\.net",
    re.IGNORECASE,
)
_RESERVED = """
    any az environment existing extension false for func if import in location metadata module null output param
    provider resource resourcegroup resourceid contains json subscription sys targetscope true type using var void
    description secure allowed minlength assert test with as from
"""


@dataclass(frozen=True)
class Code:
    """An expression that we wrote."""

    text: str


def string(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        return _ESCAPES.get(found[0]) or (found[0] if found[0].isprintable() else f"\\u{{{ord(found[0]):X}}}")

    return f"'{_NEEDS_ESCAPE.sub(escape, text)}'"


def one_line(text: str) -> str:
    """For a comment: nothing in it can end the line."""
    return "".join(letter if letter.isprintable() else " " for letter in text).strip()


def description(text: str) -> list[str]:
    return list(statement("@description(", text, end=")")) if text else []


def statement(start: str, value: Any, *, end: str = "", depth: int = 0, key: str = "") -> Iterator[str]:
    """The lines of `start`, the value, then `end`. In a mapping, None leaves a property out."""
    margin = INDENT * depth
    diagnostics = []
    text = _inline(value)
    if isinstance(value, str) and key.lower().endswith("id"):
        diagnostics.append("use-resource-id-functions")
    if _CLOUD_HOSTS.search(f"{start}{text}"):
        diagnostics.append("no-hardcoded-env-urls")
    if diagnostics:
        yield f"{margin}#disable-next-line {' '.join(diagnostics)}"
    if text is not None:
        yield f"{margin}{start}{text}{end}"
    elif isinstance(value, Mapping):
        yield f"{margin}{start}{{"
        for name, item in value.items():
            if item is not None:
                yield from _property(name, item, depth + 1)
        yield f"{margin}}}{end}"
    else:
        yield f"{margin}{start}["
        for item in value:
            yield from statement("", item, depth=depth + 1)
        yield f"{margin}]{end}"


def _property(name: str, value: Any, depth: int) -> Iterator[str]:
    is_bare = _IDENTIFIER.fullmatch(name) and name not in ("true", "false", "null")
    yield from statement(f"{name if is_bare else string(name)}: ", value, depth=depth, key=name)


def _inline(value: Any) -> str | None:
    """The value on one line, or None where it needs several."""
    if isinstance(value, str):
        return string(value)
    if isinstance(value, Code):
        return value.text
    if isinstance(value, Mapping):
        return None if any(item is not None for item in value.values()) else "{}"
    if isinstance(value, list | tuple):
        if len(value) > 1 or not all(isinstance(item, str) for item in value):
            return None
        return f"[{string(value[0])}]" if value else "[]"
    if isinstance(value, float) and not value.is_integer():
        return f"json('{value}')"  # Bicep has no literal for a fraction.
    return json.dumps(int(value) if isinstance(value, float) else value)


class Symbols:
    """Gives out identifiers that are readable, and unique whatever their letter case."""

    def __init__(self) -> None:
        self._taken = set(_RESERVED.split())

    def new(self, *phrases: str) -> str:
        words: list[str] = [word for phrase in phrases for word in re.findall(r"[A-Za-z0-9]+", phrase)] or ["item"]
        words = [word for word, before in zip(words, ["", *words], strict=False) if word.lower() != before.lower()]
        name = words[0][0].lower() + words[0][1:] + "".join(word[0].upper() + word[1:] for word in words[1:])
        stem = name = ("_" if name[0].isdigit() else "") + name[:100]
        count = 1
        while name.lower() in self._taken:
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name.lower())
        return name
