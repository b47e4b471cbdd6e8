"""Peerings that Azure accepts, and that may carry nothing."""

from collections import defaultdict
from collections.abc import Iterator

from studio.checks.finding import Finding, Fix, Severity
from studio.checks.refusals.peerings import PEERING
from studio.checks.registry import design_check
from studio.design import Design
from studio.design.wording import listed


@design_check(
    "peering-access-off",
    Severity.WARNING,
    remedy="Turn `allow_vnet_access` on, and limit the traffic with NSG rules.",
    source=f"{PEERING}; recorded tests on Azure",
)
def peering_access_off(design: Design) -> Iterator[Finding]:
    """A peering has VNet access turned off.

    Microsoft says that an NSG rule can still allow such traffic, but in recorded tests all of it was lost. Traces
    over the peering are unknown.
    """
    links: dict[tuple[str, ...], list[tuple[bool, str]]] = defaultdict(list)
    for key, vnet in design.vnets.items():
        for name, half in vnet.peerings.items():
            if not half.allow_vnet_access and not (vnet.existing and design.vnets[name].existing):
                links[min(key, name), max(key, name)].append((vnet.existing, f"vnets/{key}/peerings/{name}"))
    for ends, halves in links.items():
        path, *others = paths = [path for _, path in sorted(halves)]
        fix = Fix("Allow VNet access", {f"{half}/allow_vnet_access": True for half in paths})
        yield Finding(
            path,
            f"VNet access is off{' on both halves' if others else ''}, so traffic between {listed(ends)} may be lost.",
            related=tuple(others),
            fix=None if any(existing for existing, _ in halves) else fix,
        )
