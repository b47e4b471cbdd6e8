"""The priorities and the shape of rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from studio.checks.facts import asg_vnets, deployed, expander, nsg_rules, our_rules, overlapping
from studio.checks.finding import Finding, Fix, Severity
from studio.checks.registry import design_also, design_check
from studio.design import Design
from studio.design.addresses import ANY, Address, Span, parse_address
from studio.design.paths import CHILDREN
from studio.design.security import PrioritisedRule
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
    numbered = [(path, "", rule.priority, PRIORITIES) for path, rule in our_rules(design).items()]
    numbered += [(p, "", r.priority, ADMIN_PRIORITIES) for rules in _admin_rules(design).values() for p, r in rules]
    for section in ("firewall_policies", "firewalls"):
        for key, holder in deployed(getattr(design, section)).items():
            numbered += [
                (f"{section}/{key}", f" of {label} {name}", priority, COLLECTION_PRIORITIES)
                for name, collection in holder.collections.items()
                for label, priority in (
                    ("collection", collection.priority),
                    ("the group of", collection.group_priority),
                )
                if priority is not None and getattr(holder, "kind", None) != "Appliance"
            ]
    for path, part, priority, allowed in numbered:
        if priority not in allowed:
            yield Finding(path, f"Priority {priority}{part} is outside {allowed[0]} to {allowed[-1]}.", key=part)


def _written_spans(side: tuple[str, ...]) -> list[Span]:
    return [span for text in side if (span := parse_address(text).span)]


def _side_fault(side: tuple[str, ...], addresses: list[Address]) -> str | None:
    if any(address.kind == "fqdn" for address in addresses):
        return "names a host, which only a firewall can match"
    addresses = [address for address in map(parse_address, side) if address.kind != "group"]
    kinds = {address.kind for address in addresses}
    if len(addresses) > 1 and kinds & {"tag", "any"}:
        alone = [address for address in addresses if address.kind in ("tag", "any")]
        return f"lists {listed(addresses)}, but {'each tag' if len(alone) > 1 else alone[0]} must stand alone"
    if len(kinds) > 1 and "asg" in kinds:
        return "mixes ASGs with addresses"
    for (wide, _), (narrow, _), *_ in overlapping((span, None) for span in _written_spans(side)):
        return f"lists both {wide} and {narrow}, which overlap"
    return None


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
    members, told = asg_vnets(design), set[str]()
    for path, rule in our_rules(design).items():
        if rule.unknown:
            continue
        sides = {"source": rule.source, "destination": rule.destination}
        faults = [f"Its {label} {fault}." for label, side in sides.items() if (fault := fault_of(side))]
        if len(versions_of(rule.source) | versions_of(rule.destination)) > 1:
            faults.append("It mixes IPv4 and IPv6 addresses.")
        if members:
            asgs = [address.name for side in sides.values() for address in expand(side) if address.kind == "asg"]
            if len(vnets := {min(members[asg]) for asg in asgs if len(members[asg]) == 1}) > 1:
                faults.append(f"Its ASGs are in different VNets, {listed(sorted(vnets))}.")
            for asg in dict.fromkeys(asg for asg in asgs if len(members[asg]) > 1 and asg not in told):
                told.add(asg)
                faults.append(
                    f"Its ASG {asg} has members in {listed(sorted(members[asg]))}, and may serve only one VNet."
                )
        ports = {"ports": rule.ports, "source_ports": rule.source_ports}
        padded = [field for field, listing in ports.items() if len(listing) > 1 and ANY in listing]
        fix = None if faults else Fix("Write only Any", {f"{path}/{field}": ANY for field in padded}, safe=True)
        faults += [f"Its `{field}` lists Any beside other ports." for field in padded]
        if faults:
            yield Finding(path, " ".join(faults), fix=fix)


@design_also("rule-not-deployable")
def firewall_rule_not_deployable(design: Design) -> Iterator[Finding]:
    """Azure Firewall takes service tags only as destinations, and never Internet, VirtualNetwork or GatewayManager.
    It has no rules for ESP or AH alone.
    """
    expand = expander(design)
    for section in ("firewall_policies", "firewalls"):
        for key, holder in deployed(getattr(design, section)).items():
            for field in CHILDREN[section] if getattr(holder, "kind", None) != "Appliance" else ():
                for rule in getattr(holder, field):
                    destinations = expand(rule.destination) if field == "network_rules" else []
                    faults = [f"{a} as a source" for a in expand(rule.source) if a.kind in ("fqdn", "tag")]
                    faults += [f"{a} as a destination" for a in destinations if str(a) in _TAGS_FIREWALLS_LACK]
                    faults += [
                        f"the protocol {name}" for name in getattr(rule, "protocol", ()) if name in ("Esp", "Ah")
                    ]
                    if faults and not rule.unknown:
                        yield Finding(
                            f"{section}/{key}/{field}/{rule.key}",
                            f"Azure Firewall cannot take {listed(faults)}.",
                            advice="Write the addresses themselves, an IP group, or Any.",
                        )
