"""The templates, Bicep files and parameter files of one import, and which belongs to which."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from studio.design.errors import InputError
from studio.design.files import decode_text
from studio.formats.readers.body import member
from studio.formats.readers.estate import Estate
from studio.formats.readers.loose_json import parse_json
from studio.formats.readers.templates.bicep import Compiler
from studio.formats.readers.templates.bicep_source import plain_path
from studio.formats.readers.templates.budget import Budget
from studio.formats.readers.templates.deployment import read_template
from studio.formats.readers.templates.evaluator import by_lower_name


@dataclass
class _Parameters:
    name: str
    is_chosen: bool  # Named as parameters, rather than found among the inputs.
    document: Any = None  # None for Bicep, until it is compiled.
    template: str | None = None  # The one that its `using` names.
    taken: set[str] = field(default_factory=set)
    is_used: bool = False


class Batch:
    def __init__(self, files: Mapping[str, bytes], estate: Estate) -> None:
        self.estate = estate
        self.compiler = Compiler({plain_path(name): content for name, content in files.items()})
        self._templates: dict[str, Any] = {}
        self._parameters: list[_Parameters] = []
        self._budget = Budget()

    def add_template(self, name: str, document: Any) -> None:
        if name in self._templates:
            raise InputError.of("holds more than one template. Give each a file of its own", file=name)
        self._templates[name] = document
        self._budget.left += len(self.compiler.files[plain_path(name)])

    def add_parameters(self, name: str, document: Any, *, is_chosen: bool = False) -> None:
        self._parameters.append(_Parameters(name, is_chosen, document))

    def add_bicep(self, name: str, *, is_chosen: bool = False) -> None:
        source = self.compiler.source(name)
        if not source.is_parameters:
            self._templates[name] = None
            return
        self._parameters.append(_Parameters(name, is_chosen, template=source.using.target if source.using else None))
        if source.using and source.using.target not in map(plain_path, self._templates):
            self.compiler.reachable(name)

    def read(self) -> None:
        known = set(map(plain_path, self._templates))
        for path in sorted({p.template for p in self._parameters if p.template} - known):
            self._templates[path] = None if path.lower().endswith(".bicep") else self._json_at(path)
        modules = set()
        for name in [name for name, document in self._templates.items() if document is None]:
            self.compiler.reachable(name)
            modules |= {link.target for link in self.compiler.source(name).links}
        entries = [name for name in self._templates if plain_path(name) not in modules]
        if self._templates and not entries:
            raise InputError.of("is a module of its own modules", file=min(self._templates))
        for name in entries:
            compiled_from = plain_path(name).removesuffix(".json") + ".bicep"
            if self._templates[name] is not None and compiled_from in known - {plain_path(name)}:
                self.estate.skip(name, "the Bicep file of the same name is read in its place")
            else:
                self._read(name, is_alone=len(entries) == 1)
        self._account()

    def _json_at(self, path: str) -> Any:
        return next(iter(parse_json(decode_text(self.compiler.files[path], path), path)), {})

    def _compiled(self, name: str) -> Any:
        text = self.compiler.compile(name)
        self._budget.left += len(text)
        return parse_json(text, name)[0]

    def _read(self, name: str, *, is_alone: bool) -> None:
        sources = self._parameters_for(name, is_alone)
        template = self._compiled(name) if self._templates[name] is None else self._templates[name]
        if not isinstance(member(template, "resources"), list | dict):
            raise InputError.of("is not a template: its `resources` should be a list", file=name)
        given: dict[str, Any] = {}
        for source in sources:
            source.document = source.document or self._compiled(source.name)
            source.is_used = True
            source.taken |= by_lower_name(member(template, "parameters")).keys()
            given |= _entries(source.document)
        read_template(template, given, name, self.estate, self._budget)

    def _parameters_for(self, name: str, is_alone: bool) -> list[_Parameters]:
        path = plain_path(name)
        fitting = [p for p in self._parameters if p.template in (None, path)]
        if chosen := [p for p in fitting if p.is_chosen]:
            return chosen
        folder, stem = posixpath.split(posixpath.splitext(path)[0].lower())
        beside = {
            posixpath.basename(plain_path(p.name)).lower(): p
            for p in fitting
            if posixpath.dirname(plain_path(p.name)).lower() == folder
        }
        usual = (f"{stem}.bicepparam", f"{stem}.parameters.json", "parameters.json")
        found = [p for p in fitting if is_alone or p.template]
        found += [p for file, p in beside.items() if p not in found and (file in usual or file.startswith(f"{stem}."))]
        if len(found) > 1:
            if best := next((beside[file] for file in usual if file in beside), None):
                return [best]
            names = ", ".join(p.name for p in found)
            raise InputError.of(f"has several parameter files ({names}). Give one of them as parameters", file=name)
        return found

    def _account(self) -> None:
        for source in self.compiler.sources.values():
            for symbol, address in source.registry_modules.items():
                why = "registry modules are never fetched. Import what `bicep build` makes, which holds them"
                self.estate.skip(
                    f"module {symbol} ({address}) of {posixpath.basename(plain_path(source.name))}",
                    why,
                    changes_traffic=True,
                )
        for parameters in self._parameters:
            if not parameters.is_used:
                self.estate.skip(parameters.name, "it is a parameter file that no template of the input was given")
                continue
            for name in _entries(parameters.document).keys() - parameters.taken:
                self.estate.skip(f"parameter {name} of {parameters.name}", "no template has a parameter of that name")


def _entries(document: Any) -> dict[str, Any]:
    """`az` also takes a file that holds only what is under `parameters`."""
    inner = member(document, "parameters")
    entries = by_lower_name(inner if isinstance(inner, dict) or member(document, "$schema") else document)
    is_entry = {"value", "reference", "metadata"}.intersection
    return {name: entry if is_entry(by_lower_name(entry)) else {"value": entry} for name, entry in entries.items()}
