"""A rollout as files: for each stage its design, its Bicep, the Bicep that undoes it, and a runbook."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from studio.design import Design, dump_yaml, revision_hash
from studio.design.fields import FrozenDict
from studio.design.ownership import Ownership
from studio.formats.bicep import Export, ExportRefusedError, commands, export_bicep
from studio.formats.bicep.guide import GUIDE, MARKDOWN_MARK, UNAPPROVED, bullets, deployment_commands, plain, shell
from studio.formats.bicep.identity import identity_of, is_managed
from studio.formats.bicep.module import MARK
from studio.planning.drift.report import flow_lines
from studio.planning.rollout.edits import Edit
from studio.planning.rollout.titles import detail

if TYPE_CHECKING:
    from studio.planning.rollout.plan import Rollout, Stage

OVERVIEW, RUNBOOK, DESIGN, ROLLBACK = "ROLLOUT.md", "RUNBOOK.md", "design.yaml", "rollback/"
# What `write_folder` may clear of an earlier rollout.
STALE = ("stage-*/rollback/", "stage-*/")
MOST_LISTED = 15


def rollout_files(rollout: "Rollout", *, unapproved: bool) -> dict[str, str]:
    files = {OVERVIEW: _overview(rollout, unapproved)}
    for stage in rollout.stages:
        export = export_bicep(stage.design, previous=stage.before, unapproved=unapproved)
        found = export.files | {DESIGN: f"# {MARK}: the network after stage {stage.number}.\n{dump_yaml(stage.design)}"}
        found[ROLLBACK + DESIGN] = f"# {MARK}: the network before stage {stage.number}.\n{dump_yaml(stage.before)}"
        rollback: Export | ExportRefusedError
        try:
            rollback = export_bicep(
                _still_shared(stage.before, export),
                previous=stage.design,
                unapproved=unapproved,
                revision=revision_hash(stage.before),
            )
            found |= {ROLLBACK + name: text for name, text in rollback.files.items()}
        except ExportRefusedError as error:
            rollback = error
        blocks = _runbook(rollout, stage, export, rollback)
        found[RUNBOOK] = _page(
            f"Stage {stage.number} of {len(rollout.stages)}: {plain(stage.title)}", blocks, unapproved
        )
        files |= {f"{stage.folder}/{name}": text for name, text in found.items()}
    return files


def _still_shared(design: Design, later: Export) -> Design:
    """By the time of a rollback, a new cluster may have written entries that the earlier design knows nothing of."""
    update = {
        section: FrozenDict(
            {
                key: resource.model_copy(update={"shared": True}) if f"{section}/{key}" in later.shared else resource
                for key, resource in getattr(design, section).items()
            }
        )
        for section in ("nsgs", "route_tables")
    }
    return design.model_copy(update=update)


def _page(title: str, blocks: Iterator[str], unapproved: bool) -> str:
    return "\n\n".join([MARKDOWN_MARK, f"# {title}", *([f"**{UNAPPROVED}**"] if unapproved else []), *blocks]) + "\n"


def _overview(rollout: "Rollout", unapproved: bool) -> str:
    def blocks() -> Iterator[str]:
        if not rollout.stages:
            yield "The two designs are the same, so there is nothing to deploy."
            return
        first, last = rollout.stages[0].before, rollout.stages[-1].design
        yield f"From revision `{revision_hash(first)}` to `{revision_hash(last)}`. Deploy the stages in order."
        rows = (
            f"| [{stage.number}]({stage.folder}/{RUNBOOK}) | {plain(stage.title)} | {verdict(stage)} |"
            for stage in rollout.stages
        )
        yield "\n".join(("| Stage | What it does | On the way |", "| --- | --- | --- |", *rows))
        yield (
            "Safe means this: in whatever order Azure applies the stage, no flow that works before and after the "
            "rollout is broken, and none that is closed before and after is opened. It is proved of the design, so "
            "check first that Azure has not drifted from the old one."
        )

    return _page("Rollout", blocks(), unapproved)


def verdict(stage: "Stage") -> str:
    if stage.risk:
        return "flows are at risk" if stage.risk.is_certain else "some flows cannot be decided"
    return "safe" if stage.is_proved else "not proved"


def _listed(lines: Sequence[str]) -> str:
    more = len(lines[MOST_LISTED:])
    return bullets([*lines[:MOST_LISTED], *([f"and {more} more"] if more else [])])


def _runbook(
    rollout: "Rollout", stage: "Stage", export: Export, rollback: Export | ExportRefusedError
) -> Iterator[str]:
    old, new = rollout.stages[0].before, rollout.stages[-1].design
    yield _listed([f"{edit.path}: {detail(edit)}" for edit in stage.edits] or ["Only the design changes"])
    if stage.outcome != "safe":
        yield f"## Take care: {verdict(stage)}"
        yield "No order was found that is safe throughout. Deploy this stage in a maintenance window."
        yield from (f"{title}:\n\n{_listed(lines)}" for title, lines in stage.risk.described().items())
    yield "## Before"
    yield "Turn flow logs on, so that a denied flow leaves a record. They never show what a route drops."
    yield shell(_flow_logs(stage))
    checks = [
        f"Check that Azure holds what this stage starts from: `vnet-studio drift {ROLLBACK}{DESIGN} --live FILE...`."
    ]
    if any(edit.is_catch_all for edit in stage.edits):
        checks.append(
            "Check the health of every workload behind these NSGs, and read a full cycle of their flow logs. What only "
            "a default rule allows today is about to be denied, and the design may not know of it: "
            f"`vnet-studio replay {DESIGN} LOG...` lists it."
        )
    if stage.number == 1:
        checks += [
            f"Retire the workload {plain(key)}, which the new design drops."
            for key in old.workloads
            if key not in new.workloads
        ]
    yield from checks
    yield "## Deploy"
    yield f"From this folder, with `RESOURCE_GROUP` set. Give the parameters in `{GUIDE}` their present values."
    yield shell(deployment_commands(export.shared, export.steps))
    if others := [f"{edit.path}: {detail(edit)}" for edit in stage.edits if not _is_ours(stage, edit)]:
        yield f"This Bicep does not write these. Have their owners change them during this stage:\n\n{_listed(others)}"
    yield "## Verify"
    if flows := flow_lines(stage.traffic):
        yield f"Test that these flows have changed:\n\n{_listed(flows)}"
    intents = [intent.name for intent in new.intents if intent.expect == "allow" and intent in old.intents]
    traffic = "All other traffic" if flows else "Traffic"
    tests = f" Test these intents: {plain(_first(intents))}." if intents else ""
    yield f"{traffic} should be as it was: health checks pass, and the flow logs show no new denies.{tests}"
    if stage is rollout.stages[-1] and (added := [key for key in new.workloads if key not in old.workloads]):
        yield f"Only now create {plain(', '.join(added))}: its route table, NSG and firewall rules are in place."
    yield "## Roll back"
    if isinstance(rollback, ExportRefusedError):
        yield "There is no Bicep for this, since the earlier design cannot be exported:"
        yield _listed(str(rollback).splitlines())
    else:
        yield shell(deployment_commands(rollback.shared, rollback.steps, ROLLBACK))


def _first(names: list[str]) -> str:
    return ", ".join(names[:MOST_LISTED]) + (" and the others" if names[MOST_LISTED:] else "")


def _is_ours(stage: "Stage", edit: Edit) -> bool:
    design = stage.design if edit.new is not None else stage.before
    if any(getattr(value, "existing", False) for value in edit.values[-1:]):
        return False
    if edit.key not in getattr(design, edit.section):
        return True
    if edit.part and edit.section in ("nsgs", "route_tables"):
        owner_of = Ownership.of_rule if edit.section == "nsgs" else Ownership.of_route
        if owner_of(Ownership(design), edit.key, edit.values[-1]):
            return False
    return is_managed(design, edit.resource)


def _flow_logs(stage: "Stage") -> list[str]:
    """For the VNets that exist and that the stage's resources are in, or else for all."""
    design: Design = stage.before
    touched = {edit.resource for edit in stage.edits}
    ours = [key for key in design.vnets if is_managed(design, f"vnets/{key}")]
    near = [
        key
        for key in ours
        if f"vnets/{key}" in touched
        or any(touched & {f"nsgs/{s.nsg}", f"route_tables/{s.route_table}"} for s in design.vnets[key].subnets.values())
    ]
    lines = [
        commands.log_flows(identity_of(design, f"vnets/{key}"), design.region_of(design.vnets[key]))
        for key in near or ours
    ]
    more = len(lines[MOST_LISTED:])
    return [
        "# For each VNet that has no flow log yet. LOG_STORAGE is the id of a storage account in its region.",
        *lines[:MOST_LISTED],
        *([f"# And so on for {more} more."] if more else []),
    ]
