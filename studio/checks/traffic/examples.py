"""One connection to show for a finding."""

from studio.checks.facts import shared
from studio.checks.finding import Example
from studio.engine import Field, Network, Packet, PacketSet, Trace, pick, space
from studio.engine.azure import PRIVATE
from studio.engine.model.fronts import address_text
from studio.engine.model.topology import SITE
from studio.engine.sets.examples import USUAL_SOURCE_PORT
from studio.engine.sets.spans import merged


def example_of(packet: Packet, trace: Trace | None = None) -> Example:
    source_port = None if packet.source_port == USUAL_SOURCE_PORT else packet.source_port
    return Example(*packet[:4], source_port, trace.as_json() if trace else None)


def bare_example(packets: PacketSet) -> Example:
    """By address alone, whichever VNet that is in."""
    sample = pick(packets)
    source = sample.source_tags[0] if sample.source_tags else address_text(sample.source)
    destination = sample.destination_tags[0] if sample.destination_tags else address_text(sample.destination)
    if sample.host:
        destination = f"fqdn:{sample.host}"
    return example_of(Packet(source, destination, sample.protocol, sample.port, sample.source_port))


@shared
def _likely(network: Network) -> list[PacketSet]:
    """For each side, the addresses that a machine can have."""
    topology = network.topology
    sites = (span for realm, spans in topology.realms.items() if realm.startswith(SITE) for span in spans)
    spans = merged(
        [*topology.outside, *sites, *(span for place in topology.places.values() for span in place.endpoints)]
    )
    return [space().addresses(side, spans) for side in (Field.SOURCE, Field.DESTINATION)]


def example_in(network: Network, packets: PacketSet, layers: tuple[int, int] = (0, 0)) -> Example:
    """`layers` tell the VNets of its two ends apart from others that reuse their range."""
    for likely in _likely(network):
        packets = packets & likely or packets
    sample, topology = pick(packets), network.topology
    ends = []
    for address, tags, layer in zip(
        (sample.source, sample.destination), (sample.source_tags, sample.destination_tags), layers, strict=True
    ):
        realm = network.layers.index(layer).owner(address) if topology.ambiguous else None
        if realm in topology.ambiguous and realm in network.design.vnets:
            ends.append(f"{realm}@{address}")
        elif realm and layer:  # A site whose addresses another site has too.
            ends.append(f"site:{realm.removeprefix(SITE)}")
        else:
            ends.append(tags[0] if tags else address_text(address))
    destination = f"fqdn:{sample.host}" if sample.host else ends[1]
    return example_of(Packet(ends[0], destination, sample.protocol, sample.port, sample.source_port))


def example_at(network: Network, packets: PacketSet, vnet: str, side: Field) -> Example:
    """For packets that have the end on this side in the VNet."""
    layer = network.layers.of(vnet)
    packets = packets & space().addresses(side, network.topology.spaces.get(vnet, PRIVATE)) or packets
    return example_in(network, packets, (layer, 0) if side is Field.SOURCE else (0, layer))
