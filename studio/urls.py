from allauth.account.urls import urlpatterns as account_urls
from allauth.socialaccount.urls import urlpatterns as connection_urls
from allauth.urls import build_provider_urlpatterns
from django.urls import include, path

from studio.operations import probes

# Accounts come only from invitations, and an address names its account for good.
CLOSED = {"account_signup", "account_email", "account_email_verification_sent", "account_confirm_email"}

urlpatterns = [
    *probes.urlpatterns,
    path("api/v1/", include("api.urls")),
    path("accounts/", include([route for route in account_urls if route.name not in CLOSED])),
    path("accounts/providers/", include(connection_urls)),
    path("accounts/", include(build_provider_urlpatterns())),
    path("", include("frontend.urls")),
]
