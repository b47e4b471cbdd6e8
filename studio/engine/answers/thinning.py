"""Lets one prefix stand for all the public addresses that no rule tells apart.

A service tag has thousands of prefixes, and each rule that names it would copy them all. Whether one rule covers
another depends only on which combinations of tags and ranges occur.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from studio.design.addresses import Span, parse_span
from studio.engine.model.vocabulary import Vocabulary, Words
from studio.engine.network import Network
from studio.engine.service_tags import ServiceTags
from studio.engine.sets.boxes import BoxReader
from studio.engine.sets.packets import PacketSet
from studio.engine.sets.spans import EVERY_IPV4, EVERY_IPV6, Spans, common, merged, without


def thinned(network: Network, words: Iterable[Words], others: Iterable[PacketSet]) -> tuple[Vocabulary, Spans]:
    """A vocabulary with small tags, and the addresses for which it is exact.

    Any other address is like one of those, for these words and these other sets.
    """
    outside = network.topology.outside
    plain = Vocabulary(network.topology, None)
    meanings = [plain.meaning(each) for each in words] if network.tags else []
    names = {
        name for m in meanings for s in m.symbols if s.kind == "tag" for name in (s.name, s.name.partition(".")[0])
    }
    tags = {name: spans for name in sorted(names) if network.tags and (spans := network.tags.spans(name)) is not None}
    if not tags:
        return network.vocabulary, (EVERY_IPV4, EVERY_IPV6)
    stated = {common(spans, outside) for spans in (*(m.spans for m in meanings), *_told_apart(others))}
    kept = merged([*_one_of_each_kind([outside, *tags.values(), *stated]), *without((EVERY_IPV4, EVERY_IPV6), outside)])
    small = {name: [cidr for span in common(spans, kept) for cidr in span.cidrs()] for name, spans in tags.items()}
    return Vocabulary(network.topology, ServiceTags(small)), kept


def _told_apart(sets: Iterable[PacketSet]) -> Iterator[Spans]:
    for packets in sets:
        for sources, row in BoxReader().rectangles(packets):
            yield sources
            yield from (destinations for destinations, _ in row)


def _one_of_each_kind(groups: list[Spans]) -> Iterator[Span]:
    """A prefix for each combination of the groups that occurs."""
    for version in (4, 6):
        toggles: dict[int, int] = {}
        for index, spans in enumerate(groups):
            bit = 1 << index
            for own_version, first, last in spans:
                if own_version == version:
                    toggles[first] = toggles.get(first, 0) ^ bit
                    toggles[last + 1] = toggles.get(last + 1, 0) ^ bit
        seen, inside = {0}, 0
        for first, after in pairwise(sorted(toggles)):
            if (inside := inside ^ toggles[first]) not in seen:
                seen.add(inside)
                yield max(map(parse_span, Span(version, first, after - 1).cidrs()), key=lambda span: span.size)
