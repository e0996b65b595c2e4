"""Detects abusive language. TensorFlow is imported when a model is first needed."""

import functools
import os
import platform
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from mgel_tf.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from mgel_tf.models.classifier import Classifier

__all__ = ["InputError", "load", "predict", "save", "train"]

# TensorFlow leaves oneDNN off on processors from before 2019, where it doubles an encoder's speed.
if platform.machine() == "x86_64":
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

_Path = str | os.PathLike[str]
_Labels = Iterable[Any] | Mapping[str, Iterable[Any]]


def load(model: _Path = "fast", *, skip_quotes: bool = False) -> "Classifier":
    """Opens a built-in model, "fast" or "accurate", or a model folder.

    With `skip_quotes`, it leaves quoted replies out of what it scores.
    """
    from mgel_tf.models import loading

    return loading.load(model, skip_quotes)


def train(
    config: _Path,
    texts: Iterable[str | bytes],
    labels: _Labels,
    *,
    overrides: Mapping[str, Any] | None = None,
) -> "Classifier":
    """Trains a model.

    Args:
        config: a config's name, such as "nblr", or a TOML file.
        texts: the texts.
        labels: a 0/1 sequence (one label, "toxicity"), or {name: sequence}. None is unknown.
        overrides: config values by dotted key, such as {"nblr.c": 4}.
    """
    from mgel_tf.data.examples import Examples
    from mgel_tf.models import loading
    from mgel_tf.models.registry import load_config

    chosen, rows = load_config(config, overrides), Examples.of(texts, labels)
    from mgel_tf.workflows.training import train_on_all

    return loading.build(train_on_all(chosen, rows))


def predict(texts: Iterable[str | bytes], model: "_Path | Classifier" = "fast") -> "np.ndarray":
    """Probabilities, float32 [texts, labels]. A built-in model is loaded once and kept."""
    from mgel_tf.models import loading

    if isinstance(model, str | os.PathLike):
        model = _preset(model) if model in loading.PRESETS else load(model)
    return model.predict(texts)


def save(model: "Classifier", folder: _Path, *, overwrite: bool = False) -> None:
    """The same as `model.save(folder)`."""
    model.save(folder, overwrite=overwrite)


_preset = functools.cache(load)
