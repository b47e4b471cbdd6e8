"""Request bodies, read as the product reads files: in any usual encoding, and under the same limits."""

from collections.abc import Mapping
from typing import IO, Any

from rest_framework.parsers import BaseParser
from rest_framework.renderers import JSONRenderer

from api.errors import HttpError
from studio.design.documents import parse_document
from studio.design.files import MAX_FILE_BYTES, MIB, decode_text

BODY = "the request"


class JsonParser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        content = stream.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise HttpError(413, f"The request is larger than the limit of {MAX_FILE_BYTES // MIB} MiB.")
        return parse_document(decode_text(content, BODY), BODY)


class JsonRenderer(JSONRenderer):
    # An error may quote half of a surrogate pair, which has an escape but no UTF-8.
    ensure_ascii = True
