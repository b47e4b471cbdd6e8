"""Print the JSON Schema of the design file, for editors."""

import argparse
import json

from studio.cli.status import Status
from studio.design import design_schema


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="json", help="either way, it is JSON")


def run(args: argparse.Namespace) -> Status:
    print(json.dumps(design_schema(), indent=2))
    return Status.FINE
