title: Azure Kubernetes Service
extends: kubernetes
source: Microsoft's "Outbound network and FQDN rules for AKS clusters", "Azure CNI Overlay" and "API Server VNet Integration"
as_of: 2026-08

advice:
  - AKS writes its Services' rules to the NSG on the node NICs. The subnet's NSG is yours, and must admit them too.
  - The hosts that nodes need have no fixed addresses. Filter them at a firewall, not in an NSG.
  - Azure Firewall's FQDN tag AzureKubernetesService allows every host name that a cluster needs.

settings:
  node_subnets: {type: subnets, required: true, help: The subnets of the node pools.}
  network_plugin: {type: choice, choices: [overlay, azure, kubenet], default: overlay, help: How pods get their addresses.}
  outbound_type:
    type: choice
    choices: [loadBalancer, managedNATGateway, managedNATGatewayV2, userAssignedNATGateway, userDefinedRouting, none, block]
    default: loadBalancer
    help: How nodes reach the Internet.
  outbound_ips: {type: number, default: 1, minimum: 1, help: The public IPs of the load balancer or NAT gateway that AKS manages.}
  api_server: {type: choice, choices: [public, private, vnet-integration], default: public, help: How nodes reach the API server.}
  api_server_subnet: {type: subnet, help: "With VNet integration. If left out, the VNet's subnet that is delegated to AKS."}
  api_server_ip: {type: address, help: "The API server's address, for pods that call it."}
  api_server_gib_per_node_hour: {type: decimal, help: Measured API server traffic in both directions.}
  max_pods:
    type: number
    minimum: 10
    maximum: 250
    default_by: {network_plugin: {overlay: 250, kubenet: 110, azure: 30}}
    help: The most pods on one node. With pod subnets it is 110 unless set.
  pod_cidr:
    type: prefixes
    default_by: {network_plugin: {overlay: 10.244.0.0/16, kubenet: 10.244.0.0/16}}
    help: The range of the pods, with overlay and kubenet.
  pod_subnets: {type: subnets, help: "With the azure plugin, subnets that hold the pods in place of the node subnets."}
  pod_allocation: {type: choice, choices: [dynamic, static], default: dynamic, help: How a node takes addresses from a pod subnet.}
  service_cidr: {type: prefixes, default: 10.0.0.0/16, help: The range of the cluster's Services.}
  ntp_servers: {type: addresses, help: "Time servers, if the nodes are set to ask any."}

roles: {nodes: node_subnets, pods: pod_cidr, services: service_cidr, api_subnet: api_server_subnet}
lock_down: {node_subnets: [Inbound], api_server_subnet: [Inbound]}

flows:
  - name: nodes
    from: [$node_subnets, $pod_subnets]
    to: [$node_subnets, $pod_subnets]
    protocol: Any
    step: cluster
    purpose: traffic between nodes, which AKS does not support blocking
    symptom: pods on different nodes cannot talk, and cluster DNS fails
  - name: nodes-to-pods
    from: $node_subnets
    to: $pod_cidr
    <<: &pods {protocol: Any, at: $node_subnets, local: $pod_cidr, when: {network_plugin: [overlay, kubenet]}, step: cluster}
    purpose: traffic from nodes to pods, for Service routing
    symptom: Services answer only from the node that received the request
  - name: pods
    from: $pod_cidr
    to: $pod_cidr
    <<: *pods
    purpose: traffic between pods, which is not encapsulated
    symptom: pods on different nodes cannot talk, and cluster DNS fails
  - name: aks-hosts
    from: $node_subnets
    to: [fqdn:mcr.microsoft.com, "fqdn:*.data.mcr.microsoft.com", fqdn:mcr-0001.mcr-msedge.net, fqdn:management.azure.com,
         fqdn:login.microsoftonline.com, fqdn:packages.microsoft.com, fqdn:acs-mirror.azureedge.net, fqdn:packages.aks.azure.com]
    ports: 443
    unless: {outbound_type: [none, block]}
    purpose: images, packages, tokens and the control plane
    symptom: node provisioning fails, and nodes never become Ready
  - name: api-server
    from: $node_subnets
    to: "fqdn:*.hcp.{region}.azmk8s.io"
    ports: 443
    when: {api_server: public}
    step: api-server
    purpose: the public API server
    symptom: nodes never join the cluster
  - name: api-server-address
    from: $node_subnets
    to: $api_server_ip
    ports: 443
    step: api-server
    purpose: pods that call the API server by its address
    symptom: controllers and operators time out
  - name: api-server-subnet
    from: [$node_subnets, $pod_subnets]
    to: $api_server_subnet
    ports: [443, 4443]
    when: {api_server: vnet-integration}
    step: api-server
    purpose: the API server's internal load balancer
    symptom: nodes never join the cluster
  - name: probes
    from: AzureLoadBalancer
    to: $api_server_subnet
    ports: 9988
    when: {api_server: vnet-integration}
    step: api-server
    purpose: health probes of the API server
    symptom: the API server is marked down
  - name: time
    from: $node_subnets
    to: $ntp_servers
    protocol: Udp
    ports: 123
    purpose: time synchronisation
    symptom: clocks drift until tokens fail validation
