"""Requests made up from the schema: none may cause a server error, and every answer must be as the schema says."""

import re

import jsonschema
import pytest
import schemathesis
from django.db import connection
from django.urls import resolve
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from api.urls import GROUPS
from api.views.schema import openapi_schema
from studio.wsgi import application
from tests.access.api_table import API_ROWS
from tests.access.world import undone

pytestmark = pytest.mark.django_db

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
NAMES = [operation.view.__name__ for group in GROUPS for operation in group.operations]
CSRF = "x" * 32


@pytest.fixture(scope="module")
def schema():
    loaded = schemathesis.openapi.from_dict(openapi_schema())
    loaded.app = application
    return loaded


@pytest.mark.parametrize("name", NAMES)
def test_no_request_causes_a_server_error_or_an_undocumented_answer(world, schema, name, monkeypatch):
    # The end of a request must not close the connection that holds the world.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    operation = schema.find_operation_by_id(name)
    row, real = next(_real_requests(world, operation))
    client = world.clients["operator" if "/site/" in operation.path else "admin"]
    cookies = {"sessionid": client.cookies["sessionid"].value, "csrftoken": CSRF}
    headers = {"X-CSRFToken": CSRF, "If-Match": "*", "Authorization": ""}
    modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    # The table's own request reaches what made-up ones seldom do, which is a success.
    with undone():
        response = row.send(client, world.ids)
        if response.get("Content-Type") == "application/json":
            _validate(operation, response)

    @settings(
        max_examples=max(settings.default.max_examples // 10, 1),
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(case=st.one_of(modes), keeps=st.sampled_from([True, True, True, False]))
    def holds(case, keeps):
        if keeps:
            case.path_parameters = real
        with undone():
            response = case.call_and_validate(headers=headers, cookies=cookies, checks=CHECKS)
        assert response.status_code != 401, "Such a request has tried nothing"
        assert b"CSRF Failed" not in response.content

    holds()


def _real_requests(world, operation):
    for row in API_ROWS:
        match = resolve(row.address(world.ids).partition("?")[0])
        path = re.sub(r"<\w+:(\w+)>", r"{\1}", f"/{match.route}")
        if (row.method.lower(), path) == (operation.method, operation.path):
            yield row, {name: str(value) for name, value in match.kwargs.items()}


def _validate(operation, response):
    documented = operation.definition.raw["responses"][str(response.status_code)]["content"]["application/json"]
    jsonschema.validate(response.json(), documented["schema"] | {"components": openapi_schema()["components"]})
