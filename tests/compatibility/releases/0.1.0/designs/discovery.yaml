format: 1
name: discovery
region: westeurope
groups:
  discovery-nodes: ['subnet:discovery/system', 'subnet:discovery/workload']
vnets:
  hub:
    address_space: [10.0.0.0/16]
    subnets:
      AzureFirewallSubnet:
        prefixes: [10.0.0.0/26]
    peerings:
      discovery:
        allow_forwarded_traffic: true
  discovery:
    address_space: [10.10.0.0/16]
    subnets:
      system:
        prefixes: [10.10.0.0/24]
        nsg: nsg-discovery-nodes
        route_table: rt-discovery
      workload:
        prefixes: [10.10.1.0/24]
        nsg: nsg-discovery-nodes
        route_table: rt-discovery
      management:
        prefixes: [10.10.2.0/27]
        nsg: nsg-discovery-management
        delegations: [Microsoft.ContainerService/managedClusters]
      time:
        prefixes: [10.10.3.0/28]
        nsg: nsg-discovery-time
        route_table: rt-discovery
    peerings:
      hub:
        allow_forwarded_traffic: true
nsgs:
  nsg-discovery-nodes:
    rules:
    - {name: Allow-Probes-In, priority: 100, direction: Inbound, access: Allow, protocol: Tcp, source: AzureLoadBalancer, destination: 'group:discovery-nodes', ports: 9988}
    - {name: Allow-Kubelet-In, priority: 110, direction: Inbound, access: Allow, protocol: Tcp, source: 'subnet:discovery/management', destination: 'group:discovery-nodes', ports: 10250}
    - {name: Allow-Nodes-In, priority: 120, direction: Inbound, access: Allow, source: 'group:discovery-nodes', destination: 'group:discovery-nodes'}
    - {name: Deny-All-In, priority: 4000, direction: Inbound, access: Deny}
    - {name: Allow-Api-Server-Out, priority: 200, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: 'subnet:discovery/management', ports: [443, 4443]}
    - {name: Allow-Nodes-Out, priority: 210, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: 'group:discovery-nodes', ports: [80, 10091, 10092, 10249, 10250]}
    - {name: Allow-Guest-Agent-Out, priority: 220, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: 168.63.129.16, ports: [80, 32526]}
    - {name: Allow-Time-Out, priority: 230, direction: Outbound, access: Allow, protocol: Udp, source: 'group:discovery-nodes', destination: 10.10.3.4, ports: 123}
    - {name: Allow-Storage-Out, priority: 240, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: Storage.WestEurope, ports: 443}
    - {name: Allow-Key-Vault-Out, priority: 250, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: AzureKeyVault.WestEurope, ports: 443}
    - {name: Allow-Cosmos-Db-Out, priority: 260, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: AzureCosmosDB.WestEurope, ports: 443}
    - {name: Allow-Container-Registry-Out, priority: 270, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: AzureContainerRegistry.WestEurope, ports: 443}
    - {name: Allow-Microsoft-Registry-Out, priority: 280, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: MicrosoftContainerRegistry.WestEurope, ports: 443}
    - {name: Allow-Search-Out, priority: 290, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: AzureCognitiveSearch, ports: 443}
    - {name: Allow-Entra-Id-Out, priority: 300, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: AzureActiveDirectory, ports: 443}
    - {name: Allow-Monitor-Out, priority: 310, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: AzureMonitor, ports: 443}
    - {name: Allow-Resource-Manager-Out, priority: 320, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: AzureResourceManager, ports: 443}
    - {name: Allow-Front-Door-First-Party-Out, priority: 330, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: AzureFrontDoor.FirstParty, ports: 443}
    - {name: Allow-Front-Door-Frontend-Out, priority: 340, direction: Outbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: AzureFrontDoor.Frontend, ports: 443}
    - {name: Deny-All-Out, priority: 4000, direction: Outbound, access: Deny}
  nsg-discovery-management:
    rules:
    - {name: Allow-Api-Server-In, priority: 100, direction: Inbound, access: Allow, protocol: Tcp, source: 'group:discovery-nodes', destination: 'subnet:discovery/management', ports: [443, 4443]}
    - {name: Allow-Probes-In, priority: 110, direction: Inbound, access: Allow, protocol: Tcp, source: AzureLoadBalancer, destination: 'subnet:discovery/management', ports: 9988}
    - {name: Deny-All-In, priority: 4000, direction: Inbound, access: Deny}
  nsg-discovery-time:
    rules:
    - {name: Allow-Time-In, priority: 100, direction: Inbound, access: Allow, protocol: Udp, source: 'group:discovery-nodes', destination: 10.10.3.4, ports: 123}
    - {name: Deny-All-In, priority: 4000, direction: Inbound, access: Deny}
route_tables:
  rt-discovery:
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
    - {name: discovery-azure, source: 'group:discovery-nodes', destination: [Storage.WestEurope, AzureKeyVault.WestEurope, AzureCosmosDB.WestEurope, AzureContainerRegistry.WestEurope, MicrosoftContainerRegistry.WestEurope, AzureCognitiveSearch, AzureActiveDirectory, AzureMonitor, AzureResourceManager, AzureFrontDoor.FirstParty, AzureFrontDoor.Frontend], protocol: Tcp, ports: 443}
    application_rules:
    - {name: discovery-hosts, source: 'group:discovery-nodes', fqdns: [mcr.microsoft.com, '*.data.mcr.microsoft.com', mcr-0001.mcr-msedge.net, management.azure.com, login.microsoftonline.com, packages.microsoft.com, acs-mirror.azureedge.net, packages.aks.azure.com], ports: 443}
    public_ips: [pip-firewall]
workloads:
  discovery:
    profile: discovery-supercomputer
    node_subnets: [discovery/system, discovery/workload]
    management_subnet: discovery/management
    pod_cidr: 10.244.0.0/16
    ntp_servers: [10.10.3.4]
    probe_ports: [9988]
    max_nodes: 100
