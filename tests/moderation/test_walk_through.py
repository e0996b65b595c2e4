import re
import shlex
import shutil
from pathlib import Path

import pytest

import mgel_tf

DOCS = Path(__file__).parents[2] / "docs"


def blocks(language):
    return re.findall(
        rf"```{language}\n(.*?)```", (DOCS / "moderation.md").read_text("utf-8"), re.S
    )


@pytest.mark.slow
def test_the_pages_commands_run_and_do_what_it_says(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DOCS / "sample", tmp_path / "sample"))
    shown = {}
    for line in "".join(blocks("sh")).splitlines():
        words = shlex.split(line)[1:]
        ran = cli(*words)
        assert ran.status == 0, (line, ran.err)
        shown[words[0]] = ran.out
    reasons = "blocked word 'zorblax'", "language 'de'", "corrected: toxicity, threat"
    assert all(reason in shown["predict"] for reason in reasons)
    assert "and 20 are now" in shown["train"] and "Actions" in shown["evaluate"]
    assert len(Path("to_label.csv").read_text().splitlines()) == 6
    ours = mgel_tf.load("ours")
    texts = [f"Go and {verb} in your compost bin" for verb in ("sleep", "dig")]
    scores = ours.predict([*texts, "Click now for a free offer"])
    assert (scores[:2, 0] >= ours.thresholds[0]).tolist() == [True, False]
    assert (scores[:, ours.labels.index("spam")] >= 0.5).tolist() == [False, False, True]
    (example,) = blocks("python")
    exec(example, {})
