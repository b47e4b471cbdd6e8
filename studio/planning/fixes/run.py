"""Mends one thing at a time, and keeps a change only if it is whole and harms nothing."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from studio.checks import Finding, Severity, check_design
from studio.design import Design, InputError, compare_designs, edited
from studio.design.wording import listed
from studio.engine import Network, ServiceTags, diff, packets_of, question_of
from studio.planning.fixes.guards import Guard
from studio.planning.fixes.lock_down import lock_downs
from studio.planning.fixes.mends import mends
from studio.planning.fixes.needs import Need, StuckError, needs_of
from studio.planning.fixes.routes import add_routes, nearest_next_hop
from studio.planning.fixes.selection import Selection
from studio.planning.spokes import DEFAULT_ROUTE
from studio.workloads.checks.preconditions import lacks_default_route
from studio.workloads.instance import clusters, instances
from studio.workloads.obstacles import Obstacle

MOST_PASSES = 10
MOST_MENDS = 500  # For one need.
# What these checks find is told need by need.
_ABOUT_NEEDS = ("required-flow-blocked", "required-fqdn-blocked", "intent-violated")
_RULES = re.compile(r"(nsgs|firewalls|firewall_policies)/[^/]+/\w*rules(/|$)")


@dataclass(frozen=True)
class Applied:
    resource: str  # The intent, workload or finding that it is for.
    what: str
    changes: tuple[tuple[str, str], ...]  # Each a resource path, and added, removed or changed.
    note: str = ""

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "changes": [{"resource": path, "change": change} for path, change in self.changes]}


@dataclass(frozen=True)
class Left:
    resource: str
    what: str
    why: str
    undecided: bool = False

    def as_json(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class Fixed:
    design: Design = field(repr=False)
    applied: tuple[Applied, ...]
    left: tuple[Left, ...]

    def as_json(self) -> dict[str, Any]:
        return {"applied": [each.as_json() for each in self.applied], "left": [each.as_json() for each in self.left]}


def fix_design(
    design: Design, tags: ServiceTags | None = None, *, lock_down: bool = False, only: Iterable[str] = ()
) -> Fixed:
    """With `lock_down`, workloads' subnets also get the NSGs and deny-all rules of their profiles' baselines.

    `only` limits it to the workloads, intents and findings at those resource paths. It still harms none of the others.
    """
    fixer = _Fixer(Network(design, tags), list(needs_of(design)), Selection.of(design, only))
    for _ in range(MOST_PASSES):
        count, fixer.left = len(fixer.applied), []
        fixer.apply_safe_fixes()
        fixer.add_default_routes()
        fixer.meet_needs()
        if lock_down:
            fixer.lock_down()
        if len(fixer.applied) == count:
            break
    return Fixed(fixer.network.design, tuple(fixer.applied), (*fixer.left, *fixer.other_errors()))


@dataclass
class _Fixer:
    network: Network
    needs: list[Need]
    selection: Selection
    applied: list[Applied] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    checked: tuple[Network, list[Finding]] | None = None

    def apply_safe_fixes(self) -> None:
        touched: set[str] = set()
        for finding in self._findings():
            # A fix was judged safe beside what it is related to, so two that meet wait for another pass.
            if (fix := finding.fix) and fix.safe and touched.isdisjoint((*fix.edits, *finding.related)):
                with suppress(StuckError, InputError):
                    changed = _with(self.network, fix.edits)
                    Guard(self.network).keep_bans(changed)
                    self._keep(changed, finding.resource, f"{fix.title} ({finding.check})")
                    touched.update(fix.edits)

    def add_default_routes(self) -> None:
        for cluster in clusters(self.network.design):
            if not cluster.needs_default_route or cluster.path not in self.selection:
                continue
            for name in cluster.node_subnets:
                design = self.network.design
                if (subnet := design.subnet(name)) and lacks_default_route(design, name, subnet):
                    what = f"Send {DEFAULT_ROUTE} from {name} to the firewall"
                    self._try(cluster.path, what, partial(self._with_default_route, name))

    def meet_needs(self) -> None:
        for need in self.needs:
            if need.path in self.selection and (found := need.obstacles(self.network)):
                what = f"Allow {need.flow}"
                if found[0].is_certain and not self._try(need.path, what, partial(self._met, need)):
                    continue
                if doubts := need.obstacles(self.network):
                    self.left.append(Left(need.path, what, f"It cannot be proved. {doubts[0].text}", undecided=True))

    def lock_down(self) -> None:
        for instance in instances(self.network.design).values():
            if instance.path in self.selection:
                for what, edits_for in lock_downs(instance):
                    self._try(instance.path, what, partial(self._locked, edits_for))

    def other_errors(self) -> Iterator[Left]:
        told = {left.resource for left in self.left}
        for finding in self._findings():
            is_told = finding.resource in told and finding.check in (*_ABOUT_NEEDS, "workload-no-default-route")
            if finding.severity is Severity.ERROR and not is_told:
                yield Left(finding.resource, f"Mend {finding.check}", f"{finding.message} {finding.advice}")

    def _findings(self) -> list[Finding]:
        if not self.checked or self.checked[0] is not self.network:
            counted = check_design(self.network.design, network=self.network).counted
            self.checked = self.network, [finding for finding in counted if finding.resource in self.selection]
        return self.checked[1]

    def _try(self, resource: str, what: str, attempt: Callable[[], tuple[Network, str]]) -> bool:
        try:
            changed, note = attempt()
        except StuckError as stuck:
            why = str(stuck).removesuffix(".")
            self.left.append(Left(resource, what, f"{why[0].upper()}{why[1:]}."))
            return False
        self._keep(changed, resource, what, note)
        return True

    def _keep(self, changed: Network, resource: str, what: str, note: str = "") -> None:
        if changes := compare_designs(self.network.design, changed.design):
            self.applied.append(Applied(resource, what, tuple((each.resource, each.change) for each in changes), note))
            self.network = changed

    def _met(self, need: Need) -> tuple[Network, str]:
        guard, changed = Guard(self.network), _mended(self.network, need)
        try:
            guard.keep_bans(changed)
        except StuckError:
            # Rules usually leave source ports open, but a ban may be about those that the need does not use.
            ports = question_of(need.flow.as_intent()).source_ports
            changed = _mended(self.network, replace(need, flow=replace(need.flow, source_ports=ports)))
            guard.keep_bans(changed)
        guard.keep_deployable(changed)
        if not _reroutes(self.network.design, changed.design):
            return changed, ""
        changed = _pruned(self.network, changed, need)
        effect = diff(self.network, changed)
        if effect.closed:
            raise StuckError(f"its routes would stop {listed(effect.closed.described(3))}")
        guard.keep_needs(changed, self.needs)
        guard.keep_safe(changed)
        asked = replace(question_of(need.flow.as_intent()), source_ports=("Any",))
        if not need.flow.hosts and (more := effect.opened - packets_of(changed, asked)):
            return changed, f"The rules that were there now also let through {'; '.join(more.described(3))}."
        return changed, ""

    def _with_default_route(self, subnet: str) -> tuple[Network, str]:
        design = self.network.design
        if not (next_hop := nearest_next_hop(design, subnet)):
            raise StuckError(f"no firewall is in reach of {subnet} to route it to")
        return self._followed_up(add_routes(design, subnet, [DEFAULT_ROUTE], next_hop), reroutes=True), ""

    def _locked(self, edits_for: Callable[[Design], Mapping[str, Any]]) -> tuple[Network, str]:
        edits = edits_for(self.network.design)
        return self._followed_up(edits, reroutes=False) if edits else self.network, ""

    def _followed_up(self, edits: Mapping[str, Any], *, reroutes: bool) -> Network:
        """The edits, and what it then takes to keep each need that is met now."""
        guard, changed = Guard(self.network), _with(self.network, edits)
        unmet = []
        for need in self.needs:
            if any(obstacle.is_certain for obstacle in need.obstacles(self.network)):
                unmet.append(need)
                continue
            try:
                changed = _mended(changed, need)
            except StuckError as stuck:
                raise StuckError(f"that would stop {need.title}. {stuck}") from None
        guard.keep_working_parts(changed, unmet)
        guard.keep_bans(changed)
        guard.keep_deployable(changed)
        if reroutes:
            guard.keep_safe(changed)
        return changed


def _mended(network: Network, need: Need) -> Network:
    """Once nothing is certain to stop the need. Raises StuckError."""
    found = need.obstacles(network)
    for _ in range(MOST_MENDS):
        if not found or not found[0].is_certain:
            return network
        network, found = _past(network, need, found)
    raise StuckError(f"it takes more than {MOST_MENDS} changes. State it as narrower intents")


def _past(network: Network, need: Need, found: list[Obstacle]) -> tuple[Network, list[Obstacle]]:
    """With the first mend that makes a difference to the first obstacle."""
    first = found[0]
    try:
        for edits in mends(network, need, first):
            after = need.obstacles(changed := _with(network, edits))
            if _signature(first) not in map(_signature, after):
                return changed, after
    except StuckError as stuck:
        raise StuckError(f"{first.text} But {stuck}") from None
    raise StuckError(f"{first.text} No rule or route can mend that")


def _pruned(old: Network, new: Network, need: Need) -> Network:
    """A route widens `VirtualNetwork`, so a rule that was written before it may have no work left."""
    for change in compare_designs(old.design, new.design):
        if change.change == "added" and change.resource.startswith("nsgs/"):
            without = _with(new, {change.resource: None})
            new = new if need.obstacles(without) else without
    return new


def _signature(obstacle: Obstacle) -> object:
    return obstacle.is_certain, obstacle.reason, obstacle.resource, obstacle.packets, obstacle.text


def _with(network: Network, edits: Mapping[str, Any]) -> Network:
    changed = Network(edited(network.design, edits), network.tags)
    if all(map(_RULES.match, edits)):
        changed.share(network, {path.split("/")[1] for path in edits if path.startswith("nsgs/")})
    return changed


def _reroutes(old: Design, new: Design) -> bool:
    return old.route_tables != new.route_tables or old.vnets != new.vnets
