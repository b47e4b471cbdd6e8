title: Application Gateway v2
source: Microsoft's "Application Gateway infrastructure configuration"
as_of: 2026-08
special_subnet: true

settings:
  subnet: {type: subnet, required: true, help: The gateway's own subnet.}
  max_instances: {type: number, minimum: 1, maximum: 125, help: The most instances that it may scale to.}
  private_frontends: {type: number, default: 0, help: How many private front end addresses it has.}
  network_isolation: {type: flag, default: false, help: "It is a private deployment, which needs no management ports."}
  listener_ports: {type: ports, help: The ports that clients connect to.}
  sources: {type: addresses, help: "The clients. If left out, some client must be able to reach each listener."}
  backends: {type: addresses, help: The servers behind it.}
  backend_ports: {type: ports, default: 443, help: Their ports.}

lock_down: {subnet: [Inbound]}

flows:
  - name: gateway-manager
    from: GatewayManager
    <<: &in {to: $subnet, at: $subnet, directions: Inbound}
    ports: 65200-65535
    rule_to: Any
    when: {network_isolation: false}
    purpose: the control plane
    symptom: Azure refuses the NSG, or the gateway stops reporting its health
  - {name: probes, from: AzureLoadBalancer, purpose: health probes, symptom: the gateway's instances are marked down, <<: *in}
  - {name: clients, from: $sources, ports: $listener_ports, purpose: the listeners, symptom: clients time out, <<: *in}
  - name: listeners
    from: Internet
    <<: *in
    ports: $listener_ports
    some: from
    when: {sources: null, private_frontends: 0}
    purpose: the listeners
    symptom: no client can connect
  - name: internet
    from: $subnet
    to: Internet
    at: $subnet
    directions: Outbound
    ports: [80, 443]
    when: {network_isolation: false}
    purpose: the gateway's own outbound traffic, which may not be denied
    symptom: the gateway fails to start or update, and sends no logs or metrics
  - name: backends
    from: $subnet
    to: $backends
    ports: $backend_ports
    purpose: requests and probes to the back ends
    symptom: clients get 502 Bad Gateway
