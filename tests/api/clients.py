"""Calls the API in process."""

import json

from django.test import Client

from tests.cast import run_queued_work


class Api:
    """A route is under the project's, unless it starts with a slash."""

    def __init__(self, cast, actor, role=None):
        """With a role, by a token; without, signed in."""
        self.slug = cast.slug
        self.client = Client(headers={"Authorization": f"Bearer {cast.token(actor, role)[1]}"} if role else None)
        if not role:
            self.client.force_login(actor.user)

    def address(self, route):
        return f"/api/v1{route}" if route.startswith("/") else f"/api/v1/projects/{self.slug}/{route}"

    def get(self, route, **query):
        return self.client.get(self.address(route), query)

    def send(self, method, route, body=None, **headers):
        content = body if isinstance(body, bytes) else json.dumps(body or {})
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.client.generic(method, self.address(route), content, "application/json", headers=headers)

    def post(self, route, body=None, **headers):
        return self.send("POST", route, body, **headers)

    def rows(self, route, **query):
        return self.get(route, **query).json()["results"]

    def finished(self, accepted):
        """The run that a 202 points to."""
        assert accepted.status_code == 202, accepted.content
        run_queued_work()
        return self.client.get(accepted["Location"]).json()


def error_of(response, status):
    assert response.status_code == status, response.content
    [(key, error)] = response.json().items()
    assert (key, set(error)) == ("error", {"code", "message", "problems"})
    return error
