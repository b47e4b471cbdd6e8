"""Pins what another project lends (`sharing.list_offers`), and shows a lender what it would do to those who pin it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from studio.accounts.validation import clean_line
from studio.design import edited
from studio.projects.access import Action, Actor, find, may, visible_projects
from studio.projects.models import Pin, Project, Revision, Run
from studio.projects.pinning import hub_edits, rule_set_edits
from studio.projects.revisions import design_of
from studio.projects.runs import queue_run
from studio.projects.sharing import get_rule_set, pins_of
from studio.reviews import heads
from studio.reviews.edits import editing
from studio.reviews.models import Change
from studio.reviews.pin_checks import granted_revision, granted_version


@dataclass(frozen=True)
class Effect:
    pin: Pin  # Its `project` is the one that is affected.
    run: Run  # Its result is that of a `review` run. It cannot be had by id: ask for the effects again.


@dataclass(frozen=True)
class Effects:
    visible: tuple[Effect, ...]
    hidden: int  # Projects that the reader may not see.
    hidden_affected: int  # Those of them whose flows or findings would change, or that could not be judged.
    finished: bool


def pin_rule_set(
    *, actor: Actor, change: Change, etag: str, source: str, name: str, version: int | None = None, key: str = ""
) -> Change:
    """Copies a version, by default the newest, to `rule_sets/KEY`. `source` is its project's slug. Also upgrades."""
    with editing(actor, change, etag) as change:
        source, name = clean_line(source, "source"), clean_line(name, "name", longest=300)
        found = granted_version(change.project, source, name, version, place="source")
        edits = rule_set_edits(_key(key or name), found.content, project=source, name=name, version=found.number)
        heads.save_edit(actor, change, edited(design_of(change.head), edits))
        return change


def pin_hub(
    *, actor: Actor, change: Change, etag: str, source: str, revision: str | None = None, key: str = "hub"
) -> Change:
    """Copies a hub's merged revision, by default its head, into the design as `existing` resources. Also moves it."""
    with editing(actor, change, etag) as change:
        source, design = clean_line(source, "source"), design_of(change.head)
        hub = granted_revision(change.project, source, revision and clean_line(revision, "revision"), place="source")
        edits = hub_edits(design, _key(key), design_of(hub), project=source, revision=hub.hash)
        heads.save_edit(actor, change, edited(design, edits))
        return change


def spoke_effects(*, actor: Actor, change: Change) -> Effects:
    """What a hub's change does to each project that pins the hub. It starts the runs: ask again until `finished`."""
    hub = change.project
    may(actor, Action.VIEW, hub).require()
    sides = {"revision": change.head, "base": change.base}
    return _effects(actor, (_effect(hub, pin, {"hub": hub.slug}, **sides) for pin in pins_of(hub, None)))


def upgrade_effects(*, actor: Actor, project: Project, name: str, version: int | None = None) -> Effects:
    """What a version of the project's rule set, by default the newest, would do to each project that pins another."""
    rule_set = get_rule_set(actor=actor, project=project, name=name)
    found = find(rule_set.versions.all(), "version", number=rule_set.latest if version is None else version)
    params = {"content": found.content, "pin": {"project": project.slug, "name": name, "version": found.number}}
    return _effects(actor, (_effect(project, pin, params) for pin in pins_of(project, rule_set).exclude(version=found)))


def _key(key: str) -> str:
    return clean_line(key, "key", longest=300).replace("/", "-")


def _effect(lender: Project, pin: Pin, params: dict[str, Any], **sides: Revision) -> Effect:
    params = {**params, "key": pin.key}
    return Effect(pin, queue_run(lender, "pin_effect", actor=None, other=pin.project.head, params=params, **sides))


def _effects(actor: Actor, effects: Iterable[Effect]) -> Effects:
    seen, every = set(visible_projects(actor).values_list("pk", flat=True)), list(effects)
    hidden = [effect for effect in every if effect.pin.project_id not in seen]
    affected = [e for e in hidden if e.run.is_finished and (not e.run.succeeded or e.run.summary["has_effect"])]
    return Effects(
        visible=tuple(effect for effect in every if effect.pin.project_id in seen),
        hidden=len({effect.pin.project_id for effect in hidden}),
        hidden_affected=len({effect.pin.project_id for effect in affected}),
        finished=all(effect.run.is_finished for effect in every),
    )
