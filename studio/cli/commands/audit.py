"""Verify the audit trail in the studio's database, or print it as CSV.

There is a hash chain for each project, and one for the site. The exit status is 1 if any has been altered. Keep the
last hashes somewhere else: `--holds` then shows that nobody has rewritten a whole chain since.
"""

import argparse
import sys
from dataclasses import asdict

from studio.cli.output import add_format, print_json
from studio.cli.server import add_data, set_up_django
from studio.cli.status import Status
from studio.design.errors import InputError, quoted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("chain", nargs="?", metavar="PROJECT", help="a project's slug, or `site` (default: all)")
    parser.add_argument("--holds", metavar="HASH", nargs="+", default=[], help="hashes that must still be there")
    parser.add_argument("--csv", action="store_true", help="print the events instead")
    add_data(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> Status:
    set_up_django(args)
    from studio.projects import audit
    from studio.projects.models import AuditChain, AuditEvent, Project

    chains = AuditChain.objects.order_by("key")
    if args.chain and not (chains := chains.filter(key=args.chain)):
        raise InputError.of(f"there is no project {quoted(args.chain)}")
    events = AuditEvent.objects.filter(chain__in=chains)
    if args.csv:
        sys.stdout.writelines(audit.csv_lines(events))
        return Status.FINE
    results = [audit.verify(chain) for chain in chains]
    if not args.chain:
        erased = Project.objects.exclude(slug__in=chains.values("key")).values_list("slug", flat=True)
        results += [audit.Verification(slug, 0, "", "all its events are missing") for slug in erased]
    missing = [kept for kept in args.holds if not events.filter(hash=kept.lower()).exists()]
    is_sound = not missing and not any(result.fault for result in results)
    if args.format == "json":
        print_json({"sound": is_sound, "chains": [asdict(result) for result in results], "missing": missing})
    else:
        for result in results:
            if result.fault:
                print(f"{result.chain}: BROKEN: {result.fault}")
            else:
                print(f"{result.chain}: sound, {result.events:,} events, {result.last_hash}")
        for kept in missing:
            print(f"BROKEN: no event has the hash {kept}")
    return Status.FINE if is_sound else Status.NO
