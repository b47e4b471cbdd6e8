import pytest

from tests.api.clients import Api
from tests.cast import cast  # noqa: F401


@pytest.fixture
def api(cast):  # noqa: F811
    """An editor's pipeline."""
    return Api(cast, cast.editor, "editor")
