"""Fixtures for the programs that some tests need. A test that lacks its program skips, and says why."""

import os
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from tests.servers import Postgres, Redis, program, running

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
# For a hunt: pytest --hypothesis-profile=thorough
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=2000)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def bicep():
    return program("bicep")


@pytest.fixture(scope="session")
def chromium():
    """For Playwright's `executable_path`."""
    return program("chromium")


@pytest.fixture(scope="session")
def docker_compose():
    return program("docker-compose")


@pytest.fixture(scope="session")
def axe_core():
    """The path of `axe.min.js`."""
    path = os.environ.get("AXE_CORE_JS", "")
    if not Path(path).is_file():
        pytest.skip("AXE_CORE_JS does not name axe-core's axe.min.js")
    return path


@pytest.fixture(scope="session")
def postgres():
    with running(Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def postgres_url(postgres):
    """One database for the whole session. See `empty_postgres_url`."""
    return postgres.new_database("studio")


@pytest.fixture
def empty_postgres_url(postgres):
    return postgres.new_database(f"studio_{uuid4().hex}")


@pytest.fixture(scope="session")
def redis_url():
    with running(Redis) as server:
        yield server.url
