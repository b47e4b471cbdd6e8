"""The priorities and the shape of rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from studio.checks.facts import asg_vnets, deployed, expander, is_appliance, nsg_rules, our_rules, overlapping
from studio.checks.finding import Finding, Fix, Severity
from studio.checks.registry import design_also, design_check
from studio.design import Design
from studio.design.addresses import ANY, Address, Span, parse_address
from studio.design.firewalls import Firewall, FirewallPolicy
from studio.design.paths import CHILDREN
from studio.design.security import PrioritisedRule, Rule
from studio.design.wording import listed

NSG_OVERVIEW = "Microsoft: Network security groups"
PRIORITIES = range(100, 4097)
ADMIN_PRIORITIES = range(1, 4097)
COLLECTION_PRIORITIES = range(100, 65001)
_TAGS_FIREWALLS_LACK = ("Internet", "VirtualNetwork", "GatewayManager")


def _admin_rules(design: Design) -> dict[str, list[tuple[str, PrioritisedRule]]]:
    return {
        key: [(f"admin_rules/{key}/rules/{rule.name}", rule) for rule in collection.rules]
        for key, collection in deployed(design.admin_rules).items()
    }


@design_check(
    "priority-conflict",
    Severity.ERROR,
    remedy="Give each rule a number of its own. The lower number is tried first.",
    source=NSG_OVERVIEW,
    refused=True,
)
def priority_conflict(design: Design) -> Iterator[Finding]:
    """Two rules of one NSG or admin rule collection have the same priority and direction.

    Azure refuses the whole NSG, with SecurityRuleConflict.

    Inbound and outbound rules are numbered separately.
    """
    lists: list[Sequence[tuple[str, PrioritisedRule]]] = [nsg_rules(design)[key] for key in deployed(design.nsgs)]
    conflicts = {}
    for rules in (*lists, *_admin_rules(design).values()):
        sharers = defaultdict(list)
        for path, rule in rules:
            sharers[rule.direction, rule.priority].append(path)
        for slot, paths in sharers.items():
            if len(paths) > 1:
                # An NSG's own rule comes last: it is easier to move than one that many NSGs include.
                conflicts[tuple(sorted(paths, key=lambda path: (path.startswith("nsgs/"), path)))] = slot
    for (*others, path), (direction, priority) in conflicts.items():
        message = f"{direction} priority {priority} is also that of {listed(others)}."
        yield Finding(path, message, related=tuple(others), key=" ".join(others))


@design_check(
    "priority-out-of-range",
    Severity.ERROR,
    remedy="Renumber it within the range, keeping its place in the order.",
    source=f"{NSG_OVERVIEW}; Microsoft: Security admin rules; Microsoft: Configure Azure Firewall rules",
    refused=True,
)
def priority_out_of_range(design: Design) -> Iterator[Finding]:
    """An NSG rule's priority is outside 100 to 4096.

    Azure refuses the whole resource, with SecurityRuleInvalidPriority.

    Admin rules run from 1 to 4096, and a firewall's rule collections and their groups from 100 to 65000.
    """
    for path, rule in our_rules(design).items():
        if rule.priority not in PRIORITIES:
            yield _out_of_range(path, rule.priority, PRIORITIES)
    for rules in _admin_rules(design).values():
        for path, admin_rule in rules:
            if admin_rule.priority not in ADMIN_PRIORITIES:
                yield _out_of_range(path, admin_rule.priority, ADMIN_PRIORITIES)
    for section, key, holder in _firewall_rule_holders(design):
        for name, collection in holder.collections.items():
            for label, priority in (("collection", collection.priority), ("the group of", collection.group_priority)):
                if priority is not None and priority not in COLLECTION_PRIORITIES:
                    yield _out_of_range(f"{section}/{key}", priority, COLLECTION_PRIORITIES, f" of {label} {name}")


def _out_of_range(path: str, priority: int, allowed: range, part: str = "") -> Finding:
    return Finding(path, f"Priority {priority}{part} is outside {allowed[0]} to {allowed[-1]}.", key=part)


def _firewall_rule_holders(design: Design) -> Iterator[tuple[str, str, FirewallPolicy | Firewall]]:
    """The section and key of each policy and Azure Firewall that is deployed."""
    for section in ("firewall_policies", "firewalls"):
        for key, holder in deployed(getattr(design, section)).items():
            if not is_appliance(holder):
                yield section, key, holder


def _written_spans(side: tuple[str, ...]) -> list[Span]:
    return [span for text in side if (span := parse_address(text).span)]


def _side_fault(side: tuple[str, ...], expanded: list[Address]) -> str | None:
    if any(address.kind == "fqdn" for address in expanded):
        return "names a host, which only a firewall can match"
    if len(side) == 1:
        return None
    addresses = [address for address in map(parse_address, side) if address.kind != "group"]
    kinds = {address.kind for address in addresses}
    if len(addresses) > 1 and kinds & {"tag", "any"}:
        alone = [address for address in addresses if address.kind in ("tag", "any")]
        return f"lists {listed(addresses)}, but {'each tag' if len(alone) > 1 else alone[0]} must stand alone"
    if len(kinds) > 1 and "asg" in kinds:
        return "mixes ASGs with addresses"
    group = next(overlapping((span, None) for span in _written_spans(side)), None)
    return f"lists both {group[0][0]} and {group[1][0]}, which overlap" if group else None


@design_check(
    "rule-not-deployable",
    Severity.ERROR,
    remedy="Split it into rules that each have one tag, or ASGs, or prefixes of one IP version that do not overlap.",
    source=f"{NSG_OVERVIEW}; Microsoft: Application security groups; Azure's error messages",
    refused=True,
)
def rule_not_deployable(design: Design) -> Iterator[Finding]:
    """An NSG rule has a shape that Azure does not accept.

    Azure refuses the whole NSG, so none of its other changes are applied either.

    A side holds Any, one service tag, ASGs, or prefixes that do not overlap. A rule cannot mix IPv4 with IPv6, name a
    host, or name ASGs of different VNets. Overlaps and mixed versions that come only from groups and names such
    as `subnet:` are no fault, nor are tags in a group: the export makes as many rules as Azure needs.
    """
    expand = expander(design)
    fault_of = cache(lambda side: _side_fault(side, expand(side)))
    versions_of = cache(lambda side: {span.version for span in _written_spans(side)})
    told: set[str] = set()
    for path, rule in our_rules(design).items():
        if rule.unknown:
            continue
        sides = {"source": rule.source, "destination": rule.destination}
        faults = [f"Its {label} {fault}." for label, side in sides.items() if (fault := fault_of(side))]
        if len(versions_of(rule.source) | versions_of(rule.destination)) > 1:
            faults.append("It mixes IPv4 and IPv6 addresses.")
        if design.asgs:
            faults += _asg_faults(design, rule, told)
        ports = {"ports": rule.ports, "source_ports": rule.source_ports}
        padded = [field for field, listing in ports.items() if len(listing) > 1 and ANY in listing]
        if faults or padded:
            fix = None if faults else Fix("Write only Any", {f"{path}/{field}": ANY for field in padded}, safe=True)
            faults += [f"Its `{field}` lists Any beside other ports." for field in padded]
            yield Finding(path, " ".join(faults), fix=fix)


def _asg_faults(design: Design, rule: Rule, told: set[str]) -> Iterator[str]:
    """An ASG with members in several VNets is told of once, and added to `told`."""
    homes, expand = asg_vnets(design), expander(design)
    asgs = [address.name for address in (*expand(rule.source), *expand(rule.destination)) if address.kind == "asg"]
    if len(vnets := {min(homes[asg]) for asg in asgs if len(homes[asg]) == 1}) > 1:
        yield f"Its ASGs are in different VNets, {listed(sorted(vnets))}."
    for asg in asgs:
        if len(homes[asg]) > 1 and asg not in told:
            told.add(asg)
            yield f"Its ASG {asg} has members in {listed(sorted(homes[asg]))}, and may serve only one VNet."


@design_also("rule-not-deployable")
def firewall_rule_not_deployable(design: Design) -> Iterator[Finding]:
    """Azure Firewall takes service tags only as destinations, and never Internet, VirtualNetwork or GatewayManager.
    It has no rules for ESP or AH alone.
    """
    expand = expander(design)
    for section, key, holder in _firewall_rule_holders(design):
        for field in CHILDREN[section]:
            for rule in getattr(holder, field):
                destinations = expand(rule.destination) if field == "network_rules" else []
                faults = [f"{a} as a source" for a in expand(rule.source) if a.kind in ("fqdn", "tag")]
                faults += [f"{a} as a destination" for a in destinations if str(a) in _TAGS_FIREWALLS_LACK]
                faults += [f"the protocol {name}" for name in getattr(rule, "protocol", ()) if name in ("Esp", "Ah")]
                if faults and not rule.unknown:
                    yield Finding(
                        f"{section}/{key}/{field}/{rule.key}",
                        f"Azure Firewall cannot take {listed(faults)}.",
                        advice="Write the addresses themselves, an IP group, or Any.",
                    )
