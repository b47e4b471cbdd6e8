"""Joins Terraform's many small resources, such as rules and associations, into Azure's."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from studio.design.errors import InputError
from studio.formats.doubts import SOME_SUBSCRIPTION
from studio.formats.readers.body import is_blank, listed, member
from studio.formats.readers.estate import TYPES, Estate
from studio.formats.readers.terraform.bodies import Data, body_of, put
from studio.formats.readers.terraform.instances import Instance, read_instances
from studio.formats.readers.terraform.schema import ASSOCIATIONS, Association, Mapped
from studio.formats.readers.terraform.values import Values, mapping_of, unknown_blocks
from studio.formats.readers.unknowns import DOUBT, ELSEWHERE, is_unknown
from studio.formats.resource_ids import ResourceId, id_of, parse_id

# A data source for any other type shows too little to simulate it.
_SHOWN_WHOLE = ("networkSecurityGroups", "routeTables", "ipGroups", "publicIPAddresses", "virtualNetworks/subnets")
# Children that may be blocks or resources. Where their parent has no such blocks, the provider asks Azure for the list.
_LISTED_BY_AZURE = ("networksecuritygroups/securityrules", "routetables/routes", "virtualnetworks/subnets")
_INFERRED = "a plan does not show this reference exactly, so it was inferred; check it, or import the state"


@dataclass
class _Built:
    id: ResourceId
    body: Data
    instance: Instance | None = None
    mapped: Mapped = field(default_factory=lambda: Mapped(""))
    is_partial: bool = False


def read_terraform(document: dict[str, Any], file: str, estate: Estate) -> None:
    try:
        _Assembly(document, file, estate).read()
    except RecursionError:
        raise InputError.of("has references that are nested too deeply", file=file) from None
    except InputError as error:
        raise error.in_file(file) from None


def _association(instance: Instance) -> Association | None:
    return ASSOCIATIONS.get(instance.type.removeprefix("azurerm_"))


class _Assembly:
    def __init__(self, document: dict[str, Any], file: str, estate: Estate) -> None:
        self.file, self.estate = file, estate
        self.everything = read_instances(document, file)
        self.instances = [instance for instance in self.everything if not instance.is_deleted]
        self.values = Values(document, self.instances)
        self.built: dict[tuple[str, ...], list[_Built]] = defaultdict(list)
        if document.get("complete") is False:
            estate.skip(file, "the plan is not complete: it has targets, or changes that are deferred")

    def read(self) -> None:
        for instance in sorted(self.instances, key=lambda instance: instance.is_data):
            if mapped := mapping_of(instance):
                self._build(instance, mapped)
            elif not _association(instance) and not instance.is_data:
                self.estate.skip(instance.address, "this type of resource is not modelled")
        self._doubt_dynamic_blocks()
        for instance in self.everything:
            self._forget_earlier(instance)
        children = [built for built in self._all() if len(built.id.names) > 1]
        for built in sorted(children, key=lambda built: -len(built.id.names)):
            self._join_parent(built)
        for instance in self.instances:
            if association := _association(instance):
                self._associate(instance, association)
        for built in self._all():
            if built.id.kind in TYPES:
                self.estate.add({**built.body, "id": str(built.id)}, self.file, declared=True, partial=built.is_partial)
        for address, keys in self.values.inferred.items():
            self.estate.skip(f"{', '.join(sorted(set(keys)))} of {address}", _INFERRED)

    def _all(self) -> list[_Built]:
        return [built for namesakes in self.built.values() for built in namesakes]

    def _find(self, resource: ResourceId) -> _Built | None:
        fitting = [
            built
            for built in self.built.get(resource.identity[:3], ())
            if built.id.identity == resource.identity
            or SOME_SUBSCRIPTION in (built.id.subscription, resource.subscription)
        ]
        return fitting[0] if fitting else None

    def _keep(self, built: _Built) -> _Built:
        self.built[built.id.identity[:3]].append(built)
        return built

    def _build(self, instance: Instance, mapped: Mapped) -> None:
        resource, unread = self.values.id(instance), set[str]()
        if instance.is_data and (self._find(resource) or mapped.kind not in (*_SHOWN_WHOLE, "virtualNetworks")):
            return
        body = body_of(mapped, self.values.attributes(instance), unread)
        if instance.is_data:
            body[ELSEWHERE] = True
            if instance.unknowns:
                body[DOUBT] = "Terraform reads it only at apply"
        elif unread and "." not in mapped.kind and resource.kind in TYPES:
            why = "the design does not keep these attributes, so an export would not set them"
            self.estate.skip(f"{', '.join(sorted(unread))} of {instance.address}", why)
        is_partial = instance.is_data and mapped.kind == "virtualNetworks"
        self._keep(_Built(resource, body, instance, mapped, is_partial))

    def _doubt_dynamic_blocks(self) -> None:
        """A plan leaves out `dynamic` blocks. One whose `for_each` is unknown shows only as an unknown list.

        So do the rules, routes or subnets of a new resource that has none inline. But the provider does not let those
        be mixed with ones that are resources of their own, so where there are such, no block is hidden.
        """
        managed = [(built, built.instance) for built in self._all() if built.instance and not built.instance.is_data]
        with_children = {(built.id.kind, built.id.parent.identity[:3]) for built, _ in managed}
        for built, instance in managed:
            for name, block in unknown_blocks(built.mapped.blocks, instance.unknowns):
                why = f"its {name} blocks are known only after apply"
                child_kind = f"{built.id.kind}/{block.path.removesuffix('[]').lower()}"
                if not instance.is_created or child_kind not in _LISTED_BY_AZURE:
                    built.body[DOUBT] = why
                elif (child_kind, built.id.identity[:3]) not in with_children:
                    built.body[DOUBT] = f"{why}. If it has none, write `{name} = []`"

    def _take_listed(self, child: ResourceId) -> Data:
        """Takes a child out of its parent's own list, which shows what Azure had at the last refresh."""
        parent, listing = self._find(child.parent), child.type.rpartition("/")[2].lower()
        for key, entries in parent.body.items() if parent else ():
            for entry in entries if key.lower() == listing and isinstance(entries, list) else ():
                name = member(entry, "name") or str(member(entry, "id")).rpartition("/")[2]
                if isinstance(entry, dict) and str(name).lower() == child.name.lower():
                    entries.remove(entry)
                    return entry
        return {}

    def _forget_earlier(self, instance: Instance) -> None:
        """What the plan deletes or renames is still listed in its parent, until the next refresh."""
        if not isinstance(before := instance.before, dict) or instance.is_data:
            return
        if (mapped := mapping_of(instance)) and mapped.parent:
            earlier = self.values.id(instance, before)
            if instance.is_deleted or earlier.identity != self.values.id(instance).identity:
                self._take_listed(earlier)
        elif association := _association(instance):
            self._dissociate(association, before)

    def _dissociate(self, association: Association, before: Data) -> None:
        holder = id_of(str(before.get(association.holder)), association.kind)
        if not (owner := self._find(holder.root)):
            return
        bodies = [owner.body]
        if holder != holder.root:
            subnets = (one for one in listed(member(owner.body, "subnets")) if isinstance(one, dict))
            bodies = [one for one in subnets if str(member(one, "name")).lower() == holder.name.lower()]
        key, gone = association.path.partition(".")[0].removesuffix("[]"), before.get(association.target)
        for body in bodies:
            if isinstance(entries := body.pop(key, None), list):
                body[key] = [entry for entry in entries if entry not in (gone, {"id": gone})]

    def _join_parent(self, built: _Built) -> None:
        earlier = self._take_listed(built.id)
        # Something outside this state, such as a policy, may have attached these.
        built.body = {
            key: earlier[key] for key in ("networkSecurityGroup", "routeTable") if key in earlier
        } | built.body
        parent = self._find(built.id.parent)
        if parent is None and built.instance and is_unknown(built.id.parent.name):
            self._doubt_all(built.instance, built.mapped.parent, built.id.parent.kind)
        if built.id.kind not in TYPES:
            parent = parent or self._keep(_Built(built.id.parent, {}, is_partial=True))
            put(parent.body, f"{built.id.type.rpartition('/')[2]}[]", {**built.body, "name": built.id.name})

    def _associate(self, instance: Instance, association: Association) -> None:
        link, target = (self.values.attribute(instance, key) for key in (association.holder, association.target))
        if (resource := parse_id(str(link))) is None or resource.kind != association.kind.lower():
            self._doubt_all(instance, association.holder, association.kind.lower())
            return
        holder = self._find(resource)
        if holder is None and resource != resource.root and (inline := self._take_listed(resource)):
            holder = self._keep(_Built(resource, inline))
        holder = holder or self._keep(_Built(resource, {ELSEWHERE: True}, is_partial=True))
        bodies = [holder.body]
        if association.kind == "networkInterfaces" and "[]" in association.path:
            wanted = self.values.attribute(instance, "ip_configuration_name")
            configurations = [one for one in listed(holder.body.get("ipConfigurations")) if isinstance(one, dict)]
            bodies = [one for one in configurations if is_blank(wanted) or one.get("name") == wanted]
        for body in bodies:
            put(body, association.path, target)
        if not bodies:
            self.estate.skip(instance.address, "the IP configuration that it changes is not in the input")

    def _doubt_all(self, instance: Instance, key: str, kind: str) -> None:
        """We cannot tell which resource an instance changes, so each that it may change is in doubt."""
        self.estate.skip(
            instance.address, f"its {key} is known only after apply; verdicts that it may change are unknown"
        )
        likely = {other for other in self.values.candidates(instance, key) if mapping_of(other)}
        fitting = [built for built in self._all() if built.id.kind == kind]
        for built in [built for built in fitting if built.instance in likely] or fitting:
            built.body[DOUBT] = f"{instance.address} may change it"
        for vnet in self._all() if kind == "virtualnetworks/subnets" else ():
            if vnet.id.kind == "virtualnetworks" and (not likely or vnet.instance in likely):
                for subnet in (one for one in listed(vnet.body.get("subnets")) if isinstance(one, dict)):
                    subnet[DOUBT] = f"{instance.address} may change it"
