"""Every failure has one shape: `{"error": {"code", "message", "problems"}}`."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.core.signals import got_request_exception
from django.db import InterfaceError, OperationalError
from rest_framework import exceptions, serializers
from rest_framework.response import Response

from studio.accounts.errors import ConflictError, ForbiddenError, NotFoundError, RefusalError, StaleError
from studio.design.errors import InputError, Problem

logger = logging.getLogger(__name__)

# The code of each status, and what it means in the schema.
STATUSES = {
    400: ("invalid", "Bad input. `problems` names each place and cause."),
    401: ("unauthenticated", "No valid token or session."),
    403: ("forbidden", "The caller can see it, and may not do this."),
    404: ("not_found", "It does not exist, or the caller may not know that it does."),
    405: ("method_not_allowed", "The route does not take this method."),
    409: ("conflict", "Its present state does not allow this."),
    412: ("stale", "It has changed since the caller read it. Nothing was saved."),
    413: ("too_large", "The request is over the size limit."),
    415: ("unsupported_media_type", "The route does not read this `Content-Type`."),
    422: ("idempotency_key_reused", "This `Idempotency-Key` was used for another request."),
    428: ("precondition_required", "`If-Match` is missing."),
    429: ("throttled", "Too many requests. Wait for `Retry-After` seconds."),
    500: ("internal", "The studio has a fault. Its log has the details."),
    503: ("unavailable", "The database did not answer. Try again."),
}
_REFUSALS = {NotFoundError: 404, ForbiddenError: 403, ConflictError: 409, StaleError: 412}


class HttpError(Exception):
    """A refusal that belongs to HTTP, and not to a service."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ProblemSerializer(serializers.Serializer[Any]):
    cause = serializers.CharField()
    place = serializers.CharField(allow_blank=True, help_text="A field of the request, or a resource path.")
    file = serializers.CharField(allow_blank=True)
    line = serializers.IntegerField(allow_null=True)


class FaultSerializer(serializers.Serializer[Any]):
    code = serializers.ChoiceField([code for code, _ in STATUSES.values()])
    message = serializers.CharField(help_text="For people. It may be reworded.")
    problems = ProblemSerializer(many=True)


class ErrorSerializer(serializers.Serializer[Any]):
    error = FaultSerializer()


def error_body(status: int, message: str, problems: tuple[Problem, ...] = ()) -> dict[str, Any]:
    return {"error": {"code": STATUSES[status][0], "message": message, "problems": [asdict(p) for p in problems]}}


def error_response(error: Exception, context: dict[str, Any]) -> Response:
    if isinstance(error, exceptions.ValidationError):
        error = InputError(*_problems(error.detail))
    status, message = _status_and_message(error)
    if status >= 500:
        logger.error("%s %s failed", context["request"].method, context["request"].path, exc_info=error)
        got_request_exception.send(sender=None, request=context["request"]._request)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if status in (429, 503):
        headers["Retry-After"] = str(getattr(error, "wait", None) or 1)
    problems = error.problems if isinstance(error, InputError) else ()
    return Response(error_body(status, message, problems), status=status, headers=headers)


def _status_and_message(error: Exception) -> tuple[int, str]:
    match error:
        case InputError():
            return 400, str(error)
        case RefusalError():
            return next((status for kind, status in _REFUSALS.items() if isinstance(error, kind)), 409), str(error)
        case HttpError():
            return error.status, str(error)
        case exceptions.NotAuthenticated():
            return 401, "Send a token as `Authorization: Bearer TOKEN`, or sign in."
        case exceptions.APIException():
            return error.status_code if error.status_code in STATUSES else 400, str(error.detail)
        case RequestDataTooBig():
            return 413, STATUSES[413][1]
        case SuspiciousOperation():
            return 400, str(error)
    status = 503 if isinstance(error, OperationalError | InterfaceError) else 500
    return status, STATUSES[status][1]


def _problems(detail: Any, place: tuple[str, ...] = ()) -> Iterator[Problem]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            yield from _problems(inner, place if key == "non_field_errors" else (*place, str(key)))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _problems(inner, place if isinstance(inner, str) else (*place, str(index)))
    else:
        yield Problem(str(detail), "/".join(place))
