"""What one version of an export holds."""

import json
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2

from mgel_tf.errors import InputError, listed
from mgel_tf.models.classifier import Classifier
from mgel_tf.serving.signatures import signatures

GRAPH, LABELS = "saved_model.pb", "assets.extra/labels.json"
WARM_UP, BATCHING = "assets.extra/tf_serving_warmup_requests", "batching_params.pbtxt"
_BATCHING = {
    "max_batch_size": 1024,  # the server refuses a larger request
    "batch_timeout_micros": 1000,
    "max_enqueued_batches": 16,  # it counts no bytes, so this is the bound on what waits
}
_WARM_UP_BATCHES = (["a first text"], ["", "café 🙂", "and a long one " * 100] * 8)
# TF Serving 2.20 links TensorFlow's ops and tensorflow-text's, of which we use these.
_TEXT_OPS = ("CaseFoldUTF8", "NormalizeUTF8", "Sentencepiece", "Wordpiece", "RegexSplit", "TFText>")
# These need Python, a GPU, XLA, or a file by its path.
_UNFIT = ("PyFunc", "Cudnn", "Xla", "ReadFile", "FromTextFile")


def write_bundle(model: Classifier, folder: Path) -> None:
    served = signatures(model)
    # A bare module: Keras's own archive would store the weights twice.
    bundle = tf.Module()
    bundle.resources, bundle.serve = model.resources(), served["serving_default"]
    tf.saved_model.save(bundle, str(folder), served)
    require_servable(folder)
    _write_extras(model, folder)


def require_servable(folder: Path) -> None:
    saved = saved_model_pb2.SavedModel.FromString((folder / GRAPH).read_bytes())
    graph = saved.meta_graphs[0].graph_def
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    if unfit := sorted(op for op in {node.op for node in nodes} if not _is_linked(op)):
        raise InputError(f"TF Serving could not run the ops {listed(unfit)}, so none was exported")


def _is_linked(op: str) -> bool:
    known = hasattr(tf.raw_ops, op) or op.startswith(_TEXT_OPS)
    return known and not any(part in op for part in _UNFIT)


def _write_extras(model: Classifier, folder: Path) -> None:
    (folder / LABELS).parent.mkdir()
    facts = {"labels": model.labels, "thresholds": model.thresholds}
    if members := model.artifact.members:
        facts["members"] = tuple(members)
    (folder / LABELS).write_text(json.dumps(facts, indent=2) + "\n")
    (folder / BATCHING).write_text("".join(f"{k} {{ value: {v} }}\n" for k, v in _BATCHING.items()))
    with tf.io.TFRecordWriter(str(folder / WARM_UP)) as writer:
        for texts in _WARM_UP_BATCHES:
            entry = prediction_log_pb2.PredictionLog()
            entry.predict_log.request.model_spec.signature_name = "serving_default"
            entry.predict_log.request.inputs["text"].CopyFrom(tf.make_tensor_proto(texts))
            writer.write(entry.SerializeToString())
