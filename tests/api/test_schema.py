from django.core.management import call_command
from playwright.sync_api import sync_playwright


def test_the_schema_is_valid_and_describes_every_field(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert "operationId: approve_change" in (tmp_path / "schema.yaml").read_text()


def test_the_docs_can_be_browsed_with_nothing_from_elsewhere(live_server, chromium):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(60_000)
        faults, fetched = [], []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(f"{live_server.url}/api/v1/docs/")
        page.get_by_text("Runs", exact=True).click()
        page.get_by_text("Start trace").click()
        page.get_by_text("Starts a run of kind").wait_for()
    assert faults == []
    assert [url for url in fetched if not url.startswith((live_server.url, "data:"))] == []
