"""A whole trained model as one frozen layer. `model.to_keras()` makes it."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

import mgel_tf
from mgel_tf.featurizers.base import as_batch


@keras.saving.register_keras_serializable("mgel_tf")
class ClassifierLayer(keras.layers.Layer):
    """Strings [texts] to probabilities [texts, labels]. A `.keras` file holds its model folder."""

    def __init__(self, labels: list[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.labels, self.supports_jit, self.built = tuple(labels), False, True

    def hold(self, classifier: Any) -> None:
        self.classifier = classifier
        self._resources = classifier.resources()  # which an export must reach

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        return self.classifier.traced_outputs(as_batch(texts))["scores"]

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((texts.shape[0], len(self.labels)), "float32")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "labels": list(self.labels)}

    def save_assets(self, folder: str) -> None:
        self.classifier.save(Path(folder, "model"))

    def load_assets(self, folder: str) -> None:
        self.hold(mgel_tf.load(Path(folder, "model")))
