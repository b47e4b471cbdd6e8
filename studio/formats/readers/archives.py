"""Gzipped and zipped inputs, opened in memory under one limit for all that they hold."""

import io
import posixpath
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

from studio.design.errors import InputError
from studio.design.files import MAX_FILE_BYTES, MIB, refuse_oversized, unpacked
from studio.formats.readers.results import InputFile

MAX_FILES = 5_000
MAX_TOTAL_BYTES = 256 * MIB
ZIP_MARK = b"PK\x03\x04"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)
_ENDINGS = (
    ".json",
    ".jsonc",
    ".jsonl",
    ".yaml",
    ".yml",
    ".bicep",
    ".bicepparam",
    ".tfstate",
    ".csv",
    ".tsv",
    ".xlsx",
    ".xlsm",
)


def may_hold_a_network(name: str) -> bool:
    """Decides which files of a folder or an archive are opened. What they are is then told from their content."""
    return name.lower().removesuffix(".gz").endswith(_ENDINGS)


def is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX", "~$")) and part not in (".", "..") for part in name.split("/"))


def opened(files: Sequence[InputFile]) -> tuple[list[InputFile], list[InputFile]]:
    """The files to read, in the order of their names, and those that only a Bicep file may have a use for."""
    inputs: list[InputFile] = []
    others: list[InputFile] = []
    total = 0
    contents: dict[str, list[bytes]] = defaultdict(list)
    for file in files:
        refuse_oversized(len(file.content), file.name)
        for inner, is_input in _contents(file):
            # A browser uploads files from different folders under their bare names.
            if inner.content not in (namesakes := contents[inner.name]):
                namesakes.append(inner.content)
                name = f"({len(namesakes)})/{inner.name}" if namesakes[1:] else inner.name
                (inputs if is_input else others).append(InputFile(name, inner.content))
            total += len(inner.content)
            if total > MAX_TOTAL_BYTES or len(inputs) + len(others) > MAX_FILES:
                cause = f"takes the input past {MAX_FILES:,} files or {MAX_TOTAL_BYTES // MIB} MiB, unpacked"
                raise InputError.of(cause, file=file.name)
    return sorted(inputs, key=lambda file: file.name), others


def open_zip(file: InputFile, *, limit: int) -> zipfile.ZipFile:
    """The sizes that a zip file states can be trusted, since reading stops at them."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.content))
    except ZIP_ERRORS:
        raise InputError.of("is a damaged or cut zip or Excel file", file=file.name) from None
    if sum(entry.file_size for entry in archive.infolist()) > limit:
        raise InputError.of(f"unpacks to more than the limit of {limit // MIB} MiB", file=file.name)
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in archive.infolist()):
        raise InputError.of("is packed by a method other than Deflate; zip it again in the usual way", file=file.name)
    return archive


def _contents(file: InputFile) -> Iterator[tuple[InputFile, bool]]:
    if file.is_companion:
        yield file, False
        return
    file = InputFile(file.name, unpacked(file.content, file.name))
    archive = open_zip(file, limit=MAX_TOTAL_BYTES) if file.content.startswith(ZIP_MARK) else None
    if archive is None or "[Content_Types].xml" in archive.namelist():
        yield file, True
        return
    if {"tfplan", "tfstate"} <= set(archive.namelist()):
        raise InputError.of("is a binary Terraform plan; import what `terraform show -json` prints", file=file.name)
    for entry in archive.infolist():
        path = posixpath.normpath("/" + entry.filename.replace("\\", "/"))
        if entry.is_dir() or is_hidden(path):
            continue
        name = file.name + path
        refuse_oversized(entry.file_size, name)
        try:
            with archive.open(entry) as stream:
                content = stream.read(MAX_FILE_BYTES)
        except ZIP_ERRORS:
            raise InputError.of("is damaged, or protected by a password", file=name) from None
        is_input = may_hold_a_network(name)
        yield InputFile(name, unpacked(content, name) if is_input else content), is_input
