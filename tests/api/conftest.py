import pytest

from tests.api.clients import Api
from tests.cast import make_cast


@pytest.fixture
def cast(db):
    return make_cast()


@pytest.fixture
def api(cast):
    """An editor's pipeline."""
    return Api(cast, cast.editor, "editor")
