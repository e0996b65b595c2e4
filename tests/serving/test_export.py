import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from hypothesis import given
from hypothesis import strategies as st
from tensorflow_serving.apis import prediction_log_pb2

import mgel_tf
from mgel_tf.models import loading
from mgel_tf.serving import bundle, signatures
from mgel_tf.serving.export import export
from mgel_tf.text import MAX_TEXT_BYTES
from tests import toy


@pytest.fixture(scope="module")
def version(nblr, tmp_path_factory):
    return Path(export(nblr, tmp_path_factory.mktemp("served")))


def test_a_moved_version_runs_its_warm_up_and_takes_examples(nblr, version, tmp_path):
    moved = version.rename(tmp_path / "moved")
    loaded = tf.saved_model.load(str(moved))
    records = list(tf.data.TFRecordDataset(str(moved / bundle.WARM_UP)).as_numpy_iterator())
    moved.rename(version)
    request = prediction_log_pb2.PredictionLog.FromString(records[-1]).predict_log.request
    texts = tf.make_ndarray(request.inputs["text"])
    served = loaded.signatures[request.model_spec.signature_name](text=tf.constant(texts))
    np.testing.assert_allclose(served["scores"], nblr.predict(texts), atol=1e-6)
    example = text_format.Parse(
        'features { feature { key: "text" value { bytes_list { value: "idiot" } } } }',
        tf.train.Example(),
    )
    served = loaded.signatures["examples"](examples=tf.constant([example.SerializeToString()]))
    np.testing.assert_allclose(served["scores"], nblr.predict(["idiot"]), atol=1e-6)
    assert json.loads((version / bundle.LABELS).read_text())["labels"] == ["insult", "threat"]
    assert str(version.parent).encode() not in (version / bundle.GRAPH).read_bytes()


def example(**feature):
    return tf.train.Example(features={"feature": feature}).SerializeToString()


def test_a_bad_row_is_refused_and_flagged_and_fails_no_other(nblr, version):
    served = tf.saved_model.load(str(version)).signatures
    texts = ["we read", "x" * (MAX_TEXT_BYTES + 1), "idiot"]
    good, long, rude = (example(text={"bytes_list": {"value": [t.encode()]}}) for t in texts)
    bad = [
        example(),
        example(body={"bytes_list": {"value": [b"a"]}}),
        example(text={"int64_list": {"value": [1]}}),
        example(text={"bytes_list": {"value": [b"a", b"b"]}}),
        b"\xff not an example",
    ]
    for reply, refused in (
        (served["serving_default"](text=tf.constant(texts)), 1),
        (served["examples"](examples=tf.constant([good, long, *bad, rude])), 6),
    ):
        assert reply["refused"].numpy().tolist() == [False, *[True] * refused, False]
        assert reply["flagged"].numpy().tolist() == [False, *[True] * refused, True]
        scores = reply["scores"].numpy()
        np.testing.assert_allclose(scores[[0, -1]], nblr.predict(texts[::2]), atol=1e-6)
        assert (scores[1:-1] == 1).all()
    for rows in (bad, []):
        reply = served["examples"](examples=tf.constant(rows, tf.string))
        assert reply["refused"].numpy().tolist() == [True] * len(rows)


def test_a_refused_row_is_flagged_though_every_label_is_off(nblr):
    off = loading.build(dataclasses.replace(nblr.artifact, thresholds=(1.0, 1.0)))
    serve = signatures.signatures(off)["serving_default"]
    reply = serve(tf.constant(["idiot", "x" * (MAX_TEXT_BYTES + 1)]))
    assert reply["flagged"].numpy().tolist() == [False, True]


@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def own_and_groups_bytes(texts):
    def score(group):
        own = tf.cast(tf.strings.length(group), tf.float32)
        return {"bytes": tf.stack([own, tf.zeros_like(own) + tf.reduce_sum(own)], axis=1)}

    return signatures.in_groups(texts, score, {"bytes": tf.TensorSpec([None, 2])})["bytes"]


@given(st.lists(st.sampled_from([0, 5, 20_000, 70_000, 200_000]), max_size=30))
def test_the_model_sees_a_bounded_group_at_a_time_and_rows_keep_their_order(sizes):
    own, groups = own_and_groups_bytes(tf.constant(["x" * n for n in sizes], tf.string)).numpy().T
    assert own.tolist() == sizes
    assert (groups <= signatures.GROUP_BYTES + max(sizes, default=0)).all()


def test_other_labels_are_refused_unless_told(version):
    other = mgel_tf.train("nblr", ["good", "bad"], {"threat": [0, 1], "insult": [0, 1]})
    with pytest.raises(mgel_tf.InputError, match="--relabel"):
        export(other, version.parent)
    assert export(other, version.parent, relabel=True) == str(version.with_name("2"))


def test_on_an_object_store_the_graph_is_written_last(nblr, monkeypatch):
    written, copy = [], tf.io.gfile.copy
    monkeypatch.setattr(tf.io.gfile, "copy", lambda a, b: written.append(b) or copy(a, b))
    tf.io.gfile.makedirs("ram://served/7")
    assert export(nblr, "ram://served/") == "ram://served/8"
    assert written[-1] == "ram://served/8/saved_model.pb" and len(written) > 4
    assert "examples" in tf.saved_model.load("ram://served/8").signatures


def test_a_python_callback_is_refused(nblr, monkeypatch, tmp_path):
    def outputs(texts):
        return {"scores": tf.ensure_shape(tf.py_function(abs, [texts], tf.float32), [None, 2])}

    monkeypatch.setattr(nblr, "outputs", outputs)
    with pytest.raises(mgel_tf.InputError, match="EagerPyFunc"):
        export(nblr, tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_two_sentencepiece_models_stay_two(tmp_path):
    overrides = {"normalise": True, "training.epochs": 1, "training.steps_per_epoch": 2}
    model = mgel_tf.train("cnn_subword", *toy.corpus(60), overrides=overrides)
    loaded, texts = tf.saved_model.load(export(model, str(tmp_path))), ["youidiot moron", "thanks"]
    served = loaded.signatures["serving_default"](tf.constant(texts))["scores"]
    np.testing.assert_allclose(served, model.predict(texts), atol=1e-6)
