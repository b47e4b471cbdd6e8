"""Files and folders that a command names, as inputs."""

from collections.abc import Sequence
from pathlib import Path

from studio.design.errors import InputError
from studio.design.files import MIB, read_bytes
from studio.formats.readers.archives import MAX_FILES, MAX_TOTAL_BYTES, is_hidden, may_hold_a_network
from studio.formats.readers.results import InputFile, Skipped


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
    files: dict[str, InputFile] = {}
    total = 0
    for name in names:
        if name not in files:
            files[name] = InputFile(name, already_read[name] if name in already_read else read_bytes(name))
            total += len(files[name].content)
            if total > MAX_TOTAL_BYTES or len(files) > MAX_FILES:
                raise InputError.of(
                    f"takes the input past {MAX_FILES:,} files or {MAX_TOTAL_BYTES // MIB} MiB", file=name
                )
    return list(files.values()), passed
