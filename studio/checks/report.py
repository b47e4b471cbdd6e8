"""The findings of one run, and whether they fail it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from studio.checks.finding import Finding, Severity
from studio.engine import Network

Outcome = Literal["passed", "failed", "undecided"]
GIVEN_UP = "check-undecided"
INCOMPLETE = "design-incomplete"


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...]  # The gravest first.
    design: str = ""
    has_baseline: bool = False
    cured: tuple[str, ...] = ()  # The fingerprints that only the baseline has.
    service_tags: Mapping[str, Any] | None = None  # Which tag data was used.
    network: Network | None = field(default=None, compare=False, repr=False)  # What was checked.

    @property
    def is_complete(self) -> bool:
        """No check was given up."""
        return all(finding.check != GIVEN_UP for finding in self.findings)

    @property
    def counted(self) -> list[Finding]:
        """Those that are neither waived nor in the baseline."""
        return [finding for finding in self.findings if finding.new and not finding.waived]

    @property
    def blocking(self) -> list[Finding]:
        """What stands in the way of a merge: unwaived errors that are new, or that Azure would refuse."""
        errors = (f for f in self.findings if f.severity is Severity.ERROR and not f.waived)
        return [finding for finding in errors if finding.new or finding.refused_by_azure]

    def failing(self, fail_on: Severity | None = Severity.ERROR) -> list[Finding]:
        return [finding for finding in self.counted if fail_on and finding.severity.rank <= fail_on.rank]

    def outcome(self, fail_on: Severity | None = Severity.ERROR) -> Outcome:
        if self.failing(fail_on):
            return "failed"
        return "undecided" if fail_on and any(finding.undecided for finding in self.counted) else "passed"

    def counts(self) -> dict[str, int]:
        """Each finding is counted once."""
        kinds = Counter(map(_standing, self.findings))
        return {kind: kinds[kind] for kind in ("error", "warning", "info", "waived", "in_baseline")}

    def as_json(self, fail_on: Severity | None = Severity.ERROR) -> dict[str, Any]:
        return {
            "findings": [finding.as_json() for finding in self.findings],
            "outcome": self.outcome(fail_on),
            "counts": self.counts(),
            "cured": list(self.cured),
            "service_tags": self.service_tags,
        }


def _standing(finding: Finding) -> str:
    if finding.waived:
        return "waived"
    return finding.severity.value if finding.new else "in_baseline"
