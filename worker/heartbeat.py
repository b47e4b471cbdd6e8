"""A worker and the scheduler have no port, so their health check is the age of a file."""

from pathlib import Path

from django.conf import settings

SECONDS = 10


def beat() -> None:
    if settings.HEARTBEAT_FILE:
        Path(settings.HEARTBEAT_FILE).touch()
