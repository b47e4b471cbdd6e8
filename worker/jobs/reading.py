"""Reads uploads. Only what comes out of the readers is kept, and they remove secrets."""

from studio import engine
from studio.design import Design, InputError, dump_json
from studio.design.documents import parse_document
from studio.design.files import decode_text, unpacked
from studio.formats.design_files import is_design
from studio.formats.readers import InputFile, read_network
from worker.jobs.job import Job
from worker.orders import Outcome


def import_(job: Job) -> Outcome:
    job.progress(10, "Reading the files")
    files, current = [InputFile(*file) for file in job.order.files], job.design
    joins = current != Design(name=current.name) and not job.params["replace"] and not any(map(_is_design, files))
    if joins:
        files.append(InputFile("the project's design.json", dump_json(current).encode()))
    imported = read_network(files, manage=job.params["manage"])
    result = imported.as_json()
    if joins:
        result["read"].pop("design", None)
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


def _is_design(file: InputFile) -> bool:
    try:
        return is_design(parse_document(decode_text(file.content, file.name), file.name))
    except InputError:
        return False
