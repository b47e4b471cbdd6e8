import pytest
from django.test import Client

from tests.cast import make_cast, small_design
from tests.frontend.readers import Reader


@pytest.fixture
def cast(db):
    """A project whose first design is merged."""
    cast = make_cast()
    cast.merge(small_design())
    return cast


@pytest.fixture
def reader(cast):
    def signed_in(actor):
        client = Client()
        client.force_login(actor.user)
        return Reader(client, cast)

    return signed_in


@pytest.fixture
def editor(cast, reader):
    return reader(cast.editor)
