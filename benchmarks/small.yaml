# A first design: one hub, one spoke, a site, and one of most things that a small team has.
format: 1
name: ledger
region: northeurope

groups:
  operators: [172.20.8.0/27]

vnets:
  core:
    address_space: [10.40.0.0/20]
    subnets:
      AzureFirewallSubnet: {prefixes: [10.40.0.0/26]}
      GatewaySubnet: {prefixes: [10.40.0.64/27], route_table: rt-from-branch}
    peerings:
      ledger: {allow_forwarded_traffic: true, allow_gateway_transit: true}
  ledger:
    address_space: [10.41.0.0/20]
    subnets:
      front: {prefixes: [10.41.0.0/24], nsg: nsg-front, route_table: rt-inspected}
      store:
        prefixes: [10.41.1.0/24]
        nsg: nsg-store
        route_table: rt-inspected
        service_endpoints: [Microsoft.KeyVault]
        private_endpoint_policies: Enabled
      batch: {prefixes: [10.41.2.0/24], nsg: nsg-batch, nat_gateway: nat-batch}
    peerings:
      core: {allow_forwarded_traffic: true, use_remote_gateways: true}

rule_sets:
  operations:
    reserved_priorities: "100-299"
    rules:
      - {name: Operators-Rdp, priority: 110, direction: Inbound, access: Allow, protocol: Tcp, source: "group:operators", ports: 3389}

nsgs:
  nsg-front:
    rule_sets: [operations]
    rules:
      - {name: Branch-Https, priority: 300, direction: Inbound, access: Allow, protocol: Tcp, source: "site:branch", ports: 443}
      - {name: Nothing-Else, priority: 4000, direction: Inbound, access: Deny}
  nsg-store:
    rule_sets: [operations]
    rules:
      - {name: Front-Postgres, priority: 300, direction: Inbound, access: Allow, protocol: Tcp, source: "asg:front", ports: 5432}
      - {name: Nothing-Else, priority: 4000, direction: Inbound, access: Deny}
  nsg-batch: {}

route_tables:
  rt-inspected:
    bgp_propagation: false
    routes:
      - {name: everything, prefix: 0.0.0.0/0, next_hop: VirtualAppliance, next_hop_ip: 10.40.0.4}
  rt-from-branch:
    routes:
      - {name: front, prefix: 10.41.0.0/24, next_hop: VirtualAppliance, next_hop_ip: 10.40.0.4}
      - {name: store, prefix: 10.41.1.0/24, next_hop: VirtualAppliance, next_hop_ip: 10.40.0.4}

asgs:
  front: {}

nics:
  front-a: {subnet: ledger/front, ips: [10.41.0.10], asgs: [front]}

private_endpoints:
  postgres: {subnet: ledger/store, ip: 10.41.1.10}

firewalls:
  edge:
    subnet: core/AzureFirewallSubnet
    ip: 10.40.0.4
    public_ips: [20.60.0.1]
    network_rules:
      - {name: branch-https, source: "site:branch", destination: "subnet:ledger/front", protocol: Tcp, ports: 443}
      - {name: operators-rdp, source: "group:operators", destination: "vnet:ledger", protocol: Tcp, ports: 3389}
    application_rules:
      - {name: packages, source: "vnet:ledger", fqdns: [packages.example.com, "*.mirror.example.com"], ports: 443}

nat_gateways:
  nat-batch: {public_ips: [20.60.0.2]}

gateways:
  tunnel: {vnet: core}

sites:
  branch: {gateway: tunnel, prefixes: [172.20.0.0/16]}

intents:
  - {name: branch-uses-ledger, from: "site:branch", to: "subnet:ledger/front", protocol: Tcp, ports: 443, expect: allow}
  - {name: front-uses-postgres, from: "asg:front", to: "endpoint:postgres", protocol: Tcp, ports: 5432, expect: allow}
  - {name: front-updates, from: "subnet:ledger/front", to: "fqdn:packages.example.com", protocol: Tcp, ports: 443, expect: allow}
  - {name: batch-keeps-out-of-store, from: "subnet:ledger/batch", to: "subnet:ledger/store", expect: deny}

waivers:
  - {check: internet-egress-open, resource: nsgs/nsg-batch, reason: Batch jobs fetch exchange rates, expires: 2099-01-01}
