import re

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.evaluation.findings import Findings, grouped
from mgel_tf.evaluation.report import calibration, render, threshold_table
from mgel_tf.evaluation.scored import Scored
from mgel_tf.evaluation.verdicts import Verdicts

TEXTS = [b"<script>alert(1)</script>", b"fine", b"caught", b"{{ 7 * 7 }} missed"]
SCORED = Scored(TEXTS, np.float32([0, 0, 1, 1]), np.float32([0.75, 0.12, 0.95, 0.18]), 0.5)


def test_thresholds_count_per_thousand_posts():
    rows = {
        r["threshold"]: (r["flags"], r["false_alarms"], r["misses"])
        for r in threshold_table(SCORED)
    }
    assert (rows[0.1], rows[0.5], rows[0.8]) == ((1000, 500, 0), (500, 250, 250), (250, 0, 250))


def test_calibration_gives_each_tenths_rate():
    assert [(b["rows"], b["rate"]) for b in calibration(SCORED)] == [(2, 0.5), (1, 0), (1, 1)]


def test_the_page_shows_errors_as_text_and_loads_nothing():
    rows = Examples(TEXTS, ("<i>label",), SCORED.targets[:, None])
    verdicts = Verdicts({"<i>label": 0.5}, SCORED.scores[:, None])
    groups = grouped(["<b>room"] * 4, "<i>")
    page = render(Findings(rows, [], "<b>model", verdicts, by="<i>", members=groups), "file")
    assert "&lt;script&gt;alert(1)" in page and "{{ 7 * 7 }} missed" in page
    assert "caught" not in page
    assert page.count("<svg") == 3
    assert not re.search(r"<script|<b>|<i>|src=|https?:", page)
