"""Propose a design to a running studio, as a change for review.

With --wait, the exit status is that of `check` with the project's head as its baseline. It is also 1 when the change
conflicts with what has been merged since it was opened.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from studio.checks.wording import counted
from studio.cli.inputs import open_design
from studio.cli.output import add_format, print_json, print_lines
from studio.cli.remote import RefusedError, Studio, add_studio, add_timeout, positive
from studio.cli.status import Status
from studio.design import Design, InputError, revision_hash, to_data
from studio.design.load import located

MOST_SHOWN = 20
OPEN = ("draft", "in_review", "approved")
_COLOURS = {"error": "red", "warning": "yellow", "info": "cyan", "passed": "green", "failed": "red"}
_STATUSES = {"passed": Status.FINE, "failed": Status.NO}
Json = dict[str, Any]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("design", metavar="DESIGN")
    parser.add_argument("--title", metavar="TEXT")
    parser.add_argument("--description", metavar="TEXT")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--change", type=positive, metavar="ID", help="update this change, and open none")
    which.add_argument("--reuse", action="store_true", help="update your open change with this --title, if any")
    parser.add_argument("--draft", action="store_true", help="do not ask for review yet")
    parser.add_argument("--wait", action="store_true", help="wait for the check, and show the flows and findings")
    add_timeout(parser)
    add_studio(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> Status:
    if args.reuse and not args.title:
        raise InputError.of("--reuse needs a --title, such as the pull request's number.")
    studio, (design, source) = Studio(args), open_design(args.design)
    project, revision = studio.get(""), revision_hash(design)
    try:
        change = _save(studio, args, design, is_head=revision == project["head"])
    except RefusedError as error:
        raise located(error, source) if error.code == "invalid" else error from None
    review = None
    if args.wait and not (change and change["conflicts"]):
        review = _review(studio, change, args.timeout)

    answer: Json = {"change": None, "revision": revision, "url": project["url"], "state": None, "conflicts": []}
    if change:
        answer = {"change": change["number"], "revision": change["head"]}
        answer |= {name: change[name] for name in ("url", "state", "conflicts")}
    if answer["revision"] != revision:
        print("warning: the change also has what was merged since. `gate` refuses this file.", file=sys.stderr)
    if args.format == "json":
        print_json((review or {}) | answer)
    else:
        print_lines(_lines(answer, review))
    if answer["conflicts"]:
        return Status.NO
    return _STATUSES.get(review["outcome"], Status.UNDECIDED) if review else Status.FINE


def _save(studio: Studio, args: argparse.Namespace, design: Design, *, is_head: bool) -> Json | None:
    """None when there is nothing to propose."""
    words = {name: value for name in ("title", "description") if (value := getattr(args, name)) is not None}
    number = args.change or (args.reuse and _own_change(studio, args.title))
    if number:
        change = studio.get(route := f"changes/{number}/")
        if is_head and change["state"] == "merged":
            return None
        if any(change[name] != value for name, value in words.items()):
            studio.patch(route, **words)
        change = studio.put(f"{route}design/", design=to_data(design))
        if change["is_behind"]:
            change = studio.post(f"{route}rebase/")
    elif is_head:
        return None
    else:
        change = studio.post("changes/", **{"title": f"Push {Path(args.design).name}"} | words, design=to_data(design))
    if args.draft or change["conflicts"] or change["head"] == change["base"]:
        return change
    return studio.post(f"changes/{change['number']}/submit/")


def _own_change(studio: Studio, title: str) -> int | None:
    author = studio.get("/me/")["user"]["email"]
    found = studio.get("changes/", title=" ".join(title.split()), author=author, state=OPEN, limit=1)["results"]
    return found[0]["number"] if found else None


def _review(studio: Studio, change: Json | None, seconds: int) -> Json:
    """The same question has one run, so this is the change's own check."""
    sides = {"revision": change["head"], "base": change["base"]} if change else {}
    if change:
        studio.post(f"changes/{change['number']}/check/")
    return studio.result(studio.post("runs/", kind="review", **sides), seconds)


def _lines(answer: Json, review: Json | None) -> Iterator[list[tuple[str, str]]]:
    if answer["change"]:
        state = answer["state"].replace("_", " ")
        yield [(f"Change {answer['change']}", "bold"), (f", {state}, at {answer['revision'][:12]}", "")]
    else:
        yield [("Nothing to propose: this is the project's head.", "bold")]
    yield [(answer["url"], "")]
    if answer["conflicts"]:
        rows = [("conflict", "red", f"{each['resource']}: {each['why']}") for each in answer["conflicts"]]
        yield from _section("It conflicts with what was merged since. Settle this there, or push a new change", rows)
    if review is None:
        return
    flows = [(line["kind"], "yellow", line["text"]) for line in review["diff"]["summary"]]
    yield from _section("Flows", flows or [("none", "", "is opened, closed or rerouted")])
    yield from _section("Resources", [(each["change"], "", each["resource"]) for each in review["diff"]["resources"]])
    yield from _section("Promises", [("weakened", "red", each["text"]) for each in review["promises"]])
    news = [finding for finding in review["findings"] if finding["new"] and not finding["waived"]]
    rows = [(f["severity"], _COLOURS[f["severity"]], f"{f['check']} at {f['resource']}: {f['message']}") for f in news]
    yield from _section("New findings", rows)
    yield []
    tally = f"{counted(len(news), 'new finding')}, {len(review['cured']):,} cured"
    yield [(f"{review['outcome'].capitalize()}: {tally}.", f"bold {_COLOURS.get(review['outcome'], 'yellow')}")]


def _section(title: str, rows: list[tuple[str, str, str]]) -> Iterator[list[tuple[str, str]]]:
    if rows:
        yield from ([], [(title, "bold")])
    for label, style, text in rows[:MOST_SHOWN]:
        yield [(f"  {label:<10}", style), (" ".join(text.split()), "")]
    if rows[MOST_SHOWN:]:
        yield [(f"  and {len(rows) - MOST_SHOWN:,} more, which the change's page shows", "dim")]
