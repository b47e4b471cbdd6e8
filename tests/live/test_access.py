"""Who signs in, and where. The SDK's chain of credentials is replaced, so nothing looks for a real one."""

from unittest import mock

import pytest

from studio.design import InputError
from worker.azure.access import own_access


@pytest.fixture
def chain(monkeypatch):
    replaced = mock.Mock()
    monkeypatch.setattr("azure.identity.DefaultAzureCredential", replaced)
    monkeypatch.delenv("VNET_STUDIO_AZURE_TOKEN")
    return replaced


def test_a_sovereign_cloud_has_its_own_sign_in_scope_and_address(chain, monkeypatch):
    monkeypatch.delenv("VNET_STUDIO_AZURE_ENDPOINT")
    access = own_access("china")
    assert chain.call_args.kwargs == {"authority": "login.chinacloudapi.cn"}
    assert access.endpoint == "https://management.chinacloudapi.cn"
    assert access.scope == "https://management.chinacloudapi.cn/.default"


def test_a_chosen_identity_is_not_replaced_by_the_environments_or_a_developers(chain):
    own_access(client_id="chosen")
    options = chain.call_args.kwargs
    assert options["managed_identity_client_id"] == options["workload_identity_client_id"] == "chosen"
    assert options["exclude_environment_credential"] is options["exclude_cli_credential"] is True


def test_a_variable_that_the_sdk_refuses_is_bad_input(chain):
    chain.side_effect = ValueError("Invalid tenant ID provided.")
    with pytest.raises(InputError, match="AZURE_"):
        own_access()


WRONG = {
    "VNET_STUDIO_AZURE_TOKEN": "two\nlines",
    "VNET_STUDIO_AZURE_ENDPOINT": "http://127.0.0.1",
    "REQUESTS_CA_BUNDLE": "no-such-file.pem",
}


@pytest.mark.parametrize(("variable", "value"), WRONG.items(), ids=list(WRONG))
def test_a_wrong_variable_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=variable):
        own_access()
