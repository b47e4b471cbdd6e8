
format: 1
name: shop
region: westeurope
vnets:
  app:
    address_space: [10.1.0.0/16]
    subnets:
      web: {prefixes: [10.1.0.0/24], nsg: web}
      data: {prefixes: [10.1.1.0/24], nsg: data}
nsgs:
  web:
    rules:
      - {name: Https, priority: 200, direction: Inbound, access: Allow, protocol: Tcp, source: "vnet:app", ports: 443}
      - {name: Deny-All, priority: 4000, direction: Inbound, access: Deny}
  data:
    rules:
      - {name: Sql, priority: 200, direction: Inbound, access: Allow, protocol: Tcp, source: "subnet:app/web",
         ports: 1433}
      - {name: Deny-All, priority: 4000, direction: Inbound, access: Deny}
intents:
  - {name: web-reaches-sql, from: "subnet:app/web", to: "subnet:app/data", protocol: Tcp, ports: 1433, expect: allow}
