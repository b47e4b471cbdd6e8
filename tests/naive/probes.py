"""Packets worth trying on a design: to and from the edges of everything that it names."""

from random import Random
from typing import NamedTuple

from tests.naive.basics import HOST, METADATA, PRIVATE, Packet, inside, ip, is_public, net
from tests.naive.model import INTERNET
from tests.naive.places import EMPTY_SUBNETS, Places, vnet_of
from tests.naive.rules import HOSTS, PORTS

PUBLIC = (
    *("8.8.8.0", "8.8.8.255", "8.8.9.0", "9.9.9.9", "9.9.9.10", "13.69.65.17", "40.121.158.1", "52.236.184.31"),
    *("52.239.0.1", "52.239.0.128", "52.239.1.255", "52.239.2.1", "52.239.8.1", "52.239.8.128", "52.240.0.1"),
    *("2603:1020:206::1", "2606:4700::1111"),
)
_NOWHERE = ("10.2.77.1", "10.1.77.1", "10.99.0.1", "100.64.0.1", "157.59.0.1", "192.168.200.1")
_PORTS = (*PORTS * 3, 0, 1, 25, 100, 101, 399, 400, 1500, 1501, 2222, 32526, 65535)
_SOURCE_PORTS = (49152, 49152, 50010, 1024, 1023)


class End(NamedTuple):
    place: str  # VNET/SUBNET, site:NAME or Internet; empty for an address that leads nowhere.
    address: object

    @property
    def word(self):
        return f"{vnet_of(self.place)}@{self.address}" if "/" in self.place else str(self.address)

    @property
    def cell(self):
        return f"subnet:{self.place}" if "/" in self.place else self.place


class Probe(NamedTuple):
    source: End
    destination: End
    packet: Packet

    def __str__(self):
        return f"{self.packet}, from {self.source.place} to {self.destination.place or 'nowhere'}"


