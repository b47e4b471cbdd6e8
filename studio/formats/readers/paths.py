"""Files and folders that a command names, as inputs."""

from collections.abc import Sequence
from pathlib import Path

from studio.design.errors import InputError
from studio.design.files import MIB, decode_text, read_bytes
from studio.formats.readers.archives import MAX_FILES, MAX_TOTAL_BYTES, is_hidden, may_hold_a_network
from studio.formats.readers.results import InputFile, Skipped
from studio.formats.readers.templates.bicep_source import plain_path, scan


def files_at(paths: Sequence[str], already_read: dict[str, bytes]) -> tuple[list[InputFile], list[Skipped]]:
    """The files, and what a folder holds besides."""
    names: list[str] = []
    passed = []
    for path in paths:
        if not Path(path).is_dir():
            names.append(path)
            continue
        inside = [
            p for p in sorted(Path(path).rglob("*")) if p.is_file() and not is_hidden(p.relative_to(path).as_posix())
        ]
        wanted = [str(p) for p in inside if may_hold_a_network(p.name)]
        if not wanted:
            raise InputError.of("is a folder with no JSON, YAML, Bicep, Terraform state or sheet in it", file=path)
        names += wanted
        why = "files of this kind hold no network that can be imported"
        passed += [Skipped(str(p), why) for p in inside if not may_hold_a_network(p.name)]
    files = _Files()
    for name in names:
        files.add(InputFile(name, already_read[name] if name in already_read else read_bytes(name)))
    folders = [Path(path).resolve() if Path(path).is_dir() else Path(path).resolve().parent for path in paths]
    _add_companions(files, folders)
    return list(files.by_path.values()), [
        skipped for skipped in passed if plain_path(skipped.what) not in files.by_path
    ]


class _Files:
    def __init__(self) -> None:
        self.by_path: dict[str, InputFile] = {}
        self._total = 0

    def add(self, file: InputFile) -> None:
        self.by_path[plain_path(file.name)] = file
        self._total += len(file.content)
        if self._total > MAX_TOTAL_BYTES or len(self.by_path) > MAX_FILES:
            cause = f"takes the input past {MAX_FILES:,} files or {MAX_TOTAL_BYTES // MIB} MiB"
            raise InputError.of(cause, file=file.name)


def _add_companions(files: _Files, folders: list[Path]) -> None:
    """Adds the modules and content that Bicep files name, where these lie inside the folders."""
    waiting = list(files.by_path.values())
    while waiting:
        file = waiting.pop()
        if not file.name.lower().endswith((".bicep", ".bicepparam")):
            continue
        for link in scan(file.name, decode_text(file.content, file.name)).links:
            target = Path(link.target).resolve()
            if link.target not in files.by_path and any(map(target.is_relative_to, folders)) and target.is_file():
                waiting.append(InputFile(link.target, read_bytes(link.target), is_companion=True))
                files.add(waiting[-1])
