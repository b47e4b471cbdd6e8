"""Seeded designs of one large NSG: a realistic one, and one built to be too complex to decide."""

from ipaddress import IPv4Network
from random import Random
from typing import Any

from benchmarks.tags import TAG_SIZES
from studio.design import Design, design_from_data

NSG = "nsg-large"

_COMMON_PORTS = (22, 25, 53, 80, 123, 389, 443, 445, 636, 1433, 3306, 3389, 5432, 5671, 6379, 8080, 8443, 9090)


def large_nsg(rules: int = 1_000, *, seed: int = 1) -> Design:
    """About three CIDRs a rule, overlapping between rules. 8% of sources and 3% of destinations are service tags."""
    random = Random(seed)

    def side(tagged: float, anywhere: float, blocks: int) -> list[str]:
        draw = random.random()
        if draw < tagged:
            return [random.choice(list(TAG_SIZES))]
        return ["Any"] if draw < tagged + anywhere else _prefixes(random, blocks)

    def rule() -> dict[str, Any]:
        source = side(0.08, 0.03, blocks=2)
        return {
            "access": "Allow" if random.random() < 0.7 else "Deny",
            "protocol": random.choices(("Tcp", "Udp", "Any"), (7, 2, 1))[0],
            "source": source,
            # A rule from anywhere to anywhere would end the list early.
            "destination": side(0.03, 0 if source == ["Any"] else 0.08, blocks=1),
            "source_ports": "1024-65535" if random.random() < 0.05 else "Any",
            "ports": _ports(random),
        }

    made = [rule() for _ in range(rules)]
    return _design("large-nsg", made, "10.0.0.0/16")


def tangled_nsg(rules: int = 2_000, *, seed: int = 1) -> Design:
    """Wide random ranges in every field, so that each rule cuts most of the others."""
    random = Random(seed)

    def port_ranges() -> list[str]:
        ends = sorted(random.sample(range(65536), 6))
        return [f"{first}-{last}" for first, last in zip(ends[::2], ends[1::2], strict=True)]

    def address_range() -> str:
        first, last = sorted(random.sample(range(1 << 24), 2))
        network = IPv4Network("10.0.0.0/8")
        return f"{network[first]}-{network[last]}"

    made = [
        {
            "access": random.choice(("Allow", "Deny")),
            "protocol": random.choice(("Tcp", "Udp")),
            "source": address_range(),
            "destination": address_range(),
            "source_ports": port_ranges(),
            "ports": port_ranges(),
        }
        for _ in range(rules)
    ]
    return _design("tangled-nsg", made, "10.0.0.0/8")


def _design(name: str, rules: list[dict[str, Any]], space: str) -> Design:
    step = max(1, 3_900 // len(rules))
    numbered = [
        {"name": f"rule-{index:04}", "priority": 100 + index * step, "direction": "Inbound", **rule}
        for index, rule in enumerate(rules)
    ]
    vnet = {"address_space": ["10.0.0.0/8"], "subnets": {"servers": {"prefixes": [space], "nsg": NSG}}}
    return design_from_data(
        {"format": 1, "name": name, "region": "westeurope", "vnets": {"main": vnet}, "nsgs": {NSG: {"rules": numbered}}}
    )


def _prefixes(random: Random, blocks: int) -> list[str]:
    """Within the first few /16s of 10.0.0.0/8. Azure refuses prefixes that overlap within one list."""
    chosen: list[IPv4Network] = []
    for _ in range(random.choices((1, 2, 3, 5), (5, 3, 2, 1))[0]):
        length = random.choices((16, 18, 20, 22, 24, 26, 28, 32), (1, 2, 3, 4, 8, 3, 2, 3))[0]
        prefix = IPv4Network((10 << 24 | random.randrange(blocks << 16), length), strict=False)
        if not any(prefix.overlaps(other) for other in chosen):
            chosen.append(prefix)
    return [str(prefix) for prefix in chosen]


def _ports(random: Random) -> list[str]:
    draw = random.random()
    if draw < 0.1:
        return ["Any"]
    if draw < 0.3:
        first = random.randrange(1, 10_000)
        return [f"{first}-{first + random.choice((10, 100, 1_000, 10_000))}"]
    return [str(port) for port in sorted(random.sample(_COMMON_PORTS, random.choice((1, 1, 1, 2, 3))))]
