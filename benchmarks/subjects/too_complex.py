"""A design that cannot be decided is refused, soon and within bounds."""

from collections.abc import Iterator

from benchmarks.measure import Bench, Figure, expect
from benchmarks.nsgs import tangled_nsg


def measure(bench: Bench) -> Iterator[Figure]:
    design = bench.design("tangled-nsg", tangled_nsg)
    for command in ("reach", "check"):
        run = bench.studio(command, design, "--format", "json", statuses=(0, 1, 3))
        refused = "too complex" in run.errors + run.output
        expect(refused or run.output, f"neither an answer nor a refusal: {run.errors[-1000:]}")
        expect(not (refused and run.status == 0), "a refusal counted as a pass")
        met = run.wall <= 30 and run.megabytes <= 2000
        yield Figure(f"{command}, 2,000 tangled rules", run, "30 s, 2 GB", met, "refused" if refused else "answered")
