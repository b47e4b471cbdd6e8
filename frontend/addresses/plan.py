"""An address space as consecutive used, reserved and free blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from studio.design import Design
from studio.design.addresses import Span, parse_span

USUAL_LENGTH = {4: 24, 6: 64}
SMALLEST_SUBNET = 8
SCALE = 0.3  # On a true scale a /26 in a /16 would be one pixel wide.


@dataclass
class Block:
    use: Literal["used", "reserved", "free"]
    span: Span
    name: str = ""
    href: str = ""
    left: float = 0
    width: float = 0

    @property
    def size(self) -> str:
        return f"{self.span.size:,}" if self.span.version == 4 else f"{max(self.span.size >> 64, 1):,} of /64"

    @property
    def range(self) -> str:
        return str(self.span)

    def offer(self) -> str:
        """The prefix to propose for a new subnet in this gap: of the usual size if one fits, else the largest."""
        length = USUAL_LENGTH[self.span.version]
        best = min(map(parse_span, self.span.cidrs()), key=lambda span: max(span.prefix_length, length))
        if best.size < SMALLEST_SUBNET:
            return ""
        return f"{best.cidrs()[0].partition('/')[0]}/{max(best.prefix_length, length)}"


@dataclass
class Space:
    prefix: str
    blocks: list[Block]
    used_percent: float


def spaces(design: Design, vnet: str) -> list[Space]:
    subnets = design.vnets[vnet].subnets
    used = sorted((parse_span(prefix), name) for name, subnet in subnets.items() for prefix in subnet.prefixes)
    reserved = sorted(map(parse_span, design.settings.reserved_ranges))
    return [_space(prefix, used, reserved) for prefix in design.vnets[vnet].address_space]


def _space(prefix: str, used: Sequence[tuple[Span, str]], reserved: Sequence[Span]) -> Space:
    whole = parse_span(prefix)
    blocks = [Block("used", span, name) for span, name in used if span.overlaps(whole)]
    gaps = list(_gaps(whole, [block.span for block in blocks]))
    for gap in gaps:
        free = list(_gaps(gap, reserved))
        blocks += [Block("free", span) for span in free] + [Block("reserved", span) for span in _gaps(gap, free)]
    blocks.sort(key=lambda block: block.span)
    total, left = sum(block.span.size**SCALE for block in blocks), 0.0
    for block in blocks:
        block.left, block.width = left, 100 * block.span.size**SCALE / total
        left += block.width
    return Space(prefix, blocks, 100 - 100 * sum(gap.size for gap in gaps) / whole.size)


def _gaps(whole: Span, taken: Sequence[Span]) -> Iterator[Span]:
    """`taken` is sorted, and its members may overlap."""
    first = whole.first
    for span in taken:
        if span.overlaps(whole):
            if span.first > first:
                yield Span(whole.version, first, span.first - 1)
            first = max(first, span.last + 1)
    if first <= whole.last:
        yield Span(whole.version, first, whole.last)
