format: 1
name: gardener
region: westeurope
vnets:
  hub:
    address_space: [10.0.0.0/16]
    subnets:
      AzureFirewallSubnet:
        prefixes: [10.0.0.0/26]
    peerings:
      shoot:
        allow_forwarded_traffic: true
  shoot:
    address_space: [10.20.0.0/16]
    subnets:
      workers:
        prefixes: [10.20.0.0/22]
        nsg: nsg-shoot-workers
        route_table: rt-shoot
    peerings:
      hub:
        allow_forwarded_traffic: true
nsgs:
  nsg-shoot-workers:
    rules:
    - {name: Allow-Nodes-In, priority: 100, direction: Inbound, access: Allow, source: 'subnet:shoot/workers', destination: 'subnet:shoot/workers'}
    - {name: Allow-Pods-In, priority: 110, direction: Inbound, access: Allow, source: 100.96.0.0/11, destination: ['subnet:shoot/workers', 100.96.0.0/11]}
    - {name: Allow-Probes-In, priority: 120, direction: Inbound, access: Allow, protocol: Tcp, source: AzureLoadBalancer, destination: 'subnet:shoot/workers'}
    - {name: Deny-All-In, priority: 4096, direction: Inbound, access: Deny}
route_tables:
  rt-shoot:
    bgp_propagation: false
    routes:
    - {name: default, prefix: 0.0.0.0/0, next_hop: VirtualAppliance, next_hop_ip: 10.0.0.4}
public_ips:
  pip-firewall: {}
firewalls:
  fw-hub:
    subnet: hub/AzureFirewallSubnet
    ip: 10.0.0.4
    network_rules:
    - {name: shoot-azure, source: 'subnet:shoot/workers', destination: [AzureCloud, AzureContainerRegistry], protocol: Tcp, ports: 443}
    application_rules:
    - {name: shoot-api-server, source: 'subnet:shoot/workers', fqdns: [api.shoot.example.com], ports: [443, 4443]}
    - {name: shoot-images, source: 'subnet:shoot/workers', fqdns: [mcr.microsoft.com, '*.data.mcr.microsoft.com'], ports: 443}
    public_ips: [pip-firewall]
workloads:
  shoot:
    profile: gardener-shoot
    subnet: shoot/workers
    cni: calico
    overlay: false
    api_server: fqdn:api.shoot.example.com
    nodes: 10.20.0.0/16
    pods: 100.96.0.0/11
    services: 100.64.0.0/13
    max_nodes: 100
