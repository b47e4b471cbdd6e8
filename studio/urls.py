from allauth.account.urls import urlpatterns as account_urls
from allauth.socialaccount.urls import urlpatterns as connection_urls
from allauth.urls import build_provider_urlpatterns
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.urls import include, path
from django.views.decorators.http import require_safe

from studio.accounts.models import User

# Accounts come only from invitations, and an address names its account for good.
CLOSED = {"account_signup", "account_email", "account_email_verification_sent", "account_confirm_email"}


@require_safe
def health(request: HttpRequest) -> JsonResponse:
    try:
        User.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})


urlpatterns = [
    path("healthz", health, name="health"),
    path("api/v1/", include("api.urls")),
    path("accounts/", include([route for route in account_urls if route.name not in CLOSED])),
    path("accounts/providers/", include(connection_urls)),
    path("accounts/", include(build_provider_urlpatterns())),
    path("", include("frontend.urls")),
]
