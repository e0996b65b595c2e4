"""Writes a model as a SavedModel, laid out for TF Serving."""

from pathlib import Path

import tensorflow as tf

from mgel_tf import atomic
from mgel_tf.featurizers.base import STRINGS
from mgel_tf.models.classifier import Classifier


def export(model: Classifier, folder: Path) -> Path:
    """Writes the next numbered version under `folder`, and returns its path."""

    @tf.function(input_signature=[STRINGS], autograph=False)
    def serve(text: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = model._outputs(text)
        return {**outputs, "flagged": tf.reduce_any(outputs["scores"] >= model.thresholds, axis=1)}

    # A bare module: Keras's own archive would store the weights twice.
    bundle = tf.Module()
    bundle.resources, bundle.serve = model._resources(), serve
    with atomic.aside(folder / "export") as new:
        tf.saved_model.save(bundle, str(new), signatures={"serving_default": serve})
        atomic.flush(new)
        versions = [int(path.name) for path in folder.iterdir() if path.name.isdecimal()]
        return new.rename(folder / str(max(versions, default=0) + 1))
