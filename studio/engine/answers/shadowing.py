"""Rules that never decide anything, because earlier ones take all of their traffic."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from studio.design.fields import DirectionName
from studio.design.security import Rule
from studio.engine.answers.overlaps import Overlaps
from studio.engine.answers.parts import Packet
from studio.engine.answers.thinning import thinned
from studio.engine.budget import check_budget, deciding
from studio.engine.model.filters import Filters
from studio.engine.model.topology import Place
from studio.engine.model.vocabulary import Outlook, Vocabulary
from studio.engine.network import Network
from studio.engine.sets.examples import pick
from studio.engine.sets.packets import Field, PacketSet, space
from studio.engine.sets.spans import Spans


@dataclass(frozen=True)
class DeadRule:
    """`opposed` are those of the earlier rules that give some of its traffic the opposite action."""

    path: str
    rule: Rule
    taken_by: tuple[str, ...]
    opposed: tuple[str, ...]
    overruled: PacketSet  # Some of what gets the opposite action; with none of that, of what the rule matches.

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
            settings = list(_settings(network, nsg, direction, traffic))
            words = {words for rule in rules for words in (rule.source, rule.destination)}
            vocabulary, kept = thinned(network, words, _varying(settings))
            readings = [_Reading(Filters(network.design, vocabulary), rules, *setting, kept) for setting in settings]
            found += _dead(f"nsgs/{nsg}/rules", rules, readings, Overlaps(rules, vocabulary, kept))
    return found


class _Reading:
    """The rules as some of the NSG's subnets read them. Few of them ever need compiling."""

    def __init__(
        self, filters: Filters, rules: list[Rule], outlook: Outlook | None, possible: PacketSet, kept: Spans
    ) -> None:
        self.match = cache(lambda index: filters.match(rules[index], outlook))
        self._possible, self._kept = possible, kept

    def is_all_possible(self, index: int) -> bool:
        return self._possible == space().everything or self.match(index) <= self._possible

    def left_over(self, index: int, earlier: int, shares: dict[int, PacketSet]) -> PacketSet:
        """What no earlier rule takes. Those that take something are added to `shares`."""
        left = self.match(index) & self._possible
        for side in (Field.DESTINATION, Field.SOURCE):
            left &= space().addresses(side, self._kept)
        while earlier and left:
            other = (earlier & -earlier).bit_length() - 1
            earlier &= earlier - 1
            if share := left & self.match(other):
                shares.setdefault(other, share)
                left -= share
        return left


def _settings(
    network: Network, nsg: str, direction: DirectionName, traffic: Callable[[Place, DirectionName], PacketSet] | None
) -> Iterator[tuple[Outlook | None, PacketSet]]:
    """Each way in which the NSG's subnets read its rules, with the traffic that can occur there."""
    filters, vocabulary, sets = network.filters, Vocabulary(network.topology, None), space()
    rules, places = filters.custom_rules(nsg, direction), network.topology.attachments.get(nsg, [])
    is_local = any(vocabulary.meaning(words).is_local for rule in rules for words in (rule.source, rule.destination))
    alike: dict[object, list[Place]] = {}
    for place in places:
        alike.setdefault(filters.outlook_key(network.routes(place)) if is_local else None, []).append(place)
    for group in alike.values() if places else [[]]:
        possible = sets.union(traffic(place, direction) for place in group) if traffic and group else sets.everything
        yield (network.routes(group[0]) if group and is_local else None), possible


def _varying(settings: list[tuple[Outlook | None, PacketSet]]) -> Iterator[PacketSet]:
    for outlook, possible in settings:
        yield possible
        if outlook:
            yield from (outlook.virtual_network(Field.SOURCE), outlook.internet(Field.SOURCE))


def _dead(holder: str, rules: list[Rule], readings: list[_Reading], overlaps: Overlaps) -> Iterator[DeadRule]:
    certain = sum(1 << index for index, rule in enumerate(rules) if not rule.unknown)
    for index, rule in enumerate(rules):
        if not (earlier := overlaps.of(index) & certain & (1 << index) - 1):
            continue
        check_budget()
        if overlaps.escapes(index, earlier) and any(reading.is_all_possible(index) for reading in readings):
            continue
        shares: dict[int, PacketSet] = {}
        if any(reading.left_over(index, earlier, shares) for reading in readings) or not shares:
            continue
        opposed = [other for other in sorted(shares) if rules[other].access != rule.access]
        paths = ([f"{holder}/{rules[other].name}" for other in indexes] for indexes in (sorted(shares), opposed))
        taken_by, opposed_by = map(tuple, paths)
        yield DeadRule(f"{holder}/{rule.name}", rule, taken_by, opposed_by, shares[(opposed or sorted(shares))[0]])
