"""An instance's attributes and id, with what is known only after apply filled in where it can be."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from studio.formats.doubts import SOME_GROUP, SOME_SUBSCRIPTION
from studio.formats.readers.body import is_blank, listed, member
from studio.formats.readers.terraform.instances import Instance, Step, mark_at
from studio.formats.readers.terraform.links import Links, Target, by_name
from studio.formats.readers.terraform.schema import ID_TYPES, RESOURCES, Block, Mapped
from studio.formats.readers.unknowns import assigned_address, derived, is_unknown, unknown
from studio.formats.resource_ids import NETWORK, ResourceId, id_of, parse_id

# Where a plan does not show whether an attribute is set, as in a dynamic block, only these count as set.
_DECIDES_TRAFFIC = re.compile(
    r"^(?!private_ip_|outbound_ip|frontend_ip_configuration_id|backend_ip_configuration_id|gateway_load_balancer)"
    r"(.*_ids?|name|.*_name|security_group|(source|destination|translated|target|next_hop)_.*|address_prefix(es)?"
    r"|priority|access|action|direction|protocols?|port|rule|fqdn_tags|web_categories|service_endpoints"
    r"|default_outbound_access_enabled|private_endpoint_network_policies|(enable_)?ip_forwarding(_enabled)?)$"
)
_ADDRESSES = ("private_ip_address", "private_ip_addresses", "ip_address")


def mapping_of(instance: Instance) -> Mapped | None:
    return RESOURCES.get(instance.type.removeprefix("azurerm_")) if instance.type.startswith("azurerm_") else None


def unknown_blocks(blocks: Mapping[str, Block], marks: Any) -> Iterator[tuple[str, Block]]:
    """The kinds of block, at any depth, of which a plan does not know how many there are."""
    for name, block in blocks.items():
        if (inner := mark_at(marks, name)) is not True:
            for item in listed(inner):
                yield from unknown_blocks(block.blocks, item)
        elif not block.is_computed:
            yield name, block


class Values:
    def __init__(self, plan: dict[str, Any], instances: list[Instance]) -> None:
        self.links = Links(plan, instances)
        self.inferred: dict[str, list[str]] = {}  # By the address of the instance.
        self._ids: dict[Instance, ResourceId] = {}
        self._known: dict[tuple[Instance, str], Any] = {}
        known = (parse_id(str(instance.values.get("id"))) for instance in instances if not instance.is_data)
        subscriptions = {resource.subscription for resource in known if resource}
        providers = member(plan, "configuration", "provider_config")
        has_aliases = isinstance(providers, dict) and any(member(one, "alias") for one in providers.values())
        self._subscription = subscriptions.pop() if len(subscriptions) == 1 and not has_aliases else SOME_SUBSCRIPTION

    def attributes(self, instance: Instance) -> dict[str, Any]:
        pending = instance.unknowns if isinstance(instance.unknowns, dict) else {}
        return {key: self.attribute(instance, key) for key in (*instance.values, *pending)}

    def attribute(self, instance: Instance, key: str) -> Any:
        if not (marks := mark_at(instance.unknowns, key)):
            return instance.values.get(key)
        if (instance, key) not in self._known:
            self._known[instance, key] = _after_apply(instance, key)  # Stays if it turns out to refer to itself.
            declaration = self.links.declaration(instance)
            expression = member(declaration, "expressions", key) or (declaration and {})
            self._known[instance, key] = self._filled(instance, key, instance.values.get(key), marks, expression)
        return self._known[instance, key]

    def id(self, instance: Instance, values: Any = None) -> ResourceId:
        """Of an instance that is modelled. `values` stands in for its attributes, to ask what it was before."""
        if values is None and instance in self._ids:
            return self._ids[instance]
        mapped = RESOURCES[instance.type.removeprefix("azurerm_")]
        kind = mapped.kind if "." in mapped.kind else NETWORK + mapped.kind

        def text(key: str) -> str:
            value = self.attribute(instance, key) if values is None else member(values, key)
            return "" if is_blank(value) else str(value)

        found = parse_id(text("id"))
        if not (found and found.type.lower() == kind.lower()):
            group, name = text("resource_group_name") or SOME_GROUP, text("name") or instance.name
            parent = ResourceId(self._subscription, group, "", (text(mapped.parent),) if mapped.parent else ())
            if mapped.parent.endswith("_id"):
                parent = parse_id(text(mapped.parent)) or id_of(text(mapped.parent), mapped.kind.rpartition("/")[0])
            found = parent._replace(type=kind, names=(*parent.names, name))
        if values is None:
            self._ids[instance] = found
        return found

    def candidates(self, instance: Instance, key: str) -> list[Instance]:
        """What an attribute that could not be followed may refer to. Empty if it may be anything."""
        targets = self.links.targets(instance, member(self.links.declaration(instance), "expressions", key))
        return [target.instance for target in targets if target.instance] if all(t.instance for t in targets) else []

    def _filled(self, instance: Instance, key: str, value: Any, marks: Any, expression: Any) -> Any:
        """`expression` is empty for an attribute that is not set, and None where the plan does not show it."""
        if marks is True or (isinstance(marks, list) and any(mark is True for mark in marks)):
            is_set = bool(_DECIDES_TRAFFIC.match(key)) if expression is None else bool(expression)
            return self._followed(instance, key, value, marks, expression) if is_set or marks is not True else None
        if isinstance(marks, list) and isinstance(value, list):
            return [
                self._filled(instance, key, item, mark_at(marks, position), _block(expression, item, len(value)))
                for position, item in enumerate(value)
            ]
        if isinstance(marks, dict) and isinstance(value, dict):
            is_flat = expression is None or "references" in expression

            def inner(name: str) -> Any:
                if is_flat:
                    return expression if _DECIDES_TRAFFIC.match(name) or key == "tags" else {}
                return expression.get(name) or (None if isinstance(marks.get(name), list) else {})

            return {
                name: self._filled(instance, name, value.get(name), marks.get(name), inner(name))
                for name in (*value, *marks)
            }
        return value

    def _followed(self, instance: Instance, key: str, value: Any, marks: Any, expression: Any) -> Any:
        targets = self.links.targets(instance, expression)
        found = self._meanings(key, targets) if all(target.instance for target in targets) else {}
        wanted = sum(mark is True for mark in marks) if isinstance(marks, list) else 1
        is_inferred = len(found) > wanted and len(keyed := self._meanings(key, by_name(targets))) == wanted
        found = keyed if is_inferred else found
        is_inferred |= any(target.is_inferred for target in found.values())
        gap = _after_apply(instance, key)
        result: Any = min(found) if len(found) == 1 else gap
        if isinstance(marks, list):
            stated = [item for position, item in enumerate(value or ()) if mark_at(marks, position) is not True]
            fresh = [meaning for meaning in found if meaning not in stated]
            result = stated + (fresh if len(fresh) == wanted else [gap])
        elif key.endswith(("s", "_space")) and not key.endswith("ss"):
            # One unknown member hides a whole list. Addresses are often written out beside it, and ids seldom.
            is_inferred = key.endswith(("_ids", "_groups")) and (len(found) == 1 or all(map(_is_named, found.values())))
            result = list(found) if found and is_inferred else gap
        if is_inferred and any(target.instance and mapping_of(target.instance) for target in found.values()):
            self.inferred.setdefault(instance.address, []).append(key)
        return result

    def _meanings(self, key: str, targets: list[Target]) -> dict[str, Target]:
        """What each target would give to an attribute. Nothing, if one of them gives what we cannot tell."""
        noun = re.sub(r"_(ids?|name)$", "", key)
        is_link = (noun != key or noun in ID_TYPES) and key != "name"
        found = {}
        for target in targets:
            other = target.instance
            if other is None:
                continue
            if not is_link:
                if (meaning := self._address(other, target.path)) is None:
                    return {}
                found[meaning] = target
            elif _is_of_type(other, ID_TYPES.get(noun, noun)):
                name = self.attribute(other, "name")
                found[str(name if key.endswith("_name") or not mapping_of(other) else self.id(other))] = target
            elif target.path[-1:] == ("id",) and not mapping_of(other) and other.is_data:
                return {}
        return found

    def _address(self, instance: Instance, path: tuple[Step, ...]) -> str | None:
        names = [step for step in path if isinstance(step, str)]
        if not (mapping_of(instance) and names and names[-1] in _ADDRESSES) or any(s for s in path if type(s) is int):
            return None
        resource = self.id(instance)
        return assigned_address(resource.kind, resource.name)


def _is_of_type(instance: Instance, noun: str) -> bool:
    """`remote_virtual_network` is a `virtual_network`, and a `probe` is an `lb_probe`."""
    kind = re.sub(r"^azurerm_(lb_|network_manager_)?", "", instance.type)
    return f"_{noun}".endswith(f"_{kind}")


def _is_named(target: Target) -> bool:
    return bool(target.path) and target.instance is not None and not target.keys


def _after_apply(instance: Instance, key: str) -> str:
    why = unknown(f"{instance.name} has a {key} that is known only after apply")
    return derived(key, why, instance.address)


def _block(expression: Any, item: Any, count: int) -> Any:
    """The expressions of one nested block. Blocks may come in another order, so they are matched by name."""
    if not isinstance(expression, list):
        return expression if isinstance(expression, dict) and "references" in expression else None
    name = member(item, "name")
    named = [one for one in expression if not is_unknown(name) and member(one, "name", "constant_value") == name]
    found = expression if len(expression) == count == 1 else named
    return found[0] if len(found) == 1 and isinstance(found[0], dict) else None
