import base64
import hashlib
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.core.cache import cache

from studio import environment
from studio.accounts.models import User
from studio.projects import invitations
from studio.projects.access import Actor, role_of
from studio.projects.models import AuditEvent
from tests.cast import PASSWORD
from tests.local_http import answering


@pytest.fixture(autouse=True)
def no_earlier_attempts():
    cache.clear()
    yield
    cache.clear()


@pytest.fixture
def provider(settings, monkeypatch):
    state = SimpleNamespace(claims={}, challenge="")

    def answer(path, headers, body):
        if path == "/.well-known/openid-configuration":
            endpoints = {f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "userinfo")}
            return 200, {"issuer": issuer, **endpoints}, {}
        if path == "/token":
            digest = hashlib.sha256(dict(parse_qsl(body.decode()))["code_verifier"].encode()).digest()
            if base64.urlsafe_b64encode(digest).decode().rstrip("=") == state.challenge:
                return 200, {"access_token": "granted", "token_type": "Bearer"}, {}
        if path == "/userinfo" and headers["Authorization"] == "Bearer granted":
            return 200, state.claims, {}
        return 400, {}, {}

    with answering(answer) as address:
        issuer = f"http://{address}"
        for name, value in {"ISSUER": issuer, "CLIENT_ID": "studio", "CLIENT_SECRET": "s"}.items():
            monkeypatch.setenv(f"VNET_STUDIO_OIDC_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        settings.SOCIALACCOUNT_PROVIDERS = environment.sign_in_providers()
        yield state


def by_provider(client, provider, email, *, verified=True, process="login"):
    provider.claims = {"sub": "subject-1", "email": email, "email_verified": verified, "name": "Newcomer"}
    asked = dict(parse_qsl(urlsplit(client.post("/accounts/oidc/sso/login/", {"process": process}).url).query))
    provider.challenge = asked["code_challenge"]
    client.get("/accounts/oidc/sso/login/callback/", {"code": "code", "state": asked["state"]})
    return signed_in(client)


def by_password(client, user, password=PASSWORD):
    client.post("/accounts/login/", {"login": user.email.upper(), "password": password})
    return signed_in(client)


def signed_in(client):
    return User.objects.filter(pk=client.session.get("_auth_user_id")).first()


def test_a_sign_in_is_audited(cast, client):
    assert by_password(client, cast.viewer.user, "wrong") is None
    assert by_password(client, cast.viewer.user) == cast.viewer.user
    actions = AuditEvent.objects.filter(chain="site").order_by("id").values_list("action", flat=True)
    assert list(actions) == ["user.sign_in_failed", "user.signed_in"]


def test_guessing_passwords_locks_the_sign_in(cast, client):
    for attempt in range(5):
        by_password(client, cast.viewer.user, f"guess {attempt}")
    assert by_password(client, cast.viewer.user) is None


def test_sign_up_is_closed(db, client, provider):
    assert client.post("/accounts/signup/", {"email": "a@example.com", "password1": PASSWORD}).status_code == 404
    assert by_provider(client, provider, "a@example.com") is None
    assert not User.objects.exists()


def test_an_invited_person_joins_by_oidc_and_comes_back(cast, client, provider):
    invitations.invite(actor=cast.admin, project=cast.project, email="new@example.com", role="approver")
    assert by_provider(client, provider, "new@example.com", verified=False) is None
    user = by_provider(client, provider, "New@example.com")
    assert (user.name, user.has_usable_password(), role_of(Actor(user), cast.project)) == (
        "Newcomer",
        False,
        "approver",
    )
    client.logout()
    assert by_provider(client, provider, "renamed@example.com") == user


def test_a_providers_word_opens_an_existing_account_only_once_its_owner_connects_them(cast, client, provider):
    user = cast.admin.user
    assert by_provider(client, provider, user.email) is None
    by_password(client, user)
    by_provider(client, provider, user.email, process="connect")
    client.logout()
    assert by_provider(client, provider, user.email) == user
    client.logout()
    User.objects.filter(pk=user.pk).update(is_active=False)
    assert by_provider(client, provider, user.email) is None
