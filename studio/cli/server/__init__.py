"""For the commands that open the studio's own database."""

import argparse
import os
from importlib import import_module

from studio.design.errors import InputError


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", metavar="DIR", help="the data folder (default: $VNET_STUDIO_DATA, or ~/.vnet-studio)")


def set_up_django(args: argparse.Namespace, *, migrate: bool = False) -> None:
    """Raises InputError for a wrong setting, or a database that is out of reach or out of date."""
    import django
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import call_command
    from django.db import DatabaseError, connection
    from django.db.migrations.executor import MigrationExecutor

    if args.data:
        os.environ["VNET_STUDIO_DATA"] = args.data
    try:
        if not settings.configured:
            os.environ["DJANGO_SETTINGS_MODULE"] = import_module("studio.settings").__name__
            django.setup()
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if not migrate:
                raise InputError.of("The database is not set up for this version. Run `vnet-studio migrate`.")
            call_command("migrate", interactive=False, verbosity=0)
        if migrate:
            call_command("createcachetable", verbosity=0)
    except ImproperlyConfigured as error:
        raise InputError.of(str(error)) from None
    except DatabaseError as error:
        raise InputError.of(f"The database cannot be opened: {error}") from None
