format: 1
name: hub-and-spoke
region: westeurope
vnets:
  hub:
    address_space: [10.0.0.0/16]
    subnets:
      AzureFirewallSubnet:
        prefixes: [10.0.0.0/26]
      GatewaySubnet:
        prefixes: [10.0.1.0/27]
        route_table: rt-gateway
    peerings:
      app:
        allow_forwarded_traffic: true
        allow_gateway_transit: true
      data:
        allow_forwarded_traffic: true
        allow_gateway_transit: true
  app:
    address_space: [10.1.0.0/16]
    subnets:
      web:
        prefixes: [10.1.0.0/24]
        nsg: nsg-app-web
        route_table: rt-app
    peerings:
      hub:
        allow_forwarded_traffic: true
        use_remote_gateways: true
  data:
    address_space: [10.2.0.0/16]
    subnets:
      sql:
        prefixes: [10.2.0.0/24]
        nsg: nsg-data-sql
        route_table: rt-data
    peerings:
      hub:
        allow_forwarded_traffic: true
        use_remote_gateways: true
nsgs:
  nsg-app-web:
    rules:
    - {name: Allow-Office-Https-In, priority: 100, direction: Inbound, access: Allow, protocol: Tcp, source: 'site:office', destination: 'subnet:app/web', ports: 443}
    - {name: Deny-All-In, priority: 4000, direction: Inbound, access: Deny}
  nsg-data-sql:
    rules:
    - {name: Allow-Web-Sql-In, priority: 100, direction: Inbound, access: Allow, protocol: Tcp, source: 'subnet:app/web', destination: 'subnet:data/sql', ports: 1433}
    - {name: Deny-All-In, priority: 4000, direction: Inbound, access: Deny}
route_tables:
  rt-app:
    bgp_propagation: false
    routes:
    - {name: default, prefix: 0.0.0.0/0, next_hop: VirtualAppliance, next_hop_ip: 10.0.0.4}
  rt-data:
    bgp_propagation: false
    routes:
    - {name: default, prefix: 0.0.0.0/0, next_hop: VirtualAppliance, next_hop_ip: 10.0.0.4}
  rt-gateway:
    routes:
    - {name: to-app, prefix: 10.1.0.0/16, next_hop: VirtualAppliance, next_hop_ip: 10.0.0.4}
    - {name: to-data, prefix: 10.2.0.0/16, next_hop: VirtualAppliance, next_hop_ip: 10.0.0.4}
public_ips:
  pip-firewall: {}
  pip-vpn: {}
firewalls:
  fw-hub:
    subnet: hub/AzureFirewallSubnet
    ip: 10.0.0.4
    network_rules:
    - {name: office-to-web, source: 'site:office', destination: 'subnet:app/web', protocol: Tcp, ports: 443}
    - {name: web-to-sql, source: 'subnet:app/web', destination: 'subnet:data/sql', protocol: Tcp, ports: 1433}
    application_rules:
    - {name: web-packages, source: 'subnet:app/web', fqdns: [packages.microsoft.com], ports: 443}
    public_ips: [pip-firewall]
gateways:
  vpn:
    vnet: hub
    public_ips: [pip-vpn]
sites:
  office:
    gateway: vpn
    prefixes: [192.168.0.0/16]
intents:
- {name: office-reaches-web, from: 'site:office', to: 'subnet:app/web', protocol: Tcp, ports: 443, expect: allow}
- {name: web-reaches-sql, from: 'subnet:app/web', to: 'subnet:data/sql', protocol: Tcp, ports: 1433, expect: allow}
- {name: office-stays-off-sql, from: 'site:office', to: 'subnet:data/sql', expect: deny}
- {name: sql-stays-off-the-internet, from: 'subnet:data/sql', to: Internet, expect: deny}
