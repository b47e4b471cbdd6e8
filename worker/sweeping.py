"""Makes good whatever a broker or a worker lost, and clears away what is no longer needed."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from studio.projects import uploads
from studio.projects.models import Run
from studio.projects.queue import send_on_commit
from studio.projects.runs import send_run
from studio.reviews.upkeep import projects_to_catch_up
from worker.deliveries import due_deliveries
from worker.execution import recover

SILENCE = timedelta(seconds=30)
BATCH = 200


def sweep(silence: timedelta = SILENCE) -> None:
    """`silence` is how long a run may go unheard of. The only worker of a studio that has just started needs none."""
    now = timezone.now()
    unfinished = Run.everything.filter(state__in=Run.UNFINISHED)
    for run in list(unfinished.filter(seen_at__lte=now - silence).order_by("created_at")):
        if run.state == Run.State.RUNNING:
            recover(run)
        elif unfinished.filter(pk=run.pk, state=Run.State.QUEUED).update(seen_at=now):
            send_run(run)
    for project_id in projects_to_catch_up():
        send_on_commit("catch_up", project_id, queue="quick")
    for delivery_id in due_deliveries():
        send_on_commit("deliver", delivery_id, queue="long")
    uploads.discard_orphans({params.get("upload") for params in unfinished.values_list("params", flat=True)})
    # A change's check is part of its record, and stays.
    old = Run.everything.filter(
        state__in=[Run.State.SUCCEEDED, Run.State.FAILED, Run.State.CANCELLED],
        seen_at__lt=now - timedelta(days=settings.RUN_RETENTION_DAYS),
        changes=None,
        snapshots=None,
    )
    Run.everything.filter(pk__in=list(old.values_list("pk", flat=True)[:BATCH])).only("pk").delete()
