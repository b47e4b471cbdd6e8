"""The ways out to the Internet, in Azure's order."""

from collections.abc import Iterator

from studio.design.tags import regional_tag
from studio.engine.forwarding.replies import THE_INTERNET, answer_from_outside, reach_internet
from studio.engine.forwarding.walk import OUTSIDE_DESIGN, Crossing, Egress, Journey, Sender, Stage, Walk
from studio.engine.model.fronts import Front, address_text, stand_in_name
from studio.engine.model.vocabulary import unread
from studio.engine.sets.packets import WITH_PORTS, Field, PacketSet, space
from studio.engine.sets.spans import Spans, first_address

DEFAULT_OUTBOUND = "default"


def leave(walk: Walk, exit_: tuple[Sender, bool], journey: Journey, packets: PacketSet) -> None:
    (sender, is_service_endpoint), network, sets = exit_, walk.network, space()
    if journey.is_reply:
        reach_internet(walk, sender, journey, packets)
        return
    public = packets & journey.view.see(network.vocabulary.outside(Field.DESTINATION))
    walk.drop(journey, packets - public, "no-destination", None, "The address is not a public one")
    if not public:
        return
    host = sender.host
    if sender.role != "host" and not (host and journey.view.source == host.spans[0]):
        text = f"{host.key if host else 'A gateway'} does not translate the source, so it cannot go out to the Internet"
        walk.drop(journey, public, "no-outbound", host.path if host else None, text)
        return
    if inside := public if is_service_endpoint else public & _regional_storage(walk, sender):
        walk.passed(
            journey, "egress", None, "It stays inside Azure, and the service sees a private address", sender.place
        )
        answer_from_outside(walk, journey, inside)
        public -= inside
    if not network.design.settings.outbound_smtp:
        mail = public & sets.service(("Tcp",), ("25",))
        walk.drop(journey, mail, "blackhole", None, "Azure blocks outbound TCP 25 in this subscription")
        public -= mail
    for egress, share in _ways_out(walk, sender, journey, public):
        if share:
            _go_out(walk, sender, egress, journey, share)


def _regional_storage(walk: Walk, sender: Sender) -> PacketSet:
    """Storage of the same region needs no way out. Without tag data, only a question that names Storage asks this."""
    vocabulary, region = walk.network.vocabulary, walk.network.topology.region(sender.place.vnet)
    is_known = vocabulary.tag_spans("Storage") is not None
    if sender.role != "host" or not (is_known or str(walk.named_tag).partition(".")[0] == "Storage"):
        return space().nothing
    if region:
        return vocabulary.tag(regional_tag("Storage", region), Field.DESTINATION)
    return vocabulary.tag("Storage", Field.DESTINATION) & unread(f"the region of vnets/{sender.place.vnet}")


def _ways_out(walk: Walk, sender: Sender, journey: Journey, packets: PacketSet) -> Iterator[tuple[Egress, PacketSet]]:
    network, sets, place, host = walk.network, space(), sender.place, sender.host
    if (key := place.subnet.nat_gateway) and (share := packets - sets.ipv6):
        nat, path = network.design.nat_gateways[key], f"nat_gateways/{key}"
        carried = share & sets.protocols(WITH_PORTS) if nat.public_ips or nat.unknown else sets.nothing
        text = "carries only TCP and UDP" if nat.public_ips or nat.unknown else "has no public IP"
        walk.drop(journey, share - carried, "no-outbound", path, f"NAT gateway {key} {text}")
        yield Egress(path, _addresses(walk, nat.public_ips)), carried
        packets -= share
    if host and host.kind == "firewall":
        addresses = _addresses(walk, network.design.firewalls[host.key].public_ips)
        for version in sorted({span.version for span in addresses}):
            own = tuple(span for span in addresses if span.version == version)
            yield Egress(host.path, own), packets & sets.family(version)
            packets -= sets.family(version)
    for front in network.fronts.of_nic(host.nic) if host and host.nic else ():
        if front.private and (share := packets & journey.view.see(sets.address(Field.SOURCE, front.private))):
            yield Egress(front.path, (front.public.span,)), share
            packets -= share
    behind_standard = sets.nothing
    for key, pool, members in network.fronts.pools_in(place):
        in_pool = journey.view.see(sets.addresses(Field.SOURCE, members))
        for egress, carried in _outbound_rules(walk, key, pool):
            yield egress, packets & in_pool & carried
            packets -= in_pool & carried
        if why := network.design.load_balancers[key].unknown:
            walk.give_up(journey, packets & in_pool, f"load_balancers/{key}", f"{key} may be a way out: {why}")
            packets -= in_pool
        if network.design.load_balancers[key].sku != "Basic":
            behind_standard |= in_pool
    if sender.role == "host" and place.subnet.default_outbound_access:
        by_default = packets - behind_standard - sets.ipv6
        yield Egress(DEFAULT_OUTBOUND), by_default
        packets -= by_default
    _no_way_out(walk, sender, journey, packets, behind_standard)


