"""Tells each file's kind from its content, and hands it to its reader. Slow readers are imported when needed."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from studio.design import InputError, Source
from studio.design.documents import parse_document, parse_documents
from studio.design.files import decode_text, refuse_oversized, unpacked
from studio.formats.design_files import is_design
from studio.formats.readers import kinds
from studio.formats.readers.answers import read_answer
from studio.formats.readers.archives import ZIP_MARK, opened
from studio.formats.readers.body import listed
from studio.formats.readers.estate import Estate
from studio.formats.readers.loose_json import parse_json, starts_as_json
from studio.formats.readers.resource_json import read_resource_json
from studio.formats.readers.results import InputFile
from studio.formats.readers.rule_sheets import read_rule_sheets
from studio.formats.readers.templates.bicep_source import is_bicep, plain_path
from studio.formats.sheets.columns import columns_of
from studio.formats.sheets.tables import csv_table

if TYPE_CHECKING:
    from studio.formats.readers.templates.batch import Batch

_YAML_KEY = re.compile(r"""^(?:---|(?:- )?["']?[\w$.-]+["']?:(?:\s|$))""", re.MULTILINE)
_TERRAFORM_SOURCE = re.compile(r'^(?:resource|module|variable|provider|data) +"[\w-]+".*\{', re.MULTILINE)
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def read_sources(
    files: Sequence[InputFile], parameters: Sequence[InputFile], estate: Estate
) -> list[tuple[Any, Source]]:
    """Fills the estate, and returns the design files."""
    inputs, others = opened(files)
    for file in parameters:
        refuse_oversized(len(file.content), file.name)
    chosen = [InputFile(file.name, unpacked(file.content, file.name)) for file in parameters]
    sources = _Sources([*others, *inputs, *chosen], estate)
    for file in inputs:
        if all(file.name != other.name or file.content != other.content for other in chosen):
            sources.read(file)
    for file in chosen:
        sources.read_parameters(file)
    sources.finish(others)
    return sources.designs


class _Sources:
    def __init__(self, files: Sequence[InputFile], estate: Estate) -> None:
        self.files, self.estate = files, estate
        self.designs: list[tuple[Any, Source]] = []
        self._passed: list[tuple[str, str]] = []  # Unless a Bicep file has a use for them.
        self._empty: list[str] = []  # Likewise: an empty module is a usual way to tag a deployment.

    @cached_property
    def templates(self) -> "Batch":
        from studio.formats.readers.templates.batch import Batch

        return Batch({file.name: file.content for file in self.files}, self.estate)

    def read(self, file: InputFile) -> None:
        if file.content.startswith(_OLD_EXCEL):
            cause = "is an Excel 97-2003 or password-protected workbook. Save it as .xlsx or CSV, with no password"
            raise InputError.of(cause, file=file.name)
        if file.content.startswith(ZIP_MARK):
            self._sheet(file, None)
            return
        text = decode_text(file.content, file.name)
        if not text.strip():
            self._empty.append(file.name)
        elif starts_as_json(text) and not file.name.lower().endswith((".csv", ".tsv")):
            self._json(file.name, text)
        elif is_bicep(text) and not _is_yaml(text):
            self.templates.add_bicep(file.name)
        elif _TERRAFORM_SOURCE.search(text[:200_000]):
            self._passed.append((file.name, "it is Terraform's source; import what `terraform show -json` prints"))
        elif starts_as_json(text) and text.rstrip()[-1] in "]}":
            self._json(file.name, text)
        elif _is_yaml(text) or (_may_be_yaml(text, file.name) and not csv_table(text, file.name, columns_of)):
            self._documents(parse_documents(text, file.name), file.name, text)
        else:
            self._sheet(file, text)

    def read_parameters(self, file: InputFile) -> None:
        text = decode_text(file.content, file.name)
        if not starts_as_json(text) and is_bicep(text):
            self.templates.add_bicep(file.name, is_chosen=True)
            return
        documents = parse_json(text, file.name) if starts_as_json(text) else []
        if len(documents) != 1 or not isinstance(documents[0], dict) or kinds.is_template(documents[0]):
            raise InputError.of("is not a parameter file" if text.strip() else "is empty", file=file.name)
        self.templates.add_parameters(file.name, documents[0] or {"parameters": {}}, is_chosen=True)

    def finish(self, others: Sequence[InputFile]) -> None:
        used: set[str] = set()
        if "templates" in vars(self):
            self.templates.read()
            used = self.templates.compiler.used
        if empty := [name for name in self._empty if plain_path(name) not in used]:
            raise InputError.of("is empty", file=empty[0])
        self._passed += [(file.name, "files of this kind hold no network that can be imported") for file in others]
        for name, why in self._passed:
            if plain_path(name) not in used:
                self.estate.skip(name, why)

    def _sheet(self, file: InputFile, text: str | None) -> None:
        if why := read_rule_sheets(file, text, self.estate):
            self._passed.append((file.name, why))

    def _json(self, name: str, text: str) -> None:
        try:
            documents = parse_json(text, name)
        except InputError:
            if not re.match(r"\s*\{\s*\w+\s*:", text):
                raise
            documents = parse_documents(text, name)  # YAML in flow style.
        self._documents(documents, name, text)

    def _documents(self, documents: list[Any], name: str, text: str) -> None:
        if not documents:
            raise InputError.of("is empty", file=name)
        for document in documents:
            if kinds.is_template(document):
                self.templates.add_template(name, document)
            elif kinds.is_parameter_file(document):
                self.templates.add_parameters(name, document)
            elif kinds.is_terraform(document):
                from studio.formats.readers.terraform import read_terraform

                read_terraform(document, name, self.estate)
            elif kinds.is_manifest(document):
                self._manifest(document, name)
            elif is_design(document):
                self.designs.append((parse_document(text, name), Source(name, text)))
            elif not (read_resource_json(document, name, self.estate) or read_answer(document, name, self.estate)):
                self._passed.append(
                    (name, "it holds no Azure resource with an id or a type, and is no template or plan")
                )

    def _manifest(self, document: dict[str, Any], name: str) -> None:
        if document["kind"].endswith("List"):
            for item in filter(kinds.is_manifest, listed(document.get("items"))):
                self._manifest(item, name)
        elif document["kind"] in ("Shoot", "InfrastructureConfig"):
            self.estate.manifests.append((name, document))
        else:
            self.estate.skip(f"{document['kind'][:80]} in {name}", "only Gardener's Shoots and their networks are read")


def _may_be_yaml(text: str, name: str) -> bool:
    """Faulty YAML deserves YAML's own error, with its line."""
    return name.lower().endswith((".yaml", ".yml")) or bool(re.match(r"(?:\s++|#[^\n]*+)*+(?:\w+:\s|---)", text))


def _is_yaml(text: str) -> bool:
    """Its first line that is no comment is a key, and so is another: a sheet's title may hold a colon too."""
    lines = [line for line in text[:20_000].split("\n") if line.strip() and not line.lstrip().startswith(("#", "%"))]
    if not lines:
        return True
    starts_with_key = bool(_YAML_KEY.match(lines[0].lstrip()))
    return starts_with_key and all(_YAML_KEY.match(line) or line[0] in " \t-{[" for line in lines[1:6])
