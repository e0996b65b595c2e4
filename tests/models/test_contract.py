"""What every kind of model must do."""

import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import mgel_tf
from mgel_tf.models.registry import KINDS, load_config
from mgel_tf.serving.export import export
from mgel_tf.text import MAX_TEXT_BYTES, encode_all
from tests import toy

SMALL = {"nblr": {}} | {name: toy.small(name) for name in toy.NETWORKS}
SMALL |= {name: toy.small_bert() for name in ("bert", "enhanced_bert_byte")}
# A BERT knows only the positions that it was trained on, and the toy texts are short.
SHORT = {"windows.size": 40, "windows.overlap": 12, "windows.tail": 32}
SMALL["enhanced_bert_byte"] |= SHORT
SMALL["task_ensemble"] = {"threshold": "half", "joint.epochs": 3}
SMALL["mgel_tiny"] = {
    f"members.{member}.{key}": value
    for member in ("byte", "character", "subword")
    for key, value in (toy.small_bert(steps=0) | SHORT).items()
} | {"ensemble.search": False}
PROBES = [*toy.corpus(12, seed=2)[0], *toy.AWKWARD]
SERVE = """
import json, sys
sys.modules["mgel_tf"] = sys.modules["keras_hub"] = None
import tensorflow as tf, tensorflow_text
texts, results = [bytes.fromhex(text) for text in json.load(sys.stdin)], {}
for folder in sys.argv[1:]:
    bundle = tf.saved_model.load(folder)
    serve = bundle.signatures["serving_default"]
    replies = [serve(text=tf.constant(batch, tf.string)) for batch in (texts, [""], [])]
    results[folder] = [{k: v.numpy().tolist() for k, v in reply.items()} for reply in replies]
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def models(stock_bert, tmp_path_factory):
    tasks = toy.small_tasks(tmp_path_factory.mktemp("tasks"), stock_bert)
    chosen = SMALL | {"bert": SMALL["bert"] | {"encoder.start": stock_bert}}
    chosen["task_ensemble"] = SMALL["task_ensemble"] | tasks
    return {name: mgel_tf.train(name, *toy.corpus(), overrides=chosen[name]) for name in SMALL}


@pytest.fixture(params=SMALL)
def model(request, models):
    return models[request.param]


def test_every_kind_is_covered():
    assert {load_config(name).kind for name in SMALL} == set(KINDS)


def test_learns_each_label(model):
    texts, labels = toy.corpus(200, seed=1)
    scores = model.predict(texts)
    assert model.labels == ("insult", "threat")
    for column, targets in zip(scores.T, labels.values(), strict=True):
        known = [row for row, target in enumerate(targets) if target is not None]
        assert roc_auc_score([targets[row] for row in known], column[known]) > 0.95


def test_a_text_scores_the_same_alone_in_a_batch_and_reordered(model):
    together = model.predict(PROBES)
    alone = np.concatenate([model.predict([text]) for text in PROBES])
    np.testing.assert_allclose(alone, together, atol=1e-5)
    np.testing.assert_allclose(model.predict(PROBES[::-1])[::-1], together, atol=1e-5)


def test_any_text_gets_probabilities(model):
    scores = model.predict(toy.AWKWARD)
    assert (scores.shape, scores.dtype) == ((len(toy.AWKWARD), 2), np.float32)
    assert ((scores >= 0) & (scores <= 1)).all()
    assert model.predict([]).shape == (0, 2)


def test_abuse_at_the_end_of_a_long_post_counts(model):
    post = "we read the garden page " * 500  # to a toy byte model, "good story" may look rude
    clean, abusive = model.predict([post, post + "you stupid idiot moron loser"])[:, 0]
    assert clean < 0.5 < abusive


def test_an_explanation_points_at_the_abuse(model):
    text = "we read café 🙂 idiot today"
    spans, *others = model.explain([text, *toy.AWKWARD[:8]])
    top = max((span for span in spans if span["label"] == "insult"), key=lambda s: s["weight"])
    assert text[top["start"] : top["end"]] == "idiot" and len(others) == 8


def test_a_text_past_the_limit_is_refused(model):
    with pytest.raises(mgel_tf.InputError, match="text 2 has 1,048,577 bytes"):
        model.predict(["fine", "x" * (MAX_TEXT_BYTES + 1)])


def test_saving_keeps_the_scores(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = mgel_tf.load(tmp_path / "model")
    assert (loaded.labels, loaded.thresholds) == (model.labels, model.thresholds)
    np.testing.assert_allclose(loaded.predict(PROBES), model.predict(PROBES), atol=1e-6)


def test_exports_score_the_same_in_a_process_without_the_package(models, tmp_path):
    folders = {str(export(model, tmp_path / name)): model for name, model in models.items()}
    texts = json.dumps([text.hex() for text in encode_all(PROBES)])
    command = [sys.executable, "-c", SERVE, *folders]
    done = subprocess.run(command, input=texts, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-2000:]
    for folder, model in folders.items():
        served, empty, none = json.loads(done.stdout)[folder]
        scores = model.predict(PROBES)
        np.testing.assert_allclose(served["scores"], scores, atol=1e-5)
        np.testing.assert_allclose(empty["scores"], model.predict([""]), atol=1e-5)
        assert served["flagged"] == (scores >= 0.5).any(axis=1).tolist()
        assert none == dict.fromkeys(served, [])
    names = json.loads((tmp_path / "mgel_tiny/1/assets.extra/labels.json").read_text())["members"]
    assert names == ["byte", "character", "subword", "nblr"]
    members = np.array(served["member_scores"])  # the last is the ensemble
    np.testing.assert_allclose(members[:, 3], models["nblr"].predict(PROBES), atol=0.2)
    mixed = members.transpose(0, 2, 1) @ [0.18, 0.18, 0.54, 0.1]
    np.testing.assert_allclose(mixed, served["scores"], atol=1e-5)
