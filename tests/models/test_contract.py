"""What every kind of model must do, on a saved one of each. test_learning.py trains them."""

import functools
import json
import subprocess
import sys

import numpy as np
import pytest

import mgel_tf
from mgel_tf.models import loading
from mgel_tf.models.registry import KINDS
from mgel_tf.saving.model_folder import FORMAT_VERSION
from mgel_tf.serving.export import export
from mgel_tf.text import MAX_TEXT_BYTES, encode_all
from tests import toy
from tests.models import recipes

SAVED = toy.FIXTURES / f"format_{FORMAT_VERSION}"
NAMES = (*recipes.NAMES, "hub_classifier")
PROBES = [*toy.corpus(12, seed=2)[0], *toy.AWKWARD]
SERVE = """
import gc, json, sys
gc.disable()
sys.modules["mgel_tf"] = sys.modules["keras_hub"] = None
import tensorflow as tf, tensorflow_text
texts, results = [bytes.fromhex(text) for text in json.load(sys.stdin)], []
for folder in sys.argv[1:]:
    bundle = tf.saved_model.load(folder)
    serve = bundle.signatures["serving_default"]
    replies = [serve(text=tf.constant(batch, tf.string)) for batch in (texts, [""], [])]
    results.append([{k: v.numpy().tolist() for k, v in reply.items()} for reply in replies])
print(json.dumps(results))
gc.freeze()
"""


@functools.cache
def saved(name):
    return mgel_tf.load(SAVED / name)


@pytest.fixture(params=NAMES)
def model(request):
    return saved(request.param)


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """The folder of each model's export, and its replies in one process without the package."""
    root = tmp_path_factory.mktemp("exports")
    command = [sys.executable, "-c", SERVE, *(export(saved(name), root / name) for name in NAMES)]
    texts = json.dumps([text.hex() for text in encode_all(PROBES)])
    done = subprocess.run(command, input=texts, capture_output=True, text=True, cwd=root)
    assert done.returncode == 0, done.stderr[-2000:]
    return root, dict(zip(NAMES, json.loads(done.stdout), strict=True))


def test_every_kind_is_covered():
    assert {saved(name).artifact.config.kind for name in recipes.NAMES} == set(KINDS)
    assert {path.name for path in SAVED.iterdir()} == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_scores_as_it_did_before_it_was_saved(name):
    expected = json.loads((SAVED / name / "scores.json").read_text("utf-8"))
    scores = saved(name).predict(list(expected))
    np.testing.assert_allclose(scores, list(expected.values()), atol=1e-5)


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
    post = "we read this good story today " * 400
    benign, abusive = model.predict([post, post + "you stupid idiot moron loser"])[:, 0]
    assert benign < 0.5 < abusive


def test_an_explanation_points_at_the_abuse(model):
    text = "we read café 🙂 idiot today"
    spans, *others = model.explain([text, *toy.AWKWARD[:8]])
    top = max((span for span in spans if span["label"] == "insult"), key=lambda s: s["weight"])
    assert text[top["start"] : top["end"]] == "idiot" and len(others) == 8


def test_a_text_past_the_limit_is_refused(model):
    with pytest.raises(mgel_tf.InputError, match="text 2 has 1,048,577 bytes"):
        model.predict(["fine", "x" * (MAX_TEXT_BYTES + 1)])


@pytest.mark.parametrize("name", NAMES)
def test_an_export_scores_the_same_in_a_process_without_the_package(exports, name):
    (served, empty, none), model = exports[1][name], saved(name)
    scores = model.predict(PROBES)
    np.testing.assert_allclose(served["scores"], scores, atol=1e-5)
    np.testing.assert_allclose(empty["scores"], model.predict([""]), atol=1e-5)
    assert served["flagged"] == (scores >= 0.5).any(axis=1).tolist()
    assert none == dict.fromkeys(served, [])


def test_an_exported_ensemble_gives_each_members_own_scores_and_equation_1(exports):
    root, replies = exports
    served = replies["mgel_tiny"][0]
    names = json.loads((root / "mgel_tiny/1/assets.extra/labels.json").read_text())["members"]
    assert names == ["byte", "character", "subword", "nblr"]
    members = np.array(served["member_scores"])
    nblr = loading.build(saved("mgel_tiny").artifact.members["nblr"])
    np.testing.assert_allclose(members[:, 3], nblr.predict(PROBES), atol=1e-5)
    mixed = members.transpose(0, 2, 1) @ [0.18, 0.18, 0.54, 0.1]
    np.testing.assert_allclose(mixed, served["scores"], atol=1e-5)