class Probes:
    def __init__(self, design, seed):
        self.design, self.random = design, Random(seed)
        self.machines = [
            End(name, address)
            for name, subnet in design.subnets().items()
            if name.split("/")[1] not in (*EMPTY_SUBNETS, "RouteServerSubnet")
            for prefix in map(net, subnet.prefixes)
            for address in (prefix[4], prefix[5], prefix[6], prefix[prefix.num_addresses // 2], prefix[-2])
        ]
        self.places = Places(design, None, None)
        offices = map(ip, ("192.168.1.16", "192.168.1.32", "192.168.15.255", "172.20.0.1", "172.24.0.1", "172.28.0.1"))
        self.on_premises = [end for end in map(self.end_at, offices) if end.place]
        self.internet = [end for end in map(self.end_at, map(ip, PUBLIC)) if end.place == INTERNET]
        self._served = _served(design)
        self.fronts = [End(INTERNET, address) for address in self._served if self.places.is_outside(address)]
        self.balanced = [end for end in self.machines if end.address in self._served]
        passive = {end.ip for end in design.private_endpoints.values()}
        passive |= {front.ip for balancer in design.load_balancers.values() for front in balancer.frontends.values()}
        self.senders = [end for end in self.machines if str(end.address) not in passive]

    def end_at(self, address, vnet=None):
        for near in [vnet] if vnet else self.design.vnets:
            if self.places.holds(near, address):
                return End(self.places.subnet_at(near, address) or "", address)
        length, site = self.places.site_for(self.design.sites, address)
        if site and (length or inside(address, PRIVATE)):
            return End(f"site:{site}", address)
        return End(INTERNET if is_public(address) else "", address)

    def connection(self):
        """One of those that `reach` and `diff` count: not from a VNet to an unconnected one with the same range."""
        while True:
            probe = self._ordinary()
            places = {probe.source.place, probe.destination.place} - {INTERNET}
            if "twin/a" not in places or len(places) == 1:
                return probe

    def _ordinary(self):
        pairs = [(self.senders, self.machines)] * 5 + [(self.senders, self.internet)] * 2
        pairs += [(self.senders, self.on_premises), (self.on_premises, self.machines), (self.internet, self.fronts)]
        return self._between([*pairs, (self.senders, self.balanced)])

    def any(self):
        strays = [End("", address) for address in (*map(ip, _NOWHERE), HOST, METADATA)]
        between_sites = [[end for end in self.on_premises if end.place == f"site:{name}"] for name in ("hq", "branch")]
        firewalls = [End(wall.subnet, ip(wall.ip)) for wall in self.design.firewalls.values()]
        served = [end for end in (*firewalls, *self.balanced) if self._served.get(end.address)]
        if served and self.random.random() < 0.2:
            return self._between([(self.senders, served)] * 3 + [(self.on_premises, served)])
        if self.random.random() < 0.15:
            return self._between([(self.senders, strays), (self.senders, self.fronts), between_sites])
        return self._ordinary()

    def sample(self, count):
        return [self.connection() if index % 10 else self.to_host() for index in range(count)]

    def inbound(self):
        return self._between([(self.internet, self.fronts)])

    def to_host(self):
        source, destination, packet = self._between([(self.senders, self.internet[:1])])
        packet = packet._replace(
            host=self.random.choice(HOSTS), protocol="Tcp", port=self.random.choice(PORTS), source_port=49152
        )
        return Probe(source, destination, packet)

    def _between(self, pairs):
        choice = self.random.choice
        while True:
            source, destination = map(choice, choice([pair for pair in pairs if all(pair)]))
            if source.address.version == destination.address.version and source.address != destination.address:
                break
        source = self._by_usual_circuit(source, destination)
        if (served := self._served.get(destination.address)) and self.random.random() < 0.7:
            return Probe(source, destination, Packet(source.address, destination.address, *choice(served)))
        protocol = choice(("Tcp",) * 6 + ("Udp", "Udp", "Icmp", "Esp"))
        ports = (choice(_PORTS), choice(_SOURCE_PORTS)) if protocol in ("Tcp", "Udp") else (None, None)
        return Probe(source, destination, Packet(source.address, destination.address, protocol, *ports))

    def _by_usual_circuit(self, source, destination):
        """A question cannot say by which of two circuits a bare address comes in."""
        design = self.design
        if not source.place.startswith("site:") or "/" not in destination.place:
            return source

        def rank(name):
            gateway = design.sites[name].gateway
            serves = gateway in self.places.gateways(vnet_of(destination.place))
            length, _ = self.places.site_for([name], source.address)
            return not serves, -length, design.gateways[gateway].kind != "ExpressRoute", name

        names = [name for name, site in design.sites.items() if inside(source.address, site.prefixes)]
        joined = [name for name in names if self.places.is_near(name, destination.address)]
        return End(f"site:{min(joined or names, key=rank)}", source.address)


def _served(design):
    """Each public address and front end, with the protocols and ports that lead on from it."""
    places = Places(design, None, None)
    served = {name: [] for nic in design.nics for name in places.public_ips_of(nic).values()}
    served |= {name: [] for gateway in design.nat_gateways.values() for name in gateway.public_ips}
    for key, firewall in design.firewalls.items():
        rules = [rule for holder in design.rule_holders(key).values() for rule in holder.dnat_rules]
        public = [("Tcp", int(rule.ports[0])) for rule in rules if not rule.destination]
        served |= dict.fromkeys(firewall.public_ips, public)
        if private := [("Tcp", int(rule.ports[0])) for rule in rules if rule.destination]:
            served[firewall.ip] = private
    for balancer in design.load_balancers.values():
        services = [(rule.protocol, rule.port) for rule in (*balancer.rules, *balancer.nat_rules) if rule.port]
        served |= {front.public_ip or front.ip: services for front in balancer.frontends.values()}
    return {places.public_address(name): services for name, services in served.items()}
