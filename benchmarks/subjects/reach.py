"""Everything that can connect to what, in a large estate and in one a tenth of its size."""

import json
from collections.abc import Iterator

from benchmarks.measure import Bench, Figure, Run, expect


def measure(bench: Bench) -> Iterator[Figure]:
    small, cells = _reach(bench, 50)
    yield Figure("reach, 200 subnets", small, note=f"{cells:,} cells")
    large, cells = _reach(bench, 500)
    growth = large.wall / small.wall
    yield Figure(
        "reach, 2,000 subnets and 20,000 rules",
        large,
        "10 s, 1 GB, 15 times 200",
        large.wall <= 10 and large.megabytes <= 1000 and growth <= 15,
        f"{cells:,} cells; {growth:.1f} times",
    )


def _reach(bench: Bench, spokes: int) -> tuple[Run, int]:
    run = bench.studio("reach", bench.estate(spokes), "--format", "json", statuses=(0, 3))
    expect(run.output, f"no answer: {run.errors}")
    cells = len(json.loads(run.output)["cells"])
    expect(cells >= 4 * spokes, f"only {cells} cells, though each subnet admits a caller")
    return run, cells
