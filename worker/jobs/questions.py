"""Questions about traffic, which the engine answers by itself."""

from typing import Any

from studio import engine
from studio.design import InputError
from studio.design.errors import quoted, suggestion
from worker.jobs.job import Job


def effect(job: Job) -> dict[str, Any]:
    job.progress(10, "Comparing every flow, before and after")
    return engine.diff(job.network(job.base), job.network()).as_json()


def trace(job: Job) -> dict[str, Any]:
    fields = ("source", "destination", "protocols", "ports", "source_ports")
    if job.params["question"]:
        question = engine.parse_question(job.design, job.params["question"])
    else:
        question = engine.Question(*(tuple(map(str, job.params[field])) for field in fields))
    understood = {field: list(getattr(question, field)) for field in fields}
    return engine.trace(job.network(), question).as_json() | {"question": understood}


def intents(job: Job) -> dict[str, Any]:
    proofs = []
    for done, intent in enumerate(job.design.intents):
        job.progress(100 * done // len(job.design.intents), f"Proving {intent.name}")
        proofs.append({"name": intent.name, **engine.prove(job.network(), intent).as_json()})
    return {"intents": proofs}


def routes(job: Job) -> dict[str, Any]:
    return {"routes": [row.as_json() for row in engine.effective_routes(job.network(), job.params["subnet"])]}


def reach(job: Job) -> dict[str, Any]:
    job.progress(10, "Following every flow")
    return engine.reach(job.network(), job.params["source"], job.params["destination"]).as_json()


def matrix(job: Job) -> dict[str, Any]:
    job.progress(10, "Following every flow")
    protocols, ports = (tuple(map(str, job.params[field])) for field in ("protocols", "ports"))
    return engine.matrix(job.network(), protocols, ports).as_json()


def nsg(job: Job) -> dict[str, Any]:
    if (name := job.params["nsg"]) not in job.design.nsgs:
        raise InputError.of(f"there is no NSG named {quoted(name)}.{suggestion(name, job.design.nsgs)}")
    return {"dead": [rule.as_json() for rule in engine.dead_rules(job.network(), name)]}


def subnet(job: Job) -> dict[str, Any]:
    network = job.network()
    own = f"subnet:{network.place(job.params['subnet']).name}"
    return routes(job) | {
        "way_out": engine.trace(network, engine.Question((own,), ("Internet",), ("Tcp",), ("443",))).as_json(),
        "inbound": engine.reach(network, None, own).as_json()["cells"],
        "outbound": engine.reach(network, own, None).as_json()["cells"],
    }
