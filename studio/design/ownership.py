"""Who else writes a design's NSGs and route tables. Their entries are simulated, but are never deployed or drift."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from studio.design.addresses import Span, parse_span
from studio.design.model import Design
from studio.design.networks import Route, Subnet
from studio.design.security import Rule, band_range

KUBERNETES = "kubernetes"
GARDENER_BASTION = "gardener-bastion"
AZURE_POLICY = "azure-policy"
UNNAMED_WRITER = "another writer"
ELSEWHERE = "elsewhere"  # The owner of what is `existing`.

CONTROLLER_PRIORITIES = range(500, 4097)
DEFAULT_POD_RANGE = "10.244.0.0/16"

# Delegated services that add entries of their own to a subnet's NSG or route table.
_RULE_WRITERS = ("Microsoft.Sql/managedInstances", "Microsoft.Databricks/workspaces", "Microsoft.Kusto/clusters")
_ROUTE_WRITERS = ("Microsoft.Sql/managedInstances", "Microsoft.Kusto/clusters")

_SERVICE_ENTRY = re.compile(r"(Microsoft\.[a-z]+)-([a-z]+)_UseOnly_", re.IGNORECASE)
# Gardener ends a bastion's name with five hex digits, and its rules' names with one of four phrases.
_BASTION_RULE = re.compile(r".+-bastion-[0-9a-f]{5}-.+", re.IGNORECASE)
_BASTION_RULE_OF_A_SHOOT = re.compile(r".*bastion.*-(allow-ssh-ipv[46]|egress-worker|deny-all)", re.IGNORECASE)
_AKS_NODE = re.compile(r"aks-[a-z0-9]+-[0-9]{8}-(vmss[0-9a-z]{6}|[0-9]+)", re.IGNORECASE)
_BASTION_RESOURCE = re.compile(r".+-bastion-[0-9a-f]{5}-(nic|public-ip)", re.IGNORECASE)
_CLUSTER_TAGS = ("k8s-azure-", "aks-managed-", "kubernetes.io-cluster-")
_AKS_PARENT = re.compile(r"aks-agentpool-[0-9]{8}-(nsg|routetable)", re.IGNORECASE)


class Ownership:
    """An owner is one of the names above, a delegated service's name, or what an entry's `owner` says."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._rule_writers: dict[str | None, set[str]] = defaultdict(set)
        self._route_writers: dict[str | None, set[str]] = defaultdict(set)
        self._bastions: dict[str | None, list[str]] = {}  # For each shoot's NSG, how its bastions' rules begin.
        self._pod_networks: dict[str | None, list[tuple[list[Span], list[Span]]]] = defaultdict(list)
        for subnet in design.subnets().values():
            delegations = {service.lower() for service in subnet.delegations}
            self._rule_writers[subnet.nsg].update(s for s in _RULE_WRITERS if s.lower() in delegations)
            self._route_writers[subnet.route_table].update(s for s in _ROUTE_WRITERS if s.lower() in delegations)
        for workload in design.workloads.values():
            self._add_cluster(*design.as_built_in(workload))

    def of_rule(self, nsg: str, rule: Rule) -> str | None:
        """None for a rule of our own. The rule need not be in the design: it may have been read from Azure."""
        if rule.owner:
            return rule.owner
        if rule.name.lower().startswith("k8s-azure-lb") and rule.priority in CONTROLLER_PRIORITIES:
            return KUBERNETES
        if self._is_bastion_rule(nsg, rule.name):
            return GARDENER_BASTION
        if rule.priority in band_range(self._design.nsgs[nsg].policy_priorities):
            return AZURE_POLICY
        return _service_of(rule.name)

    def of_route(self, table: str, route: Route) -> str | None:
        """None for a route of our own. The route need not be in the design."""
        if route.owner:
            return route.owner
        return KUBERNETES if self._is_pod_route(table, route) else _service_of(route.name)

    def nsg_writers(self, nsg: str) -> tuple[str, ...]:
        """Who else writes this NSG, or will. With any, it is shared: only our own rules may be deployed."""
        resource = self._design.nsgs[nsg]
        writers = [*self._rule_writers[nsg], *(self.of_rule(nsg, rule) for rule in self._design.custom_rules(nsg))]
        if resource.policy_priorities:
            writers.append(AZURE_POLICY)
        return _named(writers, resource.name or nsg, is_shared=resource.shared)

    def route_table_writers(self, table: str) -> tuple[str, ...]:
        """Who else writes this route table, or will. With any, it is shared: only our own routes may be deployed."""
        resource = self._design.route_tables[table]
        writers = [*self._route_writers[table], *(self.of_route(table, route) for route in resource.routes)]
        return _named(writers, resource.name or table, is_shared=resource.shared)

    def _add_cluster(self, profile: str, settings: dict[str, Any]) -> None:
        if profile == "gardener-shoot":
            for subnet in self._subnets(settings.get("subnet")):
                beginnings = (f"{name.lower()}-" for name in _listed(settings.get("bastions")))
                self._bastions.setdefault(subnet.nsg, []).extend(beginnings)
                self._rule_writers[subnet.nsg].add(KUBERNETES)
                if settings.get("overlay") is not True:
                    self._add_pod_network(subnet, settings.get("pods"))
        elif profile == "aks" and str(settings.get("network_plugin")).lower() == "kubenet":
            # AKS writes the NSG of its nodes' NICs, never that of their subnet.
            for subnet in self._subnets(settings.get("node_subnets")):
                self._add_pod_network(subnet, settings.get("pod_cidr") or DEFAULT_POD_RANGE)

    def _add_pod_network(self, subnet: Subnet, pods: object) -> None:
        self._route_writers[subnet.route_table].add(KUBERNETES)
        self._pod_networks[subnet.route_table].append((_spans(pods), _spans(list(subnet.prefixes))))

    def _subnets(self, names: object) -> list[Subnet]:
        return [subnet for name in _listed(names) if (subnet := self._design.subnet(name.removeprefix("subnet:")))]

    def _is_bastion_rule(self, nsg: str, name: str) -> bool:
        if _BASTION_RULE.fullmatch(name):
            return True
        if nsg not in self._bastions:
            return False
        return bool(_BASTION_RULE_OF_A_SHOOT.fullmatch(name)) or name.lower().startswith(tuple(self._bastions[nsg]))

    def _is_pod_route(self, table: str, route: Route) -> bool:
        """One node's share of the pod range, sent to that node."""
        prefixes, hops = _spans(route.prefix), _spans(route.next_hop_ip)
        if not prefixes or not hops:
            return False
        if _AKS_NODE.fullmatch(route.name) or route.name.endswith("____" + re.sub("[.:/]", "", route.prefix)):
            return True
        return any(
            any(span.contains(prefixes[0]) for span in pods) and any(span.contains(hops[0]) for span in nodes)
            for pods, nodes in self._pod_networks.get(table, ())
        )


