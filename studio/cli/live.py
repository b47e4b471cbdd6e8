"""What the commands that look at live Azure share."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from studio.cli.inputs import import_paths

if TYPE_CHECKING:
    from studio.engine import Diff
    from studio.formats.readers import Imported
    from studio.planning.drift import NotCompared

MOST_SHOWN = 10

Line = list[tuple[str, str]]


def add_live(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    text = "what Azure holds now: files or folders of anything that `import` reads"
    parser.add_argument("--live", action="extend", nargs="+", metavar="FILE", required=required, help=text)
    text = "the files hold all of their subscriptions, so what they lack does not exist"
    parser.add_argument("--complete", action="store_true", help=text)


def live_state(args: argparse.Namespace) -> "Imported":
    imported = import_paths(args.live)
    if imported.skipped:
        count = len(imported.skipped)
        print(
            f"warning: {count} things in the live state were not read; `vnet-studio import` lists them", file=sys.stderr
        )
    return imported


def shortened(lines: Sequence[Line]) -> Iterator[Line]:
    yield from lines[:MOST_SHOWN]
    if more := len(lines[MOST_SHOWN:]):
        yield [(f"  and {more} more, which --format json lists", "dim")]


def traffic_lines(title: str, change: "Diff | None") -> Iterator[Line]:
    if change is not None:
        yield from ([], [(title, "bold")])
        yield from shortened([[(f"  {item.text}", "")] for item in change.summary] or [[("  No flow changes.", "")]])


def not_compared_lines(gaps: Sequence["NotCompared"]) -> Iterator[Line]:
    if gaps:
        yield from ([], [(f"Not compared ({len(gaps)})", "bold yellow")])
        yield from shortened([[(f"  {gap.resource}: {gap.why}", "")] for gap in gaps])
