"""Which run goes next. Askers take turns, so that one with many slow runs does not keep the others waiting."""

from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.db.models import Max, Min
from django.utils import timezone

from studio.projects.models import Run

MEMORY = timedelta(minutes=1)
_ASKER = ("project", "requested_by")
_NEVER = datetime.min.replace(tzinfo=UTC)


def next_run(queue: str) -> UUID | None:
    """The oldest run of whoever was served least recently."""
    runs = Run.everything.filter(queue=queue)
    queued = runs.filter(state=Run.State.QUEUED).order_by("created_at")
    oldest = queued.order_by().values_list(*_ASKER).annotate(since=Min("created_at"))
    waiting = {row[:2]: row[2] for row in oldest}
    if len(waiting) > 1:
        begun = [Run.State.RUNNING, Run.State.SUCCEEDED, Run.State.FAILED]
        recent = runs.filter(state__in=begun, seen_at__gte=timezone.now() - MEMORY)
        served = {row[:2]: row[2] for row in recent.values_list(*_ASKER).annotate(last=Max("started_at"))}
        asker = min(waiting, key=lambda each: (served.get(each) or _NEVER, waiting[each]))
        if run_id := queued.filter(**dict(zip(_ASKER, asker, strict=True))).values_list("pk", flat=True).first():
            return run_id
    return queued.values_list("pk", flat=True).first() if waiting else None
