"""Which route a subnet uses for one address."""

from typing import NamedTuple

from tests.naive.basics import NONE_ROUTES, Stopped, inside, net
from tests.naive.places import vnet_of

_USER, _LEARNED, _SYSTEM = 0, 10, 20


class Route(NamedTuple):
    length: int
    rank: int
    hop: str
    target: str | None = None  # The appliance's address, the peer or the gateway.
    resource: str | None = None
    unknown: bool = False


def route_for(places, subnet, address):
    for service in places.design.subnet(subnet).service_endpoints:
        if _has_service_route(places, service.removeprefix("Microsoft."), address):
            return Route(0, _SYSTEM, "ServiceEndpoint")
    user = list(_user_routes(places, subnet, address))
    near = list(_vnet_routes(places, subnet, address))
    if near and _endpoint_route_wins(places, near[0], user, address):
        return near[0]
    learned = [] if near else list(_learned_routes(places, subnet, address))
    best = min((*user, *near, *learned, *_default_routes(places, subnet, address)), key=lambda r: (-r.length, r.rank))
    if any(route.unknown for route in user):
        raise Stopped("unknown", "outside-design", next(route.resource for route in user if route.unknown))
    return best


def _has_service_route(places, service, address):
    """Storage's endpoint also covers a paired region, and a design does not say which that is."""
    if places.in_service_tag(f"{service}.WestEurope", address):
        return True
    return service == "Storage" and places.in_service_tag(service, address) and places.world.choose(("paired region",))


def _user_routes(places, subnet, address):
    for path, route in places.user_routes(subnet):
        if not places.covers(route, address):
            continue
        if "/" in route.prefix:
            length, rank = net(route.prefix).prefixlen, _USER
        else:
            length = _tag_length(places, route.prefix, address)
            rank = _USER + 1 + 2 * route.prefix.startswith("AzureCloud") + ("." not in route.prefix)
        yield Route(length, rank, route.next_hop, route.next_hop_ip, path, bool(route.unknown))


def _tag_length(places, tag, address):
    if places.tags is None:
        return places.world.choose(("service-tag", "length", tag), (12, 20, 31))
    return max(net(prefix).prefixlen for prefix in places.tags[tag] if address in net(prefix))


def _vnet_routes(places, subnet, address):
    vnet = vnet_of(subnet)
    for near in (vnet, *places.peers(vnet)):
        for prefix in map(net, places.design.vnets[near].address_space):
            if address in prefix:
                yield Route(prefix.prefixlen, _SYSTEM, "VnetLocal" if near == vnet else "Peering", near)


def _endpoint_route_wins(places, near, user, address):
    home = places.subnet_at(near.target, address)
    if not places.endpoint_at(home, address):
        return False
    obeys = places.design.subnet(home).private_endpoint_policies in ("Enabled", "RouteTableEnabled")
    return not any(route.length >= (near.length if obeys else address.max_prefixlen) for route in user)


def _learned_routes(places, subnet, address):
    for site in places.learned_sites(subnet):
        for prefix in map(net, site.prefixes):
            if address in prefix and site.next_hop_ip:
                yield Route(prefix.prefixlen, _LEARNED + 1, "VirtualAppliance", site.next_hop_ip)
            elif address in prefix:
                yield Route(prefix.prefixlen, _LEARNED, "VirtualNetworkGateway", site.gateway)


def _default_routes(places, subnet, address):
    yield Route(0, _SYSTEM, "Internet")
    forced = any("0.0.0.0/0" in site.prefixes for site in places.learned_sites(subnet)) or any(
        route.prefix == "0.0.0.0/0" and route.next_hop in ("VirtualAppliance", "VirtualNetworkGateway")
        for _, route in places.user_routes(subnet)
    )
    for prefix in ("fc00::/7", *(() if forced else NONE_ROUTES)):
        if inside(address, [prefix]):
            yield Route(net(prefix).prefixlen, _SYSTEM + 1, "None")
