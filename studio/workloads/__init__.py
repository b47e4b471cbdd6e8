"""What runs in which subnets, what it needs from the network, and whether it gets it.

The names are imported when they are first used, so that reading a profile does not load the engine.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from studio.design import Design

if TYPE_CHECKING:
    from studio.workloads.asked import asked_of_nsgs
    from studio.workloads.diagnosis import DeniedFlow, diagnose
    from studio.workloads.flows import required_flows
    from studio.workloads.instance import instances
    from studio.workloads.profile import describe_profiles

__all__ = [
    "DeniedFlow",
    "asked_of_nsgs",
    "describe_profiles",
    "diagnose",
    "has_workloads",
    "instances",
    "required_flows",
    "validate_workloads",
]

_MODULES = {
    "DeniedFlow": "diagnosis",
    "diagnose": "diagnosis",
    "asked_of_nsgs": "asked",
    "describe_profiles": "profile",
    "instances": "instance",
    "required_flows": "flows",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def has_workloads(design: Design) -> bool:
    """Whether any profile may apply. It is quick, and imports nothing."""
    return bool(design.workloads or design.profiles) or any(
        (subnet.name or name).lower() == "azurebastionsubnet"
        or "microsoft.sql/managedinstances" in map(str.lower, subnet.delegations)
        for vnet in design.vnets.values()
        for name, subnet in vnet.subnets.items()
    )


def validate_workloads(design: Design) -> None:
    """Raises InputError, with the place and cause of each fault in the design's workloads and profiles."""
    if has_workloads(design):
        from studio.workloads.flows import required_flows

        required_flows(design)
