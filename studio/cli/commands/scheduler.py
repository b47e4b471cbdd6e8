"""Run a team's scheduler, which queues lost work again, starts reads of Azure and deletes what has expired.

The embedded studio has its own.
"""

import argparse
import signal
from contextlib import suppress

from studio.cli.server import add_data, set_up_django
from studio.cli.status import Status
from studio.design.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)


def run(args: argparse.Namespace) -> Status:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        set_up_django(args)
        from django.conf import settings

        from worker.sweeping import keep_sweeping

        if not settings.REDIS_URL:
            raise InputError.of("REDIS_URL is not set. Without it, `vnet-studio serve` is its own scheduler.")
        keep_sweeping()
    return Status.FINE
