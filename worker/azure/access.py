"""Who asks Azure, and at which address."""

import os
import time
from dataclasses import dataclass, field
from typing import Any

from azure.core.credentials import AccessToken, TokenCredential

from studio.design import InputError
from studio.formats.subscriptions import CLOUDS

TOKEN_VARIABLE = "VNET_STUDIO_AZURE_TOKEN"
ENDPOINT_VARIABLE = "VNET_STUDIO_AZURE_ENDPOINT"


@dataclass(frozen=True)
class Access:
    credential: TokenCredential = field(repr=False)
    endpoint: str
    cloud: str = "public"

    @property
    def scope(self) -> str:
        return f"{CLOUDS[self.cloud].endpoint}/.default"


class GivenToken:
    """A token that someone else fetched. It cannot be renewed."""

    def __init__(self, token: str) -> None:
        self._token = token

    def get_token(self, *scopes: str, **options: Any) -> AccessToken:
        return AccessToken(self._token, int(time.time()) + 3600)


def own_access(cloud: str = "public", client_id: str = "") -> Access:
    """As this process: a given token, or else its environment's, workload or managed identity, or `az login`."""
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        if not token.isascii() or not token.isprintable():
            raise InputError.of("should be an access token, on one line", place=TOKEN_VARIABLE)
        return Access(GivenToken(token), _endpoint(cloud), cloud)
    from azure.identity import DefaultAzureCredential

    chosen = {f"{kind}_identity_client_id": client_id for kind in ("managed", "workload") if client_id}
    return Access(DefaultAzureCredential(authority=CLOUDS[cloud].authority, **chosen), _endpoint(cloud), cloud)


def application_access(cloud: str, tenant_id: str, client_id: str, secret: str) -> Access:
    from azure.identity import ClientSecretCredential

    credential = ClientSecretCredential(tenant_id, client_id, secret, authority=CLOUDS[cloud].authority)
    return Access(credential, _endpoint(cloud), cloud)


def _endpoint(cloud: str) -> str:
    endpoint = os.environ.get(ENDPOINT_VARIABLE, "").strip().rstrip("/") or CLOUDS[cloud].endpoint
    if not endpoint.startswith("https://"):
        raise InputError.of("should be an address that starts with https://", place=ENDPOINT_VARIABLE)
    return endpoint
