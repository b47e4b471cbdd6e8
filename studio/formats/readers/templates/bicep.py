"""Runs the Bicep compiler on a user's files, with nothing of this machine's in its reach."""

import json
import os
import posixpath
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from studio.design.errors import InputError, Problem, quoted
from studio.design.files import MIB, decode_text, read_bytes
from studio.formats.readers.secrets import scrub_secrets
from studio.formats.readers.templates.bicep_source import BicepSource, plain_path, scan

MAX_SECONDS = 180  # For all the files of one import.
MAX_HEAP_BYTES = 2048 * MIB

# What .NET needs to start, and no more.
_INHERITED = ("PATH", "DOTNET_ROOT", "DOTNET_ROLL_FORWARD", "SYSTEMROOT")
_CONFIG = {"analyzers": {"core": {"enabled": False}}}
_ERROR = re.compile(r"^.*?\b(file[0-9]+\.\w+)\(([0-9]+),[0-9]+\) : Error (.*?)(?: \[https://\S+\])?$", re.MULTILINE)
_CAUSED_BY_ANOTHER = ("BCP062", "BCP104")


class Compiler:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        """Only these files, by their plain paths, can be reached."""
        self.files = files
        self.sources: dict[str, BicepSource] = {}
        self.used: set[str] = set()
        self._seconds_left: float = MAX_SECONDS

    def source(self, name: str) -> BicepSource:
        if (path := plain_path(name)) not in self.sources:
            self.sources[path] = scan(name, decode_text(self.files[path], name))
        return self.sources[path]

    def reachable(self, name: str) -> dict[str, bool]:
        """The file and all that it names, each with whether it is Bicep."""
        found, waiting = {plain_path(name): True}, [name]
        while waiting:
            source = self.source(waiting.pop())
            for link in source.links:
                if link.target not in self.files:
                    cause = f"the path {quoted(link.path)} leaves the folder that is imported, or names no file in it"
                    raise source.refusal(f"{cause}. Import a folder or a zip file that holds both", link.start)
                is_bicep = link.is_code and link.target.lower().endswith((".bicep", ".bicepparam"))
                if is_bicep and not found.get(link.target):
                    waiting.append(link.target)
                found[link.target] = is_bicep or found.get(link.target, False)
                self.used.add(link.target)
        return found

    def compile(self, name: str) -> str:
        """The JSON of a template, or of a parameter file."""
        files = self.reachable(name)
        is_parameters = self.source(name).is_parameters
        names = {
            path: f"file{number}{_ending(path, is_bicep)}" for number, (path, is_bicep) in enumerate(files.items())
        }
        names[plain_path(name)] = entry = "file0.bicepparam" if is_parameters else "file0.bicep"
        if not (program := shutil.which("bicep") or shutil.which("bicep", path=Path.home() / ".azure" / "bin")):
            cause = "is Bicep, and the `bicep` program is not installed. Install it, or import what `bicep build` makes"
            raise InputError.of(cause, file=name)
        with tempfile.TemporaryDirectory(prefix="vnet-studio-") as temporary:
            folder = Path(temporary)
            for path, is_bicep in files.items():
                content = self.sources[path].rewritten(names).encode() if is_bicep else self.files[path]
                (folder / names[path]).write_bytes(content)
            (folder / "bicepconfig.json").write_text(json.dumps(_CONFIG))
            command = [program, "build-params" if is_parameters else "build", entry, "--no-restore"]
            if self._run([*command, "--outfile", "out.json"], folder, name) or not (folder / "out.json").exists():
                with (folder / "errors").open(errors="replace") as errors:
                    raise _failure(errors.read(MIB), name, {ours: theirs for theirs, ours in names.items()})
            try:
                return decode_text(read_bytes(folder / "out.json"))
            except InputError as error:
                raise InputError.of(f"compiles to a template that {error.problems[0].cause}", file=name) from None

    def _run(self, command: list[str], folder: Path, name: str) -> int:
        environment = {key: os.environ[key] for key in _INHERITED if key in os.environ}
        environment |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(folder))
        environment |= {
            "DOTNET_BUNDLE_EXTRACT_BASE_DIR": str(folder),
            "DOTNET_GCHeapHardLimit": f"{MAX_HEAP_BYTES:x}",
            "DOTNET_EnableDiagnostics": "0",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        }
        started = time.monotonic()
        try:
            with (folder / "errors").open("wb") as errors:
                return subprocess.run(
                    command,
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=errors,
                    stderr=errors,
                    timeout=max(self._seconds_left, 0),
                    check=False,
                ).returncode
        except subprocess.TimeoutExpired:
            raise InputError.of(f"takes Bicep past the limit of {MAX_SECONDS} seconds", file=name) from None
        except OSError as error:
            raise InputError.of(f"is Bicep, and the `bicep` program cannot run: {error.strerror}", file=name) from None
        finally:
            self._seconds_left -= time.monotonic() - started


def _ending(path: str, is_bicep: bool) -> str:
    ending = posixpath.splitext(path)[1].lower()
    return ending if is_bicep or ending in (".json", ".jsonc", ".arm") else ".txt"


def _failure(output: str, name: str, paths: Mapping[str, str]) -> InputError:
    problems = [
        Problem(_without_values(cause), file=paths.get(file, name), line=int(line))
        for file, line, cause in _ERROR.findall(output)
    ]
    first = [problem for problem in problems if not problem.cause.startswith(_CAUSED_BY_ANOTHER)]
    cause = f"could not be compiled: Bicep failed, or needed more than {MAX_HEAP_BYTES // MIB} MiB of memory"
    return InputError(*(first or problems or [Problem(cause, file=name)]))


def _without_values(cause: str) -> str:
    """Bicep quotes the strings that it objects to, and one may be a secret."""
    cause = re.sub(r"(Failed to evaluate [^:]*:|Unable to parse[^.]*\.).*", r"\1", cause[:1000])
    return str(scrub_secrets(re.sub(r"'(?:[^'\\]|\\.)*'", "'...'", cause)))
