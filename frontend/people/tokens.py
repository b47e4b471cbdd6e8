"""API tokens."""

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.access import BUTTON, FORM, errors_on, posted, project_page, reported
from frontend.forms import Form
from frontend.scope import Scope
from studio.projects import tokens
from studio.projects.models import Role


class TokenForm(Form):
    name = forms.CharField(widget=forms.TextInput({"placeholder": "The pipeline that will use it"}))
    role = forms.ChoiceField()
    days = forms.IntegerField(label="Days until it expires", initial=90)

    def __init__(self, request: HttpRequest, highest: Role) -> None:
        super().__init__(posted(request), initial={"role": min(highest, Role.EDITOR, key=lambda role: role.rank)})
        self.fields["role"] = forms.ChoiceField(choices=Role.choices[: highest.rank + 1])


@project_page(FORM)
def token_list(request: HttpRequest, scope: Scope) -> HttpResponse:
    form, secret = TokenForm(request, scope.role), ""
    if form.is_valid():
        with errors_on(form):
            _, secret = tokens.create_token(**scope.who, **form.cleaned_data)
            form.is_bound = False
    context = {"form": form, "secret": secret, "tokens": tokens.list_tokens(**scope.who), "url": settings.PUBLIC_URL}
    return render(request, "people/tokens.html", {"scope": scope, **context})


@project_page(BUTTON)
def revoke_token(request: HttpRequest, scope: Scope, token_id: str) -> HttpResponse:
    with reported(request, "The token is revoked."):
        tokens.revoke_token(**scope.who, token_id=token_id)
    return redirect("tokens", scope.slug)
