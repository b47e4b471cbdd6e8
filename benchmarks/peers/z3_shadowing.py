"""Finds the rules that earlier rules cover, with Z3's bit vectors: z3_shadowing.py RULES.json

It runs in Z3's environment. Each rule is a list of ranges for each field, with tags already expanded and merged.
To be fair to Z3, each set of ranges is built once, a long one becomes a search tree, and a rule is compared only
with the earlier rules that overlap it, clipped to its own ranges. Only building and solving are timed.
"""

import json
import sys
import time
from bisect import bisect_left
from functools import cache
from pathlib import Path

import z3  # type: ignore[import-not-found]

Ranges = tuple[tuple[int, int], ...]
Rule = tuple[Ranges, ...]

# Source, destination, protocol, port and source port. Each IP version is a problem of its own.
WIDTHS = {"4": (32, 32, 8, 16, 16), "6": (128, 128, 8, 16, 16)}


@cache
def within(field: int, width: int, ranges: Ranges) -> z3.BoolRef:
    value = z3.BitVec(f"field{field}", width)
    if len(ranges) > 4:
        low, high = ranges[: len(ranges) // 2], ranges[len(ranges) // 2 :]
        return z3.If(z3.ULT(value, high[0][0]), within(field, width, low), within(field, width, high))
    if ranges == ((0, (1 << width) - 1),):
        return z3.BoolVal(True)
    return z3.Or([value == a if a == b else z3.And(z3.UGE(value, a), z3.ULE(value, b)) for a, b in ranges])


def touching(ranges: Ranges, others: Ranges) -> Ranges:
    """Those of `ranges` that overlap one of `others`."""
    found: dict[tuple[int, int], None] = {}
    for first, last in others:
        at = bisect_left(ranges, first, key=lambda span: span[1])
        while at < len(ranges) and ranges[at][0] <= last:
            found[ranges[at]] = None
            at += 1
    return tuple(found)


def clipped(rule: Rule, to: Rule) -> Rule | None:
    fields = []
    for ranges, others in zip(reversed(rule), reversed(to), strict=True):
        if not (kept := touching(ranges, others)):
            return None
        fields.append(kept)
    return tuple(reversed(fields))


def matches(rule: Rule, widths: tuple[int, ...]) -> z3.BoolRef:
    return z3.And([within(field, widths[field], ranges) for field, ranges in enumerate(rule)])


def is_covered(rule: Rule, earlier: list[Rule], widths: tuple[int, ...]) -> bool:
    if not all(rule):
        return True
    blockers = [part for other in earlier if (part := clipped(other, rule))]
    if not blockers:
        return False
    solver = z3.SolverFor("QF_BV")
    solver.add(matches(rule, widths), *(z3.Not(matches(blocker, widths)) for blocker in blockers))
    result = solver.check()
    if result == z3.unknown:
        sys.exit(f"Z3 gave up: {solver.reason_unknown()}")
    return bool(result == z3.unsat)


def main() -> None:
    listed = json.loads(Path(sys.argv[1]).read_text())
    rules = {
        version: [tuple(tuple(map(tuple, ranges)) for ranges in rule[version]) for rule in listed] for version in WIDTHS
    }
    wall, cpu = time.perf_counter(), time.process_time()
    dead = [
        rule["name"]
        for at, rule in enumerate(listed)
        if all(is_covered(rules[version][at], rules[version][:at], WIDTHS[version]) for version in WIDTHS)
    ]
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, dead]))


if __name__ == "__main__":
    main()
