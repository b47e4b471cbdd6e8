"""Peerings that Azure accepts, and that may carry nothing."""

from collections.abc import Iterator

from studio.checks.finding import Finding, Fix, Severity
from studio.checks.refusals.peerings import PEERING
from studio.checks.registry import design_check
from studio.design import Design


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
    for key, vnet in design.vnets.items():
        for name, link in vnet.peerings.items():
            if not link.allow_vnet_access and not (vnet.existing and design.vnets[name].existing):
                path = f"vnets/{key}/peerings/{name}"
                fix = None if vnet.existing else Fix("Allow VNet access", {f"{path}/allow_vnet_access": True})
                yield Finding(path, f"VNet access is off, so traffic between {key} and {name} may be lost.", fix=fix)
