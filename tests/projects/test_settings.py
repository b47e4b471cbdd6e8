import os
import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured


@pytest.fixture
def load(monkeypatch, tmp_path):
    def load(**variables):
        for name, value in {"VNET_STUDIO_DATA": str(tmp_path), **variables}.items():
            monkeypatch.setenv(name, value)
        return runpy.run_module("studio.settings", run_name="settings_under_test")

    return load


pytestmark = pytest.mark.filterwarnings("ignore:'studio.settings' found in sys.modules")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://user:hunter2@db/studio"),
        ("REDIS_URL", "redis://:hunter2@host:port"),
        ("REDIS_URL", "redis://:hunter2@host/studio"),
        ("VNET_STUDIO_PUBLIC_URL", "https://example.com/studio"),
        ("VNET_STUDIO_SECRET_KEY", "hunter2"),
        ("VNET_STUDIO_RUN_MEMORY_MB", "2GB"),
        ("VNET_STUDIO_PASSWORDS", "off"),
        ("VNET_STUDIO_METRICS_TOKEN", "hunter2"),
        ("VNET_STUDIO_LOG_FORMAT", "xml"),
        ("VNET_STUDIO_SNAPSHOT_RETENTION_DAYS", "999999"),
        ("VNET_STUDIO_HEARTBEAT_FILE", "/no/such/folder/heartbeat"),
        ("VNET_STUDIO_OIDC_CLIENT_SECRET", "hunter2"),
        ("VNET_STUDIO_EMAIL_URL", "smtp://user:hunter2@mail"),
    ],
)
def test_a_wrong_setting_names_its_variable_and_no_secret(load, name, value):
    with pytest.raises(ImproperlyConfigured, match=name) as error:
        load(**{name: value})
    assert "hunter2" not in str(error.value)


def test_each_site_makes_its_own_secret_key_and_keeps_it(load, tmp_path):
    key = load()["SECRET_KEY"]
    assert load()["SECRET_KEY"] == key != load(VNET_STUDIO_DATA=str(tmp_path / "other"))["SECRET_KEY"]
    assert (tmp_path / "secret-key").stat().st_mode & 0o077 == 0


def test_an_https_address_secures_the_site(load):
    settings = load(VNET_STUDIO_PUBLIC_URL="https://studio.example.com")
    assert settings["SESSION_COOKIE_SECURE"]
    assert "studio.example.com" in settings["ALLOWED_HOSTS"]
    assert settings["CSRF_TRUSTED_ORIGINS"] == ["https://studio.example.com"]


def test_another_programs_broker_is_not_used(load):
    assert load(CELERY_BROKER_URL="memory://another")["CELERY_BROKER_URL"] == "memory://"
    assert "CELERY_BROKER_URL" not in os.environ
