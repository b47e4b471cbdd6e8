"""Firewalls, load balancers, and the ways in from and out to the Internet."""

import pytest

from studio.engine import trace
from tests.engine.networks import ESTATE, FLAT, TAGS, ask, fate, hop, network, rule

DNAT = {"firewalls/wall/dnat_rules/shell": {"ports": 2200, "translated_address": "10.101.0.9", "translated_port": 22}}
MACHINES = {f"nics/m{n}": {"subnet": "main/back", "ips": f"172.20.2.{n}"} for n in (4, 5)}


def balancer(frontend=None, **rule_fields):
    return MACHINES | {
        "load_balancers/lb": {
            "frontends": {"door": frontend or {"public_ip": "51.140.0.7"}},
            "pools": {"all": {"members": ["nic:m4", "nic:m5"]}},
            "probes": {"alive": {"port": 81}},
            "rules": [{"name": "web", "frontend": "door", "pool": "all", "port": 80, "probe": "alive", **rule_fields}],
        }
    }


@pytest.mark.parametrize(
    ("host", "verdict"),
    [
        ("example.org", "allowed"),
        ("www.example.org", "denied"),
        ("a.b.example.net", "allowed"),
        ("example.net", "denied"),
        ("badexample.net", "denied"),
        ("*.cdn.example.net", "allowed"),
        ("*example.net", "partial"),
    ],
)
def test_host_names_and_wildcards(host, verdict):
    assert ask(network(ESTATE), f"web to fqdn:{host} 443").verdict == verdict


def test_a_network_rule_outranks_an_application_rule_and_a_parent_policy_its_child():
    deny = {"name": "no", "access": "Deny", "destination": "0.0.0.0/0"}
    net = network(
        ESTATE,
        {
            "firewall_policies": {
                "base": {"network_rules": [deny]},
                "team": {"parent": "base", "network_rules": [{"name": "yes"}]},
            },
            "firewalls/wall/policy": "team",
        },
    )
    assert ask(net, "web to example.org 443").decided_by == "firewall_policies/base/network_rules/no"


def test_an_fqdn_tag_is_certain_only_of_its_known_hosts():
    def with_tag(tag):
        return network(ESTATE, {"firewalls/wall/application_rules/tag": {"fqdn_tags": tag}})

    assert fate(with_tag("AzureKubernetesService"), "ledger to mcr.microsoft.com 443") == "allowed"
    assert fate(with_tag("AzureKubernetesService"), "ledger to github.com 443") == "denied firewall wall"
    assert fate(with_tag("WindowsUpdate"), "ledger to github.com 443") == "unknown outside-design tag"


def test_later_hops_see_the_firewall_where_it_translates():
    only_shop = {
        "nsgs/ledger/rules/shop": rule(100, "In", "Allow", source="vnet:shop"),
        "nsgs/ledger/rules/rest": rule(200, "In", "Deny"),
    }
    assert fate(network(ESTATE, only_shop), "web to ledger 5432") == "allowed"
    always = {"firewalls/wall/no_snat": "255.255.255.255/32"}
    assert fate(network(ESTATE, only_shop | always), "web to ledger 5432") == "denied nsg rest"
    assert (
        fate(network(ESTATE, always | {"vnets/bank/subnets/ledger/route_table": None}), "web to ledger 5432")
        == "allowed"
    )


def test_a_firewall_that_never_translates_is_no_way_out():
    net = network(ESTATE, {"firewalls/wall/no_snat": "0.0.0.0/0", "firewalls/wall/network_rules/all": {}})
    assert fate(net, "ledger to 1.1.1.1 53") == "dropped no-outbound wall"


def test_dnat_needs_no_network_rule_and_is_found_from_its_target():
    net = network(ESTATE, DNAT)
    assert fate(net, "1.1.1.1 to 51.140.0.1 2200") == "allowed"
    assert fate(net, "1.1.1.1 to 51.140.0.1 22") == "denied firewall wall"
    assert str(ask(net, "1.1.1.1 to 10.101.0.9 22").example) == "1.1.1.1 to 51.140.0.1, TCP 2200"
    assert fate(net, "1.1.1.1 to 10.101.0.9 2200") == "dropped no-destination"


def test_traffic_to_an_own_public_ip_comes_back_in():
    net = network(ESTATE, DNAT | {"firewalls/wall/network_rules/all": {}})
    assert fate(net, "ledger to 51.140.0.1 2200") == "allowed"
    assert fate(net, "ledger to 51.140.0.1 2201") == "denied firewall wall"


