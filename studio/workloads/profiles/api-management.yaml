title: API Management, Developer or Premium
source: Microsoft's "Virtual network configuration reference" for API Management
as_of: 2026-08
special_subnet: true

settings:
  subnet: {type: subnet, required: true, help: The subnet that it is injected into.}
  mode: {type: choice, choices: [external, internal], help: "Whether its gateway has a public address. If left out, only what both modes need is required."}
  sku: {type: choice, choices: [Developer, Premium], default: Premium, help: Its tier.}
  units: {type: number, minimum: 1, default: 1, help: The most units that it may scale to.}

lock_down: {subnet: [Inbound, Outbound]}

flows:
  - name: management
    from: ApiManagement.{region}
    <<: &in {to: $subnet, at: $subnet, directions: Inbound}
    ports: 3443
    purpose: the management endpoint
    symptom: the portal and deployments cannot configure the instance
  - {name: probes, from: AzureLoadBalancer, ports: 6390, purpose: health probes, symptom: its units are marked down, <<: *in}
  - {name: clients, from: Internet, ports: 443, some: from, when: {mode: external}, purpose: calls to the APIs, symptom: no client can connect, <<: *in}
  - name: traffic-manager
    from: AzureTrafficManager
    <<: *in
    ports: 443
    when: {mode: external}
    purpose: routing between regions
    symptom: Traffic Manager marks the region down
  - name: storage
    to: Storage.{region}
    <<: &out {from: $subnet, at: $subnet, directions: Outbound, ports: 443, symptom: the instance fails to deploy or update}
    purpose: its storage
  - {name: key-vault, to: "AzureKeyVault.{region}", purpose: its secrets, <<: *out}
  - {name: sql, to: "Sql.{region}", ports: 1433, purpose: its configuration, <<: *out}
  - {name: monitor, to: AzureMonitor, ports: [443, 1886], purpose: logs and metrics, symptom: logs and health stop arriving, <<: *out}
  - {name: certificates, to: Internet, ports: 80, purpose: certificate validation, symptom: certificates cannot be validated, <<: *out}
