"""A tiny list of service tags, with the overlaps that the real one has."""

import json

TAGS = {
    "Storage.WestEurope": ["52.239.0.0/24", "2603:1020:206::/48"],
    "Storage.EastUS": ["52.239.1.0/24"],
    "Storage.NorthEurope": ["52.239.2.0/24"],
    "Storage": ["52.239.0.0/24", "52.239.1.0/24", "52.239.2.0/24", "52.239.8.0/25", "2603:1020:206::/48"],
    "Sql.WestEurope": ["52.236.184.0/27"],
    "Sql": ["52.236.184.0/27", "40.121.158.0/27"],
    "AzureMonitor": ["13.69.65.16/28"],
    "AzureCloud": ["52.224.0.0/11", "52.239.1.0/24", "40.121.0.0/16", "13.69.0.0/17", "2603:1020::/32"],
}
# West Europe's pair is there for the service endpoint alone.
NAMED_TAGS = [name for name in TAGS if name != "Storage.NorthEurope"]


def tag_file():
    values = [{"name": name, "id": name, "properties": {"addressPrefixes": found}} for name, found in TAGS.items()]
    return json.dumps({"changeNumber": 1, "cloud": "Public", "values": values}).encode()
