"""The product's settings, on a throwaway data folder. With DATABASE_URL set, the tests run on PostgreSQL."""

import atexit
import os
import shutil
import tempfile
from unittest import mock

_folder = tempfile.mkdtemp(prefix="vnet-studio-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)

_kept = {name: value for name, value in os.environ.items() if not name.startswith(("VNET_STUDIO_", "REDIS_URL"))}
with mock.patch.dict(os.environ, _kept | {"VNET_STUDIO_DATA": _folder}, clear=True):
    from studio.settings import *  # noqa: F403
    from studio.settings import DATABASES, REST_FRAMEWORK

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, since threads and child processes must meet the same locks as in production.
    DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
DATABASES["default"]["CONN_MAX_AGE"] = 0

CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Otherwise every test client lists all the static files first.
REST_FRAMEWORK["DEFAULT_THROTTLE_RATES"] = {"api": None}  # Tests share the ids of users, and would share their limit.
