"""Every check, on a small design and on a large estate."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.estate import SPOKES
from benchmarks.measure import ROOT, Bench, Figure, Run, expect


def measure(bench: Bench) -> Iterator[Figure]:
    run, findings = check(bench, ROOT / "benchmarks" / "small.yaml")
    yield Figure("check, a hub and one spoke", run, "0.5 s", run.wall <= 0.5, f"{len(findings)} findings")
    run, findings = check(bench, bench.estate(SPOKES))
    met = run.wall <= 20 and run.megabytes <= 1000
    yield Figure("check, 2,000 subnets and 20,000 rules", run, "20 s, 1 GB", met, f"{len(findings):,} findings")


def check(bench: Bench, design: Path, *options: str | Path) -> tuple[Run, list[str]]:
    """The run, and the name of the check behind each finding."""
    run = bench.studio("check", design, *options, "--format", "json", statuses=(0, 1))
    expect(run.output, f"no answer: {run.errors}")
    return run, [finding["check"] for finding in json.loads(run.output)["findings"]]
