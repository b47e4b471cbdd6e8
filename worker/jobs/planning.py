"""Fixes, forecasts and diagnoses."""

from typing import Any

from studio import planning, workloads
from studio.design import edited
from worker.jobs.job import Job
from worker.orders import Outcome


def fix(job: Job) -> Outcome:
    job.progress(10, "Finding what the intents and workloads lack")
    design, intent = job.design, job.params["intent"]
    fixed = planning.fix_design(edited(design, {f"intents/{intent['name']}": intent}) if intent else design, job.tags)
    return Outcome(fixed.as_json(), designs={"revision": fixed.design})


def forecast(job: Job) -> dict[str, Any]:
    return planning.forecast(job.network()).as_json()


def diagnose(job: Job) -> dict[str, Any]:
    return workloads.diagnose(job.network(), job.params["workload"]).as_json()
