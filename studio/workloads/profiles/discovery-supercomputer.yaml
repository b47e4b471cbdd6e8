title: Microsoft Discovery Supercomputer
extends: kubernetes
source: Microsoft's guide to planning network security groups for a Discovery Supercomputer with user-defined routing
as_of: 2026-08

differences:
  - The guide says that pod-to-pod traffic skips the node subnet's NSG. The Azure CNI Overlay page says that it is filtered there, and needs allow rules.
  - The guide allows five TCP ports between nodes. The AKS pages require all ports and protocols.
  - The guide ends with a deny-all outbound rule. The AKS pages advise against one, since the hosts that nodes need have no fixed addresses.
advice:
  - The guide's list of host names is incomplete by its own account. Watch the firewall's log for denied names, and add them to extra_fqdns.
  - Segment pods with network policy, not with NSGs.
  - A DNS lookup is no basis for an address list. The addresses behind these names change without notice.
  - Once traffic flows, reconcile the Supercomputer first, then reimage the nodes, and recreate a pool last.

settings:
  node_subnets: {type: subnets, required: true, help: The subnets of the system and workload node pools.}
  management_subnet: {type: subnet, required: true, help: The delegated subnet of the API server.}
  pod_cidr: {type: prefixes, default: 10.244.0.0/16, help: The overlay range of the pods.}
  service_cidr: {type: prefixes, help: The range of the cluster's Services.}
  ntp_servers: {type: addresses, help: The time servers that the nodes ask.}
  probe_ports: {type: ports, default: 9988, help: The ports of the load balancer's health probes.}
  overlay_subnets: {type: subnets, help: Delegated subnets of other components whose NSG sees pod addresses.}

roles: {nodes: node_subnets, pods: pod_cidr, services: service_cidr, api_subnet: management_subnet}
lock_down: {node_subnets: [Inbound, Outbound], management_subnet: [Inbound]}

flows:
  - name: probes
    from: AzureLoadBalancer
    to: [$node_subnets, $management_subnet]
    ports: $probe_ports
    step: api-server
    purpose: health probes
    symptom: the load balancer marks its back ends down, and the API server cannot be reached
  - name: kubelet
    from: $management_subnet
    to: $node_subnets
    ports: 10250
    step: api-server
    purpose: the API server's calls to the kubelet
    symptom: logs, exec and port-forward time out
  - name: api-server
    from: $node_subnets
    to: $management_subnet
    ports: [443, 4443]
    step: api-server
    purpose: the front end and back end of the API server's load balancer
    symptom: nodes never become Ready, and with only one of the two ports failures come and go
  - name: nodes
    from: $node_subnets
    to: $node_subnets
    ports: [80, 10091, 10092, 10249, 10250]
    admit_every_port: true
    step: cluster
    purpose: kubelet and kube-proxy
    symptom: metrics and health checks between nodes fail
  - name: guest-agent
    from: $node_subnets
    to: 168.63.129.16
    ports: [80, 32526]
    purpose: the guest agent
    symptom: VM extensions never report success
  - name: time
    from: $node_subnets
    to: $ntp_servers
    protocol: Udp
    ports: 123
    purpose: time synchronisation
    symptom: clocks drift until tokens fail validation
  - {name: storage, to: "Storage.{region}", purpose: artifacts, symptom: nodes cannot download their artifacts, <<: &https {from: $node_subnets, ports: 443}}
  - {name: key-vault, to: "AzureKeyVault.{region}", purpose: secrets, symptom: secrets and certificates cannot be read, <<: *https}
  - {name: cosmos-db, to: "AzureCosmosDB.{region}", purpose: state, symptom: jobs cannot read or record their state, <<: *https}
  - {name: container-registry, to: "AzureContainerRegistry.{region}", purpose: your images, symptom: pods stay in ImagePullBackOff, <<: *https}
  - {name: microsoft-registry, to: "MicrosoftContainerRegistry.{region}", purpose: system images, symptom: system pods cannot pull their images, <<: *https}
  - {name: search, to: AzureCognitiveSearch, purpose: search, symptom: searches time out, <<: *https}
  - {name: entra-id, to: AzureActiveDirectory, purpose: tokens, symptom: nodes and pods cannot sign in, <<: *https}
  - {name: monitor, to: AzureMonitor, purpose: telemetry, symptom: logs and metrics stop arriving, <<: *https}
  - {name: resource-manager, to: AzureResourceManager, purpose: the control plane, symptom: disks and load balancers cannot be managed, <<: *https}
  - name: front-door-first-party
    <<: *https
    to: AzureFrontDoor.FirstParty
    purpose: images and OS packages, which really resolve here
    symptom: nodes never become Ready, because images and packages time out
    note: This is the usual omission. The tag's members change.
  - name: front-door-frontend
    <<: *https
    to: AzureFrontDoor.Frontend
    purpose: images and OS packages, which really resolve here
    symptom: nodes never become Ready, because images and packages time out
    note: The tag is far wider than the need, since it covers every Front Door customer.
  - name: aks-hosts
    <<: *https
    to: [fqdn:mcr.microsoft.com, "fqdn:*.data.mcr.microsoft.com", fqdn:mcr-0001.mcr-msedge.net, fqdn:management.azure.com,
         fqdn:login.microsoftonline.com, fqdn:packages.microsoft.com, fqdn:acs-mirror.azureedge.net, fqdn:packages.aks.azure.com]
    purpose: images, packages, tokens and the control plane
    symptom: node provisioning fails, and nodes never become Ready
    note: The guide's list is incomplete by its own account.
  - name: overlay-pods
    from: $pod_cidr
    to: $pod_cidr
    protocol: Any
    at: $overlay_subnets
    step: cluster
    purpose: pod-to-pod traffic in a delegated subnet, which the default rules miss
    symptom: that component's pods cannot reach each other
