"""A design as blobs named by their content, so that a revision stores and loads only what is new in it.

The root blob holds the header and each section's pages. A page lists resources, and each resource is a blob.
This module needs no database: the worker's child process uses it too.
"""

import hashlib
import json
import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from studio.design import Design, canonical_data, to_data
from studio.design.dump import canonical_json
from studio.design.load import collector_paused
from studio.design.paths import SECTIONS, members

Fetch = Callable[[Collection[str]], Mapping[str, str]]  # From digests to the blobs' text.

PAGE_SIZE = 48
WARM_DESIGNS = 24
_LISTS = frozenset(name for name in SECTIONS if isinstance(Design.model_fields[name].default, tuple))


@dataclass
class _Part:
    value: Any
    digest: str
    canonical: str = ""  # Known once it has been packed.


@dataclass(frozen=True)
class Packed:
    design: Design
    root: str
    parts: Mapping[tuple[str, str], _Part]  # By section and key.
    digests: frozenset[str]  # Of all its blobs.


_lock = threading.Lock()
_warm: OrderedDict[str, Packed] = OrderedDict()
_loaded: WeakValueDictionary[tuple[str, str], _Part] = WeakValueDictionary()


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def pack(design: Design, parent: Packed | None) -> tuple[Packed, str, dict[str, str]]:
    """Also gives the design's `revision_hash`, and the blobs that the parent lacks."""
    blobs: dict[str, str] = {}

    def blob(data: Any) -> str:
        text = json.dumps(data, separators=(",", ":"))
        blobs[digest := digest_of(text)] = text
        return digest

    known = {
        place: part
        for place, part in (parent.parts if parent else {}).items()
        if part.canonical and getattr(design, place[0]).get(place[1]) is part.value
    }
    fresh = design.model_copy(
        update={
            section: {key: value for key, value in getattr(design, section).items() if (section, key) not in known}
            for section in SECTIONS
            if section not in _LISTS
        }
    )
    with collector_paused():
        data, canonical = to_data(fresh), canonical_data(fresh)
    texts = {name: canonical_json(value) for name, value in canonical.items() if name in _LISTS or name not in SECTIONS}
    parts: dict[tuple[str, str], _Part] = {}
    pages = {}
    for section in SECTIONS:
        own, written = {}, data.pop(section, None)
        for index, (key, value) in enumerate(members(getattr(design, section)).items()):
            if section in _LISTS:
                own[key] = _Part(value, blob(written[index]))
            else:
                own[key] = known.get((section, key)) or _Part(
                    value, blob(written[key]), canonical_json(canonical[section][key])
                )
        if own:
            parts |= {(section, key): part for key, part in own.items()}
            pages[section] = [blob(page) for page in _pages(own)]
            texts.setdefault(section, _joined({key: part.canonical for key, part in own.items()}))
    root = blob({"header": data, "pages": pages})
    packed = Packed(design, root, parts, frozenset((*blobs, *(part.digest for part in parts.values()))))
    new = {digest: text for digest, text in blobs.items() if not parent or digest not in parent.digests}
    return _keep(packed), digest_of(_joined(texts)), new


def unpack(root: str, fetch: Fetch) -> Packed:
    """Designs that are loaded at the same time share the resources that they have in common."""
    with _lock:
        if root in _warm:
            _warm.move_to_end(root)
            return _warm[root]
    top = json.loads(fetch([root])[root])
    pages = fetch([page for section in top["pages"].values() for page in section])
    digests = {
        (section, key): digest
        for section, listed in top["pages"].items()
        for page in listed
        for key, digest in json.loads(pages[page])
    }
    with _lock:
        known = {place: part for place, digest in digests.items() if (part := _loaded.get((place[0], digest)))}
    texts = fetch({digest for place, digest in digests.items() if place not in known})
    sections: dict[str, dict[str, Any]] = {section: {} for section in top["pages"]}
    with collector_paused():
        for place, digest in digests.items():
            sections[place[0]][place[1]] = known[place].value if place in known else json.loads(texts[digest])
        body = {name: list(entries.values()) if name in _LISTS else entries for name, entries in sections.items()}
        # Its references were checked when it was saved, and a stricter later version must still open it.
        design = Design.model_validate(top["header"] | body)
    values = {section: members(getattr(design, section)) for section in sections}
    parts = {place: known.get(place) or _Part(values[place[0]][place[1]], digest) for place, digest in digests.items()}
    return _keep(Packed(design, root, parts, frozenset((root, *pages, *digests.values()))))


def forget() -> None:
    """Empties the memory of designs, as a new process would find it."""
    with _lock:
        _warm.clear()
        _loaded.clear()


def _keep(packed: Packed) -> Packed:
    with _lock:
        _warm[packed.root] = packed
        _loaded.update({(section, part.digest): part for (section, _), part in packed.parts.items()})
        while len(_warm) > WARM_DESIGNS:
            _warm.popitem(last=False)
    return packed


def _pages(parts: Mapping[str, _Part]) -> Iterator[list[tuple[str, str]]]:
    """A page ends at a key that its own hash picks, so adding a resource rewrites one page and shifts no other."""
    page = []
    for key, part in parts.items():
        page.append((key, part.digest))
        if zlib.crc32(key.encode(errors="replace")) % PAGE_SIZE == 0:
            yield page
            page = []
    if page:
        yield page


def _joined(texts: Mapping[str, str]) -> str:
    """What `canonical_json` gives for a mapping whose values it has already written."""
    return "{" + ",".join(f"{json.dumps(key)}:{texts[key]}" for key in sorted(texts)) + "}"
