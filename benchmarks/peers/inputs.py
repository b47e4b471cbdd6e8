"""The large NSG in the forms that the peers read."""

from collections.abc import Iterable, Mapping
from functools import cache
from ipaddress import ip_network
from typing import Any

from studio.design.addresses import ANY, parse_ports
from studio.design.security import Rule

_PROTOCOLS = {"Any": [(0, 255)], "Tcp": [(6, 6)], "Udp": [(17, 17)]}


def as_ranges(rules: Iterable[Rule], tags: Mapping[str, list[str]]) -> list[dict[str, Any]]:
    """For each rule and IP version, the merged ranges of its five fields."""

    @cache
    def addresses(words: tuple[str, ...], version: int) -> list[tuple[int, int]]:
        known = {**tags, ANY: ["0.0.0.0/0", "::/0"]}
        prefixes = [ip_network(prefix) for word in words for prefix in known.get(word, [word])]
        return _merged((int(prefix[0]), int(prefix[-1])) for prefix in prefixes if prefix.version == version)

    def fields(rule: Rule, version: int) -> list[list[tuple[int, int]]]:
        # Only TCP and UDP have ports, so a rule that names some means those two.
        is_narrowed = rule.protocol == ANY and {*rule.ports, *rule.source_ports} != {ANY}
        return [
            addresses(rule.source, version),
            addresses(rule.destination, version),
            _PROTOCOLS["Tcp"] + _PROTOCOLS["Udp"] if is_narrowed else _PROTOCOLS[rule.protocol],
            _merged(map(parse_ports, rule.ports)),
            _merged(map(parse_ports, rule.source_ports)),
        ]

    return [{"name": rule.name, "4": fields(rule, 4), "6": fields(rule, 6)} for rule in rules]


def as_arm_template(name: str, rules: Iterable[Rule]) -> dict[str, Any]:
    def field(singular: str, plural: str, words: tuple[str, ...]) -> dict[str, Any]:
        return {plural: list(words)} if len(words) > 1 else {singular: "*" if words == (ANY,) else words[0]}

    def properties(rule: Rule) -> dict[str, Any]:
        return {
            "priority": rule.priority,
            "direction": rule.direction,
            "access": rule.access,
            "protocol": "*" if rule.protocol == ANY else rule.protocol,
            **field("sourceAddressPrefix", "sourceAddressPrefixes", rule.source),
            **field("destinationAddressPrefix", "destinationAddressPrefixes", rule.destination),
            **field("sourcePortRange", "sourcePortRanges", rule.source_ports),
            **field("destinationPortRange", "destinationPortRanges", rule.ports),
        }

    nsg = {
        "type": "Microsoft.Network/networkSecurityGroups",
        "apiVersion": "2024-01-01",
        "name": name,
        "location": "westeurope",
        "properties": {"securityRules": [{"name": rule.name, "properties": properties(rule)} for rule in rules]},
    }
    schema = "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#"
    return {"$schema": schema, "contentVersion": "1.0.0.0", "resources": [nsg]}


def _merged(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return merged
