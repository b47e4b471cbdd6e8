"""Tell a running studio which revision is in Azure now.

Drift is measured against it. Only a merged revision can be recorded.
"""

import argparse

from studio.cli.output import add_format, print_json
from studio.cli.remote import Studio, add_studio, positive, revision_name
from studio.cli.status import Status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("revision", type=revision_name, metavar="REVISION", help="the hash that `pull` or `gate` gave")
    parser.add_argument("--stage", type=positive, metavar="N", help="only the rollout's stages up to this one")
    add_studio(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> Status:
    deployment = Studio(args).post("deployments/", revision=args.revision, stage=args.stage)
    if args.format == "json":
        print_json({name: deployment[name] for name in ("revision", "stage")})
    else:
        print(f"Recorded as deployed: {deployment['revision'][:12]}{f', stage {args.stage}' if args.stage else ''}")
    return Status.FINE
