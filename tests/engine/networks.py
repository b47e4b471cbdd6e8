"""Small designs, and short ways to ask about them."""

from studio.design import design_from_data, edited, parse_design
from studio.engine import Network, ServiceTags, parse_question, trace

FLAT = parse_design("""
region: uksouth
vnets:
  main:
    address_space: [172.20.0.0/16]
    subnets:
      front: {prefixes: 172.20.1.0/24, nsg: front, route_table: front, default_outbound_access: true}
      back: {prefixes: 172.20.2.0/24, nsg: back}
nsgs: {front: {}, back: {}}
route_tables: {front: {}}
""")

ESTATE = parse_design("""
region: uksouth
vnets:
  core:
    address_space: [10.100.0.0/20]
    subnets:
      AzureFirewallSubnet: {prefixes: 10.100.0.0/26}
      GatewaySubnet: {prefixes: 10.100.1.0/26, route_table: inward}
      tools: {prefixes: 10.100.2.0/24}
    peerings:
      shop: {allow_gateway_transit: true}
      bank: {allow_gateway_transit: true}
  shop:
    address_space: [10.101.0.0/20]
    subnets: {web: {prefixes: 10.101.0.0/24, nsg: web, route_table: outward}}
    peerings: {core: {allow_forwarded_traffic: true, use_remote_gateways: true}}
  bank:
    address_space: [10.102.0.0/20]
    subnets: {ledger: {prefixes: 10.102.0.0/24, nsg: ledger, route_table: outward}}
    peerings: {core: {allow_forwarded_traffic: true, use_remote_gateways: true}}
nsgs: {web: {}, ledger: {}}
route_tables:
  outward:
    bgp_propagation: false
    routes: [{name: all, prefix: 0.0.0.0/0, next_hop: VirtualAppliance, next_hop_ip: 10.100.0.4}]
  inward:
    routes:
      - {name: shop, prefix: 10.101.0.0/20, next_hop: VirtualAppliance, next_hop_ip: 10.100.0.4}
      - {name: bank, prefix: 10.102.0.0/20, next_hop: VirtualAppliance, next_hop_ip: 10.100.0.4}
firewalls:
  wall:
    subnet: core/AzureFirewallSubnet
    ip: 10.100.0.4
    public_ips: 51.140.0.1
    network_rules:
      - {name: postings, source: "vnet:shop", destination: "vnet:bank", protocol: Tcp, ports: 5432}
      - {name: staff, source: "site:branch", destination: "vnet:shop", protocol: Tcp, ports: 443}
    application_rules:
      - {name: updates, source: "vnet:shop", fqdns: [example.org, "*.example.net"], ports: 443}
gateways: {link: {vnet: core}}
sites: {branch: {gateway: link, prefixes: 172.30.0.0/16}}
""")

TAGS = ServiceTags(
    {
        "Storage": ["52.239.0.0/17", "52.240.0.0/16", "20.60.0.0/16"],
        "Storage.UKSouth": ["20.60.0.0/20"],
        "Storage.UKWest": ["20.60.16.0/20"],
        "Sql": ["40.68.0.0/16"],
        "AzureCloud": ["20.60.0.0/14", "40.68.0.0/14", "52.239.0.0/17", "52.240.0.0/16"],
    },
    cloud="Public",
    change_number="7",
)


def network(base, changes=None, tags=None):
    design = base if not isinstance(base, dict) else design_from_data(base)
    return Network(edited(design, changes or {}), tags)


def ask(net, words):
    return trace(net, parse_question(net.design, words))


def fate(net, words):
    """The verdict, the reason and the last part of what decided it, as far as there are any."""
    answer = ask(net, words)
    return " ".join(filter(None, (answer.verdict, answer.reason, (answer.decided_by or "").rpartition("/")[2])))


def rule(priority, direction, access, **fields):
    return {"priority": priority, "direction": f"{direction}bound", "access": access, **fields}


def hop(prefix, next_hop):
    if next_hop[0].isdigit():
        return {"prefix": prefix, "next_hop": "VirtualAppliance", "next_hop_ip": next_hop}
    return {"prefix": prefix, "next_hop": next_hop}
