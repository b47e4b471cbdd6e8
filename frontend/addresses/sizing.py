"""How large a workload's subnets must be."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frontend.access import errors_on, project_page
from frontend.editing.workload_form import settings_form
from frontend.scope import Scope
from studio.accounts.errors import NotFoundError
from studio.planning.sizing import settings_that_size, size_subnets
from studio.workloads import describe_profiles


@project_page()
def sizing(request: HttpRequest, scope: Scope) -> HttpResponse:
    design = scope.design
    titles = {name: profile["title"] for name, profile in describe_profiles(design).items()}
    titles |= {name: f"The workload {name}" for name in design.workloads}
    if (chosen := request.GET.get("profile", next(iter(titles)))) not in titles:
        raise NotFoundError(f"There is no such profile or workload in {scope.label}.")
    stored = design.workloads[chosen].settings if chosen in design.workloads else {}
    settings, sizes = settings_that_size(chosen, design), []
    is_asked = "asked" in request.GET or not settings
    form = settings_form(request.GET if is_asked else None, stored, settings=settings)
    if form.is_valid():
        with errors_on(form, ("workloads/new", f"workloads/{chosen}")):
            sizes = size_subnets(chosen, dict.fromkeys(stored) | form.as_data(), design)
    context = {"scope": scope, "form": form, "sizes": sizes, "titles": titles, "chosen": chosen}
    return render(request, "addresses/sizing.html", context)
