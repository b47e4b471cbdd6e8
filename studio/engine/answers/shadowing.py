"""Rules that never decide anything, because earlier ones take all of their traffic."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from studio.design.addresses import parse_ports
from studio.design.fields import DirectionName
from studio.design.security import Rule
from studio.engine.answers.parts import Packet
from studio.engine.budget import check_budget, deciding
from studio.engine.model.topology import Place
from studio.engine.model.vocabulary import Vocabulary
from studio.engine.network import Network
from studio.engine.sets.codes import Interval, joined
from studio.engine.sets.examples import pick
from studio.engine.sets.packets import WITH_PORTS, PacketSet, space

_EVERYWHERE = ((0, 1 << 130),)


@dataclass(frozen=True)
class DeadRule:
    """`opposed` are those of the earlier rules that give some of its traffic the opposite action."""

    path: str
    rule: Rule
    taken_by: tuple[str, ...]
    opposed: tuple[str, ...]
    overruled: PacketSet  # What gets the opposite action; with none of that, all that the rule matches.

    @property
    def is_shadowed(self) -> bool:
        """Otherwise it is merely redundant."""
        return bool(self.opposed)

    @property
    def example(self) -> Packet:
        sample = pick(self.overruled)
        source = sample.source_tags[0] if sample.source_tags else str(sample.source)
        destination = sample.destination_tags[0] if sample.destination_tags else str(sample.destination)
        return Packet(source, destination, sample.protocol, sample.port, sample.source_port)

    def as_json(self) -> dict[str, Any]:
        return {"rule": self.path, "shadowed": self.is_shadowed, "taken_by": list(self.taken_by)}


@deciding()
def dead_rules(
    network: Network, nsg: str, traffic: Callable[[Place, DirectionName], PacketSet] | None = None
) -> list[DeadRule]:
    """Dead wherever the NSG is attached. `traffic` says what can occur at a place; without it, anything can."""
    found: list[DeadRule] = []
    direction: DirectionName
    for direction in ("Inbound", "Outbound"):
        rules = network.filters.custom_rules(nsg, direction)
        if len(rules) > 1:
            found += _dead(
                f"nsgs/{nsg}/rules", rules, list(_readings(network, nsg, direction, traffic)), network.vocabulary
            )
    return found


def _readings(
    network: Network, nsg: str, direction: DirectionName, traffic: Callable[[Place, DirectionName], PacketSet] | None
) -> Iterator[list[PacketSet]]:
    """What the rules match, once for each way in which the NSG's subnets read them."""
    filters, vocabulary = network.filters, network.vocabulary
    rules, places = filters.custom_rules(nsg, direction), network.topology.attachments.get(nsg, [])
    is_local = any(vocabulary.meaning(words).is_local for rule in rules for words in (rule.source, rule.destination))
    alike: dict[object, list[Place]] = {}
    for place in places:
        alike.setdefault(filters.outlook_key(network.routes(place)) if is_local else None, []).append(place)
    for group in alike.values() if places else [[]]:
        outlook = network.routes(group[0]) if group and is_local else None
        matches = [filters.match(rule, outlook) for rule in rules]
        if traffic and group:
            possible = space().union(traffic(place, direction) for place in group)
            matches = [packets & possible for packets in matches]
        yield matches


def _dead(
    holder: str, rules: list[Rule], readings: list[list[PacketSet]], vocabulary: Vocabulary
) -> Iterator[DeadRule]:
    certain = sum(1 << index for index, rule in enumerate(rules) if not rule.unknown)
    for index, (rule, overlapping) in enumerate(zip(rules, _overlaps(rules, vocabulary), strict=True)):
        if not (earlier := overlapping & certain & (1 << index) - 1):
            continue
        check_budget()
        shares: dict[int, PacketSet] = {}
        if any(_left_over(matches, index, earlier, shares) for matches in readings) or not shares:
            continue
        opposed = [other for other in sorted(shares) if rules[other].access != rule.access]
        paths = ([f"{holder}/{rules[other].name}" for other in indexes] for indexes in (sorted(shares), opposed))
        taken_by, opposed_by = map(tuple, paths)
        yield DeadRule(f"{holder}/{rule.name}", rule, taken_by, opposed_by, shares[(opposed or sorted(shares))[0]])


def _left_over(matches: list[PacketSet], index: int, earlier: int, shares: dict[int, PacketSet]) -> PacketSet:
    """What no earlier rule takes. Those that take something are added to `shares`."""
    left = matches[index]
    while earlier and left:
        other = (earlier & -earlier).bit_length() - 1
        earlier &= earlier - 1
        if share := left & matches[other]:
            shares.setdefault(other, share)
            left -= share
    return left


def _overlaps(rules: list[Rule], vocabulary: Vocabulary) -> list[int]:
    """For each rule, a bit for every rule that it may share a packet with. Most pairs share none."""

    def addresses(words: tuple[str, ...]) -> Sequence[Interval]:
        meaning = vocabulary.meaning(words)
        if meaning.symbols:
            return _EVERYWHERE
        return [(first | (version == 6) << 128, last | (version == 6) << 128) for version, first, last in meaning.spans]

    def ports(words: tuple[str, ...]) -> Sequence[Interval]:
        return joined(map(parse_ports, words))

    has_ports = [rule.protocol in (*WITH_PORTS, "Any") for rule in rules]
    fields = (
        _sharing([rule.source for rule in rules], addresses),
        _sharing([rule.destination for rule in rules], addresses),
        _sharing([rule.ports if has else ("Any",) for rule, has in zip(rules, has_ports, strict=True)], ports),
    )
    return [source & destination & port for source, destination, port in zip(*fields, strict=True)]


def _sharing(values: list[tuple[str, ...]], intervals_of: Callable[[tuple[str, ...]], Sequence[Interval]]) -> list[int]:
    """One sweep finds which rules cover each point. An interval meets those at its start and those that begin in it."""
    owners: dict[tuple[str, ...], int] = {}
    for index, value in enumerate(values):
        owners[value] = owners.get(value, 0) | 1 << index
    intervals = {value: intervals_of(value) for value in owners}
    toggles: dict[int, int] = {}
    for value, bits in owners.items():
        for first, last in intervals[value]:
            toggles[first] = toggles.get(first, 0) ^ bits
            toggles[last + 1] = toggles.get(last + 1, 0) ^ bits
    edges, covering, active = sorted(toggles), [], 0
    for edge in edges:
        active ^= toggles[edge]
        covering.append(active)
    met = {
        value: reduce(or_, (reduce(or_, covering[bisect_left(edges, a) : bisect_right(edges, b)]) for a, b in own), 0)
        for value, own in intervals.items()
    }
    return [met[value] for value in values]
