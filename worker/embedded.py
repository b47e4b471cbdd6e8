"""The workers and the sweep as threads of the serving process, on a broker in its memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from celery import Celery
from celery.worker import state

import worker.celery  # noqa: F401  It defines the tasks, which every app shares.
from worker import execution, supervisor
from worker.sweeping import keep_sweeping, sweep

THREADS = {"quick": 2, "long": 2}


@contextmanager
def embedded_workers() -> Iterator[None]:
    """When it ends, runs that are unfinished wait in the database for the next start."""
    threads = [threading.Thread(target=keep_sweeping, daemon=True)]
    for queue, count in THREADS.items():
        # An app of its own for each, since a worker's choice of queues is kept in its app.
        own = Celery(f"studio-{queue}", set_as_current=False, fixups=[])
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
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        execution.stopping.set()
        state.should_stop = 0  # type: ignore[assignment]  # It is the workers' exit status.
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(30)
        supervisor.stop_children()
