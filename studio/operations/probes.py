"""The routes that orchestrators, load balancers and Prometheus ask."""

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from studio.accounts.models import User
from studio.operations.metrics import exposition


@require_safe
@never_cache
def live(request: HttpRequest) -> JsonResponse:
    """It asks nothing of the database: restarting this process would not bring that back."""
    return JsonResponse({"status": "ok"})


@require_safe
@never_cache
def ready(request: HttpRequest) -> JsonResponse:
    """It asks nothing of Redis, since work is accepted without it."""
    try:
        User.objects.exists()
    except Error:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return JsonResponse({"status": "metrics are off. Set VNET_STUDIO_METRICS_TOKEN"}, status=404)
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        return JsonResponse({"status": "send the metrics token"}, status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(exposition(), content_type=CONTENT_TYPE_PLAIN_0_0_4)


urlpatterns = [
    path("livez", live, name="live"),
    path("healthz", ready, name="health"),
    path("metrics", metrics, name="metrics"),
]
