"""The `az` commands that tell what a design cannot. They only read."""

from shlex import quote

from studio.design.fields import Resource
from studio.workloads.instance import Instance


def lookups(cluster: Instance) -> dict[str, tuple[str, ...]]:
    """By step of a diagnosis. Words in capitals are for the user to fill in."""
    design, (key, _, subnet_key) = cluster.design, cluster.node_subnets[0].partition("/")
    vnet = design.vnets[key]
    group, name = quote(vnet.resource_group or design.resource_group or "GROUP"), _name(key, vnet)
    subnet = f"-g {group} --vnet-name {name} -n {_name(subnet_key, vnet.subnets[subnet_key])}"
    region, node = quote(cluster.region or "REGION"), "--ids NODE_NIC_ID"
    rules = (f"az network nic list-effective-nsg {node}",)
    return {
        "name-resolution": (f"az network vnet show -g {group} -n {name} --query dhcpOptions.dnsServers",),
        "outbound": rules,
        "api-server": rules,
        "cluster": rules,
        "flow-logs": (f"az network watcher flow-log list --location {region} -o table",),
        "routes": (f"az network nic show-effective-route-table {node} -o table",),
        "delegation": (f"az network vnet subnet list -g {group} --vnet-name {name} --query '[].[name, delegations]'",),
        "addresses": (
            f"az network vnet subnet show {subnet} --query '[addressPrefix, length(ipConfigurations || `[]`)]'",
        ),
        "quota": (f"az vm list-usage --location {region} -o table",),
        "policy": ("az policy state list -g NODE_GROUP --filter \"complianceState eq 'NonCompliant'\" -o table",),
        "identity": ("az role assignment list --assignee CLUSTER_IDENTITY --all -o table",),
        "extensions": ("az vmss get-instance-view -g NODE_GROUP -n SCALE_SET --instance-id 0 --query extensions",),
    }


def _name(key: str, resource: Resource) -> str:
    return quote(resource.name or key)
