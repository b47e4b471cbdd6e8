"""A subscription as Azure would list it."""

import json

from tests.formats.readers.building import resource
from tests.formats.readers.estates import hub_and_spoke

SUBSCRIPTION = "00000000-0000-0000-0000-00000000000a"
OTHER_SUBSCRIPTION = "00000000-0000-0000-0000-00000000000b"
GROUP = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/net"
NETWORK = f"{GROUP}/providers/Microsoft.Network"
LEARNED = {
    "value": [
        {"network": "10.0.0.0/16", "origin": "Network"},
        {"network": "172.20.0.0/16", "origin": "EBgp", "nextHop": "192.168.0.1"},
    ]
}
CLUSTER = {
    "id": f"{GROUP}/providers/Microsoft.ContainerService/managedClusters/shop",
    "name": "shop",
    "location": "westeurope",
    "properties": {
        "servicePrincipalProfile": {"clientId": "msi", "secret": "planted-secret"},
        "networkProfile": {"networkPlugin": "azure", "outboundType": "userDefinedRouting"},
        "agentPoolProfiles": [
            {"name": "main", "count": 3, "vnetSubnetID": f"{NETWORK}/virtualNetworks/spoke/subnets/web"}
        ],
    },
}


def estate():
    spare = [resource(f"networkSecurityGroups/spare-{number}", securityRules=[]) for number in range(4)]
    text = json.dumps([*hub_and_spoke(), *spare, CLUSTER]).replace(
        "/subscriptions/s1/", f"/subscriptions/{SUBSCRIPTION}/"
    )
    bodies = {body["name"]: body for body in json.loads(text)}
    bodies["vpn"]["properties"]["enableBgp"] = bodies["to-hq"]["properties"]["enableBgp"] = True
    groups = [{"id": bodies["main"]["id"]}]
    bodies["policy"]["properties"]["ruleCollectionGroups"] = groups
    return list(bodies.values())


def route(prefix, hop, address=None, source="Default", state="Active"):
    addresses = [address] if address else []
    return {
        "source": source,
        "state": state,
        "addressPrefix": [prefix],
        "nextHopType": hop,
        "nextHopIpAddress": addresses,
    }


def routes_of_the_vm():
    rows = [
        route("10.1.0.0/16", "VnetLocal"),
        route("10.0.0.0/16", "VNetPeering"),
        route("0.0.0.0/0", "Internet", state="Invalid"),
        route("0.0.0.0/0", "VirtualAppliance", "10.0.0.4", "User"),
        route("10.1.1.7/32", "InterfaceEndpoint"),
    ]
    return {"value": rows}
