"""The design document: its typed model, how it is read and written, and how two of them differ."""

from studio.design.compare import ResourceChange, compare_designs
from studio.design.dump import canonical_data, design_schema, dump_json, dump_yaml, revision_hash, to_data
from studio.design.edit import edited
from studio.design.errors import InputError, Problem
from studio.design.load import design_from_data, load_design, parse_design
from studio.design.model import Design, subnet_path
from studio.design.paths import resource_at, resources
from studio.design.source import Source

__all__ = [
    "Design",
    "InputError",
    "Problem",
    "ResourceChange",
    "Source",
    "canonical_data",
    "compare_designs",
    "design_from_data",
    "design_schema",
    "dump_json",
    "dump_yaml",
    "edited",
    "load_design",
    "parse_design",
    "resource_at",
    "resources",
    "revision_hash",
    "subnet_path",
    "to_data",
]
