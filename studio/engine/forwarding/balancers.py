"""Load balancers: which rule takes a packet, and which back ends may get it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from studio.design.addresses import Span
from studio.design.balancers import BalancingRule, InboundNatRule, LoadBalancer
from studio.engine.azure import PROBE_ADDRESSES
from studio.engine.forwarding.filtering import filtered
from studio.engine.forwarding.walk import OUTSIDE_DESIGN, Journey, Step, Walk
from studio.engine.model.fronts import Member
from studio.engine.model.topology import Place
from studio.engine.sets.packets import Field, PacketSet, space
from studio.engine.sets.spans import common, first_address


class Backend(NamedTuple):
    place: Place
    addresses: Span  # Hosts that nothing tells apart.
    rule: BalancingRule | InboundNatRule
    path: str

    @property
    def address(self) -> Span:
        return first_address(self.addresses)


def balanced(
    walk: Walk, key: str, frontend: str, version: int, journey: Journey, packets: PacketSet
) -> Iterator[tuple[Backend, Journey, PacketSet]]:
    balancer, path = walk.network.design.load_balancers[key], f"load_balancers/{key}"
    if balancer.unknown:
        walk.give_up(journey, packets, path, f"Load balancer {key} is only partly known: {balancer.unknown}")
        return
    for field in ("nat_rules", "rules"):
        for rule in sorted(getattr(balancer, field), key=lambda rule: rule.name):
            if rule.frontend == frontend and (share := packets & journey.view.see(_service(rule))):
                packets -= share
                yield from _spread(walk, key, rule, f"{path}/{field}/{rule.name}", version, journey, share)
    walk.drop(journey, packets, "no-destination", path, f"No rule of load balancer {key} takes this port")


def _service(rule: BalancingRule | InboundNatRule) -> PacketSet:
    last = getattr(rule, "last_port", None) or rule.port
    return space().service((rule.protocol,), (f"{rule.port}-{max(last, rule.port)}" if rule.port else "Any",))


def _spread(
    walk: Walk,
    key: str,
    rule: BalancingRule | InboundNatRule,
    path: str,
    version: int,
    journey: Journey,
    packets: PacketSet,
) -> Iterator[tuple[Backend, Journey, PacketSet]]:
    fronts, balancer = walk.network.fronts, walk.network.design.load_balancers[key]
    target = rule.target if isinstance(rule, InboundNatRule) else None
    members = fronts.members(key, [target]) if target else fronts.pool(key, rule.pool) if rule.pool else []
    hosts = [(m.place, address) for m in members for address in _kinds_of_host(walk, m) if address.version == version]
    health = {(p, span): _is_healthy(walk, balancer, rule, p, first_address(span)) for p, span in hosts}
    options: list[tuple[Place, Span] | None] = [host for host, is_healthy in health.items() if is_healthy is not False]
    if why := rule.unknown or (balancer.pools[rule.pool].unknown if rule.pool and not target else ""):
        options.append(None)
    if not options:
        text = "The health probe is denied at every back end" if hosts else f"Rule {rule.name} has no back end"
        walk.drop(journey, packets, "no-destination", path, text)
    # One choice for a pool, so that a reply meets the appliance that its request crossed.
    for option, chosen in zip(options, space().choices(f"{key}/{rule.pool}", len(options)), strict=True):
        if not (share := packets & chosen):
            continue
        if option is None:
            walk.give_up(journey, share, path, f"The back ends of rule {rule.name} are not all known: {why}")
            continue
        if walk.sample:
            others = f", one of {len(options)} back ends" if len(options) > 1 else ""
            text = f"Rule {rule.name} of load balancer {key} hands it to {option[1]}{others}"
            walk.note(
                journey, Step("load-balancer", path, text, "pass", option[0].name, ("the back end",) if others else ())
            )
        onward = journey
        if health[option] is None:
            onward = walk.doubt(journey, OUTSIDE_DESIGN, path, "Whether the health probe gets through is not known")
        yield Backend(*option, rule, path), onward, share


def _kinds_of_host(walk: Walk, member: Member) -> list[Span]:
    """The stretches of a member's range that rules could tell apart."""
    if all(span.size == 1 for span in member.spans):
        return list(member.spans)
    network, place = walk.network, member.place
    outlook = network.routes(place)
    lists = [network.filters.admin(place, "Inbound", outlook)]
    lists.append(network.filters.nsg(place.subnet.nsg, "Inbound", outlook) if place.subnet.nsg else None)
    words = {getattr(rule.rule, "destination", ()) for rules in lists if rules for rule in rules.rules}
    spans = [span for each in words for span in network.vocabulary.meaning(each).spans]
    spans += [*member.spans, *(span for host in place.hosts for span in host.spans)]
    edges = sorted({(span.version, value) for span in spans for value in (span.first, span.last + 1)})
    stretches = (Span(*start, end[1] - 1) for start, end in pairwise(edges) if start[0] == end[0])
    return [stretch for stretch in stretches if common(member.spans, (stretch,))]


def _is_healthy(
    walk: Walk, balancer: LoadBalancer, rule: BalancingRule | InboundNatRule, place: Place, address: Span
) -> bool | None:
    """None where that depends on something unknown."""
    if not isinstance(rule, BalancingRule) or not rule.probe:
        return True
    sets = space()
    probe = sets.service(("Tcp",), (str(balancer.probes[rule.probe].port),), ("49152",))
    probe &= sets.address(Field.DESTINATION, address) & sets.addresses(Field.SOURCE, PROBE_ADDRESSES)
    host = walk.network.topology.host_at(place.vnet, address)
    passed = filtered(Walk(walk.network, frozenset(), walk.layers), place, host, "Inbound", Journey(), probe)
    return True if passed == probe else None if passed else False
