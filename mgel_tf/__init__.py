"""Detects abusive language. TensorFlow is imported when a model is first needed."""

import functools
import os
import platform
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mgel_tf.errors import InputError
from mgel_tf.presets import DEFAULT

if TYPE_CHECKING:
    import numpy as np

    from mgel_tf.models.classifier import Classifier
    from mgel_tf.moderation.policy import Policy
    from mgel_tf.saving.artifact import Artifact

__all__ = ["InputError", "load", "load_policy", "moderate", "predict", "save", "train"]

# TensorFlow leaves oneDNN off on processors from before 2019, where it doubles an encoder's speed.
if platform.machine() == "x86_64":
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

_Path = str | os.PathLike[str]
_Labels = Iterable[Any] | Mapping[str, Iterable[Any]]


def load(model: _Path = DEFAULT, *, skip_quotes: bool = False) -> "Classifier":
    """Opens a built-in model, "fast", "accurate" or "multilingual", or a model folder.

    With `skip_quotes`, it leaves quoted replies out of what it scores.
    """
    from mgel_tf.models import loading

    return loading.load(model, skip_quotes)


def train(
    config: _Path | None,
    texts: Iterable[str | bytes],
    labels: _Labels,
    *,
    overrides: Mapping[str, Any] | None = None,
    init: "_Path | Classifier | None" = None,
    add_labels: bool = False,
    classes: bool = False,
    soft_labels: bool = False,
    weights: Iterable[float] | None = None,
    teacher: "_Path | Classifier | None" = None,
    unlabelled: Iterable[str | bytes] = (),
    pseudo_labels: bool = False,
    cache_dir: _Path | None = None,
) -> "Classifier":
    """Trains a model.

    Args:
        config: a config's name, such as "nblr", or a TOML file. With `init` it may be None.
        texts: the texts, in a sequence or a pandas or Arrow column.
        labels: a 0/1 column (one label, "toxicity"), {name: column} or a table. None is unknown.
        overrides: config values by dotted key, such as {"nblr.c": 4}.
        init: a model to fine-tune, in place of a new one.
        add_labels: whether labels that `init` lacks are added to it.
        classes: whether `labels` names one of several classes for each text.
        soft_labels: whether a fraction such as 0.7 stays as it is. Else it is rounded.
        weights: how much each row counts.
        teacher: a model whose scores are learned too.
        unlabelled: texts for the teacher to score.
        pseudo_labels: whether the teacher's scores fill in the unknown labels.
        cache_dir: a folder that keeps the teacher's scores.
    """
    from mgel_tf.data.classes import class_examples
    from mgel_tf.data.examples import Examples
    from mgel_tf.data.readers.columns import match_labels
    from mgel_tf.data.training_rows import last_answers, with_new_labels
    from mgel_tf.models import loading
    from mgel_tf.models.registry import load_config
    from mgel_tf.text import encode_all
    from mgel_tf.workflows import fine_tuning, training
    from mgel_tf.workflows.init import asks_for_thresholds, starting_point
    from mgel_tf.workflows.teaching import Teacher

    overrides = {**(overrides or {}), **({"classes": True} if classes else {})}
    new = load_config(config, overrides) if config is not None and init is None else None
    read = class_examples if classes or (new and new.classes) else Examples.of
    rows, pile = read(texts, labels, soft_labels, weights), encode_all(unlabelled)
    if (teacher is None) == bool(pile or pseudo_labels):
        raise InputError("give `teacher` together with `unlabelled` or `pseudo_labels`")
    cache = os.fspath(cache_dir) if cache_dir else None
    source = None if teacher is None else Teacher(_artifact(teacher), pile, pseudo_labels, cache)
    if init is None:
        if new is None:
            raise InputError("give a config, such as 'nblr', or a model to fine-tune as `init`")
        return loading.build(training.train_on_all(new, rows, source))
    start, anew = starting_point(_artifact(init), config, overrides), asks_for_thresholds(overrides)
    if add_labels:
        rows = with_new_labels(rows, start.labels)
    else:
        rows = last_answers(replace(rows, labels=tuple(match_labels(rows.labels, start.labels))))
    return loading.build(fine_tuning.fine_tune(start, rows, teacher=source, new_thresholds=anew)[0])


def predict(texts: Iterable[str | bytes], model: "_Path | Classifier" = DEFAULT) -> "np.ndarray":
    """Probabilities, float32 [texts, labels]. A built-in model is loaded once and kept."""
    return _classifier(model).predict(texts)


def load_policy(path: _Path) -> "Policy":
    """Reads a community's rules from a TOML file, and refuses a wrong one by its line."""
    from mgel_tf.moderation.policy import Policy

    return Policy.load(path)


def moderate(
    texts: Iterable[str | bytes], policy: "_Path | Policy", model: "_Path | Classifier" = DEFAULT
) -> list[dict[str, Any]]:
    """For each text, its "action" (allow, review or hide), "reason", "scores" and "flagged"."""
    from mgel_tf.evaluation.classes import with_class

    rules = load_policy(policy) if isinstance(policy, str | os.PathLike) else policy
    model = _classifier(model)
    rows = (decision.as_row(model.labels) for decision in rules.decide(model, texts))
    return [with_class(row, model.artifact.config.classes) for row in rows]


def save(model: "Classifier", folder: _Path, *, overwrite: bool = False) -> None:
    """The same as `model.save(folder)`."""
    model.save(folder, overwrite=overwrite)


def _classifier(model: "_Path | Classifier") -> "Classifier":
    from mgel_tf.models import loading

    if isinstance(model, str | os.PathLike):
        return _preset(model) if model in loading.PRESETS else load(model)
    return model


def _artifact(model: "_Path | Classifier") -> "Artifact":
    return (load(model) if isinstance(model, str | os.PathLike) else model).artifact


_preset = functools.cache(load)

if "keras" in sys.modules:  # so that it knows our layers when it loads a `.keras` file
    import mgel_tf.featurizers  # noqa: F401
