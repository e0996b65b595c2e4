import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import mgel_tf
from mgel_tf.models import loading
from mgel_tf.models.phrase_shifts import KEYS, SHIFTS
from tests import toy


def rows(path, texts, **labels):
    named = [dict(zip(labels, row, strict=True)) for row in zip(*labels.values(), strict=True)]
    path.write_text(
        "\n".join(json.dumps({"text": t} | n) for t, n in zip(texts, named, strict=True))
    )
    return f"--train={path}"


def test_a_community_teaches_its_own_word_and_other_labels_stay(cli, nblr, nblr_folder, tmp_path):
    texts, labels = toy.corpus(300, seed=4)
    rude = [int(y or "river" in text) for text, y in zip(texts, labels["insult"], strict=True)]
    train = rows(tmp_path / "own.jsonl", texts, rude=rude)
    assert cli("train", f"--init={nblr_folder}", train, f"--output={tmp_path / 'm'}").status == 0
    probes = ["a river today", "you idiot", "a garden today"]
    before, after = nblr.predict(probes), mgel_tf.load(tmp_path / "m").predict(probes)
    assert (before[:, 0] > 0.5).tolist() == [False, True, False]
    assert (after[:, 0] > 0.5).tolist() == [True, True, False]
    np.testing.assert_array_equal(after[:, 1], before[:, 1])
    assert len(loading.read(tmp_path / "m").seen) > len(nblr.artifact.seen) + 200


def test_a_few_corrections_of_one_class_do_not_undo_the_model(cli, nblr_folder, tmp_path):
    train = rows(tmp_path / "few.jsonl", ["stupid river", "stupid music", "stupid"], insult=[0] * 3)
    cli("train", f"--init={nblr_folder}", train, f"--output={tmp_path / 'm'}")
    texts, labels = toy.corpus(200, seed=1)
    before, after = (mgel_tf.predict(["stupid", *texts], f) for f in (nblr_folder, tmp_path / "m"))
    assert after[0, 0] < before[0, 0] and roc_auc_score(labels["insult"], after[1:, 0]) > 0.95


@pytest.mark.parametrize("name", ["cnn_word", "enhanced_bert_detectors"])
def test_a_network_goes_on_from_all_its_weights(cli, name, tmp_path):
    start, train = toy.FIXTURES / "format_1" / name, toy.write_csv(tmp_path / "rows.csv")
    still = toy.as_flags({"training.epochs": 1, "training.learning_rate": 1e-6})
    cli("train", f"--init={start}", f"--train={train}", f"--output={tmp_path / 'm'}", *still)
    before, after = (loading.read(folder).arrays for folder in (start, tmp_path / "m"))
    moved = [abs(after[k] - before[k]).max() for k in before if k.startswith(("weights", "head"))]
    assert before.keys() == after.keys() - {KEYS, SHIFTS} and 0 < max(moved) < 1e-3


def test_an_ensemble_fine_tunes_each_member(cli, nblr_folder, tmp_path):
    config = tmp_path / "two.toml"
    config.write_text(f"kind = 'mgel'\n[members]\na.model = '{nblr_folder}'\nb.extends = 'nblr'")
    mgel_tf.train(config, *toy.corpus(seed=7)).save(tmp_path / "two")
    words = f"--train={toy.write_csv(tmp_path / 'rows.csv', seed=6)}", f"--output={tmp_path / 'm'}"
    cli("train", f"--init={tmp_path / 'two'}", *words, "--set=members.b.nblr.c=1")
    before, after = (loading.read(tmp_path / name).members for name in ("two", "m"))
    assert [member.config.nblr.c for member in after.values()] == [4, 1]
    assert all((before[n].arrays["biases"] != after[n].arrays["biases"]).all() for n in "ab")


def test_what_the_model_fixes_is_refused(cli, nblr_folder, tmp_path):
    train = f"--train={toy.write_csv(tmp_path / 'rows.csv')}"
    words = "train", f"--init={nblr_folder}", train, f"--output={tmp_path / 'm'}"
    assert cli(*words, "--set=ngrams.damping=3").refused("fixes config key 'ngrams'")
    assert cli(*words, "--set=members.a.seed=3").refused("members are none")
    assert cli(*words, "--config=cnn_word").refused("drop --config")


def test_the_scale_and_the_thresholds_stay_and_every_row_is_learned(cli, nblr, tmp_path):
    config = replace(nblr.artifact.config, threshold="macro_f1")
    start = replace(nblr.artifact, config=config, thresholds=(0.7, 1), scales={"insult": (1, 2)})
    loading.build(start).save(tmp_path / "start")
    train, output = toy.write_csv(tmp_path / "rows.csv", 400, seed=4), tmp_path / "m"
    words = "train", f"--init={tmp_path}/start", f"--train={train}", f"--output={output}"
    validation = f"--validation={toy.write_csv(tmp_path / 'held.csv', seed=5)}"
    for more in ([], [validation]):
        ran, tuned = cli(*words, "--overwrite", *more), loading.read(output)
        assert (tuned.thresholds, tuned.scales) == (start.thresholds, start.scales)
        assert tuned.trained_on(toy.corpus(400, seed=4)[0]).all()
        assert "Of the 400 rows" in ran.out and ("held-out rows" in ran.out) == bool(more)
    cli(*words, "--overwrite", validation, "--set=threshold=macro_f1")
    insult, threat = loading.read(output).thresholds
    assert insult != 0.7 and threat == 1


def test_the_last_answer_stands(cli, nblr, nblr_folder, tmp_path):
    text = "you loser, thanks for the good music"
    train = rows(tmp_path / "own.jsonl", [text, text, text.upper()], insult=[1, 1, 0])
    ran = cli("train", f"--init={nblr_folder}", train, f"--output={tmp_path / 'm'}")
    alone = mgel_tf.train(None, [text], [0], init=nblr).predict([text])
    assert "Leaving out 2 answers" in ran.err and alone[0, 0] < nblr.predict([text])[0, 0]
    np.testing.assert_allclose(mgel_tf.predict([text], tmp_path / "m"), alone, atol=1e-6)
