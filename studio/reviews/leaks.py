"""Keeps secrets out of a change's revisions, which are never deleted."""

from collections.abc import Iterator
from itertools import islice

from studio.design import Design, InputError, Problem
from studio.design.fields import Model
from studio.design.paths import CHILDREN, SECTIONS, members
from studio.formats.readers import SECRET
from studio.formats.readers.secrets import SEARCHED_FIELDS, scrub_field

_PARTS = ("collections", "frontends", "pools", "probes")  # They have no path of their own.


def refuse_secrets(design: Design, saved: Design) -> None:
    """An import removes them. A typed or pushed design is refused instead, since its hash must stay its author's."""
    cause = f"looks like a secret, so nothing was saved. Write {SECRET} in its place"
    if places := list(islice(_secrets(design, saved), 20)):
        raise InputError(*(Problem(cause, place) for place in places))


def _secrets(design: Design, saved: Design) -> Iterator[str]:
    yield from _secrets_in("design", design)
    for section in SECTIONS:
        known = members(getattr(saved, section))
        for key, resource in members(getattr(design, section)).items():
            if isinstance(resource, Model) and resource is not known.get(key):
                yield from _secrets_in(f"{section}/{key}", resource)
                for field in (*CHILDREN.get(section, ()), *_PARTS):
                    for name, child in members(resource.__dict__.get(field, ())).items():
                        yield from _secrets_in(f"{section}/{key}/{field}/{name}", child)


def _secrets_in(path: str, resource: Model) -> Iterator[str]:
    for field in SEARCHED_FIELDS:
        if not (held := resource.__dict__.get(field)) or (clean := scrub_field(field, held)) == held:
            continue
        if isinstance(held, str):
            yield f"{path}/{field}"
        else:
            yield from (f"{path}/{field}/{key}" for key, value in clean.items() if held.get(key) != value)
