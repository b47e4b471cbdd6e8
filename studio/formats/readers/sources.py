"""Tells each file's kind from its content, and hands it to its reader."""

from collections.abc import Sequence
from typing import Any

from studio.design import InputError, Problem, Source
from studio.design.documents import parse_document, parse_documents
from studio.design.files import decode_text
from studio.formats.design_files import is_design
from studio.formats.readers.archives import opened
from studio.formats.readers.estate import Estate
from studio.formats.readers.loose_json import parse_json, starts_as_json
from studio.formats.readers.resource_json import read_resource_json
from studio.formats.readers.results import InputFile


def read_sources(
    files: Sequence[InputFile], parameters: Sequence[InputFile], estate: Estate
) -> list[tuple[Any, Source]]:
    """Fills the estate, and returns the design files."""
    designs = []
    for file in opened(files, estate)[0]:
        text = decode_text(file.content, file.name)
        documents = parse_json(text, file.name) if starts_as_json(text) else parse_documents(text, file.name)
        if not documents:
            raise InputError(Problem("is empty", file=file.name))
        for document in documents:
            if is_design(document):
                designs.append((parse_document(text, file.name), Source(file.name, text)))
            elif not read_resource_json(document, file.name, estate):
                estate.skip(file.name, "it is not of a kind that can be imported")
    return designs