@pytest.mark.parametrize(("sku", "expected"), [("Standard", "denied nsg"), ("Basic", "allowed")])
def test_a_public_ip_with_no_nsg_and_no_address_yet(sku, expected):
    net = network(
        FLAT,
        {
            "public_ips/door": {"sku": sku},
            "nics/vm": {"subnet": "main/back", "ips": "172.20.2.4", "public_ip": "door"},
            "vnets/main/subnets/back/nsg": None,
        },
    )
    assert fate(net, "Internet to vm 22") == expected
    example = ask(net, "Internet to vm 22").example
    assert example.destination == "public_ips/door"
    assert trace(net, example.question()).verdict == expected.split()[0]


def test_a_balancer_keeps_the_source_and_rules_see_the_back_end():
    opened = {
        "nsgs/back/rules/web": rule(100, "In", "Allow", source="1.1.1.1", destination="subnet:main/back", ports=8080)
    }
    net = network(FLAT, balancer(backend_port=8080) | opened)
    assert fate(net, "1.1.1.1 to 51.140.0.7 80") == "allowed"
    assert fate(net, "1.1.1.2 to 51.140.0.7 80") == "denied nsg DenyAllInBound"
    assert fate(net, "1.1.1.1 to 51.140.0.7 8080") == "dropped no-destination lb"


@pytest.mark.parametrize(("named", "verdict"), [("51.140.0.7", "allowed"), ("subnet:main/back", "denied")])
def test_with_floating_ip_rules_see_the_front_end(named, verdict):
    net = network(
        FLAT, balancer(floating_ip=True) | {"nsgs/back/rules/web": rule(100, "In", "Allow", destination=named)}
    )
    assert ask(net, "1.1.1.1 to 51.140.0.7 80").verdict == verdict


def test_back_ends_that_differ_are_unknown_unless_the_probe_takes_one_out():
    inside = balancer({"subnet": "main/back", "ip": "172.20.2.100"})

    def denying(**fields):
        return fate(
            network(FLAT, inside | {"nsgs/back/rules/no": rule(100, "In", "Deny", **fields)}),
            "front to 172.20.2.100 80",
        )

    assert denying(destination="nic:m5", ports=80) == "unknown outside-design web"
    assert denying(destination="nic:m5") == "allowed"
    assert denying(source="AzureLoadBalancer") == "dropped no-destination web"


def test_a_pair_of_appliances_behind_a_balancer_is_symmetric():
    appliance = {"kind": "Appliance", "subnet": "core/tools", "network_rules": [{"name": "all"}]}
    net = network(
        ESTATE,
        {
            "firewalls": {name: appliance | {"ip": ip} for name, ip in (("a", "10.100.2.5"), ("b", "10.100.2.6"))},
            "load_balancers/pair": {
                "frontends": {"door": {"subnet": "core/tools", "ip": "10.100.2.4"}},
                "pools": {"both": {"members": ["10.100.2.5", "10.100.2.6"]}},
                "rules": [{"name": "ha", "frontend": "door", "pool": "both", "protocol": "Any"}],
            },
            "route_tables/outward/routes/all": hop("0.0.0.0/0", "10.100.2.4"),
        },
    )
    assert fate(net, "web to ledger ping") == "allowed"


def test_the_ways_out_in_order():
    ways = balancer()
    assert fate(network(FLAT, MACHINES), "m4 to 1.1.1.1 443") == "dropped no-outbound"
    assert ask(network(FLAT, ways), "m4 to 1.1.1.1 443").egress_addresses == ("51.140.0.7",)
    ways |= {"nics/m4/public_ip": "51.140.0.8"}
    assert ask(network(FLAT, ways), "m4 to 1.1.1.1 443").egress == "nics/m4"
    ways |= {"nat_gateways/nat": {"public_ips": "51.140.0.9"}, "vnets/main/subnets/back/nat_gateway": "nat"}
    assert ask(network(FLAT, ways), "m4 to 1.1.1.1 443").egress_addresses == ("51.140.0.9",)
    assert fate(network(FLAT, ways), "m4 to 1.1.1.1 ping") == "dropped no-outbound nat"


def test_an_internal_standard_balancer_ends_default_outbound_access():
    changes = balancer({"subnet": "main/back", "ip": "172.20.2.100"}) | {
        "vnets/main/subnets/back/default_outbound_access": True
    }
    assert fate(network(FLAT, changes), "m4 to 1.1.1.1 443") == "dropped no-outbound"
    assert fate(network(FLAT, changes), "172.20.2.6 to 1.1.1.1 443") == "allowed"


