"""Names and tags that complete a word."""

from collections.abc import Iterable
from heapq import nsmallest

from django.http import HttpRequest, JsonResponse

from frontend.access import project_page
from frontend.resources.kinds import REFERENCES
from frontend.scope import Scope
from studio.design import Design
from studio.design.tags import BUILT_IN_TAGS, REGIONS, SERVICE_TAGS, regional_tag

MOST = 20
_NAMED = {
    "vnet": "vnets",
    "asg": "asgs",
    "group": "groups",
    "site": "sites",
    "nic": "nics",
    "ipgroup": "ip_groups",
    "endpoint": "private_endpoints",
}


def _names(design: Design, kind: str, word: str) -> Iterable[str]:
    parent, dot, _ = word.partition(".")
    is_tag = dot and parent.lower() in map(str.lower, SERVICE_TAGS)
    tags = [regional_tag(parent, region) for region in REGIONS] if is_tag else [*BUILT_IN_TAGS, *SERVICE_TAGS]
    if kind == "addresses":
        named = (f"{prefix}:{name}" for prefix, section in _NAMED.items() for name in getattr(design, section))
        return ["Any", *tags[:3], *(f"subnet:{name}" for name in design.subnets()), *named, *tags[3:]]
    known: dict[str, Iterable[str]] = {"tags": ["0.0.0.0/0", *tags], "regions": map(str.lower, REGIONS)}
    if kind == "subnets":
        return design.subnets()
    return getattr(design, kind) if kind in REFERENCES.values() else known.get(kind, ())


@project_page()
def suggestions(request: HttpRequest, scope: Scope) -> JsonResponse:
    word = request.GET.get("q", "").strip().lower()
    found = (name for name in _names(scope.design, request.GET.get("kind", ""), word) if word in name.lower())
    return JsonResponse({"suggestions": nsmallest(MOST, found, key=lambda name: not name.lower().startswith(word))})
