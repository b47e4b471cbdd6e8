"""`replay` against the large estate: a million records, and a quarter as many, which should take as much memory."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.estate import SPOKES, TIERS, subnet_range
from benchmarks.measure import Bench, Figure, Run, expect

RECORDS = 1_000_000
LOGGED_SPOKES = 50
TUPLES_TO_AN_ENTRY = 200
_PORTS = (22, 53, 80, 443, 1433, 5432, 8080, 8081, 8443)


def measure(bench: Bench) -> Iterator[Figure]:
    short, long = (_replay(bench, count) for count in (RECORDS // 4, RECORDS))
    yield Figure("replay, 250,000 records from 200 subnets", short)
    growth = long.megabytes / short.megabytes - 1
    met = long.wall <= 15 and growth <= 0.1
    yield Figure("replay, 1,000,000 records from 200 subnets", long, "15 s, flat memory", met, f"memory {growth:+.0%}")
    yield Figure("replay, 1,000,000 records from 2,000 subnets", _replay(bench, RECORDS, SPOKES))


def _replay(bench: Bench, count: int, spokes: int = LOGGED_SPOKES) -> Run:
    log = bench.folder / f"flows-{count}-{spokes}.json.gz"
    if not log.exists():
        _write(log, count, spokes)
    run = bench.studio("replay", bench.estate(SPOKES), log, "--format", "json", statuses=(1,))
    result = json.loads(run.output)
    expect(result["flows"] == count and result["hits"] and result["newly_denied"], "the log was not replayed")
    return run


def _write(log: Path, count: int, spokes: int) -> None:
    """One VNet flow log. Addresses and source ports are random, so hardly any two records are the same."""
    random = Random(1)
    with gzip.open(log, "wt", compresslevel=1) as file:
        file.write('{"records":[')
        for entry in range(count // TUPLES_TO_AN_ENTRY):
            spoke = random.randrange(spokes)
            lines = [_tuple(random, spoke, 1_750_000_000_000 + entry * 700) for _ in range(TUPLES_TO_AN_ENTRY)]
            flows = [{"aclID": "", "flowGroups": [{"rule": "UserRule_Any", "flowTuples": lines}]}]
            file.write(
                "," * bool(entry) + json.dumps({"category": "FlowLogFlowEvent", "flowRecords": {"flows": flows}})
            )
        file.write("]}")


def _tuple(random: Random, spoke: int, time: int) -> str:
    """Calls between a spoke's tiers, calls out to the Internet, and a scan of the web tier's ports from all over it."""

    def host(tier: str) -> str:
        return f"{subnet_range(spoke, tier).removesuffix('0/24')}{random.randrange(4, 255)}"

    public = (
        f"{random.choice((51, 52, 81, 185))}.{random.randrange(100)}.{random.randrange(256)}.{random.randrange(256)}"
    )
    caller, share = random.randrange(len(TIERS)), random.random()
    if share < 0.6:
        ends, port, how = (host(TIERS[caller - 1]), host(TIERS[caller])), random.choice(_PORTS), "I,E"
    elif share < 0.85:
        ends, port, how = (host(TIERS[caller]), public), random.choice((80, 443)), "O,E"
    else:
        ends, port, how = (public, host("web")), random.randrange(1, 65536), "I,D"
    return f"{time},{ends[0]},{ends[1]},{random.randrange(32768, 61000)},{port},6,{how},NX,5,900,4,2100"
