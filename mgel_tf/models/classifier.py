"""The model that users hold. It scores, and hands all else on."""

import functools
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mgel_tf.errors import InputError
from mgel_tf.evaluation.flagging import HIGHEST_THRESHOLD
from mgel_tf.explain.explainer import Explainer
from mgel_tf.explain.explanations import Span
from mgel_tf.featurizers.base import traced
from mgel_tf.featurizers.classifier_layer import ClassifierLayer
from mgel_tf.models import registry
from mgel_tf.models.scorer import Scorer
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.text import MAX_TEXT_BYTES, Text, batched, encode_all

_started_in: set[int] = set()  # the process in which a model started TensorFlow's threads


class Classifier:
    """A trained model. Get one from `mgel_tf.load` or `mgel_tf.train`.

    Its graph is built at the first use, so a process may load it and then fork.

    Attributes:
        labels: the names of the scores, in order.
        thresholds: for each label, the score from which a text is flagged.
        languages: the ISO 639 codes of those that it serves. Empty if its config named none.
    """

    def __init__(self, artifact: Artifact) -> None:
        self.artifact, self.labels = artifact, artifact.labels
        self._scorer: Scorer | None = None
        self._building = threading.Lock()

    @property
    def thresholds(self) -> tuple[float, ...]:
        return self.artifact.thresholds

    @property
    def languages(self) -> tuple[str, ...]:
        return self.artifact.languages

    @property
    def scorer(self) -> Scorer:
        claim_tensorflow()
        with self._building:
            self._scorer = self._scorer or _built(self.artifact)
        return self._scorer

    def predict(self, texts: Iterable[Text]) -> np.ndarray:
        """Probabilities, float32 [texts, labels]."""
        return self.predict_outputs(texts)["scores"]

    def predict_eagerly(self, texts: Iterable[Text]) -> np.ndarray:
        """For a process that scores a few short texts once: tracing would take twice as long."""
        return self.outputs(tf.constant(encode_all(texts), tf.string))["scores"].numpy()

    def predict_outputs(self, texts: Iterable[Text]) -> dict[str, np.ndarray]:
        """What `outputs` gives, for any number of texts."""
        claim_tensorflow()
        batches = list(batched(encode_all(texts), len)) or [[]]
        found = [self.traced_outputs(tf.constant(batch, tf.string)) for batch in batches]
        return {name: np.concatenate([own[name] for own in found]) for name in found[0]}

    def outputs(self, texts: tf.Tensor) -> dict[str, tf.Tensor]:
        """In a graph: strings [texts] to "scores", and for an ensemble "member_scores" too."""
        within_limit = tf.reduce_all(tf.strings.length(texts) <= MAX_TEXT_BYTES)
        refusal = f"a text is past the limit of {MAX_TEXT_BYTES:,} bytes; split it"
        with tf.control_dependencies([tf.Assert(within_limit, [refusal])]):
            outputs = self.scorer.outputs(tf.identity(texts))
        # So that a caller's own `scores >= thresholds` never flags a label that is off.
        return outputs | {"scores": tf.minimum(outputs["scores"], HIGHEST_THRESHOLD)}

    @functools.cached_property
    def traced_outputs(self) -> Callable[[tf.Tensor], dict[str, tf.Tensor]]:
        with tf.init_scope():
            return traced(self.outputs)

    def resources(self) -> list[Any]:
        """The lookup tables and `tf.Variable`s that a SavedModel must hold to run `outputs`."""
        return [*self.scorer.preprocessor.tables(), *self.scorer.resources()]

    def explain(self, texts: Iterable[Text]) -> list[list[Span]]:
        """For each text, the spans that drove its scores, as {start, end, label, weight}."""
        claim_tensorflow()
        return self.explainer(texts)

    @functools.cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.scorer, self.predict)

    def warm_up(self) -> None:
        """Traces what `explain` needs, which a harmless text would not."""
        self.explainer.warm_up()

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a model folder. A model that is already there is replaced only on request."""
        model_folder.write(self.artifact, Path(folder), overwrite)

    def to_keras(self) -> keras.Model:
        """A frozen model from strings [texts] to probabilities [texts, labels]."""
        layer = ClassifierLayer(list(self.labels), name="scores")
        layer.hold(self)
        texts = keras.Input((), dtype="string", name="text")
        return keras.Model(texts, layer(texts), name=self.artifact.config.kind)

    def __reduce__(self) -> tuple[Any, ...]:
        # For `copy` and for scikit-learn's worker processes. Model folders hold no pickle.
        return type(self), (self.artifact,)


def claim_tensorflow() -> None:
    """A fork copies none of TensorFlow's threads, and the child would wait for them for ever."""
    if _started_in - {os.getpid()}:
        raise RuntimeError(
            "this process was forked after its parent had scored or trained, and TensorFlow does"
            " not survive that; only load before the fork, or start workers with 'spawn'"
        )
    _started_in.add(os.getpid())


def _built(artifact: Artifact) -> Scorer:
    try:
        with tf.init_scope():  # the first use may be inside a graph
            return registry.scorer_class(artifact.config)(artifact)
    except (ValueError, KeyError) as error:
        raise InputError(
            f"the model is damaged: its {model_folder.METADATA} does not fit its arrays ({error});"
            " restore that file"
        ) from error
