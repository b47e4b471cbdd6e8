"""How large a workload's subnets must be."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frontend.access import errors_on, project_page
from frontend.editing.fields import YamlField
from frontend.forms import Form, lines
from frontend.markup import with_code
from frontend.scope import Scope
from studio import planning
from studio.design import Design, InputError
from studio.workloads import describe_profiles


class SizingForm(Form):
    profile = forms.ChoiceField()
    settings = YamlField(required=False, widget=lines(3), help_text=with_code("Such as `max_nodes: 100`."))

    def __init__(self, request: HttpRequest, design: Design) -> None:
        super().__init__(request.GET or None)
        choices = {name: profile["title"] for name, profile in describe_profiles(design).items()}
        choices |= {name: f"The workload {name}" for name in design.workloads}
        self.fields["profile"] = forms.ChoiceField(label="For", choices=list(choices.items()))


@project_page()
def sizing(request: HttpRequest, scope: Scope) -> HttpResponse:
    form, sizes = SizingForm(request, scope.design), []
    if form.is_valid():
        with errors_on(form):
            if not isinstance(settings := form.cleaned_data["settings"] or {}, dict):
                raise InputError.of("write one setting to a line, as `name: value`", place="settings")
            sizes = planning.size_subnets(form.cleaned_data["profile"], settings, scope.design)
    return render(request, "addresses/sizing.html", {"scope": scope, "form": form, "sizes": sizes})
