"""The pages, in a real browser on a phone's screen. The test decides when a reply arrives."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from mgel_tf.moderation.block_list import BlockList
from mgel_tf.moderation.corrections import Corrections
from mgel_tf.moderation.policy import Policy
from mgel_tf.serving.app import App
from tests.serving.conftest import KEY, service_of, serving

expect.set_options(timeout=30_000)
RUDE, KIND = "🙂 <i>Thanks</i>, you stupid idiot", "Thanks for the source"
PILE = [KIND, "we read the <b>page</b>, idiot", "", "the zorblax story", KIND, "good music"]
HASTE = """() => { const real = AbortSignal.timeout;
    AbortSignal.timeout = () => real.call(AbortSignal, 50) }"""
SMALL_TARGETS = """() => [...document.querySelectorAll("button, input, select, summary, nav a")]
    .filter(own => own.checkVisibility())
    .filter(own => Math.min(own.offsetHeight, own.offsetWidth) < 44).map(own => own.outerHTML)"""


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 360, "height": 640}, has_touch=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def trying(page, client, kept):
    page.goto(str(client.base_url))
    page.fill("#comment", RUDE)
    expect(page.locator("#notice")).to_contain_text("needs an API key")
    page.fill("#key", KEY)
    expect(page.locator("#verdict")).to_contain_text("Flagged for toxicity")
    return page


@pytest.fixture
def answers(page, nblr, tmp_path):
    """Opens the review page, and gives what is in the corrections file."""
    path = tmp_path / "kept.jsonl"
    path.touch()
    policy = Policy(block=BlockList(["zorblax"]), corrections=Corrections(path))
    with serving(App(service_of(nblr, policy))) as client:
        page.goto(f"{client.base_url}/review")
        yield lambda: [
            (row["text"], row["insult"]) for row in map(json.loads, path.read_text().splitlines())
        ]


class Slow:
    """Holds the requests to a route until they are let through."""

    def __init__(self, page, route):
        self.page, self.held = page, []
        page.route(f"**{route}", lambda request: self.held.append(request))

    def next(self):
        for _ in range(1500):
            if self.held:
                return self.held.pop(0)
            self.page.wait_for_timeout(20)
        raise TimeoutError


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def fits(page):
    assert page.evaluate(SMALL_TARGETS) == []
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def open_pile(page, texts=PILE):
    data = json.dumps([{"text": text} for text in texts]).encode()
    page.set_input_files("#file", {"name": "a.json", "mimeType": "text/plain", "buffer": data})
    expect(page.locator("#progress")).to_contain_text("answered")


def test_a_moderator_scores_moves_a_threshold_and_corrects(trying, kept):
    page = trying
    expect(page.locator("#marked")).to_have_text(RUDE)
    assert re.search("stupid|idiot", "".join(page.locator("mark").all_inner_texts()))
    assert page.locator("i").count() == 0
    for slider in page.get_by_role("slider").all():
        slider.fill("1")
    expect(page.locator("#verdict")).not_to_contain_text("Flagged for")
    button(page, "No for toxicity").tap()
    expect(page.locator("#notice")).to_contain_text("Saved")
    expect(page.locator("#action")).to_have_text("Allow")
    row = json.loads(kept.read_text("utf-8"))
    assert (row["text"], row["toxicity"]) == (RUDE, 0)
    page.fill("#comment", KIND)
    expect(page.locator("#marked")).to_have_text(KIND)
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    page.fill("#comment", RUDE)
    expect(button(page, "No for toxicity")).to_have_attribute("aria-pressed", "true")
    expect(button(page, "Yes for toxicity")).to_have_attribute("aria-pressed", "false")


def test_no_verdict_or_answer_belongs_to_another_comment(trying, kept):
    page, scoring = trying, Slow(trying, "/v1/predict")
    page.fill("#comment", f"{RUDE}!")
    assert page.inner_text("#outcome").strip() == "Scoring…" and not page.inner_text("#marked")
    assert button(page, "Yes for toxicity").is_disabled()
    late = scoring.next()
    page.fill("#comment", KIND)
    scoring.next().continue_()
    expect(page.locator("#verdict")).to_have_text("Not flagged.")
    with page.expect_event("requestfinished"):
        late.continue_()
    saving = Slow(page, "/v1/feedback")
    button(page, "Yes for threat").click()
    assert (page.inner_text("#verdict"), page.inner_text("#notice")) == ("Not flagged.", "Saving…")
    page.fill("#comment", "a third")
    saving.next().continue_()
    expect(page.locator("#notice")).to_contain_text("Saved for the earlier comment")
    assert json.loads(kept.read_text())["text"] == KIND


def test_what_was_not_stored_is_not_called_saved(trying, nblr):
    page = trying
    page.route("**/v1/feedback", lambda route: route.fulfill(json={"stored": False}))
    button(page, "No for insult").click()
    expect(page.locator("#notice")).to_contain_text("Not saved. This server keeps no corrections")
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    with serving(App(service_of(nblr))) as client:
        page.goto(str(client.base_url))
        page.fill("#comment", "idiot")
        expect(page.locator("#verdict")).to_have_text("Flagged for insult.")
        expect(page.locator("#not-kept")).to_contain_text("--feedback")
        assert button(page, "No for insult").is_disabled()
        page.goto(f"{client.base_url}/review")
        open_pile(page)
        assert page.is_visible("#not-kept") and button(page, "Abusive: comment 1").is_disabled()


def test_errors_are_plain_and_can_be_tried_again(trying):
    page, scoring = trying, Slow(trying, "/v1/predict")
    page.fill("#comment", KIND)
    for fail, phrase in (
        (lambda request: request.abort(), "cannot be reached"),
        (lambda request: request.fulfill(status=502, body="<h1>Bad gateway"), "(status 502)"),
        (lambda request: request.fulfill(status=429, json={"error": "full"}), "busy"),
    ):
        fail(scoring.next())
        expect(page.locator("#notice")).to_contain_text(phrase)
        assert page.inner_text("#verdict") == "Not scored."
        page.click("#retry")
    scoring.next().continue_()
    expect(page.locator("#verdict")).to_have_text("Not flagged.")
    page.evaluate(HASTE)
    page.fill("#comment", RUDE)
    expect(page.locator("#notice")).to_contain_text("did not answer in 30 seconds")
    page.route("**/v1/info", lambda route: route.abort())
    page.reload()
    expect(page.locator("#notice")).to_contain_text("cannot be reached")


def test_a_phone_shows_the_verdict_whole_labels_and_the_notice(trying):
    page = trying
    page.fill("#comment", f"{KIND}.\n" * 200 + "x" * 300 + f"\n{RUDE}")
    expect(page.locator("#verdict")).to_contain_text("Flagged")
    expect(page.locator("#verdict")).to_be_in_viewport(ratio=1)
    expect(page.locator("#marked mark").first).to_be_in_viewport()
    assert fits(page)
    assert max(name.bounding_box()["height"] for name in page.locator(".name").all()) < 30
    names = page.locator("#labels button").evaluate_all("all => all.map(own => own.ariaLabel)")
    assert len(set(names)) == 12
    button(page, "Yes for threat").tap()
    expect(page.locator("#notice")).to_contain_text("Saved")
    expect(page.locator("#notice")).to_be_in_viewport(ratio=1)


def test_a_file_is_reviewed_worst_first_by_keyboard(page, answers):
    open_pile(page)
    cards = page.locator(".card")
    expect(cards.locator(".action")).to_have_text(["Hide", "Review", "Allow", "Allow"])
    expect(cards.locator("mark")).to_have_text(["idiot"])
    assert cards.locator(".text").all_inner_texts()[:2] == [PILE[3], PILE[1]]
    assert "zorblax" in cards.first.locator(".reason").inner_text()
    assert "1 empty and 1 repeated" in page.inner_text("#progress") and answers() == []
    saving = Slow(page, "/v1/feedback")
    for key in "nyyu":  # faster than the server
        page.keyboard.press(key)
    expect(cards.locator(".state")).to_have_text(["Saving…"] * 3 + [""])
    for _ in range(3):
        saving.next().continue_()
    expect(cards.locator(".state")).to_have_text(["Saved", "Saved", "", ""])
    assert answers() == [(PILE[3], 0), (PILE[1], 1)]
    page.keyboard.press("k")
    expect(cards.nth(1)).to_be_focused()
    page.reload()
    open_pile(page)
    expect(page.locator("#progress")).to_contain_text("2 of 4 answered")
    expect(page.locator("[aria-pressed=true]")).to_have_text(["Abusive", "Not abusive"])


def test_a_thumb_answers_changes_its_mind_and_undoes(page, answers):
    open_pile(page, [f"idiot {'x' * 200}", *(f"we read page {n}" for n in range(150))])
    state = page.locator(".state").first
    assert fits(page) and page.locator(".card").count() == 20
    page.route("**/v1/feedback", lambda route: route.abort(), times=1)
    button(page, "Abusive: comment 1").tap()
    expect(state).to_have_text("Not saved.")
    expect(page.locator("#notice")).to_be_in_viewport(ratio=1)
    assert page.is_disabled("#undo") and page.locator("[aria-pressed=true]").count() == 0
    page.tap("#retry")
    expect(state).to_have_text("Saved")
    button(page, "Not abusive: comment 1").tap()
    expect(page.locator("[aria-pressed=true]")).to_have_text("Not abusive")
    page.tap("#more")
    expect(page.locator(".card")).to_have_count(40)
    expect(page.locator("#undo")).to_be_in_viewport()
    page.tap("#undo")
    expect(page.locator("[aria-pressed=true]")).to_have_text("Abusive")
    assert [answer for _, answer in answers()] == [1]
    page.tap("#undo")
    expect(state).to_have_text("")
    assert answers() == []


def test_a_file_that_is_not_read_says_why_and_offers_the_way_on(page, answers):
    data = "text\ncafé idiot\n".encode("cp1252")
    page.set_input_files("#file", {"name": "a.csv", "mimeType": "text/csv", "buffer": data})
    expect(page.locator("#notice")).to_contain_text("cp1252")
    assert fits(page)
    page.get_by_label("Encoding").fill("cp1252")
    page.keyboard.press("Tab")
    expect(page.locator(".text")).to_have_text(["café idiot"])


def test_the_api_page_has_examples_that_work(page, client, kept):
    page.goto(f"{client.base_url}/docs")
    routes = ["POST /v1/predict", "POST /v1/feedback", "POST /v1/feedback/undo"]
    expect(page.locator("h2")).to_have_text(routes)
    examples = page.locator("pre", has_text="curl").all_inner_texts()
    assert len(examples) == 3 and fits(page)
    for url, body in (re.fullmatch(r"curl (\S+) -d '(.*)'", own).groups() for own in examples):
        assert client.post(url, content=body).status_code == 200
