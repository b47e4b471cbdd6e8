"""Small inputs for the readers."""

import json

from studio.formats.readers import InputFile, read_network

GROUP = "/subscriptions/s1/resourceGroups/net"


def arm_id(path, group=GROUP):
    return f"{group}/providers/Microsoft.Network/{path}"


def link(path, group=GROUP):
    return {"id": arm_id(path, group)}


def resource(path, group=GROUP, **properties):
    return {**link(path, group), "name": path.rpartition("/")[2], "location": "westeurope", "properties": properties}


def part(name, **properties):
    return {"name": name, "properties": properties}


def rule(name="ssh", **changes):
    properties = {
        "priority": 100,
        "direction": "Inbound",
        "access": "Allow",
        "protocol": "Tcp",
        "sourceAddressPrefix": "*",
        "sourcePortRange": "*",
        "destinationAddressPrefix": "*",
        "destinationPortRange": "22",
    }
    return part(name, **properties | changes)


def vnet(name="hub", group=GROUP, space="10.0.0.0/16", **properties):
    return resource(f"virtualNetworks/{name}", group, addressSpace={"addressPrefixes": [space]}, **properties)


def declared(kind, name, properties=None, **more):
    kind = kind if "." in kind else f"Microsoft.Network/{kind}"
    return {"type": kind, "apiVersion": "2024-01-01", "name": name, "properties": properties or {}, **more}


def template(*resources, **sections):
    schema = "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#"
    return {"$schema": schema, "contentVersion": "1.0.0.0", "resources": list(resources), **sections}


def parameter_file(**values):
    return {"contentVersion": "1.0.0.0", "parameters": {name: {"value": value} for name, value in values.items()}}


def file(content, name="input"):
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    return InputFile(name, text.encode() if isinstance(text, str) else text)


def read(*contents, **options):
    files = [one if isinstance(one, InputFile) else file(one, f"input{n}") for n, one in enumerate(contents)]
    return read_network(files, **options)


def account(imported):
    return "\n".join(f"{skipped.what}: {skipped.why}" for skipped in imported.skipped)