def owner_of_resource(section: str, name: str, tags: Iterable[str]) -> str | None:
    """The controller that makes and deletes a NIC, a public IP or a load balancer, known by its name or its tags."""
    if section not in ("nics", "public_ips", "load_balancers"):
        return None
    if _BASTION_RESOURCE.fullmatch(name):
        return GARDENER_BASTION
    is_named_so = section == "load_balancers" and name.lower() in ("kubernetes", "kubernetes-internal")
    return KUBERNETES if is_named_so or any(tag.lower().startswith(_CLUSTER_TAGS) for tag in tags) else None


def _service_of(name: str) -> str | None:
    return f"{parts[1]}/{parts[2]}" if (parts := _SERVICE_ENTRY.match(name)) else None


def _named(writers: Iterable[str | None], name: str, *, is_shared: bool) -> tuple[str, ...]:
    named = {writer for writer in writers if writer} | ({KUBERNETES} if _AKS_PARENT.fullmatch(name) else set())
    return tuple(sorted(named)) or ((UNNAMED_WRITER,) if is_shared else ())


def _listed(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [part.strip() for item in items if isinstance(item, str) for part in item.split(",")]


def _spans(value: object) -> list[Span]:
    """A workload's settings are checked by its profile, so here a bad one simply matches nothing."""
    try:
        return [parse_span(text) for text in _listed(value)]
    except ValueError:
        return []
