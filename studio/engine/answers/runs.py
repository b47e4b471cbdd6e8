"""One walk of a set of connections, and what is certain about each of them.

A walk settles every packet for every way that its doubts may fall. A connection is allowed if it is allowed in all
of them, refused if in none, and otherwise unknown.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from studio.design.fields import EVERY
from studio.engine.answers.ends import Piece
from studio.engine.answers.question import Question
from studio.engine.forwarding.start import follow
from studio.engine.forwarding.walk import Outcome, Target, Verdict, Walk
from studio.engine.model.layers import Layers
from studio.engine.model.topology import SITE
from studio.engine.network import Network
from studio.engine.sets.examples import Sample
from studio.engine.sets.packets import ALL_DOUBTS, DoubtKind, Field, PacketSet, space
from studio.engine.sets.spans import common, merged

SUCCESSES: frozenset[Verdict] = frozenset({"allowed", "unknown"})
EVERYTHING: frozenset[Verdict] = SUCCESSES | {"denied", "dropped"}
Hidden = tuple[Field | DoubtKind, ...]
NAMELESS_DOUBTS: Hidden = ("unread", "choice")


@dataclass(frozen=True)
class Run:
    network: Network
    layers: Layers
    key: tuple[int, int]  # The layers of the source and the destination.
    domain: PacketSet  # It may assume things, such as that the destination is in a tag.
    hidden: Hidden = ALL_DOUBTS  # What a connection does not fix.
    kept: frozenset[Verdict] = SUCCESSES
    named_tag: str | None = None
    by_address: bool = False
    walked: tuple[tuple[Outcome, PacketSet], ...] | None = None

    def walk(self, sample: Sample | None = None) -> Walk:
        kept = EVERYTHING if sample else self.kept
        return Walk(self.network, kept, self.layers, *self.key, self.named_tag, self.by_address, sample)

    @cached_property
    def outcomes(self) -> tuple[tuple[Outcome, PacketSet], ...]:
        return self.walked if self.walked is not None else tuple(follow(self.walk(), self.domain).items())

    def ending(self, verdict: Verdict) -> PacketSet:
        return space().union(packets for outcome, packets in self.outcomes if outcome.verdict == verdict)

    @cached_property
    def succeeding(self) -> PacketSet:
        return self.ending("allowed")

    @cached_property
    def allowed(self) -> PacketSet:
        return self.always(self.succeeding)

    @cached_property
    def unknown(self) -> PacketSet:
        return self.ever(self.succeeding | self.ending("unknown")) - self.allowed

    @cached_property
    def refused(self) -> PacketSet:
        return self.domain - self.allowed - self.unknown

    def ever(self, packets: PacketSet) -> PacketSet:
        """The connections that are in a part of the domain for some value of what is hidden."""
        hidden = space().hidden(*self.hidden)
        return packets if hidden == space().everything else packets.for_some(hidden) & self.domain

    def always(self, packets: PacketSet) -> PacketSet:
        hidden = space().hidden(*self.hidden)
        return packets if hidden == space().everything else (packets | ~self.domain).for_every(hidden) & self.domain

    def within(self, packets: PacketSet, hidden: Hidden | None = None) -> "Run":
        walked = tuple((outcome, share) for outcome, whole in self.outcomes if (share := whole & packets))
        return replace(self, domain=self.domain & packets, hidden=hidden or self.hidden, walked=walked)


def runs_for(
    network: Network,
    question: Question,
    ends: tuple[list[Piece], list[Piece]],
    kept: frozenset[Verdict],
    *,
    any_way: bool = False,
) -> list[Run]:
    """With `any_way`, ways round count too: an internal load balancer, or a host name that may be in a tag."""
    sources, destinations = _groups(network, ends[0]), _groups(network, ends[1])
    pairs = [(one, other) for one in sources for other in destinations]
    pairs = [pair for pair in pairs if not _is_outside_azure(pair[0][0], pair[1][0])] or pairs
    runs = []
    for senders, receivers in pairs:
        source, destination = senders[0], receivers[0]
        hidden = (
            *ALL_DOUBTS,
            *((Field.SOURCE,) if source.symbol else ()),
            *((Field.DESTINATION,) if destination.symbol else ()),
        )
        sent = _packets(network, senders, Field.SOURCE)
        if any_way and destination.tag and destination.is_public:
            receivers, hidden = [piece._replace(any_host=True) for piece in receivers], (*hidden, Field.HOST)
        domain = sent & (_packets(network, receivers, Field.DESTINATION) & question.service())
        key = (network.layers.of(source.realm or ""), network.layers.of(destination.realm or ""))
        by_address = destination.is_public and not (destination.symbol or destination.tag or destination.any_host)
        run = Run(network, network.layers, key, domain, hidden, kept, destination.tag, by_address)
        if destination.realm and source.is_public:
            runs += _from_the_internet(run, question, sent, receivers)
        else:
            runs.append(run)
        if any_way and destination.realm and source.realm:
            runs += _through_front_ends(run, question, sent, receivers)
    return [run for run in runs if run.domain]


def _groups(network: Network, pieces: list[Piece]) -> list[list[Piece]]:
    """Pieces that one walk can take together."""
    groups: dict[object, list[Piece]] = {}
    for piece in pieces:
        place = (network.layers.of(piece.realm), piece.realm.startswith(SITE)) if piece.realm else None
        groups.setdefault((place, piece.is_public, piece.symbol, piece.tag, piece.any_host), []).append(piece)
    return list(groups.values())


def _packets(network: Network, group: list[Piece], side: Field) -> PacketSet:
    return group[0]._replace(spans=merged(span for piece in group for span in piece.spans)).packets(network, side)


def _is_outside_azure(source: Piece, destination: Piece) -> bool:
    if source.is_public:
        return destination.any_host or bool(destination.symbol) or str(destination.realm).startswith(SITE)
    return str(source.realm).startswith(SITE) and str(destination.realm).startswith(SITE)


def _from_the_internet(run: Run, question: Question, sent: PacketSet, receivers: list[Piece]) -> list[Run]:
    """A private end is reached by the public IPs that lead to it, and its ports are those at which traffic arrives."""
    sets = space()
    fronts = sets.addresses(Field.DESTINATION, run.network.fronts.entrance_spans())
    inbound = _leading_to(replace(run, key=(0, 0)), question, sent & fronts, receivers)
    served = []
    for outcome, packets in inbound.outcomes:
        for target in outcome.targets:
            arriving = packets.for_some(sets.hidden(Field.DESTINATION, *NAMELESS_DOUBTS))
            if target.port is not None:
                arriving = arriving.for_some(sets.hidden(Field.PORT)) & sets.service(EVERY, (str(target.port),))
            served.append(arriving & sets.address(Field.DESTINATION, target.addresses))
    return [inbound, replace(run, domain=run.domain - sets.union(served).for_some(sets.hidden("tag")))]


def _through_front_ends(run: Run, question: Question, sent: PacketSet, receivers: list[Piece]) -> Iterator[Run]:
    network = run.network
    fronts: dict[int, list[Piece]] = {}
    for host in network.topology.hosts.values():
        if host.kind == "frontend" or (host.kind == "firewall" and network.firewall(host.key).dnat):
            fronts.setdefault(run.layers.of(host.place.vnet), []).append(Piece(host.spans, host.place.vnet))
    for layer, pieces in fronts.items():
        packets = sent & _packets(network, pieces, Field.DESTINATION)
        yield _leading_to(replace(run, key=(run.key[0], layer)), question, packets, receivers)


def _leading_to(run: Run, question: Question, packets: PacketSet, receivers: list[Piece]) -> Run:
    """Those of the packets that are translated to one of the receivers, or may be."""
    sets = space()
    whole = replace(run, domain=packets & question.service(any_port=True), kept=EVERYTHING)
    walked = []
    for outcome, share in whole.outcomes:
        ports = [_at_port(question, target) for target in outcome.targets if leads_to(target, receivers)]
        is_lost_sight_of = outcome.verdict == "unknown" and not outcome.targets and not outcome.via
        if share := share if is_lost_sight_of else share & sets.union(ports):
            walked.append((outcome, share))
    leading = sets.union(share for _, share in walked)
    # Whether a partly known rule leads there is itself a doubt, but which back end is picked is taken as given.
    domain = leading.for_some(sets.hidden("tag", "unread")) & whole.domain
    astray = Outcome("dropped", "no-destination", None, (), None, ())
    return replace(whole, domain=domain, walked=(*walked, (astray, domain - leading)))


def leads_to(target: Target, receivers: list[Piece]) -> bool:
    vnet = target.subnet.partition("/")[0] if target.subnet else None
    return any(vnet in (None, piece.realm) and common(piece.spans, (target.addresses,)) for piece in receivers)


def _at_port(question: Question, target: Target) -> PacketSet:
    sets = space()
    asked = sets.service(question.protocols, question.ports)
    if target.port is None:
        return asked
    return asked.given(sets.numbers(Field.PORT, [(target.port, target.port)]), sets.hidden(Field.PORT))
