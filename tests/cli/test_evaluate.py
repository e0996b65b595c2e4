import csv
import dataclasses
import json
import stat

import numpy as np
import pytest

from mgel_tf.models import loading
from mgel_tf.saving import model_folder
from tests import toy

TEXTS, LABELS = toy.corpus(200, seed=5)
INSULT = np.array(LABELS["insult"]) == 1


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr("mgel_tf.evaluation.metrics.RESAMPLES", 50)


@pytest.fixture
def run(cli, tmp_path):
    """Evaluates a file with these columns beside the texts."""

    def evaluate(*words, **columns):
        with (tmp_path / "rows.csv").open("w", encoding="utf-8", newline="") as stream:
            rows = zip(TEXTS, *columns.values(), strict=True)
            csv.writer(stream).writerows([("text", *columns), *rows])
        return cli("evaluate", f"--input={tmp_path / 'rows.csv'}", *words)

    return evaluate


@pytest.fixture(scope="module")
def flags(nblr):
    return nblr.predict(TEXTS) >= 0.5


@pytest.fixture(scope="module")
def insults_only(nblr_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("insults")
    changed = dataclasses.replace(loading.read(nblr_folder), thresholds=(0.5, 1.0))
    model_folder.write(changed, folder, overwrite=False)
    return folder


def found(ran):
    assert ran.status == 0, ran.err
    return json.loads(ran.out)


def test_flags_by_a_label_that_the_file_lacks_are_measured_too(run, nblr_folder, flags, tmp_path):
    words = f"--model={nblr_folder}", "--format=json", f"--report={tmp_path / 'r.html'}"
    flagged = found(run(*words, insult=INSULT))["flagged"]
    alarms = 1000 * np.mean(flags.any(axis=1) & ~INSULT)
    assert flagged["false_alarms_per_1000"] == pytest.approx(alarms)
    assert alarms > 1000 * np.mean(flags[:, 0] & ~INSULT) + 100
    assert f">{alarms:.1f}" in (tmp_path / "r.html").read_text("utf-8")


def test_a_report_is_no_wider_than_the_file_that_it_quotes(run, nblr_folder, tmp_path):
    (tmp_path / "rows.csv").touch(0o600)
    run(f"--model={nblr_folder}", f"--report={tmp_path / 'r.html'}", insult=INSULT)
    assert stat.S_IMODE((tmp_path / "r.html").stat().st_mode) == 0o600


def test_stored_scores_are_measured_and_never_taken_for_the_truth(run):
    scores = ["", *np.where(INSULT, "0,3", "60%")[1:]]
    ran = run("--scores=toxicity", "--format=json", TOXICITY=scores, label=INSULT)
    own = found(ran)["labels"]["label"]
    assert (own["rows"], own["roc_auc"], own["recall"]) == (199, 0, 0)
    assert "1 of the 200 rows have no stored score" in ran.err
    ran = run("--scores=old", "--scores_threshold=0.3", "--format=json", old=scores, label=INSULT)
    assert found(ran)["labels"]["label"]["recall"] == 1


@pytest.mark.parametrize("labels", [{}, {"insult": INSULT}])
def test_our_threshold_flags_as_many_as_the_stored_one(run, nblr, nblr_folder, labels):
    old, words = np.arange(200) / 200, ("--scores=old", f"--model={nblr_folder}")
    levels = found(run(*words, "--format=json", old=old, **labels))["matched"]["thresholds"]
    ours = nblr.predict(TEXTS)[:, 0]
    counts = {own["stored_threshold"]: (ours >= own["threshold"]).sum() for own in levels}
    assert counts == {0.5: 100, 0.7: 60, 0.8: 40, 0.9: 20}
    assert "40 / 40" in run(*words, old=old, **labels).out


def test_figures_by_group(run, nblr_folder, flags):
    rooms = np.array(["Lobby", "lobby ", "", "\x1b[2Jdev"] * 50)
    words = f"--model={nblr_folder}", "--by=Room"
    groups = found(run(*words, "--format=json", room=rooms, insult=INSULT))["by"]["groups"]
    assert [own["rows"] for own in groups.values()] == [100, 50, 50]
    assert groups["(empty)"]["flagged"]["flags"] == flags[2::4].any(axis=1).sum()
    assert groups["(empty)"]["labels"]["insult"]["positives"] == INSULT[2::4].sum()
    shown = run(*words, room=rooms, insult=INSULT).out
    assert "Lobby" in shown and "\x1b" not in shown


@pytest.mark.parametrize(
    ("words", "columns"),
    [
        ((), {}),
        ((), {"author": ["ann"] * 200}),
        ((), {"pinned": [False] * 200}),
        (("--nolabels",), {"edited": INSULT}),
    ],
)
def test_unlabelled_traffic_lists_the_changes(
    run, nblr_folder, insults_only, flags, words, columns
):
    words = f"--model={insults_only}", f"--against={nblr_folder}", *words
    changes = found(run(*words, "--format=json", **columns))["against"]["changes"]
    freed = [text for text, own in zip(TEXTS, flags, strict=True) if own[1] and not own[0]]
    assert (changes["no_longer_flagged"], changes["newly_flagged"]) == (len(freed), 0)
    assert sorted(row["text"] for row in changes["rows"]) == sorted(freed)
    if not columns:
        assert freed[0] in run(*words).out


def test_the_gate_fails_a_model_whose_flags_are_worse(run, nblr_folder, insults_only):
    worse = run(f"--model={nblr_folder}", f"--against={insults_only}", "--gate", insult=INSULT)
    assert worse.status == 1 and "Macro F1 of the flags by any label" in worse.err
    for other in (nblr_folder, insults_only):
        ran = run(f"--model={insults_only}", f"--against={other}", "--gate", insult=INSULT)
        assert ran.status == 0


def test_what_cannot_be_measured_is_refused(run, nblr_folder):
    model = f"--model={nblr_folder}"
    assert run(model, "--gate", label=INSULT).refused("--against")
    assert run(model, f"--against={nblr_folder}", "--gate").refused("label")
    assert run(model, "--by=room", label=INSULT).refused("no column 'room'")
    assert run("--scores=old", old=[87] * 200, label=INSULT).refused("row 2", "from 0 to 1")
    assert run("--scores=old", old=INSULT, a=INSULT, b=INSULT).refused("--label_columns")
    assert run("--scores=old", "--label_columns=old", old=INSULT).refused("both")
