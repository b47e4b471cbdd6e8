"""Write a backup of the studio's database, while the studio runs.

It holds every project, account and audit event, and `restore` reads it into SQLite or PostgreSQL. It does not hold
the secret key: keep that somewhere else.
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

from studio.cli.server import add_data, set_up_django
from studio.cli.status import Status
from studio.design.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a new file, or - for standard output")
    add_data(parser)


def run(args: argparse.Namespace) -> int:
    if args.file == "-" and sys.stdout.isatty():
        raise InputError.of("A backup is not text. Name a file, or redirect the output.")
    if args.file != "-" and Path(args.file).exists():
        raise InputError.of("exists already, and a backup overwrites nothing", file=args.file)
    set_up_django(args)
    from studio.operations.backups import write_backup

    if args.file == "-":
        print(f"Backed up {write_backup(sys.stdout.buffer):,} rows.", file=sys.stderr)
        return Status.FINE
    draft = None
    try:
        # Only its owner can read it, and it gets its name only when it is whole.
        with NamedTemporaryFile(dir=Path(args.file).parent, prefix=".backup-", delete=False) as file:
            draft = Path(file.name)
            rows = write_backup(file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(args.file)
    except OSError as error:
        raise InputError.of(f"cannot be written: {error.strerror}", file=args.file) from None
    finally:
        if draft:
            draft.unlink(missing_ok=True)
    print(f"Backed up {rows:,} rows to {args.file}.")
    return Status.FINE
