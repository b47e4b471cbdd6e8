"""Make an account in the studio's database, or give one a new password.

The password is random, and is printed once. Everyone else joins by invitation.
"""

import argparse
from secrets import token_urlsafe

from studio.cli.server import add_data, set_up_django
from studio.cli.status import Status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("email", metavar="EMAIL")
    parser.add_argument("--operator", action="store_true", help="make it an operator of the site")
    add_data(parser)


def run(args: argparse.Namespace) -> Status:
    set_up_django(args)
    from studio.projects.operators import set_up_account

    user = set_up_account(email=args.email, password=(password := token_urlsafe(12)), is_operator=args.operator)
    print(f"Sign in as {user.email}.\nPassword, shown only this once: {password}")
    return Status.FINE
