"""The OpenAPI schema, and the answer for an address that is no route."""

from functools import cache
from typing import Any

from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator

from api.errors import error_body


@cache
def openapi_schema() -> dict[str, Any]:
    return dict(SchemaGenerator().get_schema(public=True))  # type: ignore[no-untyped-call]


@require_safe
def schema(request: HttpRequest) -> JsonResponse:
    return JsonResponse(openapi_schema())


@csrf_exempt
def no_route(request: HttpRequest) -> JsonResponse:
    hint = "/api/v1/docs/ lists them." if request.path.endswith("/") else "Routes end with a slash."
    return JsonResponse(error_body(404, f"There is no such route. {hint}"), status=404)