def _no_way_out(walk: Walk, sender: Sender, journey: Journey, packets: PacketSet, behind_standard: PacketSet) -> None:
    place, host = sender.place, sender.host
    if host and host.kind == "firewall":
        if why := walk.network.design.firewalls[host.key].unknown:
            walk.give_up(journey, packets, host.path, f"The public addresses of {host.key} are not known: {why}")
        else:
            walk.drop(journey, packets, "no-outbound", host.path, f"{host.key} has no public address to translate to")
    elif host and host.kind == "nic" and (why := walk.network.design.nics[host.key].unknown):
        walk.give_up(journey, packets, host.path, f"{host.key} may have a public IP: {why}")
    elif place.subnet.delegations and not place.subnet.default_outbound_access:
        text = f"{place.name} is delegated, so its service decides whether there is a way out"
        walk.give_up(journey, packets, place.path, text)
    else:
        text = "Behind a Standard load balancer there is no default outbound access, and no outbound rule carries it"
        walk.drop(journey, packets & behind_standard, "no-outbound", None, text)
        text = f"{place.name} has no NAT gateway, public IP, outbound rule or default outbound access to carry it"
        walk.drop(journey, packets - behind_standard, "no-outbound", None, text)


def _outbound_rules(walk: Walk, key: str, pool: str) -> Iterator[tuple[Egress, PacketSet]]:
    balancer, sets = walk.network.design.load_balancers[key], space()
    ways = [(rule.frontends, rule.protocol) for rule in balancer.outbound_rules if rule.pool == pool]
    for rule in balancer.rules:
        if rule.pool == pool and rule.outbound_snat:
            ways.append(((rule.frontend,), "Any" if balancer.sku == "Basic" else rule.protocol))
    for frontends, protocol in ways:
        addresses = _addresses(walk, tuple(filter(None, (balancer.frontends[name].public_ip for name in frontends))))
        for version in sorted({span.version for span in addresses}):
            own = tuple(span for span in addresses if span.version == version)
            carried = sets.protocols(WITH_PORTS if protocol == "Any" else (protocol,)) & sets.family(version)
            yield Egress(f"load_balancers/{key}", own), carried


def _addresses(walk: Walk, names: tuple[str, ...]) -> Spans:
    return tuple(sorted({walk.network.fronts.public(name).span for name in names}))


def _go_out(walk: Walk, sender: Sender, egress: Egress, journey: Journey, packets: PacketSet) -> None:
    if walk.sample:
        seen = ", ".join(map(address_text, egress.addresses)) or "an address that Azure chooses"
        is_default = egress.path == DEFAULT_OUTBOUND
        way = "default outbound access" if is_default else egress.path.partition("/")[2]
        walk.passed(
            journey,
            "egress",
            None if is_default else egress.path,
            f"It leaves by {way}, and the Internet sees {seen}",
            sender.place,
        )
    if egress.path.startswith("nat_gateways/") and not egress.addresses:
        journey = walk.doubt(journey, OUTSIDE_DESIGN, egress.path, "The public IPs of the NAT gateway were not read")
    journey = journey._replace(egress=journey.egress or egress)
    for front, share in walk.network.own_addresses().split(packets, journey.view):
        if front:
            _turn_back_in(walk, egress, front, journey, share)
        else:
            answer_from_outside(walk, journey, share)


def _turn_back_in(walk: Walk, egress: Egress, front: Front, journey: Journey, packets: PacketSet) -> None:
    """Traffic for one of the design's own public addresses comes in again, from the address that it left by."""
    if not egress.addresses or any(map(stand_in_name, egress.addresses)):
        text = f"It comes back in at {front.path} from an address that Azure has yet to choose"
        walk.give_up(journey, packets, front.path, text)
        return
    sources = [first_address(span) for span in egress.addresses]
    crossings = (*journey.crossings, Crossing(THE_INTERNET, journey.view, True))
    for source, chosen in zip(sources, space().choices(egress.path, len(sources)), strict=True):
        onward = journey._replace(view=journey.view._replace(source=source), crossings=crossings, relays=())
        walk.go(Stage.ENTER, front, onward, packets & chosen)
