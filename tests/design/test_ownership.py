import pytest

from studio.design import design_from_data
from studio.design.networks import Route
from studio.design.ownership import Ownership
from studio.design.security import Rule

SHOOT = {"profile": "gardener-shoot", "subnet": "v/a", "pods": "100.96.0.0/11"}
KUBENET = {"profile": "aks", "node_subnets": ["v/a"], "network_plugin": "kubenet"}


def ownership(workload=None, nsg=None, delegations=()):
    subnet = {"prefixes": "10.0.0.0/24", "nsg": "n", "route_table": "t", "delegations": delegations}
    data = {
        "vnets": {"v": {"address_space": "10.0.0.0/16", "subnets": {"a": subnet}}},
        "nsgs": {"n": nsg},
        "route_tables": {"t": {}},
        "workloads": {"w": workload} if workload else {},
    }
    return Ownership(design_from_data(data))


RULES = {
    "a load balancer's": ({}, "k8s-azure-lb_allow_IPv4_556f", 500, "kubernetes"),
    "its name, outside its priorities": ({}, "k8s-azure-lb_allow_IPv4_556f", 499, None),
    "a bastion's": ({}, "shoot--a--cli-bastion-1f2e3-allow-ssh-ipv4", 400, "gardener-bastion"),
    "a bastion's, on a shoot": ({"workload": SHOOT}, "bastion1-egress-worker", 400, "gardener-bastion"),
    "ours, about a bastion": ({"workload": SHOOT}, "allow-bastion-ssh", 400, None),
    "a service's": ({}, "Microsoft.Sql-managedInstances_UseOnly_mi-probe", 100, "Microsoft.Sql/managedInstances"),
    "in the policy's band": ({"nsg": {"policy_priorities": "100-199"}}, "x", 199, "azure-policy"),
    "just past that band": ({"nsg": {"policy_priorities": "100-199"}}, "x", 200, None),
}


@pytest.mark.parametrize(("setting", "name", "priority", "owner"), RULES.values(), ids=list(RULES))
def test_the_owner_of_a_rule(setting, name, priority, owner):
    rule = Rule(name=name, priority=priority, direction="Inbound", access="Allow")
    assert ownership(**setting).of_rule("n", rule) == owner


def test_two_shoots_that_share_an_nsg_both_keep_their_bastions():
    subnets = {"a": {"prefixes": "10.0.0.0/24", "nsg": "n"}}
    data = {
        "vnets": {"v": {"address_space": "10.0.0.0/16", "subnets": subnets}},
        "nsgs": {"n": {}},
        "workloads": {name: SHOOT | {"bastions": [name]} for name in ("one", "two")},
    }
    rules = [Rule(name=f"{name}-ssh", priority=400, direction="Inbound", access="Allow") for name in ("one", "two")]
    assert {Ownership(design_from_data(data)).of_rule("n", rule) for rule in rules} == {"gardener-bastion"}


ROUTES = {
    "a shoot's pods to a node": (SHOOT, "node-1", "100.96.1.0/24", "10.0.0.5", "kubernetes"),
    "its pods to a firewall": (SHOOT, "node-1", "100.96.1.0/24", "10.9.0.4", None),
    "a default route to a node": (SHOOT, "default", "0.0.0.0/0", "10.0.0.5", None),
    "kubenet's default range": (KUBENET, "node-1", "10.244.3.0/24", "10.0.0.5", "kubernetes"),
    "known by its name": (None, "node1____102440024", "10.244.0.0/24", "10.0.0.5", "kubernetes"),
    "no cluster": (None, "node-1", "10.244.3.0/24", "10.0.0.5", None),
}


@pytest.mark.parametrize(("workload", "name", "prefix", "hop", "owner"), ROUTES.values(), ids=list(ROUTES))
def test_the_owner_of_a_route(workload, name, prefix, hop, owner):
    route = Route(name=name, prefix=prefix, next_hop="VirtualAppliance", next_hop_ip=hop)
    assert ownership(workload).of_route("t", route) == owner


SQL = ("Microsoft.Sql/managedInstances",)
WRITERS = {
    "nobody": ({}, (), ()),
    "a shoot": ({"workload": SHOOT}, ("kubernetes",), ("kubernetes",)),
    "a shoot with an overlay": ({"workload": SHOOT | {"overlay": True}}, ("kubernetes",), ()),
    "kubenet": ({"workload": KUBENET}, (), ("kubernetes",)),
    "a managed instance": ({"delegations": SQL}, SQL, SQL),
    "a service that writes nothing": ({"delegations": ["Microsoft.Web/serverFarms"]}, (), ()),
    "marked as shared": ({"nsg": {"shared": True}}, ("another writer",), ()),
}


@pytest.mark.parametrize(("setting", "of_nsg", "of_table"), WRITERS.values(), ids=list(WRITERS))
def test_a_parent_is_shared_before_its_other_writer_has_written(setting, of_nsg, of_table):
    found = ownership(**setting)
    assert (found.nsg_writers("n"), found.route_table_writers("t")) == (of_nsg, of_table)
