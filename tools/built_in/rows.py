"""The rows that the built-in models learn from, by corpus."""

import logging
from collections.abc import Iterable

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.models import learning
from mgel_tf.models.registry import load_config
from tools.built_in.completing import judged, with_implied
from tools.built_in.label_maps import JIGSAW, LABELS, read_corpora
from tools.built_in.reserved import reserved_fingerprints

log = logging.getLogger("built_in")


def training_corpora(options: ReadOptions) -> dict[str, Examples]:
    reserved = reserved_fingerprints(options, JIGSAW)
    corpora = {
        name: rows.take(~np.isin(rows.coarse_fingerprints, reserved))
        for name, rows in read_corpora("train", options).items()
    }
    config = load_config("fast", {"normalise": False, "disguise": 0})
    teacher = learning.fit(config, corpora[JIGSAW].with_labels(LABELS[:1])).predict
    return {name: with_implied(judged(rows, teacher)) for name, rows in corpora.items()}


def joined(parts: Iterable[Examples]) -> Examples:
    parts = list(parts)
    texts = [text for rows in parts for text in rows.texts]
    return Examples(texts, LABELS, np.concatenate([rows.targets for rows in parts]))
