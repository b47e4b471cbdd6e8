"""The workers and the sweep as threads of the serving process, on a broker in its memory."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from celery import Celery
from celery.worker import state
from django.conf import settings
from django.db import close_old_connections

import worker.celery  # noqa: F401  It defines the tasks, which every app shares.
from worker import execution, supervisor
from worker.sweeping import sweep

THREADS = {"quick": 2, "long": 2}

logger = logging.getLogger(__name__)


@contextmanager
def embedded_workers() -> Iterator[None]:
    """When it ends, runs that are unfinished wait in the database for the next start."""
    threads = [threading.Thread(target=_keep_sweeping, daemon=True)]
    for queue, count in THREADS.items():
        # An app of its own for each, since a worker's choice of queues is kept in its app.
        own = Celery(f"studio-{queue}", set_as_current=False)
        own.config_from_object("django.conf:settings", namespace="CELERY")
        controller = own.WorkController(
            hostname=f"{queue}@embedded",
            queues=[queue],
            concurrency=count,
            without_heartbeat=True,
            without_mingle=True,
            without_gossip=True,
        )
        threads.append(threading.Thread(target=controller.start, daemon=True))
    supervisor.start_children()
    sweep(silence=timedelta(0))
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        execution.stopping.set()
        state.should_stop = 0  # type: ignore[assignment]  # It is the workers' exit status.
        for thread in threads:
            thread.join(30)
        supervisor.stop_children()


def _keep_sweeping() -> None:
    while not execution.stopping.wait(settings.SWEEP_SECONDS):
        try:
            close_old_connections()
            sweep()
        except Exception:
            logger.exception("The sweep failed, and will be tried again")
