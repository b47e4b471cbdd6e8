"""What the profiles ask of NSGs, so that the checks of rules can spare it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from studio.design import Design
from studio.design.addresses import Span, parse_address, parse_span
from studio.design.expand import expand_addresses
from studio.design.fields import EVERY
from studio.design.security import Rule
from studio.workloads.flows import RequiredFlow, flows_of
from studio.workloads.instance import GARDENER, instances


@dataclass(frozen=True)
class Asked:
    """Traffic that a workload needs an NSG to allow, in the fields of a rule."""

    workload: str
    flow: str
    direction: str
    source: tuple[str, ...]
    destination: tuple[str, ...]
    protocol: tuple[str, ...]
    ports: tuple[str, ...]

    def as_rules(self) -> list[Rule]:
        """One for each protocol."""
        fields = {"direction": self.direction, "source": self.source, "destination": self.destination}
        return [
            Rule(name=self.flow, priority=0, access="Allow", protocol=protocol, ports=self.ports, **fields)
            for protocol in self.protocol
        ]


def asked_of_nsgs(design: Design) -> Mapping[str, list[Asked]]:
    """By NSG. It may be wider than the required flow, where the profile's source writes a wider rule."""
    found: dict[str, list[Asked]] = defaultdict(list)
    for instance in instances(design).values():
        for flow in flows_of(instance):
            for direction in flow.directions if flow.expect == "allow" else ():
                subnets = (design.subnet(name) for name in judging_subnets(design, flow, direction))
                for nsg in dict.fromkeys(subnet.nsg for subnet in subnets if subnet and subnet.nsg):
                    found[nsg].append(asked_by(flow, direction))
    return dict(found)


def asked_by(flow: RequiredFlow, direction: str) -> Asked:
    every_port = flow.admit_every_port and direction == "Inbound"
    return Asked(
        workload=flow.workload,
        flow=flow.name,
        direction=direction,
        source=flow.rule_from or flow.source,
        destination=flow.rule_to or flow.destination,
        protocol=EVERY if every_port else flow.protocol,
        ports=EVERY if every_port else flow.ports,
    )


def pod_ranges(design: Design) -> Mapping[str, tuple[str, ...]]:
    """By VNET/SUBNET, the pod ranges whose addresses its NSG may see."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for instance in instances(design).values():
        # Cilium's overlay is a tunnel between node addresses.
        if not (instance.follows(GARDENER) and instance["overlay"]):
            for subnet in (*instance.node_subnets, *instance.listed("overlay_subnets")):
                found[subnet] |= dict.fromkeys(instance.pod_ranges)
    return {subnet: tuple(ranges) for subnet, ranges in found.items() if ranges}


def judging_subnets(design: Design, flow: RequiredFlow, direction: str) -> list[str]:
    """The subnets at the flow's sending or receiving end."""
    if flow.at:
        return list(flow.at)
    words = flow.source if direction == "Outbound" else flow.destination
    named = [word.removeprefix("subnet:") for word in words if word.startswith("subnet:")]
    others = expand_addresses(design, (word for word in words if parse_address(word).kind != "subnet"))
    spans = [address.span for address in others if address.span]
    holding = (name for name, subnet in design.subnets().items() if _meet(spans, subnet.prefixes)) if spans else ()
    return list(dict.fromkeys((*named, *holding)))


def _meet(spans: list[Span], prefixes: tuple[str, ...]) -> bool:
    return any(span.overlaps(parse_span(prefix)) for span in spans for prefix in prefixes)
