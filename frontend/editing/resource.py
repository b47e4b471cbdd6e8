"""The pages and buttons that add, edit, move and delete one resource."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.access import BUTTON, FORM, project_page, reported
from frontend.editing.editor import Editor
from frontend.editing.order import move_edits
from frontend.editing.saving import save, show_effect
from frontend.resources.kinds import KINDS, described, existing, shape, short_name
from frontend.scope import Scope
from studio.design import Design, InputError
from studio.design.wording import listed
from studio.planning.renaming import referrers
from studio.projects.access import Action
from studio.workloads import describe_profiles


@project_page(FORM, Action.EDIT)
def edit(request: HttpRequest, scope: Scope, path: str) -> HttpResponse:
    if shape(path) == "pins":  # A pin is a copy of what another project has granted, so none can be typed.
        return redirect("sharing", scope.slug)
    if path == "workloads" and "profile" not in request.GET:
        return render(request, "editing/profiles.html", {"scope": scope, "profiles": describe_profiles(scope.design)})
    editor = Editor(request, scope, path)
    context = {"scope": scope, "editor": editor, "form": editor.form, "back": scope.href(path)}
    return editor.saved() or render(request, "editing/resource.html", context)


@project_page(BUTTON, Action.EDIT)
def delete(request: HttpRequest, scope: Scope, path: str) -> HttpResponse:
    existing(scope.design, path)
    collection, _, key = path.rpartition("/")
    peers = [peer for peer, vnet in scope.design.vnets.items() if collection == "vnets" and key in vnet.peerings]
    edits = dict.fromkeys((path, *(f"vnets/{peer}/peerings/{key}" for peer in peers)))
    with reported(request, failure=f"The {KINDS[shape(path)].singular} {short_name(path)} was not deleted."):
        try:
            after = save(request, scope, edits, f"Delete {described(path)}")
        except InputError as error:
            raise _still_used(scope.design, path) or error from None
        return show_effect(after.href(collection))
    return redirect(scope.href(path))


def _still_used(design: Design, path: str) -> InputError | None:
    """Plainer than the names that would be left leading nowhere."""
    users = [each.resource for each in referrers(design, path) if each.change == "changed"]
    others = [described(user) for user in users if not f"{user}/".startswith(f"{path}/")]
    return InputError.of(f"It is used by {listed(others, most=10)}.") if others else None


@project_page(BUTTON, Action.EDIT)
def move(request: HttpRequest, scope: Scope, path: str) -> HttpResponse:
    collection, _, key = path.rpartition("/")
    way, view = "up" if request.POST.get("way") == "up" else "down", request.GET.copy()
    view[way] = key  # The table gives that arrow the focus, so that the keyboard can press it again.
    with reported(request):
        edits = move_edits(scope.design, path, -1 if way == "up" else 1)
        after = save(request, scope, edits, f"Move the rule {short_name(path)} {way}")
        return show_effect(f"{after.href(collection)}?{view.urlencode()}")
    return redirect(f"{scope.href(collection)}?{view.urlencode()}")
