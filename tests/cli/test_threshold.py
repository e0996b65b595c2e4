import csv
import shutil

import numpy as np
import pytest

import mgel_tf
from tests import toy


@pytest.fixture
def folder(nblr_folder, tmp_path):
    return shutil.copytree(nblr_folder, tmp_path / "model")


@pytest.fixture
def rows(tmp_path):
    """One column, with a tenth of its values wrong."""
    texts, labels = toy.corpus(400, seed=5)
    noisy = np.array(labels["insult"]) ^ (np.arange(400) % 10 == 0)
    with (tmp_path / "rows.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("text", "label"), *zip(texts, noisy, strict=True)])
    return f"--input={tmp_path / 'rows.csv'}"


def test_the_threshold_is_stored_and_the_scores_stay(cli, nblr, folder, rows):
    ran = cli("threshold", f"--model={folder}", rows, "--false_alarms=0.02")
    _, threshold, _, _, alarms = ran.out.splitlines()[1].split()
    model = mgel_tf.load(folder)
    assert model.thresholds == (pytest.approx(float(threshold), abs=1e-4), 0.5)
    assert model.thresholds[0] > 0.6 and 0 < float(alarms) <= 0.02
    assert "'threat' flag texts too" in ran.err
    np.testing.assert_array_equal(model.predict(["an idiot"]), nblr.predict(["an idiot"]))


def test_a_copy_may_flag_by_the_files_labels_only(cli, folder, rows, tmp_path):
    cli(
        "threshold",
        f"--model={folder}",
        rows,
        "--precision=0.8",
        "--only",
        f"--output={tmp_path}/b",
    )
    assert mgel_tf.load(tmp_path / "b").thresholds[1] == 1
    assert mgel_tf.load(folder).thresholds == (0.5, 0.5)


def test_what_cannot_be_done_is_refused(cli, folder, rows, tmp_path):
    assert cli("threshold", rows, "--precision=0.9").refused("built in", "--output")
    assert cli("threshold", f"--model={folder}", rows).refused("one of --precision")
    assert cli("threshold", f"--model={folder}", rows, "--precision=90").refused("precision")
    seen = f"--input={toy.write_csv(tmp_path / 'seen.csv')}"
    assert cli("threshold", f"--model={folder}", seen, "--precision=0.9").refused("trained on all")
    (tmp_path / "wrong.csv").write_text("text,label\nidiot idiot idiot zz,0\nriver zz,1\n")
    wrong = f"--input={tmp_path / 'wrong.csv'}"
    assert cli("threshold", f"--model={folder}", wrong, "--precision=0.9").refused("no threshold")
    assert mgel_tf.load(folder).thresholds == (0.5, 0.5)
