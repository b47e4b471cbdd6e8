# Every kind of resource that the export writes, in two subscriptions and three resource groups.
format: 1
name: estate
region: westeurope
subscription: 00000000-0000-0000-0000-00000000000a
resource_group: rg-network

groups:
  admins: [192.168.10.0/28, 192.168.10.4]
  callers: ["group:admins", "subnet:apps/web", AzureMonitor, Storage]

vnets:
  hub:
    address_space: [10.0.0.0/16]
    tags: {cost-centre: "4100"}
    subnets:
      AzureFirewallSubnet: {prefixes: [10.0.0.0/26]}
      GatewaySubnet: {prefixes: [10.0.1.0/27], route_table: rt-gateway}
    peerings:
      apps: {allow_forwarded_traffic: true, allow_gateway_transit: true}
      shared: {name: to-shared}
  apps:
    resource_group: rg-apps
    address_space: [10.1.0.0/16, "fd00:1::/48"]
    dns_servers: [10.0.0.4, 10.9.0.4]
    azure: {properties: {flowTimeoutInMinutes: 10}}
    subnets:
      web: {prefixes: [10.1.0.0/24, "fd00:1::/64"], nsg: nsg-web, route_table: rt-apps}
      data:
        prefixes: [10.1.1.0/24]
        nsg: nsg-data
        route_table: rt-apps
        service_endpoints: [Microsoft.Storage]
        private_endpoint_policies: Enabled
      jobs: {prefixes: [10.1.2.0/24], nat_gateway: nat-jobs, delegations: [Microsoft.App/environments]}
      nodes: {prefixes: [10.1.4.0/22], nsg: nsg-nodes, route_table: rt-nodes, default_outbound_access: true}
    peerings:
      hub: {allow_forwarded_traffic: true, use_remote_gateways: true}
  shared:
    existing: true
    subscription: 00000000-0000-0000-0000-00000000000b
    resource_group: rg-shared
    address_space: [10.9.0.0/16]
    subnets:
      dns: {prefixes: [10.9.0.0/24]}
    peerings:
      hub: {}

rule_sets:
  baseline:
    rules:
      - {name: Allow-Admins, priority: 100, direction: Inbound, access: Allow, protocol: Tcp, source: "group:admins", ports: 22}

nsgs:
  nsg-web:
    rule_sets: [baseline]
    rules:
      - {name: Allow-Https, priority: 200, direction: Inbound, access: Allow, protocol: Tcp, source: "site:office", ports: [443, 8443]}
      - {name: Deny-All, priority: 4000, direction: Inbound, access: Deny, description: "It's the ${last} rule"}
  nsg-data:
    rule_sets: [baseline]
    rules:
      - {name: Allow-Sql, priority: 200, direction: Inbound, access: Allow, protocol: Tcp, source: "asg:web", ports: 1433}
      - {name: Allow-Callers, priority: 300, direction: Inbound, access: Allow, protocol: Tcp, source: "group:callers", ports: 443}
      - {name: Deny-All, priority: 4000, direction: Inbound, access: Deny}
  nsg-nodes:
    rules:
      - {name: Allow-Metrics, priority: 200, direction: Inbound, access: Allow, protocol: Tcp, source: "vnet:hub", ports: 9100}

route_tables:
  rt-apps:
    bgp_propagation: false
    routes:
      - {name: default, prefix: 0.0.0.0/0, next_hop: VirtualAppliance, next_hop_ip: 10.0.0.4}
      - {name: monitor, prefix: AzureMonitor, next_hop: Internet}
  rt-gateway:
    routes:
      - {name: web, prefix: 10.1.0.0/24, next_hop: VirtualAppliance, next_hop_ip: 10.0.0.4}
      - {name: data, prefix: 10.1.1.0/24, next_hop: VirtualAppliance, next_hop_ip: 10.0.0.4}
  rt-nodes:
    routes:
      - {name: lab, prefix: 172.20.0.0/16, next_hop: None}

asgs:
  web: {}

public_ips:
  pip-front: {azure: {zones: ["1", "2", "3"]}}

nics:
  web-1: {subnet: apps/web, ips: [10.1.0.4, 10.1.0.5], asgs: [web]}
  web-2: {subnet: apps/web, ips: [10.1.0.9], dynamic_ip: true, asgs: [web]}

private_endpoints:
  sql: {subnet: apps/data, ip: 10.1.1.4}

ip_groups:
  offices: {addresses: ["site:office"]}

firewall_policies:
  base:
    network_rules:
      - {name: time, source: "vnet:apps", destination: "fqdn:time.example.com", protocol: Udp, ports: 123}
    dns_proxy: true
  main:
    parent: base
    dns_proxy: true
    dnat_rules:
      - {name: ssh, source: 198.51.100.7, ports: 2222, translated_address: "nic:web-1", translated_port: 22}
    network_rules:
      - {name: no-telnet, access: Deny, protocol: Tcp, ports: 23}
      - {name: office-to-web, source: "ipgroup:offices", destination: "subnet:apps/web", protocol: Tcp, ports: [22, 443]}
    application_rules:
      - {name: packages, source: "asg:web", fqdns: ["*.blob.core.windows.net"], fqdn_tags: [WindowsUpdate], ports: 443}

firewalls:
  fw: {subnet: hub/AzureFirewallSubnet, ip: 10.0.0.4, public_ips: [20.50.0.1], policy: main}

load_balancers:
  lb-web:
    frontends:
      public: {public_ip: pip-front}
    pools:
      web: {members: ["nic:web-1", "nic:web-2"]}
    probes:
      health: {protocol: Http, port: 8080, path: /healthz}
    rules:
      - {name: https, frontend: public, pool: web, port: 443, backend_port: 8443, probe: health, outbound_snat: false}
    outbound_rules:
      - {name: out, frontends: [public], pool: web}

nat_gateways:
  nat-jobs: {public_ips: [20.50.0.2]}

gateways:
  vpn: {vnet: hub}

sites:
  office: {gateway: vpn, prefixes: [192.168.0.0/16]}

workloads:
  shoot:
    profile: gardener-shoot
    subnet: apps/nodes
    nodes: 10.1.4.0/22
    pods: 100.96.0.0/11
    services: 100.64.0.0/13

intents:
  - {name: web-reaches-sql, from: "asg:web", to: "subnet:apps/data", protocol: Tcp, ports: 1433, expect: allow}
