"""The rules of a 1,000-rule NSG that never apply, beside Z3, both in process."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import ROOT, Bench, Figure, expect, timed
from benchmarks.nsgs import NSG, large_nsg
from benchmarks.peers import Z3, installed
from benchmarks.peers.inputs import as_ranges
from benchmarks.tags import tag_prefixes
from studio.engine import Network, ServiceTags, dead_rules


def measure(bench: Bench) -> Iterator[Figure]:
    ours = bench.call(find_dead_rules, bench.tags)
    expect(ours.answer, "no shadowed rule was found")
    note, met = f"{len(ours.answer)} dead rules", None
    if bench.peers:
        rules = as_ranges(large_nsg().custom_rules(NSG), tag_prefixes(bench.tags))
        script = ROOT / "benchmarks" / "peers" / "z3_shadowing.py"
        peer = bench.script(installed(Z3) / "python", script, bench.file("ranges.json", lambda: json.dumps(rules)))
        expect(ours.answer == peer.answer, f"Z3 disagrees about {sorted(set(ours.answer) ^ set(peer.answer))}")
        yield Figure(f"{Z3}, shadowing in 1,000 rules", peer, note=note)
        note, met = f"the same rules; {peer.wall / ours.wall:.0f} times", peer.wall >= 100 * ours.wall
    yield Figure("shadowing in 1,000 rules, in process", ours, "100 times Z3's speed", met, note)


def find_dead_rules(tag_file: str) -> tuple[float, float, list[str]]:
    """Reading the design and the tag file is not timed, for Z3 either. Compiling the rules and tags is."""
    design, tags = large_nsg(), ServiceTags.read(Path(tag_file).read_bytes(), tag_file)
    return timed(lambda: sorted(dead.rule.name for dead in dead_rules(Network(design, tags), NSG)))
