"""Reads uploads. Only what comes out of the readers is kept, and they remove secrets."""

from studio import engine
from studio.design import Design, dump_json
from studio.design.files import decode_text, unpacked
from studio.formats.readers import InputFile, read_network
from worker.jobs.job import Job
from worker.orders import Outcome


def import_(job: Job) -> Outcome:
    job.progress(10, "Reading the files")
    files, current = [InputFile(*file) for file in job.order.files], job.design
    imported = read_network(files, manage=job.params["manage"])
    result = imported.as_json()
    # Only reading tells whether there is a design file among them, and that replaces the design.
    if current != Design(name=current.name) and not job.params["replace"] and "design" not in imported.read:
        job.progress(60, "Joining them to the design")
        own = InputFile("the project's design.json", dump_json(current).encode())
        imported = read_network([*files, own], manage=job.params["manage"])
        result["skipped"] = imported.as_json()["skipped"]
    design = imported.design
    return Outcome(result, designs={"revision": design.model_copy(update={"name": design.name or current.name})})


def snapshot(job: Job) -> Outcome:
    job.progress(10, "Reading the files")
    imported = read_network([InputFile(*file) for file in job.order.files])
    names = [name for name, _ in job.order.files]
    return Outcome(imported.as_json() | {"files": names}, designs={"revision": imported.design})


def service_tags(job: Job) -> Outcome:
    [(name, content)] = job.order.files
    tags = engine.ServiceTags.read(content, name)
    return Outcome({"label": str(tags), **tags.as_json()}, text=decode_text(unpacked(content, name), name))
