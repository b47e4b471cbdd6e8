title: Azure Bastion
source: Microsoft's "Working with NSG access and Azure Bastion"
as_of: 2026-08
applies_to: {subnet_name: AzureBastionSubnet}
special_subnet: true

settings:
  subnet: {type: subnet, required: true, help: The AzureBastionSubnet.}
  targets: {type: subnets, help: The subnets of the machines that people connect to.}
  target_ports: {type: ports, default: 22, help: "The ports that those machines listen on: 22, 3389 or both."}

lock_down: {subnet: [Inbound, Outbound]}

# Azure compares the NSG with the rules of its page, so those are written in the page's own words.
flows:
  - name: gateway-manager
    from: GatewayManager
    <<: &in {to: $subnet, rule_to: Any, at: $subnet, directions: Inbound, symptom: Azure refuses the NSG as not compliant}
    ports: 443
    purpose: the control plane
  - {name: users, from: Internet, ports: 443, some: from, purpose: "users' sessions, from the Internet or from chosen public addresses", <<: *in}
  - {name: probes, from: AzureLoadBalancer, ports: 443, purpose: health probes, <<: *in}
  - name: data-plane
    <<: *in
    from: $subnet
    rule_from: VirtualNetwork
    rule_to: VirtualNetwork
    ports: [5701, 8080]
    directions: [Inbound, Outbound]
    purpose: traffic between Bastion's hosts
  - name: sessions
    to: VirtualNetwork
    <<: &out {from: $subnet, rule_from: Any, at: $subnet, directions: Outbound, symptom: Azure refuses the NSG as not compliant}
    ports: [22, 3389]
    some: to
    purpose: SSH and RDP to the machines
  - {name: azure, to: AzureCloud, ports: 443, purpose: diagnostics and metering, <<: *out}
  - {name: certificates, to: Internet, ports: 80, purpose: session and certificate validation, <<: *out}
  - name: targets
    from: $subnet
    to: $targets
    ports: $target_ports
    purpose: sessions on the target machines
    symptom: people cannot connect to those machines
