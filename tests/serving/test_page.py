"""The pages, in a real browser."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving.conftest import KEY

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, client):
    page, faults = browser.new_page(base_url=str(client.base_url)), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(str(client.base_url)) or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


def test_a_moderator_scores_moves_a_threshold_and_corrects(page, kept):
    text = "🙂 <i>Thanks</i> for the source, idiot"
    page.goto("/")
    page.fill("#comment", text)
    page.fill("#key", KEY)  # which appears once a request is refused
    expect(page.locator("#verdict")).to_contain_text("Flagged for toxicity")
    expect(page.locator("#marked")).to_have_text(text)
    assert "idiot" in "".join(page.locator("mark").all_inner_texts())
    assert page.locator("i").count() == 0
    for slider in page.get_by_role("slider").all():
        slider.fill("1")
    expect(page.locator("#verdict")).to_have_text("Not flagged.")
    page.get_by_role("button", name="No").first.click()
    expect(page.locator("#notice")).to_contain_text("Saved")
    row = json.loads(kept.read_text("utf-8"))
    assert (row["text"], row["toxicity"]) == (text, 0)


def test_the_api_page_lists_the_routes(page):
    page.goto("/docs")
    expect(page.locator("h2")).to_have_text(["POST /v1/predict", "POST /v1/feedback"])
