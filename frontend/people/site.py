"""The operator's pages."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.access import BUTTON, FORM, reported, site_page
from frontend.people.members import invited
from frontend.tables import paged
from studio.projects import invitations, operators
from studio.projects.access import Actor


@site_page(FORM)
def accounts(request: HttpRequest, actor: Actor) -> HttpResponse:
    page = paged(request, operators.list_users(actor=actor))
    return render(request, "people/accounts.html", {"page": page, **invited(request, actor, None)})


@site_page(BUTTON)
def update_account(request: HttpRequest, actor: Actor, user_id: int) -> HttpResponse:
    flags = {name: request.POST[name] == "yes" for name in ("is_active", "is_operator") if name in request.POST}
    with reported(request, "The account is updated."):
        operators.update_user(actor=actor, user_id=user_id, **flags)
    return redirect("accounts")


@site_page(BUTTON)
def revoke_invitation(request: HttpRequest, actor: Actor, invitation_id: str) -> HttpResponse:
    with reported(request, "The invitation is withdrawn."):
        invitations.revoke_invitation(actor=actor, project=None, invitation_id=invitation_id)
    return redirect("accounts")
