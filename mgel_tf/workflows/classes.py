"""What a model of several classes settles before it learns: their order, and which ones flag."""

import logging
from dataclasses import replace

import numpy as np

from mgel_tf.config.sections import Config
from mgel_tf.data.classes import abusive_classes
from mgel_tf.data.examples import Examples
from mgel_tf.errors import InputError, listed
from mgel_tf.models.mgel.config import MgelConfig
from mgel_tf.saving.artifact import Artifact

log = logging.getLogger(__name__)


def settled(config: Config, rows: Examples, teacher: Artifact | None) -> tuple[Config, Examples]:
    """The abusive classes come first, since a model's first label speaks for a whole text."""
    if teacher and teacher.config.classes and not rows:
        config = replace(config, classes=True, positive=config.positive or teacher.config.positive)
    if not config.classes:
        if config.positive:
            raise InputError("config key 'positive' needs 'classes'; for a label, give --positive")
        return config, rows
    if isinstance(config, MgelConfig) and config.ensemble.first:
        raise InputError("a cascade cannot choose among classes; drop config key 'ensemble.first'")
    if teacher:
        require_same_classes(teacher, rows, "the teacher")
    totals = rows.targets[(rows.targets >= 0).any(axis=1)].sum(axis=1)
    if not np.allclose(totals, 1, atol=0.02):  # which allows for shares that were rounded
        raise InputError("each row must have one class, or soft labels that add up to 1")
    positive = abusive_classes(rows.labels, config.positive)
    if positive:
        log.info("The classes that flag a text: %s", listed(positive))
    else:
        log.warning("no class flags a text; name those that are abuse with --positive")
    order = tuple(dict.fromkeys(positive + rows.labels))
    return replace(config, positive=positive), rows.with_labels(order)


def require_same_classes(other: Artifact, rows: Examples, name: str) -> None:
    if not (other.config.classes and set(other.labels) == set(rows.labels)):
        raise InputError(f"{name} must be trained with --classes, on {listed(rows.labels)}")
