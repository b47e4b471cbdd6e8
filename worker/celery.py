"""The tasks. Each takes the id of a row, and is safe to deliver twice.

celery -A worker worker -Q quick    # answers that someone is waiting for
celery -A worker worker -Q long     # checks, imports, exports, e-mail and webhooks
celery -A worker beat               # one of these, for the sweep
"""

import os
from typing import Any

import django
from celery import signals
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import close_old_connections

from studio.projects.queue import app

__all__ = ["app"]

if not apps.ready:  # The `celery` command starts here. So the tasks import what they call only once this is done.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studio.settings")
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise SystemExit(str(error)) from None


@app.task(name="run")
def run(run_id: str) -> None:
    from worker.execution import execute

    execute(run_id)


@app.task(name="catch_up")
def catch_up(project_id: int) -> None:
    from studio.reviews import upkeep

    upkeep.catch_up(project_id)


@app.task(name="deliver")
def deliver(delivery_id: int) -> None:
    from worker import deliveries

    deliveries.deliver(delivery_id)


@app.task(name="sweep")
def sweep() -> None:
    from worker import sweeping

    sweeping.sweep()


@signals.task_prerun.connect
@signals.task_postrun.connect
def drop_broken_connections(**details: Any) -> None:
    close_old_connections()
