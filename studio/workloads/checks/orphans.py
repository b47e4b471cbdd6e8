"""Entries that a controller left behind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from studio.checks.facts import hosts, nsg_rules, ownership, spans
from studio.checks.finding import Finding, Severity
from studio.checks.registry import design_check
from studio.design import Design
from studio.design.addresses import Span, parse_address
from studio.design.ownership import GARDENER_BASTION, KUBERNETES
from studio.design.wording import counted, listed
from studio.workloads.instance import clusters


@design_check(
    "orphan-entry",
    Severity.WARNING,
    remedy="Make sure that the node, Service or bastion is gone, then delete the entry in Azure. No export does.",
    source="The Gardener Azure extension's guide to user-managed egress with your own subnet",
)
def orphan_entry(design: Design) -> Iterator[Finding]:
    """On live state, a controller's rule or route points at an address that no NIC or load balancer front end has.

    The controller is gone or failed to clean up. The entry counts against the limits, and it will apply to whatever
    takes that address next.

    Nothing is said where the holders were not read: a subnet with no NIC in the design, a design with no load
    balancer, or a scale set, whose NICs a listing leaves out.
    """
    owners, holders = ownership(design), _Holders(design)
    found: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for key, rules in nsg_rules(design).items():
        for path, rule in rules:
            owner = owners.of_rule(key, rule)
            local = rule.destination if rule.direction == "Inbound" else rule.source
            if owner in (KUBERNETES, GARDENER_BASTION) and (lost := holders.lost(local, owner == KUBERNETES)):
                found[f"nsgs/{key}"][path] = lost
    for key, table in design.route_tables.items():
        for route in table.routes:
            is_pod_route = owners.of_route(key, route) == KUBERNETES
            if is_pod_route and route.next_hop_ip and (lost := holders.lost([route.next_hop_ip], False)):
                found[f"route_tables/{key}"][f"route_tables/{key}/routes/{route.name}"] = lost
    for parent, entries in found.items():
        names = listed(path.rpartition("/")[2] for path in entries)
        addresses = listed(address for lost in entries.values() for address in lost)
        yield Finding(
            _cluster_using(design, parent) or parent,
            f"Nothing has {addresses}, named by {counted(len(entries), 'entry', 'entries')} "
            f"that a controller wrote in {parent}: {names}.",
            related=tuple(entries),
            key=parent,
        )


class _Holders:
    def __init__(self, design: Design) -> None:
        self.design = design
        self.held = {host.ip for host in hosts(design)}
        frontends = [each.public_ip for lb in design.load_balancers.values() for each in lb.frontends.values()]
        public = [name for name in (*frontends, *(nic.public_ip for nic in design.nics.values())) if name]
        addresses = [design.public_ips[name].address if name in design.public_ips else name for name in public]
        self.held.update(filter(None, addresses))
        self.knows_frontends = bool(design.load_balancers) and all(addresses)
        self.knows_frontends &= not any(balancer.unknown for balancer in design.load_balancers.values())

    def lost(self, words: Iterable[str], may_be_public: bool) -> list[str]:
        single = ((word, span) for word in words if (span := parse_address(word).span) and span.size == 1)
        return [word for word, span in single if word not in self.held and self._would_be_seen(span, may_be_public)]

    def _would_be_seen(self, address: Span, may_be_public: bool) -> bool:
        design = self.design
        homes = {
            name
            for name, subnet in design.subnets().items()
            if any(span.contains(address) for span in spans(subnet.prefixes))
        }
        if not homes:
            return may_be_public and self.knows_frontends
        pools = [pool for balancer in design.load_balancers.values() for pool in balancer.pools.values()]
        has_scale_set = any(f"subnet:{name}" in pool.members for pool in pools for name in homes)
        return not has_scale_set and any(nic.subnet in homes for nic in design.nics.values())


def _cluster_using(design: Design, parent: str) -> str | None:
    for cluster in clusters(design):
        if any(parent in (f"nsgs/{s.nsg}", f"route_tables/{s.route_table}") for s in cluster.nodes.values()):
            return cluster.path
    return None
