import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

import mgel_tf
from mgel_tf.cli import threshold
from mgel_tf.evaluation.flagging import flagged
from mgel_tf.models import loading
from mgel_tf.saving import model_folder
from mgel_tf.serving.bundle import write_bundle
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
    _, chosen, _, _, alarms = ran.out.splitlines()[1].split()
    model = mgel_tf.load(folder)
    assert model.thresholds == (pytest.approx(float(chosen), abs=1e-4), 0.5)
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


def test_a_label_that_is_off_never_flags_a_score_of_one(cli, tmp_path):
    released = loading.read(toy.FIXTURES / "format_1" / "nblr")
    arrays = {**released.arrays, "biases": released.arrays["biases"] + 100}
    off = (1.0,) * len(released.labels)
    model_folder.write(replace(released, arrays=arrays, thresholds=off), tmp_path / "m", False)
    row = json.loads(cli("predict", f"--model={tmp_path / 'm'}", "--format=jsonl", "hi").out)
    assert (set(row["scores"].values()), row["flagged"]) == ({0.99999994}, False)
    model = mgel_tf.load(tmp_path / "m")
    assert not (model.predict(["hi"]) >= model.thresholds).any()
    write_bundle(mgel_tf.load(tmp_path / "m"), tmp_path / "1")
    served = tf.saved_model.load(tmp_path / "1").signatures["serving_default"]
    assert served(text=tf.constant(["hi"]))["flagged"].numpy().tolist() == [False]


def test_a_recall_is_reached(cli, folder, rows):
    ran = cli("threshold", f"--model={folder}", rows, "--recall=0.7")
    assert 0.7 <= float(ran.out.splitlines()[1].split()[3]) < 0.71


@pytest.mark.parametrize("only", [False, True])
def test_a_share_counts_flags_by_any_label_and_needs_no_labels(cli, folder, rows, tmp_path, only):
    texts = toy.corpus(400, seed=5)[0]
    (tmp_path / "posts.txt").write_text("\n".join(texts), "utf-8")
    words = (rows, "--only") if only else (f"--input={tmp_path / 'posts.txt'}",)
    assert cli("threshold", f"--model={folder}", *words, "--share=0.1").status == 0
    model = mgel_tf.load(folder)
    flags = flagged(model.predict(texts), model.thresholds)[~model.artifact.trained_on(texts)]
    assert flags.sum() == len(flags) // 10 and (model.thresholds[1] == 1) == only


def test_a_model_that_was_replaced_meanwhile_is_left_whole(cli, folder, rows, monkeypatch):
    newer = replace(loading.read(folder), thresholds=(0.25, 0.25))

    def score_all(*arguments, real=threshold.score_all):
        model_folder.write(newer, folder, overwrite=True)
        return real(*arguments)

    monkeypatch.setattr(threshold, "score_all", score_all)
    assert cli("threshold", f"--model={folder}", rows, "--recall=0.7").refused("changed the model")
    assert loading.read(folder).same_as(newer)
