import pytest

from tests.access.world import built_world


@pytest.fixture(scope="package")
def world(django_db_setup, django_db_blocker):
    """Built once, in a transaction that is rolled back. So no test in this folder may be a transactional one."""
    with django_db_blocker.unblock(), built_world() as built:
        yield built
