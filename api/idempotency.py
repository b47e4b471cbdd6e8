"""A creation that is sent twice with one `Idempotency-Key` happens once."""

import hashlib
import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import QueryDict
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.response import Response

from api.errors import HttpError
from api.models import Receipt
from studio.design import InputError
from studio.projects.access import Actor

HEADER = "Idempotency-Key"
LONGEST_KEY = 200
LIFE = timedelta(hours=24)
SHOWN_ONCE = ("secret", "link")
_KEPT_HEADERS = ("ETag", "Location", "Retry-After")


def once(request: Request, actor: Actor, status: int, create: Callable[[], Response]) -> Response:
    """The receipt is written in the transaction of the effect, so a twin waits for it, and a failure leaves none."""
    if not (key := request.headers.get(HEADER)):
        return create()
    if len(key) > LONGEST_KEY:
        raise InputError.of(f"is longer than {LONGEST_KEY} characters", place=HEADER)
    body = dict(request.data.lists()) if isinstance(request.data, QueryDict) else request.data
    asked = _hash([request.get_full_path(), body])
    Receipt.objects.filter(created_at__lt=timezone.now() - LIFE).delete()
    with transaction.atomic():
        receipt, is_new = Receipt.objects.get_or_create(
            key=_hash([actor.user.pk, actor.token and str(actor.token.pk), key]), defaults={"request": asked}
        )
        if is_new:
            response = create()
            receipt.body = {name: None if name in SHOWN_ONCE else value for name, value in response.data.items()}
            receipt.headers = {name: response[name] for name in _KEPT_HEADERS if name in response}
            receipt.save()
            return response
    if receipt.request != asked:
        raise HttpError(422, f"This {HEADER} was used for another request.")
    return Response(receipt.body, status=status, headers=receipt.headers | {"Idempotent-Replay": "true"})


def _hash(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=_file_hash).encode()).hexdigest()


def _file_hash(file: UploadedFile) -> list[str | None]:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return [file.name, digest.hexdigest()]