@pytest.mark.parametrize("tags", [None, TAGS])
def test_storage_of_the_same_region_needs_no_way_out(tags):
    net = network(FLAT, tags=tags)
    assert fate(net, "back to Storage.UKSouth 443") == "allowed"
    assert fate(net, "back to Sql 443") == "dropped no-outbound"


def test_of_the_ways_out_only_an_address_of_ones_own_or_a_v2_nat_gateway_carries_a_ping():
    def pinging(changes):
        return fate(network(FLAT, changes), "172.20.1.4 to 1.1.1.1 ping")

    nat = {"nat_gateways/nat": {"public_ips": "out"}, "vnets/main/subnets/front/nat_gateway": "nat"}
    assert pinging({}) == "dropped no-outbound"
    assert pinging({"nics/vm": {"subnet": "main/front", "ips": "172.20.1.4", "public_ip": "51.140.0.8"}}) == "allowed"
    assert pinging(nat | {"public_ips/out": {}}) == "dropped no-outbound nat"
    assert pinging(nat | {"public_ips/out": {"sku": "StandardV2"}}) == "allowed"
    assert pinging(nat | {"public_ips/out": {"unknown": "not read"}}) == "unknown outside-design nat"


def test_azure_firewall_lets_a_ping_through_to_a_spoke_and_not_to_the_internet():
    net = network(ESTATE, {"firewalls/wall/network_rules/all": {}})
    assert fate(net, "web to ledger ping") == "allowed"
    assert fate(net, "web to 1.1.1.1 ping") == "dropped no-outbound wall"


def test_a_nat_gateway_with_an_ipv6_address_carries_ipv6():
    changes = {
        "vnets/main/address_space": ["172.20.0.0/16", "fd12::/48"],
        "vnets/main/subnets/back/prefixes": ["172.20.2.0/24", "fd12:0:0:2::/64"],
        "vnets/main/subnets/back/nat_gateway": "nat",
        "nat_gateways/nat": {"public_ips": ["51.140.0.9", "2603:1020::9"]},
    }
    net = network(FLAT, changes)
    assert ask(net, "back to 2606:4700::1111 443").egress_addresses == ("2603:1020::9",)
    assert ask(net, "back to 1.1.1.1 443").egress_addresses == ("51.140.0.9",)


@pytest.mark.parametrize(
    ("members", "expected"),
    [("nic:m5", "allowed"), ("nic:m4", "dropped"), ("nic:m4, nic:m5", "unknown"), ("subnet:main/back", "unknown")],
)
def test_a_back_end_cannot_reach_itself_by_its_internal_front_end(members, expected):
    changes = balancer({"subnet": "main/back", "ip": "172.20.2.100"})
    net = network(FLAT, changes | {"load_balancers/lb/pools": {"all": {"members": members}}})
    assert ask(net, "m4 to 172.20.2.100 80").verdict == expected
    assert fate(net, "front to 172.20.2.100 80") == "allowed"


def test_a_network_rule_for_a_host_name_may_match_a_bare_address():
    clock = {"destination": "fqdn:time.example.org", "protocol": "Udp", "ports": 123}
    net = network(ESTATE, {"firewalls/wall/network_rules/clock": clock})
    assert fate(net, "ledger to time.example.org ntp") == "allowed"
    assert fate(net, "ledger to 1.1.1.1 ntp") == "unknown outside-design clock"
    assert fate(net, "ledger to 1.1.1.1 443") == "denied firewall wall"


def test_a_dnat_rule_takes_only_its_own_address_of_a_prefix():
    changes = {
        "firewalls/wall/public_ips": "51.140.0.0/30",
        "firewalls/wall/dnat_rules/shell/destination": "51.140.0.1",
    }
    net = network(network(ESTATE, DNAT).design, changes)
    assert fate(net, "1.1.1.1 to 51.140.0.1 2200") == "allowed"
    assert fate(net, "1.1.1.1 to 51.140.0.2 2200") == "denied firewall wall"


def test_the_way_from_inside_to_a_public_ip_with_no_address_yet_is_unknown():
    changes = {"public_ips/door": {}, "nics/vm": {"subnet": "main/back", "ips": "172.20.2.4", "public_ip": "door"}}
    assert fate(network(FLAT, changes), "front to door 22") == "unknown outside-design"
