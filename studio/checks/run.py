"""Runs the checks."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime

from studio.checks.facts import deployed, sharing
from studio.checks.finding import Finding, Severity
from studio.checks.registry import Check, all_checks, declare, explain, finders
from studio.checks.report import GIVEN_UP, Report
from studio.checks.waivers import apply_waivers, stale_waivers
from studio.design import Design, InputError, Source
from studio.design.errors import UndecidedError
from studio.design.load import collector_paused, located
from studio.design.paths import written_at
from studio.engine import Network, ServiceTags, deciding

declare(
    GIVEN_UP,
    Severity.WARNING,
    """A check was given up, because the design is too complex for it.

    That check may have missed faults, so the run does not pass: `check` exits with status 3.
    """,
    remedy="Simplify the rules: many wide, overlapping ranges of addresses and ports cost the most.",
    source="This product's limits on time and memory",
)


def check_design(
    design: Design,
    *,
    network: Network | None = None,
    tags: ServiceTags | None = None,
    source: Source | None = None,
    baseline: Collection[str] | None = None,
    previous: Design | None = None,
    today: date | None = None,
) -> Report:
    """Runs every check. Raises InputError for a bad workload or intent.

    Give `network` if the design is already compiled, or else any `tags`. `source` gives findings their lines.
    `baseline` is the `fingerprints` of an earlier report, and `previous` the design that this one changes.
    """
    with deciding():
        return _run(design, network or Network(design, tags), source, baseline, today, previous)


def quick_check(design: Design, *, source: Source | None = None, today: date | None = None) -> Report:
    """Only the checks that need no engine. They find nearly all that Azure would refuse."""
    return _run(design, None, source, None, today)


def azure_refusals(design: Design) -> list[Finding]:
    """The unwaived errors for which Azure would refuse a deployment. Only the checks that can find one are run."""
    refusing = [check for check in all_checks().values() if check.refused_by_azure]
    with sharing(), collector_paused():
        findings = list(_find(design, Network(design), refusing))
    findings = _distinct(apply_waivers(design, findings, datetime.now(UTC).date())[0])
    return [finding for finding in findings if finding.refused_by_azure and not finding.waived]


def _run(
    design: Design,
    network: Network | None,
    source: Source | None,
    baseline: Collection[str] | None,
    today: date | None,
    previous: Design | None = None,
) -> Report:
    today = today or datetime.now(UTC).date()
    try:
        with sharing(), collector_paused():
            findings = list(_find(design, network))
            if previous and previous.workloads:
                from studio.workloads import immutable_changes

                findings += immutable_changes(previous, design)
    except InputError as error:
        raise located(error, source) from None
    findings, covered = apply_waivers(design, findings, today)
    if network is not None and not any(finding.check == GIVEN_UP for finding in findings):
        findings += stale_waivers(design, covered, today)
    findings = [_in_an_nsg(design, finding) for finding in _distinct(findings)]
    if baseline is not None:
        findings = [replace(finding, new=finding.fingerprint not in baseline) for finding in findings]
    if source:
        findings = [replace(f, file=source.file, line=source.line_of(_place(design, f))) for f in findings]
    findings.sort(key=lambda f: (f.waived, not f.new, f.severity.rank, f.check, f.resource, f.key))
    cured = set(baseline or ()) - {finding.fingerprint for finding in findings}
    tags = network.tag_data if network else None
    return Report(tuple(findings), design.name, baseline is not None, tuple(sorted(cured)), tags)


def _find(design: Design, network: Network | None, checks: Iterable[Check] = ()) -> Iterator[Finding]:
    for check in checks or all_checks().values():
        for function, needs_engine in finders(check.name):
            if needs_engine and network is None:
                continue
            try:
                with deciding():
                    findings = list(function(network if needs_engine else design))
                yield from map(check.completed, findings)
            except UndecidedError as error:
                # The engine is spent, and every further question would take as long to fail.
                network = None
                message = f"The checks of traffic stopped at {check.name}. {str(error).rstrip('.')}."
                yield explain(GIVEN_UP).completed(Finding("design", message, undecided=True))


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Drops repeats. Where a check gave two findings one key, their words tell them apart."""
    seen: dict[str, Finding] = {}
    for finding in findings:
        first = seen.setdefault(finding.fingerprint, finding)
        if first.message != finding.message:
            renamed = replace(finding, key=f"{finding.key} {finding.message}")
            seen.setdefault(renamed.fingerprint, renamed)
    return list(seen.values())


def _in_an_nsg(design: Design, finding: Finding) -> Finding:
    """An included rule's path is under an NSG. This follows the waivers, or one NSG's would cover the others too."""
    match finding.resource.split("/"):
        case ["rule_sets", rule_set, "rules", name]:
            named = set(finding.related)
            affected = [key for key in design.nsgs if f"nsgs/{key}" in named]
            paths = (f"nsgs/{key}/rules/{name}" for key in affected or deployed(design.nsgs))
            if path := next((path for path in paths if written_at(design, path) == finding.resource), None):
                message = f"{finding.message} The rule is written in the rule set {rule_set}."
                related = (finding.resource, *finding.related)
                return replace(finding, resource=path, message=message, related=related, rule_set_rule=finding.resource)
    return finding


def _place(design: Design, finding: Finding) -> str:
    if finding.resource.startswith("waivers/"):
        return f"waivers/{[f'waivers/{waiver.key}' for waiver in design.waivers].index(finding.resource)}"
    return written_at(design, finding.resource)
