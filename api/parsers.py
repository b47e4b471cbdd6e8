"""Request bodies, read as the product reads files: in any usual encoding, and under the same limits."""

from collections.abc import Mapping
from typing import IO, Any

from rest_framework.parsers import BaseParser
from rest_framework.renderers import JSONRenderer

from studio.design.documents import parse_document
from studio.design.files import MAX_FILE_BYTES, decode_text, refuse_oversized

BODY = "the request"


class JsonParser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        content = stream.read(MAX_FILE_BYTES + 1)
        refuse_oversized(len(content), BODY)
        return parse_document(decode_text(content, BODY), BODY)


class JsonRenderer(JSONRenderer):
    # An error may quote half of a surrogate pair, which has an escape but no UTF-8.
    ensure_ascii = True
