import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import mgel_tf
from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split
from mgel_tf.models import loading
from mgel_tf.models.classifier import Classifier
from mgel_tf.text import encode_all
from mgel_tf.workflows.teaching import Teacher
from tests import toy

PILE = toy.corpus(400, seed=8)[0]


@pytest.fixture
def train(cli, tmp_path, nblr_folder):
    (tmp_path / "pile.txt").write_text("\n".join(PILE), "utf-8")
    (tmp_path / "few.csv").write_text("text,label\nyou idiot,1\ngood music,0\n")
    fixed = f"--teacher={nblr_folder}", f"--unlabelled={tmp_path}/pile.txt"
    return lambda *words: cli("train", *fixed, f"--output={tmp_path}/m", *words)


def test_a_student_learns_words_that_only_its_teacher_knows(train, tmp_path):
    assert "'insult' stands for 'label'" in train(f"--train={tmp_path}/few.csv").err
    student, (texts, labels) = mgel_tf.load(tmp_path / "m"), toy.corpus(200, seed=1)
    assert student.labels == ("label",) and student.artifact.trained_on(PILE).all()
    assert roc_auc_score(labels["insult"], student.predict(texts)[:, 0]) > 0.99


def test_a_network_learns_from_a_teacher_alone(train, nblr, tmp_path):
    ran = train("--config=cnn_word", *toy.as_flags(toy.small("cnn") | {"input.vectors": "random"}))
    texts = toy.corpus(200, seed=1)[0]
    assert "as the teacher labels them" in ran.out
    assert abs(mgel_tf.predict(texts, tmp_path / "m") - nblr.predict(texts)).mean() < 0.08


def test_scores_survive_a_kill_and_serve_only_the_same_teacher(nblr, tmp_path, monkeypatch):
    texts, asked = encode_all(f"idiot {number}" for number in range(1500)), []

    def predict(model, batch):
        asked.append(len(batch))
        if len(asked) == 2:
            raise KeyboardInterrupt
        return expected[: len(batch)] if len(batch) == 1024 else expected[1024:]

    expected = nblr.predict(texts)
    monkeypatch.setattr(Classifier, "predict", predict)
    with pytest.raises(KeyboardInterrupt):
        Teacher(nblr.artifact, cache=str(tmp_path)).scores(texts)
    found = Teacher(nblr.artifact, cache=str(tmp_path)).scores(texts)
    np.testing.assert_array_equal(found, expected)
    assert asked == [1024, 476, 476]
    arrays = {**nblr.artifact.arrays, "biases": np.zeros(2, np.float32)}
    Teacher(replace(nblr.artifact, arrays=arrays), cache=str(tmp_path)).scores(texts)
    assert asked[3:] == [1024, 476]


def test_peoples_answers_stand_and_held_out_texts_stay_out(nblr):
    rows = Examples.of(["idiot punch", "good"], {"threat": [None, 0], "insult": [0, 0]})
    held = Examples.of(["you moron"], {"threat": [None], "insult": [1]})
    teacher = Teacher(nblr.artifact, [b"You moron!", b"GOOD", b"loser"], pseudo_labels=True)
    train, validation = teacher.taught(Split(rows, held))
    (_, threat), loser = nblr.predict(["idiot punch", "loser"])
    assert train.texts == [b"idiot punch", b"good", b"loser"]
    np.testing.assert_allclose(train.targets, [[threat, 0], [0, 0], loser[::-1]], atol=1e-6)
    np.testing.assert_array_equal(validation.targets, held.targets)


def test_python_teaches_and_fine_tunes(nblr):
    few = ["you idiot", "good music"], [1, 0]
    start = mgel_tf.train("nblr", ["moron today", "idiot", "good music"], [0, 1, 0])
    new = mgel_tf.train("nblr", *few, teacher=nblr, unlabelled=PILE)
    tuned = mgel_tf.train(None, *few, teacher=nblr, unlabelled=PILE, init=start)
    assert [model.predict(["moron"])[0, 0] > 0.5 for model in (start, new, tuned)] == [0, 1, 1]
    with pytest.raises(mgel_tf.InputError, match="together with"):
        mgel_tf.train("nblr", *few, teacher=nblr)
    with pytest.raises(mgel_tf.InputError, match="are none of"):
        mgel_tf.train("nblr", few[0], {"a": [1, 0], "b": [1, 0]}, teacher=nblr, unlabelled=PILE)


def test_shares_stay_shares_only_with_soft_labels(cli, tmp_path):
    (tmp_path / "votes.csv").write_text("text,label\n" + "so so,0.7\nfine,0.1\n" * 50)
    found = []
    for flag in ("--soft_labels", "--nosoft_labels"):
        cli("train", f"--train={tmp_path}/votes.csv", f"--output={tmp_path}/{flag}", flag)
        found.append(mgel_tf.predict(["so so"], tmp_path / flag)[0, 0])
    assert found[0] == pytest.approx(0.7, abs=0.02) and found[1] > 0.95


def test_a_column_says_how_much_a_row_counts(cli, tmp_path):
    (tmp_path / "rows.csv").write_text("text,label,votes\nsame,1,300\nsame,0,100\nother,0,100\n")
    cli("train", f"--train={tmp_path}/rows.csv", f"--output={tmp_path}/m", "--weight_column=votes")
    assert mgel_tf.predict(["same"], tmp_path / "m")[0, 0] == pytest.approx(0.75, abs=0.01)


def test_several_files_are_joined_by_label_and_corrections_overrule(cli, tmp_path):
    (tmp_path / "a.csv").write_text("text,insult\nidiot,1\ngood,0\ntrash,1\ntrash,1\n")
    (tmp_path / "b.csv").write_text("text,threat\npunch,1\nfine,0\n")
    (tmp_path / "c.csv").write_text("text,label\nmoron,1\n")
    (tmp_path / "d.jsonl").write_text(json.dumps({"text": "trash", "time": "noon", "insult": 0}))
    files = [f"--train={path}" for path in sorted(tmp_path.iterdir())]
    assert cli("train", *files, f"--output={tmp_path}/m").status == 0
    model = loading.load(tmp_path / "m")
    flags = model.predict(["moron", "trash", "punch"]) > 0.5
    assert model.labels == ("insult", "threat")
    assert (flags[0, 0], flags[1, 0], flags[2, 1]) == (True, False, True)
