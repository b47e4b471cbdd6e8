"""Write a design as Bicep.

The entry point is DIR/main.bicep, and DIR/DEPLOY.md says what to run. The exit status is 1 when the export is refused.
"""

import argparse
import sys

from studio.cli.inputs import open_design
from studio.cli.output import add_format, console, print_json, styled
from studio.cli.status import Status
from studio.design.load import located
from studio.formats.bicep import ExportRefusedError, export_bicep, write_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("design", metavar="DESIGN")
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder to write")
    parser.add_argument("--previous", metavar="DESIGN", help="what is deployed now, to list what has to be deleted")
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    design, source = open_design(args.design)
    previous = open_design(args.previous)[0] if args.previous else None
    try:
        export = export_bicep(design, previous=previous)
    except ExportRefusedError as error:
        print(f"Not exported:\n{located(error, source)}", file=sys.stderr)
        return Status.NO
    paths = write_folder(args.out, export.files)
    if args.format == "json":
        print_json(export.as_json() | {"files": [str(path) for path in paths]})
        return Status.FINE
    out = console()
    out.print(styled(f"Wrote {len(paths)} files. The entry point is ", (str(paths[0]), "bold"), "."))
    for note in export.notes:
        out.print(styled(("note ", "yellow"), f"{note}."), soft_wrap=True)
    return Status.FINE
