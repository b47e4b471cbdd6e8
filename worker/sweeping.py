"""Makes good whatever a broker or a worker lost, and clears away what is no longer needed."""

import logging
from datetime import timedelta

from django.conf import settings
from django.db import InterfaceError, OperationalError, close_old_connections
from django.utils import timezone

from studio.operations.metrics import note_sweep
from studio.operations.retention import delete_expired
from studio.projects import uploads
from studio.projects.models import Run
from studio.projects.queue import send_on_commit
from studio.projects.runs import send_run
from studio.reviews.live import read_what_is_due
from studio.reviews.upkeep import projects_to_catch_up
from worker import heartbeat
from worker.deliveries import due_deliveries
from worker.execution import recover, stopping

SILENCE = timedelta(seconds=30)

logger = logging.getLogger(__name__)


def keep_sweeping() -> None:
    """It is no task, since it must go on while the broker is down or the queues are full."""
    while not stopping.is_set():
        try:
            close_old_connections()
            sweep()
            note_sweep()
            heartbeat.beat()
        except (OperationalError, InterfaceError) as error:
            logger.warning("The database is away, so the sweep will be tried again: %s", error)
        except Exception:
            logger.exception("The sweep failed, and will be tried again")
        stopping.wait(settings.SWEEP_SECONDS)


def sweep(silence: timedelta = SILENCE) -> None:
    """`silence` is how long a run may go unheard of. The only worker of a studio that has just started needs none."""
    now = timezone.now()
    unfinished = Run.everything.filter(state__in=Run.UNFINISHED)
    for run in list(unfinished.filter(seen_at__lte=now - silence).order_by("created_at")):
        if run.state == Run.State.RUNNING:
            recover(run)
        elif unfinished.filter(pk=run.pk, state=Run.State.QUEUED).update(seen_at=now):
            send_run(run)
    read_what_is_due()
    for project_id in projects_to_catch_up():
        send_on_commit("catch_up", project_id, queue="quick")
    for delivery_id in due_deliveries():
        send_on_commit("deliver", delivery_id, queue="long")
    uploads.discard_orphans({params.get("upload") for params in unfinished.values_list("params", flat=True)})
    delete_expired()
