"""Who asks Azure, and at which address."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from azure.core.credentials import AccessToken, TokenCredential

from studio.design import InputError
from studio.formats.subscriptions import CLOUDS

TOKEN_VARIABLE = "VNET_STUDIO_AZURE_TOKEN"
ENDPOINT_VARIABLE = "VNET_STUDIO_AZURE_ENDPOINT"
CERTIFICATES_VARIABLE = "REQUESTS_CA_BUNDLE"
# The kinds in the SDK's chain that take no client id, and so would sign in as someone other than the one chosen.
_OTHER_CREDENTIALS = (
    *("environment", "shared_token_cache", "visual_studio_code"),
    *("cli", "powershell", "developer_cli", "broker"),
)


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
        return _access(GivenToken(token), cloud)
    from azure.identity import DefaultAzureCredential

    options: dict[str, Any] = {"authority": CLOUDS[cloud].authority}
    if client_id:
        options["managed_identity_client_id"] = options["workload_identity_client_id"] = client_id
        options |= {f"exclude_{kind}_credential": True for kind in _OTHER_CREDENTIALS}
    try:
        credential = DefaultAzureCredential(**options)
    except ValueError:
        raise InputError.of("Signing in to Azure cannot start, since one of the AZURE_* variables is wrong.") from None
    return _access(credential, cloud)


def application_access(cloud: str, tenant_id: str, client_id: str, secret: str) -> Access:
    from azure.identity import ClientSecretCredential

    return _access(ClientSecretCredential(tenant_id, client_id, secret, authority=CLOUDS[cloud].authority), cloud)


def _access(credential: TokenCredential, cloud: str) -> Access:
    endpoint = os.environ.get(ENDPOINT_VARIABLE, "").strip().rstrip("/") or CLOUDS[cloud].endpoint
    if not endpoint.startswith("https://"):
        raise InputError.of("should be an address that starts with https://", place=ENDPOINT_VARIABLE)
    if (certificates := os.environ.get(CERTIFICATES_VARIABLE)) and not Path(certificates).exists():
        raise InputError.of("names a file that does not exist", place=CERTIFICATES_VARIABLE)
    return Access(credential, endpoint, cloud)
