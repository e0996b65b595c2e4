import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow_serving.apis import prediction_log_pb2

import mgel_tf
from mgel_tf.serving import bundle
from mgel_tf.serving.export import export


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

    monkeypatch.setattr(nblr, "_outputs", outputs)
    with pytest.raises(mgel_tf.InputError, match="EagerPyFunc"):
        export(nblr, tmp_path)
    assert list(tmp_path.iterdir()) == []
