"""Saves an edit into the change that is being looked at, or into a new one."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frontend.forms import Form
from frontend.scope import Scope
from studio.accounts.errors import ConflictError, StaleError
from studio.design import Design, edited
from studio.projects.runs import start_run
from studio.reviews.changes import open_change
from studio.reviews.edits import save_design

STALE = "The design has changed since you opened this page, so nothing was saved."
KEPT = "What you typed is still here. Look at the design in another tab: saving again puts yours in place of theirs."


def is_ready(request: HttpRequest, scope: Scope, form: Form) -> bool:
    """The page that comes back holds the present ETag, so it must always say when the old one was stale."""
    if form.is_bound and request.POST.get("etag") != scope.etag:
        form.add_error(None, f"{STALE} {KEPT}")
    return form.is_valid()


def save(request: HttpRequest, scope: Scope, what: Design | Mapping[str, Any], title: str) -> Scope:
    """`what` is a whole design, or edits. `title` is for a new change. Gives the scope of the change as it now is."""
    etag = request.POST.get("etag", "")
    if not scope.change and not scope.is_merged:
        raise ConflictError("This is a record of the past, and cannot be edited.")
    if etag != scope.etag:
        raise StaleError(STALE)
    design = what if isinstance(what, Design) else edited(scope.design, what)
    if design == scope.design:
        raise ConflictError("Nothing was changed, so nothing was saved.")
    if scope.change:
        change = save_design(actor=scope.actor, change=scope.change, etag=etag, design=design)
    else:
        title = request.POST.get("change_title", "").strip() or title[:200]
        change = open_change(**scope.who, title=title, design=design)
    # Asked now, it gets the worker that has the old design compiled, ahead of whatever the next page asks.
    with suppress(ConflictError):
        start_run(**scope.who, kind="effect", revision=change.head, base=scope.revision)
    return scope.of_change(change)


def show_effect(url: str) -> HttpResponse:
    return redirect(f"{url}{'&' if '?' in url else '?'}saved")
