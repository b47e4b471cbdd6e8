"""What the commands that change a design file share."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from studio.cli.output import console, print_json, styled
from studio.design import Design, InputError, Source, dump_json, dump_yaml
from studio.design.files import read_bytes, write_file
from studio.design.load import located
from studio.formats.rewrite import rewrite_design, saved_like

if TYPE_CHECKING:
    from studio.planning import Proposal


def add_output(parser: argparse.ArgumentParser) -> None:
    text = "the file to write, which may be the input. Without it, the change is only shown"
    parser.add_argument("-o", "--output", metavar="DESIGN", help=text)


@contextmanager
def locating(source: Source | None) -> Iterator[None]:
    """Adds the file and line to a fault in a workload or profile, which only its first use finds."""
    try:
        yield
    except InputError as error:
        raise (located(error, source) if all(problem.place for problem in error.problems) else error) from None


def save_design(args: argparse.Namespace, source: Source | None, design: Design) -> None:
    """Writes to `args.output`, if it is given, in the layout of the input."""
    if not args.output:
        return
    is_input = Path(args.output).resolve() == Path(args.design).resolve()
    original = read_bytes(args.design) if source and Path(args.design).is_file() else b""
    if is_input and (source is None or original.startswith((b"\x1f\x8b", b"PK"))):
        raise InputError.of("is not a plain design file, and would be overwritten with one", file=args.output)
    is_json = args.output.lower().endswith(".json")
    if source is None or (not is_input and is_json != source.text.lstrip().startswith("{")):
        write_file(args.output, (dump_json if is_json else dump_yaml)(design))
        return
    text, kept_layout = rewrite_design(source.text, design)
    if not kept_layout and is_input and "#" in source.text:
        raise InputError.of("cannot be changed without losing its comments. Write to another file", file=args.output)
    if not kept_layout:
        print(f"warning: {args.output} was written afresh, without the input's comments", file=sys.stderr)
    if not is_input or text != source.text:
        write_file(args.output, saved_like(original, text))


def print_saved(args: argparse.Namespace) -> None:
    ending = ("Wrote ", (args.output, "bold"), ".") if args.output else ("Nothing was written: -o DESIGN saves this.",)
    console().print(styled(*ending), soft_wrap=True)


def finish(args: argparse.Namespace, source: Source | None, proposal: "Proposal") -> None:
    save_design(args, source, proposal.design)
    if args.format == "json":
        print_json(proposal.as_json())
        return
    for line in (*(f"+ {path}" for path in proposal.edits), *proposal.notes):
        console().print(styled(line), soft_wrap=True)
    print_saved(args)


def prefix_length(text: str) -> int:
    """An argument's type: `/24` or `24`."""
    if not text.removeprefix("/").isdecimal() or len(text) > 4:
        raise argparse.ArgumentTypeError(f"{text!r} is not a prefix length such as /24")
    return int(text.removeprefix("/"))


def pair(text: str) -> tuple[str, str]:
    """An argument's type: `NAME=VALUE`."""
    name, equals, value = text.partition("=")
    if not name.strip() or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} should be NAME=VALUE")
    return name.strip(), value.strip()
