"""What Azure lists as living in a subnet, but the input does not hold."""

from studio.design.addresses import parse_span
from studio.formats.readers.estate import SCALE_SET, describe
from studio.formats.readers.translate.context import UNSEEN, Translation, add_doubt
from studio.formats.readers.translate.gateways import site_of
from studio.formats.resource_ids import ResourceId, parse_id


def occupants(work: Translation) -> None:
    routes = (route for table in work.data["route_tables"].values() for route in table.get("routes", ()))
    hops = sorted({route["next_hop_ip"] for route in routes if route.get("next_hop_ip")})
    with_hidden_nics = set()
    for subnet, links in work.occupants.items():
        owners = {owner.root.identity: owner.root for owner in map(parse_id, links) if owner}
        unseen = [
            owner for _, owner in sorted(owners.items()) if not work.estate.find(owner) or owner.kind == SCALE_SET
        ]
        for owner in unseen:
            _stand_in(work, subnet, owner)
        if hosts := [owner for owner in unseen if owner.kind in ("networkinterfaces", "loadbalancers", SCALE_SET)]:
            why = "Azure lists them there, but they are not in the input, so their own NSGs and public IPs are not seen"
            work.estate.skip(f"{len(hosts)} NICs, scale sets or load balancers in {subnet}", why)
            _possible_appliances(work, subnet, hops, hosts[0])
            if any(owner.kind != "loadbalancers" for owner in hosts):
                with_hidden_nics.add(subnet.partition("/")[0])
    # An ASG's members are all in one VNet.
    homes = {key: nic["subnet"].partition("/")[0] for nic in work.data["nics"].values() for key in nic.get("asgs", ())}
    for key, asg in work.data["asgs"].items() if with_hidden_nics else ():
        if key not in homes or homes[key] in with_hidden_nics:
            add_doubt(asg, "NICs that may be its members are not in the input")


def _stand_in(work: Translation, subnet: str, owner: ResourceId) -> None:
    name = subnet.lower().partition("/")[2]
    if owner.kind == "azurefirewalls" and name == "azurefirewallsubnet" and (address := work.free_address(subnet)):
        work.data["firewalls"][work.stand_in(owner)].update(subnet=subnet, ip=address)
        work.taken[subnet].add(address)
    elif owner.kind in ("virtualnetworkgateways", "virtualhubs"):
        key = work.stand_in(owner, "gateways")
        kind = "RouteServer" if owner.kind == "virtualhubs" else "Vpn"
        work.data["gateways"][key].update(vnet=subnet.partition("/")[0], kind=kind)
        site_of(work, owner, key, "sites")["unknown"] = "its gateway is not in the input"
    elif owner.kind not in ("networkinterfaces", "loadbalancers", SCALE_SET):
        work.estate.skip(describe(owner), "Azure lists it in a subnet, but it is not in the input")


def _possible_appliances(work: Translation, subnet: str, hops: list[str], owner: ResourceId) -> None:
    """A route's next hop may be one of the unseen, so it must not look like an address that nothing holds."""
    spans = [parse_span(prefix) for prefix in work.subnet_data(subnet).get("prefixes", ())]
    for hop in hops:
        if hop not in work.taken[subnet] and any(span.contains(parse_span(hop)) for span in spans):
            name = f"appliance-{subnet.partition('/')[0]}-{hop.replace(':', '-')}"
            data = work.enter(owner._replace(type="Microsoft.Network/networkInterfaces", names=(name,)))
            data.update(subnet=subnet, ips=[hop], ip_forwarding=True, existing=True, unknown=UNSEEN)
