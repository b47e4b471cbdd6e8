"""Set up the studio's database, or bring it up to date.

`serve` does this by itself, unless REDIS_URL is set: a team runs it once, before its servers and workers start.
"""

import argparse

from studio.cli.server import add_data, set_up_django
from studio.cli.status import Status


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)


def run(args: argparse.Namespace) -> Status:
    set_up_django(args, migrate=True)
    print("The database is up to date.")
    return Status.FINE
