"""Both reports, in a real browser."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from mgel_tf.data.examples import Examples
from mgel_tf.evaluation import audit_tables
from mgel_tf.evaluation.findings import Findings, grouped, matched_thresholds
from mgel_tf.evaluation.report import page, render
from mgel_tf.evaluation.verdicts import Verdicts

LONG = "unbroken" * 12
SCROLLS = """() => [document.documentElement, ...document.querySelectorAll(".fit")]
    .filter(box => box.scrollWidth > box.clientWidth).length"""


def evaluation(labelled):
    draw = np.random.RandomState(0)
    targets = np.float32(draw.rand(40, 2) < 0.4)
    ours, theirs = (
        Verdicts({"toxicity": 0.5, LONG: 0.123456}, np.float32(draw.rand(40, 2))) for _ in "ab"
    )
    labels = tuple(ours.thresholds)[: 2 * labelled]
    rows = Examples([LONG.encode()] * 40, labels, targets[:, : len(labels)])
    stored = Verdicts({"toxicity": 0.5}, theirs.scores[:, :1])
    levels = matched_thresholds(stored, ours.of_label(LONG), None, rows)
    matched = {"model": LONG, "label": LONG, "thresholds": levels}
    members = grouped([LONG, "lobby"] * 20, "room")
    scales = {"toxicity": (1, 2)}
    places = ["row 1,000"] * 40
    findings = Findings(
        rows, places, LONG, ours, LONG, theirs, LONG, members, matched, scales, [LONG]
    )
    return render(findings, LONG)


def audit():
    names = "false_alarms", "subgroup_auc", "bpsn_auc", "bnsp_auc"
    rows = {term: dict.fromkeys(names, n / 9) for n, term in enumerate(["deaf", "middle eastern"])}
    section = audit_tables.section("identities", {"label": "toxicity", "rows": rows})
    return page("audit.html", model=LONG, sections=[section], notes=[LONG])


def test_nothing_scrolls_sideways_at_360_pixels(monkeypatch):
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium")
    monkeypatch.setattr("mgel_tf.evaluation.metrics.RESAMPLES", 5)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        tab = browser.new_page(viewport={"width": 360, "height": 700})
        for content in (evaluation(True), evaluation(False), audit()):
            tab.set_content(content.replace("<details>", "<details open>"))
            assert tab.evaluate(SCROLLS) == 0
        assert tab.locator(".worst td").first.inner_text().startswith("middle eastern")
