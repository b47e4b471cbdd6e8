"""Walks a workload's traffic, where the engine's plain answer would be "it depends on the address"."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from studio.design.fields import FrozenDict
from studio.design.firewalls import ApplicationRule
from studio.design.security import Rule
from studio.engine import Field, Network, Part, Question, deciding, space
from studio.engine.answers.ends import ends_of
from studio.engine.answers.runs import EVERYTHING, Run, runs_for
from studio.engine.answers.trace import trace_of
from studio.engine.forwarding.egress import DEFAULT_OUTBOUND
from studio.engine.forwarding.walk import Egress, Outcome
from studio.engine.sets.examples import SOMEWHERE_PUBLIC

MANAGED_EGRESS = "managed"  # The load balancer or NAT gateway that AKS makes.


def runs_of(network: Network, question: Question, versions: Iterable[int], *, managed_egress: bool) -> list[Run]:
    families = space().union(map(space().family, versions))
    runs = runs_for(network, question, ends_of(network, question), EVERYTHING)
    runs = [run.within(families) for run in runs if run.domain & families]
    if managed_egress:
        return [replace(run, walked=tuple((_let_out(end), packets) for end, packets in run.outcomes)) for run in runs]
    return runs


def _let_out(outcome: Outcome) -> Outcome:
    by_default = outcome.egress is not None and outcome.egress.path == DEFAULT_OUTBOUND and outcome.verdict == "allowed"
    if not by_default and (outcome.reason, outcome.decided_by) != ("no-outbound", None):
        return outcome
    return outcome._replace(verdict="allowed", reason=None, egress=Egress(MANAGED_EGRESS))


def at_face_value(run: Run, *, strictly: bool = False) -> Run:
    """Takes a tag or host of unknown address to be in no listed range, and in no tag that it need not be in.

    AzureCloud holds most other tags, so whether it holds this one is left open, unless `strictly`.
    """
    sets, world = space(), run.domain
    is_open = not strictly and not (run.named_tag or "AzureCloud").startswith("AzureCloud")
    for side in (Field.SOURCE, Field.DESTINATION):
        if side in run.hidden:
            world = world & sets.addresses(side, SOMEWHERE_PUBLIC) or world
        if side in run.hidden or (run.named_tag and side is Field.DESTINATION):
            for doubt in sets.doubts:
                if (doubt.kind, doubt.side) == ("tag", side) and not (is_open and doubt.name.startswith("AzureCloud")):
                    world = world - sets.doubt(doubt) or world
    return run.within(world)


def opened(network: Network, nsgs: Iterable[str], firewalls: Iterable[str] = ()) -> Network:
    """The same routes, where these NSGs allow everything and these firewalls allow any host that they do not deny."""
    design, nsgs = network.design, set(nsgs)
    allows = tuple(Rule(name=way, priority=100, direction=way, access="Allow") for way in ("Inbound", "Outbound"))
    cleared = {
        key: design.nsgs[key].model_copy(update={"rules": allows, "rule_sets": (), "unknown": ""}) for key in nsgs
    }
    any_host = ApplicationRule(name="any", fqdns=("*",), ports=("Any",))
    extended = {
        key: design.firewalls[key].model_copy(
            update={"application_rules": (*design.firewalls[key].application_rules, any_host)}
        )
        for key in firewalls
    }
    changes = {"nsgs": FrozenDict(design.nsgs, **cleared), "firewalls": FrozenDict(design.firewalls, **extended)}
    result = Network(design.model_copy(update=changes), network.tags)
    result.share(network, nsgs)
    return result


def past_nsgs(runs: list[Run], walk: Callable[[Network], list[Run]]) -> list[Run]:
    """Walks again until no NSG has a say."""
    while nsgs := {
        end.decided_by.split("/")[1]
        for run in runs
        for end, _ in run.outcomes
        if end.reason == "nsg" and end.decided_by
    }:
        runs = walk(opened(runs[0].network, nsgs))
    return runs


@deciding()
def ways_taken(network: Network, subnets: Iterable[str], to: str, port: int, *, managed_egress: bool) -> list[Part]:
    """The paths that TCP over IPv4 takes from each of these subnets, once the rules allow it."""
    permissive, found = opened(network, (), network.design.firewalls), list[Part]()
    for subnet in subnets:
        question = Question((f"subnet:{subnet}",), (to,), ("Tcp",), (str(port),))
        walk = partial(runs_of, question=question, versions=(4,), managed_egress=managed_egress)
        if runs := past_nsgs(walk(permissive), walk):
            found += trace_of(runs[0].network, map(at_face_value, runs)).parts
    return found
