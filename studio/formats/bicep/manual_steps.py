"""What a deployment does not do by itself: it deletes no resource, and never writes a shared parent."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from studio.design import Design, resource_at
from studio.design.links import links_of
from studio.design.ownership import Ownership
from studio.formats.bicep import commands
from studio.formats.bicep.errors import ExportRefusedError
from studio.formats.bicep.firewall_rules import collections_of
from studio.formats.bicep.identity import (
    Identity,
    azure_resources,
    identity_of,
    is_managed,
    peering_name,
    resource_of,
    subnet_name,
)
from studio.formats.bicep.matching import rekeyed
from studio.formats.bicep.module import stated
from studio.formats.bicep.nsg_rules import azure_rules
from studio.formats.bicep.public_ips import resolve_public_ips
from studio.formats.doubts import SECRET

LEFT = "it has left the design, and a deployment does not delete it"


@dataclass(frozen=True)
class ManualStep:
    resource: str
    why: str
    command: str
    before: bool = False  # The deployment fails unless this comes first.


@dataclass(frozen=True)
class _Child:
    path: str
    type: str
    name: str
    slot: Any = None  # What no two siblings may share: a rule's priority, a route's prefix.
    ours: bool = True


def manual_steps(previous: Design, design: Design) -> list[ManualStep]:
    """From what is deployed to the design. Nothing that the design still names is deleted, even as `existing`."""
    previous, design = resolve_public_ips(previous).design, resolve_public_ips(design).design
    previous = rekeyed(previous, design).design
    paths = {path for path, _ in azure_resources(design)}
    was, now = Ownership(previous), Ownership(design)
    children: list[ManualStep] = []
    parents: list[ManualStep] = []
    for path, _ in azure_resources(previous):
        identity = identity_of(previous, path)
        if not is_managed(previous, path) or (path in paths and not is_managed(design, path)):
            continue
        if path not in paths:
            parents[:0] = _deletions(previous, path, identity, design)  # Last made, first deleted.
        elif _is_written_in_parts(design, now, path):
            old, new = list(_children(previous, was, path)), list(_children(design, now, path))
            children += [*_child_deletions(identity, old, new), *_parent_updates(previous, design, path)]
    return children + parents


def _is_written_in_parts(design: Design, ownership: Ownership, path: str) -> bool:
    section, key = path.split("/")
    if section == "nsgs":
        return bool(ownership.nsg_writers(key))
    if section == "route_tables":
        return bool(ownership.route_table_writers(key))
    return section in ("vnets", "firewall_policies", "admin_rules")


def _children(design: Design, ownership: Ownership, path: str) -> Iterator[_Child]:
    section, key = path.split("/")
    if section == "nsgs":
        parts = {}
        with suppress(ExportRefusedError):
            parts = azure_rules(design, key)
        for rule in design.custom_rules(key):
            for part in parts.get(rule.name, [rule]):
                slot = (part.direction, part.priority)
                yield _Child(
                    f"{path}/rules/{rule.name}", "securityRules", part.name, slot, not ownership.of_rule(key, rule)
                )
    elif section == "route_tables":
        for route in design.route_tables[key].routes:
            yield _Child(
                f"{path}/routes/{route.name}", "routes", route.name, route.prefix, not ownership.of_route(key, route)
            )
    elif section == "vnets":
        for remote, peering in design.vnets[key].peerings.items():
            name = peering_name(design, key, remote)
            yield _Child(f"{path}/peerings/{remote}", "virtualNetworkPeerings", name, remote, not peering.existing)
        for name, subnet in design.vnets[key].subnets.items():
            yield _Child(
                f"{path}/subnets/{name}",
                "subnets",
                subnet_name(design, f"{key}/{name}"),
                subnet.prefixes,
                not subnet.existing,
            )
    elif section == "firewall_policies":
        groups = {c.group: c.group_priority or 0 for c in design.firewall_policies[key].collections.values() if c.group}
        with suppress(ExportRefusedError):
            groups = {collection.group: collection.group_priority for collection in collections_of(design, path)}
        yield from (_Child(path, "ruleCollectionGroups", group, priority) for group, priority in groups.items())
    elif section == "admin_rules":
        for admin in design.admin_rules[key].rules:
            yield _Child(f"{path}/rules/{admin.name}", "rules", admin.name, (admin.direction, admin.priority))


def _child_deletions(parent: Identity, old: list[_Child], new: list[_Child]) -> Iterator[ManualStep]:
    kept = {(child.type, child.name.lower()): child for child in new}
    wanted = {(child.type, child.slot): child for child in new if child.ours}
    lists_subnets = all(child.ours for child in new if child.type == "subnets")
    for child in old:
        if not child.ours or (child.type == "subnets" and lists_subnets):
            continue
        successor, taker = kept.get((child.type, child.name.lower())), wanted.get((child.type, child.slot))
        command = commands.delete(parent, child.type, child.name)
        if taker and taker is not successor and not _has_moved_by_then(successor, taker):
            yield ManualStep(
                child.path, f"{taker.name} takes its place, which Azure wants free first", command, before=True
            )
        elif successor and child.type == "virtualNetworkPeerings" and successor.slot != child.slot:
            yield ManualStep(child.path, "Azure cannot point a peering at another VNet", command, before=True)
        elif not successor:
            yield ManualStep(child.path, LEFT, command)


def _has_moved_by_then(moved: _Child | None, taker: _Child) -> bool:
    """Rules are written in the order of their priorities, and routes in that of their names."""
    if moved is None or moved.type not in ("securityRules", "routes"):
        return False
    return moved.name < taker.name if moved.type == "routes" else bool(moved.slot < taker.slot)


def _parent_updates(previous: Design, design: Design, path: str) -> Iterator[ManualStep]:
    section, key = path.split("/")
    old, new, identity = resource_of(previous, path), resource_of(design, path), identity_of(design, path)
    if section == "vnets" and set(previous.vnets[key].address_space) != set(design.vnets[key].address_space):
        for remote in sorted(previous.vnets[key].peerings.keys() & design.vnets[key].peerings.keys()):
            if key in design.vnets[remote].peerings:
                command = commands.sync_peering(
                    identity_of(design, f"vnets/{remote}"), peering_name(design, remote, key)
                )
                why = f"it routes the old address space of {key} until it is synchronised"
                yield ManualStep(f"vnets/{remote}/peerings/{key}", why, command)
    if section in ("nsgs", "route_tables") and old.tags != new.tags:
        why = "main.bicep does not write its tags"
        if any(SECRET in value for value in new.tags.values()):
            why += f". Put the real value in place of {SECRET}"
        yield ManualStep(path, why, commands.set_tags(identity, dict(new.tags)))
    if section == "route_tables":
        propagates = design.route_tables[key].bgp_propagation
        if propagates != previous.route_tables[key].bgp_propagation:
            command = commands.set_propagation(identity, propagates=propagates)
            yield ManualStep(path, "main.bicep does not write this setting", command)


def _deletions(design: Design, path: str, identity: Identity, successor: Design) -> Iterator[ManualStep]:
    section, key = path.split("/")
    occupied = links_of(resource_of(design, path))
    if section in ("gateways", "sites"):
        gateway = design.gateways[design.sites[key].gateway if section == "sites" else key]
        name = "RouteServerSubnet" if gateway.kind == "RouteServer" else "GatewaySubnet"
        occupied.add(f"vnets/{gateway.vnet}/subnets/{name}")
    is_in_the_way = any(
        "/subnets/" in link
        and link.split("/")[1] in successor.vnets
        and resource_at(design, link)
        and not resource_at(successor, link)
        for link in occupied
    )
    doomed = [commands.delete(identity)]
    if section == "sites":
        site = design.sites[key]
        kind = design.gateways[site.gateway].kind
        name = stated(site.azure, "connection", "name") or identity.name
        connection = commands.delete(identity._replace(type="connections", name=name))
        peer = commands.delete(identity_of(design, f"gateways/{site.gateway}"), "bgpConnections", identity.name)
        doomed = {"Vpn": [connection, *doomed], "ExpressRoute": [connection], "RouteServer": [peer]}[kind]
    why = "its subnet is deleted, which Azure refuses while it is in use" if is_in_the_way else LEFT
    yield from (ManualStep(path, why, command, before=is_in_the_way) for command in doomed)
