format: 1
name: aks
region: westeurope
vnets:
  hub:
    address_space: [10.0.0.0/16]
    subnets:
      AzureFirewallSubnet:
        prefixes: [10.0.0.0/26]
    peerings:
      aks:
        allow_forwarded_traffic: true
  aks:
    address_space: [10.30.0.0/16]
    subnets:
      nodes:
        prefixes: [10.30.0.0/22]
        nsg: nsg-aks-nodes
        route_table: rt-aks
      api-server:
        prefixes: [10.30.4.0/27]
        nsg: nsg-aks-api-server
        delegations: [Microsoft.ContainerService/managedClusters]
    peerings:
      hub:
        allow_forwarded_traffic: true
nsgs:
  nsg-aks-nodes:
    rules:
    - {name: Allow-Nodes-In, priority: 100, direction: Inbound, access: Allow, source: 'subnet:aks/nodes', destination: ['subnet:aks/nodes', 10.240.0.0/16]}
    - {name: Allow-Pods-In, priority: 110, direction: Inbound, access: Allow, source: 10.240.0.0/16, destination: 10.240.0.0/16}
    - {name: Deny-All-In, priority: 4000, direction: Inbound, access: Deny}
  nsg-aks-api-server:
    rules:
    - {name: Allow-Api-Server-In, priority: 100, direction: Inbound, access: Allow, protocol: Tcp, source: 'subnet:aks/nodes', destination: 'subnet:aks/api-server', ports: [443, 4443]}
    - {name: Allow-Probes-In, priority: 110, direction: Inbound, access: Allow, protocol: Tcp, source: AzureLoadBalancer, destination: 'subnet:aks/api-server', ports: 9988}
    - {name: Deny-All-In, priority: 4000, direction: Inbound, access: Deny}
route_tables:
  rt-aks:
    bgp_propagation: false
    routes:
    - {name: default, prefix: 0.0.0.0/0, next_hop: VirtualAppliance, next_hop_ip: 10.0.0.4}
public_ips:
  pip-firewall: {}
firewalls:
  fw-hub:
    subnet: hub/AzureFirewallSubnet
    ip: 10.0.0.4
    application_rules:
    - {name: aks-hosts, source: 'subnet:aks/nodes', fqdn_tags: [AzureKubernetesService]}
    public_ips: [pip-firewall]
workloads:
  aks:
    profile: aks
    node_subnets: [aks/nodes]
    network_plugin: overlay
    outbound_type: userDefinedRouting
    api_server: vnet-integration
    api_server_subnet: aks/api-server
    pod_cidr: 10.240.0.0/16
    service_cidr: 172.20.0.0/16
    max_nodes: 100
