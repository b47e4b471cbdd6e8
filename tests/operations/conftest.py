from tests.cast import cast, shop  # noqa: F401
