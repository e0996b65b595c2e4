"""What a text goes through before any kind of model reads it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from mgel_tf.config.sections import Config
from mgel_tf.data.augmentation import scrambled
from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split
from mgel_tf.featurizers import Normalise
from mgel_tf.featurizers.base import string_batches, traced
from mgel_tf.featurizers.normalization.letters import without_ligature_floods
from mgel_tf.featurizers.normalization.markup import with_blank_quotes, without_quotes
from mgel_tf.featurizers.windows import with_run_ons_broken

PREFIX = "normalise_"


class Preprocessor:
    def __init__(self, config: Config, arrays: Mapping[str, np.ndarray]) -> None:
        self._config = config
        self.normaliser = Normalise() if config.normalise else None
        self.arrays: dict[str, np.ndarray] = {}
        if self.normaliser:
            own = {k.removeprefix(PREFIX): v for k, v in arrays.items() if k.startswith(PREFIX)}
            self.normaliser.set_state(own)
            self.arrays = {PREFIX + k: v for k, v in self.normaliser.get_state().items()}

    @classmethod
    def learned(cls, config: Config, train: Examples) -> "Preprocessor":
        if not config.normalise:
            return cls(config, {})
        layer = Normalise()
        layer.adapt(train.texts, (train.hard().targets == 1).any(axis=1).tolist())
        return cls(config, {PREFIX + name: array for name, array in layer.get_state().items()})

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        texts = without_quotes(texts) if self._config.skip_quotes else texts
        return self._plain(texts) if self.normaliser else without_ligature_floods(texts)

    def stored_in(self, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """A model's arrays with this one's. An older normaliser's go, with their rare words."""
        return {k: v for k, v in arrays.items() if not k.startswith(PREFIX)} | self.arrays

    def tables(self) -> list[Any]:
        return self.normaliser.tables() if self.normaliser else []

    def split(self, split: Split) -> Split:
        return Split(self.training_rows(split.train), self.rows(split.validation))

    def training_rows(self, rows: Examples) -> Examples:
        """Disguises are drawn without regard to the labels, so they are no sign of abuse."""
        if fraction := self._config.disguise:
            rows = replace(rows, texts=scrambled(rows.texts, fraction, self._config.seed))
        return self.rows(rows)

    def rows(self, rows: Examples) -> Examples:
        if not self.normaliser:
            return rows
        batches = map(tf.constant, string_batches(rows.texts, "Normalising"))
        return replace(rows, texts=[text for b in batches for text in self._normalise(b).numpy()])

    def normalised(self, texts: Sequence[str]) -> list[str]:
        return _through(self._normalise, texts)

    def unquoted(self, texts: Sequence[str]) -> Sequence[str]:
        """For explanations: what is not scored is blank."""
        return _through(with_blank_quotes, texts) if self._config.skip_quotes else texts

    def _plain(self, texts: tf.Tensor) -> tf.Tensor:
        assert self.normaliser
        sentences = self._config.windows.sentences
        return self.normaliser.call(with_run_ons_broken(texts) if sentences else texts)

    @functools.cached_property
    def _normalise(self) -> Callable[[tf.Tensor], tf.Tensor]:
        return traced(self._plain)


def _through(step: Callable[[tf.Tensor], tf.Tensor], texts: Sequence[str]) -> list[str]:
    return [text.decode() for text in step(tf.constant(texts, tf.string)).numpy()]
