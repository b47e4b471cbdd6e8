import pytest

from tests.arm_server import serving_arm
from tests.cast import cast  # noqa: F401
from tests.live.estate import LEARNED, estate
from worker.azure import client


@pytest.fixture(autouse=True)
def arm(tmp_path, monkeypatch):
    """Every test has its token set, so none can look for a real credential."""
    monkeypatch.setattr(client, "POLL_SECONDS", 0)
    monkeypatch.setattr(client, "BACKOFF_SECONDS", 0)
    with serving_arm(estate(), tmp_path) as server:
        server.answers["vpn/getLearnedRoutes"] = LEARNED
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
