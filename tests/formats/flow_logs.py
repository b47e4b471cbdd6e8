"""Logs, as Azure writes them."""

import json

from studio.formats.flow_logs import Logs

_GROUP = "/SUBSCRIPTIONS/S/RESOURCEGROUPS/NET/PROVIDERS/MICROSOFT.NETWORK"


def flow(
    source, destination, port, how="I,B", *, protocol=6, time=1_700_000_000_000, answered=False, source_port=50000
):
    return (
        f"{time},{source},{destination},{source_port},{port},{protocol},{how},NX,3,400,{3 * answered},{600 * answered}"
    )


def vnet_entry(*tuples, vnet="APP", rule="UserRule_Something"):
    flows = [{"aclID": "1", "flowGroups": [{"rule": rule, "flowTuples": list(tuples)}]}]
    target = f"{_GROUP}/VIRTUALNETWORKS/{vnet}"
    return {
        "flowLogVersion": 4,
        "category": "FlowLogFlowEvent",
        "targetResourceID": target,
        "flowRecords": {"flows": flows},
    }


def nsg_entry(*tuples, version=2):
    flows = [{"rule": "DefaultRule_DenyAllInBound", "flows": [{"mac": "0", "flowTuples": list(tuples)}]}]
    entry = {"category": "NetworkSecurityGroupFlowEvent", "resourceId": f"{_GROUP}/NETWORKSECURITYGROUPS/WEB"}
    return entry | {"properties": {"Version": version, "flows": flows}}


def firewall_entry(category="AzureFirewallNetworkRule", **properties):
    entry = {"category": category, "time": "2023-11-14T22:13:20.1234567Z", "resourceId": f"{_GROUP}/AZUREFIREWALLS/FW"}
    return entry | {"properties": properties}


def log(*entries):
    return json.dumps({"records": list(entries)}).encode()


def logs_of(content):
    return Logs.of([("log.json", content)])
