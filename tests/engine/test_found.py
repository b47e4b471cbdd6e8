"""Corners that random designs brought to light, each as small as it can be."""

from tests.engine.networks import ESTATE, ask, fate, hop, network

ROUTE_SERVER = {"gateways/server": {"vnet": "core", "kind": "RouteServer"}}
BALANCED_ROUTER = {
    "nics/router": {"subnet": "core/tools", "ips": "10.100.2.4", "ip_forwarding": True},
    "load_balancers/routers": {
        "frontends": {"front": {"subnet": "core/tools", "ip": "10.100.2.100"}},
        "pools": {"back": {"members": "nic:router"}},
        "rules": [{"name": "all", "frontend": "front", "pool": "back", "protocol": "Any"}],
    },
}


def test_an_appliance_that_announces_a_wide_prefix_leaves_another_site_its_longer_one():
    changes = {
        "sites/rest": {"gateway": "server", "prefixes": "172.16.0.0/12", "next_hop_ip": "10.100.0.4"},
        "firewalls/wall/network_rules/all": {},
    }
    net = network(ESTATE, ROUTE_SERVER | changes)
    assert ask(net, "10.101.0.4 to 172.29.0.1 22").via == ("firewalls/wall",)
    assert ask(net, "10.101.0.4 to 172.30.0.1 22").via == ("firewalls/wall", "gateways/link")
    no_way_back = network(net.design, {"route_tables/inward/routes/shop": None})
    assert fate(no_way_back, "10.101.0.4 to 172.30.0.1 22") == "dropped asymmetric wall"


def test_a_route_servers_next_hop_may_be_a_load_balancer():
    site = {"sites/plant": {"gateway": "server", "prefixes": "192.168.0.0/16", "next_hop_ip": "10.100.2.100"}}
    net = network(ESTATE, ROUTE_SERVER | BALANCED_ROUTER | site)
    for flow in ("10.100.2.9 to plant 22", "plant to 10.100.2.9 22"):
        assert (ask(net, flow).verdict, ask(net, flow).via) == ("allowed", ("nics/router",))


def test_what_a_next_hop_balancer_hands_to_its_addressee_is_delivered_and_not_forwarded():
    changes = {"route_tables/outward/routes/core": hop("10.100.0.0/20", "10.100.2.100")}
    net = network(ESTATE, BALANCED_ROUTER | changes | {"nics/router/ip_forwarding": False})
    assert fate(net, "10.101.0.4 to 10.100.2.4 22") == "allowed"
    assert fate(net, "10.101.0.4 to 10.100.2.5 22") == "dropped ip-forwarding router"
