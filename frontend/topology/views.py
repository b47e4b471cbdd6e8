"""The topology's page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frontend.access import project_page
from frontend.scope import Scope
from frontend.topology.cards import vnet_cards
from frontend.topology.drawing import draw
from frontend.topology.layout import MOST_DETAILED, lay_out
from studio.projects.revisions import design_of


@project_page()
def topology(request: HttpRequest, scope: Scope) -> HttpResponse:
    marks = ((finding["resource"], finding["severity"]) for finding in scope.findings if not finding["waived"])
    cards = vnet_cards(scope.design, marks, design_of(scope.change.base) if scope.change else None, scope.differences)
    detailed = {"show": True, "hide": False}.get(request.GET.get("subnets", ""), len(cards) <= MOST_DETAILED)
    picture = draw(lay_out(cards, detailed=detailed), scope.href) if cards else ""
    return render(request, "topology/page.html", {"scope": scope, "picture": picture, "detailed": detailed})
