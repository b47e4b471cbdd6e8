"""Adding, editing, moving and deleting one resource."""

from contextlib import suppress
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.access import BUTTON, FORM, errors_on, posted, project_page, reported
from frontend.editing.order import Ladder, move_edits
from frontend.editing.saving import is_ready, save, show_effect
from frontend.editing.workload_form import WorkloadForm
from frontend.resources.forms import ModelForm
from frontend.resources.kinds import BARE, KINDS, TABULAR, entries, is_listed, model_of, parts_of, shape, short_name
from frontend.scope import Scope
from studio.accounts.errors import NotFoundError
from studio.design import InputError, to_data
from studio.design.edit import entry_key
from studio.design.errors import quoted
from studio.design.security import PrioritisedRule
from studio.planning import next_free_range
from studio.projects.access import Action
from studio.workloads import describe_profiles

PEERINGS = "vnets/peerings"
# Which field of a new resource starts with the next free range, and of what length.
_RANGE_FIELDS = {"vnets": ("address_space", 22), "vnets/subnets": ("prefixes", 24)}


class Editor:
    """The form for the resource at a path or, at a collection's path, for a new one."""

    def __init__(self, request: HttpRequest, scope: Scope, path: str, *, compact: bool = False) -> None:
        self.request, self.scope, self.shape = request, scope, shape(path)
        self.is_new = path.count("/") % 2 == 0
        self.collection, _, self.key = (path, "", "") if self.is_new else path.rpartition("/")
        held = entries(scope.design, self.collection)
        if held is None or not (self.is_new or self.key in held):
            raise NotFoundError("The design has no such resource.")
        self.kind, self.taken = KINDS[self.shape], held
        self.form = self._form(None if self.is_new else to_data(held[self.key]), compact)

    @property
    def title(self) -> str:
        if self.is_new:
            holder = f" to {short_name(self.collection)}" if "/" in self.collection else ""
            return f"Add {self.kind.one}{holder}"
        return f"Edit the {self.kind.singular} {short_name(f'{self.collection}/{self.key}')}"

    def _form(self, stored: dict[str, Any] | None, compact: bool) -> ModelForm:
        model, data = model_of(self.shape), posted(self.request)
        suggested = self.request.GET.dict() if self.is_new else {}
        if self.is_new and self.shape in _RANGE_FIELDS:
            suggested = self._free_range() | suggested
        if self.shape == "workloads":
            form: ModelForm = WorkloadForm(data, self.scope.design, stored or {"profile": suggested["profile"]})
        else:
            shown = ("name", "description", "source_ports", *self.kind.columns.split())
            others = tuple(name for name in model.model_fields if compact and name not in shown)
            form = ModelForm(data, model, stored, without=(*parts_of(self.shape), *others), suggested=suggested)
        if self.shape in TABULAR:
            form.order_fields(["name", *self.kind.columns.split()])
        if self.is_new and not is_listed(self.shape):
            is_peering = self.shape == PEERINGS
            attrs = {"autocomplete": "off", **({"data-suggest": "vnets"} if is_peering else {})}
            form.fields["key"] = forms.CharField(
                label="Remote VNet" if is_peering else "Name", widget=forms.TextInput(attrs)
            )
            form.order_fields(["key"])
            if is_peering:
                form.fields["both"] = forms.BooleanField(required=False, initial=True, label="Add the other half too")
        if self.is_new and issubclass(model, PrioritisedRule):
            form.fields["priority"].required = False
            form.fields["priority"].widget.attrs["placeholder"] = "Next free"
        return form

    def _free_range(self) -> dict[str, str]:
        field, length = _RANGE_FIELDS[self.shape]
        vnet = short_name(self.collection) if "/" in self.collection else None
        with suppress(InputError):
            return {field: next_free_range(self.scope.design, length, vnet=vnet)}
        return {}

    def saved(self) -> HttpResponse | None:
        """Where to go, if the form was sent and has been saved."""
        if not is_ready(self.request, self.scope, self.form):
            return None
        data = self.form.as_data()
        data.pop("both", None)
        key = data.pop("key", self.key)
        name = entry_key(data) if is_listed(self.shape) else key
        path = f"{self.collection}/{self.key or name}"
        with errors_on(self.form, (f"{self.collection}/{name}", path, self.collection)):
            if "/" in name or (name != self.key and name in self.taken):
                cause = "cannot hold a '/'" if "/" in name else f"there is already {self.kind.one} named {quoted(name)}"
                raise InputError.of(cause, place="key" if "key" in self.form.fields else "name")
            if issubclass(model_of(self.shape), PrioritisedRule) and "priority" not in data:
                data["priority"] = Ladder(self.scope.design, self.collection, data["direction"]).next_priority()
            edits: dict[str, Any] = {path: next(iter(data.values()), []) if self.shape in BARE else data}
            if self.form.cleaned_data.get("both"):
                edits = self._other_half(key, data) | edits
            title = f"Add the {self.kind.singular} {short_name(path)}" if self.is_new else self.title
            after = save(self.request, self.scope, edits, title)
            return show_effect(after.href(self.collection if "/" in self.collection else f"{self.collection}/{name}"))
        return None

    def _other_half(self, remote: str, half: dict[str, Any]) -> dict[str, Any]:
        own, vnets = short_name(self.collection), self.scope.design.vnets
        if remote not in vnets or own in vnets[remote].peerings:
            return {}
        mirrored = {"allow_gateway_transit": "use_remote_gateways", "use_remote_gateways": "allow_gateway_transit"}
        return {
            f"vnets/{remote}/peerings/{own}": {mirrored.get(k, k): v for k, v in half.items() if isinstance(v, bool)}
        }


@project_page(FORM, Action.EDIT)
def edit(request: HttpRequest, scope: Scope, path: str) -> HttpResponse:
    if path == "workloads" and "profile" not in request.GET:
        return render(request, "editing/profiles.html", {"scope": scope, "profiles": describe_profiles(scope.design)})
    editor = Editor(request, scope, path)
    context = {"scope": scope, "form": editor.form, "title": editor.title, "back": scope.href(path)}
    return editor.saved() or render(request, "editing/resource.html", context)


@project_page(BUTTON, Action.EDIT)
def delete(request: HttpRequest, scope: Scope, path: str) -> HttpResponse:
    collection, _, key = path.rpartition("/")
    if key not in (entries(scope.design, collection) or {}):
        raise NotFoundError("The design has no such resource.")
    edits: dict[str, None] = {path: None}
    if collection == "vnets":
        edits |= {
            f"vnets/{peer}/peerings/{key}": None for peer, vnet in scope.design.vnets.items() if key in vnet.peerings
        }
    with reported(request, failure="It is still in use, or cannot be deleted:"):
        after = save(request, scope, edits, f"Delete the {KINDS[shape(path)].singular} {short_name(path)}")
        return show_effect(after.href(collection))
    return redirect(scope.href(path))


@project_page(BUTTON, Action.EDIT)
def move(request: HttpRequest, scope: Scope, path: str) -> HttpResponse:
    collection, is_up = path.rpartition("/")[0], request.POST.get("way") == "up"
    view = f"?{request.GET.urlencode()}" if request.GET else ""
    with reported(request):
        edits = move_edits(scope.design, path, -1 if is_up else 1)
        after = save(request, scope, edits, f"Move the rule {short_name(path)} {'up' if is_up else 'down'}")
        return show_effect(after.href(collection) + view)
    return redirect(scope.href(collection) + view)
