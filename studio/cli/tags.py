"""The --service-tags option."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from studio.engine import ServiceTags


def add_service_tags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--service-tags", metavar="FILE", help="Microsoft's list of service tags; without it, tags are symbols"
    )


def service_tags(args: argparse.Namespace) -> "ServiceTags | None":
    from studio.design.files import read_bytes
    from studio.engine import ServiceTags

    return ServiceTags.read(read_bytes(args.service_tags), args.service_tags) if args.service_tags else None
