"""What the topology shows: a card for each VNet and site, marked with findings and differences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from studio.design import Design, subnet_path
from studio.design.networks import Subnet
from studio.design.wording import counted

SEVERITIES = ("error", "warning")


@dataclass(kw_only=True)
class Shown:
    path: str
    name: str
    icon: str
    detail: str = ""
    note: str = ""
    findings: Counter[str] = field(default_factory=Counter)
    difference: str = ""

    @property
    def worst(self) -> str:
        return next((severity for severity in SEVERITIES if self.findings[severity]), "")

    @property
    def finding_count(self) -> int:
        return self.findings.total()

    @property
    def caption(self) -> str:
        counts = (counted(count, severity) for severity, count in sorted(self.findings.items()))
        return ", ".join(filter(None, (self.name, self.detail, self.note, self.difference, *counts)))


@dataclass(kw_only=True)
class Card(Shown):
    lines: list[Shown] = field(default_factory=list)
    peers: dict[str, str] = field(default_factory=dict)  # How each peering stands, by the remote VNet.
    sites: list["Card"] = field(default_factory=list)
    exits: list[str] = field(default_factory=list)
    has_transit: bool = False
    is_partly_known: bool = False


def vnet_cards(
    design: Design,
    findings: Iterable[tuple[str, str]] = (),
    base: Design | None = None,
    differences: Mapping[str, str] | None = None,
) -> dict[str, Card]:
    """`findings` are paths and severities. What `base` has and the design lacks is drawn as removed."""
    cards = _cards(design)
    if base is not None:
        _add_removed(cards, _cards(base))
    places = _places(design, cards)
    for path, severity in findings:
        if severity in SEVERITIES:
            for shown in _affected(places, path):
                shown.findings[severity] += 1
    for path, difference in (differences or {}).items():
        for shown in _affected(places, path):
            shown.difference = difference if shown.path == path else shown.difference or "changed"
    return cards


def _cards(design: Design) -> dict[str, Card]:
    cards = {}
    for key, vnet in design.vnets.items():
        card = Card(path=f"vnets/{key}", name=key, icon="network", detail=_first(vnet.address_space))
        if vnet.unknown:
            card.note, card.is_partly_known = "partly known", True
        elif vnet.existing:
            card.note = "owned elsewhere"
        card.lines = [_subnet_line(f"{key}/{name}", subnet) for name, subnet in vnet.subnets.items()]
        cards[key] = card
    for key, vnet in design.vnets.items():
        for remote in vnet.peerings.keys() & cards.keys():
            whole = key in design.vnets[remote].peerings or design.vnets[remote].unknown
            cards[key].peers[remote] = cards[remote].peers[key] = "" if whole else "incomplete"
    for key, line, is_exit in _appliances(design):
        cards[key].lines.append(line)
        cards[key].has_transit |= line.path.startswith(("firewalls/", "gateways/"))
        if is_exit:
            cards[key].exits.append(line.name)
    for key, site in design.sites.items():
        card = Card(path=f"sites/{key}", name=key, icon="building-2", detail=_first(site.prefixes))
        card.note, card.is_partly_known = f"through {site.gateway}", bool(site.unknown)
        cards[design.gateways[site.gateway].vnet].sites.append(card)
    return cards


def _first(prefixes: tuple[str, ...]) -> str:
    return f"{prefixes[0]} +{len(prefixes) - 1}" if len(prefixes) > 1 else "".join(prefixes)


def _subnet_line(name: str, subnet: Subnet) -> Shown:
    note = ", ".join(filter(None, (f"NSG {subnet.nsg}" if subnet.nsg else "no NSG", subnet.route_table)))
    icon = "shield" if subnet.nsg else "square-dashed"
    return Shown(
        path=subnet_path(name), name=name.partition("/")[2], icon=icon, detail=_first(subnet.prefixes), note=note
    )


def _vnet_of(subnet: str) -> str:
    return subnet.partition("/")[0]


def _appliances(design: Design) -> Iterator[tuple[str, Shown, bool]]:
    """Each with its VNet, and whether it has a public address."""
    for key, firewall in design.firewalls.items():
        line = Shown(path=f"firewalls/{key}", name=key, icon="brick-wall", detail=firewall.ip, note="firewall")
        yield _vnet_of(firewall.subnet), line, bool(firewall.public_ips)
    for key, gateway in design.gateways.items():
        yield gateway.vnet, Shown(path=f"gateways/{key}", name=key, icon="cable", detail=gateway.kind), False
    translated = {(_vnet_of(name), subnet.nat_gateway): None for name, subnet in design.subnets().items()}
    for vnet, nat in translated:
        if nat:
            yield vnet, Shown(path=f"nat_gateways/{nat}", name=nat, icon="arrow-up-from-line", detail="NAT"), True
    for key, nic in design.nics.items():
        if nic.public_ip or nic.ip_forwarding:
            line = Shown(path=f"nics/{key}", name=key, icon="server", detail="public IP" if nic.public_ip else "router")
            yield _vnet_of(nic.subnet), line, bool(nic.public_ip)
    for key, balancer in design.load_balancers.items():
        fronts = [front.subnet for front in balancer.frontends.values()]
        behind = [_subnet_of(design, member) for pool in balancer.pools.values() for member in pool.members]
        if vnet := next((_vnet_of(name) for name in (*fronts, *behind) if name), ""):
            line = Shown(path=f"load_balancers/{key}", name=key, icon="split", detail="balancer")
            yield vnet, line, None in fronts
    for key, workload in design.workloads.items():
        if subnets := _workload_subnets(design, key):
            line = Shown(path=f"workloads/{key}", name=key, icon="boxes", detail="workload", note=workload.profile)
            yield _vnet_of(subnets[0]), line, False


def _subnet_of(design: Design, member: str) -> str:
    kind, _, name = member.partition(":")
    if kind == "nic":
        return design.nics[name].subnet
    return name if kind == "subnet" else ""


def _workload_subnets(design: Design, key: str) -> list[str]:
    settings = (value if isinstance(value, list) else [value] for value in design.workloads[key].settings.values())
    return [name for values in settings for name in values if isinstance(name, str) and design.subnet(name)]


def _add_removed(cards: dict[str, Card], before: dict[str, Card]) -> None:
    for key, old in before.items():
        if key not in cards:
            cards[key] = Card(path=old.path, name=key, icon=old.icon, detail=old.detail, difference="removed")
    for key, card in cards.items():
        old = before.get(key) or Card(path="", name="", icon="")
        kept = {shown.path for shown in (*card.lines, *card.sites)}
        card.lines += [line for line in old.lines if line.path not in kept]
        card.sites += [site for site in old.sites if site.path not in kept]
        had = {shown.path for shown in (*old.lines, *old.sites)}
        for shown in (*card.lines, *card.sites):
            if shown.path not in kept:
                shown.difference = "removed"
            elif shown.path not in had:
                shown.difference = "added"
        card.peers |= dict.fromkeys(card.peers.keys() - old.peers.keys(), "added")
        card.peers |= dict.fromkeys(old.peers.keys() - card.peers.keys(), "removed")


def _places(design: Design, cards: Mapping[str, Card]) -> dict[str, list[Shown]]:
    """Where each resource shows. One that is not drawn, such as an NSG, shows on the subnets that use it."""
    places: dict[str, list[Shown]] = defaultdict(list)
    for card in cards.values():
        for shown in (card, *card.lines, *card.sites):
            places[shown.path].append(shown)
    uses: list[tuple[str, str | None, str]] = [("nsgs", nic.nsg, nic.subnet) for nic in design.nics.values()]
    for name, subnet in design.subnets().items():
        uses += [("nsgs", subnet.nsg, name), ("route_tables", subnet.route_table, name)]
    uses += [("nics", key, nic.subnet) for key, nic in design.nics.items() if f"nics/{key}" not in places]
    uses += [("private_endpoints", key, endpoint.subnet) for key, endpoint in design.private_endpoints.items()]
    uses += [
        ("rule_sets", rule_set, name)
        for section, key, name in uses
        if section == "nsgs" and key
        for rule_set in design.nsgs[key].rule_sets
    ]
    for section, used, name in dict.fromkeys(uses):
        if used:
            places[f"{section}/{used}"] += places[subnet_path(name)]
    for key in design.firewalls:
        for holder in design.rule_holders(key).keys() - {f"firewalls/{key}"}:
            places[holder] += places[f"firewalls/{key}"]
    return places


def _affected(places: Mapping[str, list[Shown]], path: str) -> list[Shown]:
    return places.get(path) or places.get("/".join(path.split("/")[:2])) or []
