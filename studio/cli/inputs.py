"""The DESIGN argument: a design file, or anything that `import` reads."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from studio.design import Design, InputError, Source, design_from_data
from studio.design.documents import parse_document
from studio.design.files import decode_text, read_bytes
from studio.design.load import collector_paused
from studio.formats.design_files import is_design

if TYPE_CHECKING:
    from studio.formats.readers import Imported, Skipped

MOST_WARNINGS = 5
_DESIGN_KEY = re.compile(r"""(?:^|[{,])[ \t]*["']?(?:format|vnets|nsgs)["']?[ \t]*:""", re.MULTILINE)


def open_design(path: str) -> tuple[Design, Source | None]:
    """The design, and its text where it came from a design file. What was not read is told on standard error."""
    content = None if Path(path).is_dir() else read_bytes(path)
    if content and (plain := design_file(content, path)):
        _warn(plain[0], ())
        return plain
    imported = import_paths([path], already_read={} if content is None else {path: content})
    _warn(imported.design, imported.skipped)
    return imported.design, imported.source


def _warn(design: Design, skipped: Sequence["Skipped"]) -> None:
    lines = [f"every answer leaves out {what}: {why}" for what, why in design.not_read.items()]
    lines += [f"{each.what}: {each.why}" for each in skipped if each.what not in design.not_read]
    for line in lines[:MOST_WARNINGS]:
        print(re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", f"warning: {line}"), file=sys.stderr)
    if more := len(lines[MOST_WARNINGS:]):
        where = "`vnet-studio import`" if skipped else "`not_read` in the design"
        print(f"warning: and {more} more, which {where} lists", file=sys.stderr)


def import_paths(
    paths: Sequence[str],
    *,
    parameters: Sequence[str] = (),
    manage: Sequence[str] = (),
    already_read: dict[str, bytes] | None = None,
) -> "Imported":
    """Imports files and folders. A pipe can be read only once, hence `already_read`."""
    from studio.formats.readers import InputFile, read_network
    from studio.formats.readers.paths import files_at

    files, passed = files_at(paths, already_read or {})
    imported = read_network(files, parameters=[InputFile(p, read_bytes(p)) for p in parameters], manage=manage)
    return replace(imported, skipped=(*imported.skipped, *passed))


def design_file(content: bytes, path: str) -> tuple[Design, Source] | None:
    """The quick way, which loads no reader. The readers explain whatever fails here."""
    with collector_paused():
        try:
            text = decode_text(content, path)
            data = parse_document(text, path) if _DESIGN_KEY.search(text) else None
        except InputError:
            return None
        if not is_design(data):
            return None
        source = Source(path, text)
        return design_from_data(data, source), source
