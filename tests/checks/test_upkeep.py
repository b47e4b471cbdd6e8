import json

import pytest

from studio.design import edited
from studio.formats.readers import InputFile, read_network
from tests.checks.designs import allow, cases, deny, hub, nic, places, plain, quick_findings, rules

WEB, DB = "vnets/app/subnets/web", "vnets/app/subnets/db"
BAND = {"rule_sets/base": {"reserved_priorities": "100-199"}, "nsgs/web/rule_sets": "base"}
ENDPOINT = {"private_endpoints/sql": {"subnet": "app/db", "ip": "10.1.1.4"}}
IDLE = {
    f"vnets/v{n}": {"address_space": "10.9.0.0/16", "subnets": {"a": {"prefixes": "10.9.0.0/24"}}} for n in range(12)
}

CASES = {
    "reserved-priority": {
        "the band's last number": (plain, BAND | rules("web", a=allow(199)), ["nsgs/web/rules/a"]),
        "just past it": (plain, BAND | rules("web", a=allow(200)), []),
        "an NSG that does not include it": (plain, BAND | rules("db", a=allow(150)), []),
    },
    "priority-crowded": {
        "no gap": (plain, rules("web", a=allow(100, ports=443), z=deny(101)), ["nsgs/web"]),
        "one gap": (plain, rules("web", a=allow(100, ports=443), z=deny(102)), []),
        "only a reserved band": (plain, BAND | rules("web", z=deny(200, source="0.0.0.0/0")), ["nsgs/web"]),
        "a narrow deny": (plain, rules("web", z=deny(100, ports=23)), []),
    },
    "nsg-unattached": {
        "nowhere": (plain, {"nsgs/spare": {}}, ["nsgs/spare"]),
        "rules alone": (plain, {"vnets": {}, "nsgs/db": None}, ["nsgs/web (info)"]),
        "out of sight": (plain, {"nsgs/spare": {"attached_elsewhere": True}}, []),
        "on a NIC": (plain, {"nsgs/spare": {}, "nics/a": nic("app/web", "10.1.0.4", nsg="spare")}, []),
        "a cluster's": (plain, {"nsgs/aks-agentpool-12345678-nsg": {}}, []),
    },
    "subnet-without-nsg": {
        "none": (plain, {f"{WEB}/nsg": None}, [WEB]),
        "on its NICs": (
            plain,
            {f"{WEB}/nsg": None, "nics/a": nic("app/web", "10.1.0.4", nsg="web")},
            [f"{WEB} (info)"],
        ),
        "cannot have one": (hub, {}, []),
        "many that nothing is connected to": (plain, IDLE, ["design"]),
        "one of them in use": (plain, IDLE | {"nics/a": nic("v0/a", "10.9.0.4")}, ["design", "vnets/v0/subnets/a"]),
        "one of them waived": (
            plain,
            IDLE
            | {
                "waivers": [
                    {"check": "subnet-without-nsg", "resource": "vnets/v0", "reason": "A lab", "expires": "2999-01-01"}
                ]
            },
            ["design", "vnets/v0/subnets/a"],
        ),
        "owned elsewhere": (plain, {f"{WEB}/nsg": None, "vnets/app/existing": True}, []),
    },
    "endpoint-nsg-ignored": {
        "a deny for all": (plain, ENDPOINT | rules("db", z=deny(4000)), [DB]),
        "an allow for it": (plain, ENDPOINT | rules("db", a=allow(destination="endpoint:sql")), [DB]),
        "only routes": (
            plain,
            ENDPOINT | rules("db", z=deny()) | {f"{DB}/private_endpoint_policies": "RouteTableEnabled"},
            [DB],
        ),
        "policy on": (plain, ENDPOINT | rules("db", z=deny()) | {f"{DB}/private_endpoint_policies": "Enabled"}, []),
        "rules for a neighbour": (plain, ENDPOINT | rules("db", z=deny(destination="10.1.1.5")), []),
    },
    "peering-access-off": {
        "off": (hub, {"vnets/east/peerings/hub/allow_vnet_access": False}, ["vnets/east/peerings/hub"]),
        "once for both halves": (
            hub,
            {f"vnets/{half}/allow_vnet_access": False for half in ("east/peerings/hub", "hub/peerings/east")},
            ["vnets/east/peerings/hub"],
        ),
        "on": (hub, {}, []),
    },
    "resource-unknown": {
        "once for a VNet": (plain, {"vnets/app/unknown": "no access", f"{WEB}/unknown": "no access"}, ["vnets/app"]),
        "known, though owned elsewhere": (plain, {"vnets/app/existing": True}, []),
    },
}


@pytest.mark.parametrize(("check", "design", "changes", "expected"), cases(CASES))
def test_a_likely_slip_is_found_and_its_near_miss_is_spared(check, design, changes, expected):
    found = quick_findings(check, design(), changes)
    assert places(found) == expected
    for fix in filter(None, (finding.fix for finding in found)):
        assert quick_findings(check, edited(design(), changes), fix.edits) == []


@pytest.mark.parametrize(("users", "expected"), [([], ["nsgs/web (info)"]), (["vm"], [])])
def test_an_imported_nsg_that_azure_lists_on_an_unseen_nic_is_attached(users, expected):
    group = "/subscriptions/0/resourceGroups/rg/providers/Microsoft.Network"
    properties = {"securityRules": [], "networkInterfaces": [{"id": f"{group}/networkInterfaces/{n}"} for n in users]}
    body = {"id": f"{group}/networkSecurityGroups/web", "name": "web", "properties": properties}
    design = read_network([InputFile("nsg.json", json.dumps(body).encode())]).design
    assert places(quick_findings("nsg-unattached", design)) == expected
