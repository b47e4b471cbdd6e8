from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from studio.accounts.models import User
from studio.projects.models import Token
from studio.projects.tokens import authenticate_token


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token | None] | None:
        scheme, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer":
            return None
        if actor := authenticate_token(secret.strip()):
            return actor.user, actor.token
        raise AuthenticationFailed("This token is unknown, has expired or was revoked.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
