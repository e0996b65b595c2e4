"""The rows of several sources as one set, in which a text's last correction stands."""

import json
import logging
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mgel_tf.data.classes import joined_classes
from mgel_tf.data.examples import Examples
from mgel_tf.data.labels import DEFAULT_LABEL
from mgel_tf.data.readers.columns import fold, label_named
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.errors import InputError, listed, quoted

log = logging.getLogger(__name__)
_NAMELESS = {"label", "labels", "class", "target", "y"}  # columns that do not say what they label


def read_training_rows(
    sources: Sequence[str], options: ReadOptions, labels: Sequence[str] = ()
) -> Examples:
    """With `labels`, those of a model to fine-tune, every row is a correction."""
    if options.classes:
        return joined_classes([read_examples(source, options) for source in sources])
    parts: list[Examples] = []
    for source in sources:
        part = read_examples(source, options, labels)
        known = list(dict.fromkeys(label for earlier in parts for label in earlier.labels))
        parts.append(part if labels or not known else _named_alike(part, known))
    rows = Examples.joined(parts)
    if len(parts) > 1:
        log.info("Together: %s rows, with the labels %s", f"{len(rows):,}", listed(rows.labels))
    correcting = [bool(labels) or _is_corrections(source) for source in sources]
    return last_answers(rows, np.repeat(correcting, list(map(len, parts))))


def _named_alike(part: Examples, known: Sequence[str]) -> Examples:
    """A column is an earlier source's label if its name says so, or says nothing."""
    names = [label_named(column, known) or column for column in part.labels]
    lone, nameless = len(names) == 1, len(known) == 1 and fold(known[0]) in _NAMELESS
    if lone and names[0] not in known and (nameless or fold(names[0]) in _NAMELESS):
        log.info("Column %s stands for the label %s", quoted(names[0]), quoted(known[0]))
        names = [known[0]]
    return replace(part, labels=tuple(names)) if len(set(names)) == len(names) else part


def _is_corrections(source: str) -> bool:
    """Whether a file begins as the server writes corrections: a text, a time, and the answers."""
    if not (source.lower().endswith(".jsonl") and os.path.isfile(source)):
        return False
    try:
        with open(source, "rb") as stream:
            return list(json.loads(stream.readline()))[:2] == ["text", "time"]
    except (ValueError, TypeError):
        return False


def says_not_abusive(rows: Examples) -> np.ndarray:
    """bool [rows]. As a correction, such a row clears every label that it does not name."""
    overall = [label_named(label, [DEFAULT_LABEL]) is not None for label in rows.labels]
    return np.asarray((rows.targets[:, overall] == 0).any(axis=1))


def with_new_labels(
    rows: Examples, labels: Sequence[str], positive: Sequence[str] = ()
) -> Examples:
    """For `--add_labels`: a column is one of a model's `labels`, or else names a new one."""
    names = [label_named(column, labels) or column for column in rows.labels]
    if len(names) == len(positive) == 1 and fold(names[0]) in _NAMELESS:
        names = [label_named(positive[0], labels) or positive[0]]
    for name in (name for name in names if fold(name) in _NAMELESS and name not in labels):
        raise InputError(f"a new label takes its column's name, so rename {quoted(name)}")
    if len(set(names)) < len(names):
        raise InputError(f"two of the columns {listed(rows.labels)} stand for one label; keep one")
    added = [name for name in names if name not in labels]
    log.info("New labels: %s", listed(added) or "none, since the model has every one")
    return last_answers(replace(rows, labels=tuple(names)))


def last_answers(rows: Examples, correcting: np.ndarray | bool = True) -> Examples:
    """Without the answers that the last of a text's `correcting` rows contradicts, by label."""
    if not np.any(correcting):
        return rows
    targets = rows.targets.copy()
    for column in targets.T:
        answered = correcting & ~np.isnan(column)
        last = dict(zip(rows.fingerprints[answered].tolist(), column[answered], strict=True))
        standing = np.array([last.get(text, np.nan) for text in rows.fingerprints.tolist()])
        column[abs(column - standing) > 0] = np.nan
    clearing = np.flatnonzero(correcting & says_not_abusive(rows))
    cleared_at = dict(zip(rows.fingerprints[clearing].tolist(), clearing, strict=True))
    earlier = [n < cleared_at.get(text, 0) for n, text in enumerate(rows.fingerprints.tolist())]
    targets[np.array(earlier, bool)[:, None] & (targets > 0)] = np.nan
    overruled = np.isnan(targets) & ~np.isnan(rows.targets)
    if not overruled.any():
        return rows
    log.info("Leaving out %d answers that a later one for the same text overrules", overruled.sum())
    return replace(rows, targets=targets).take(~(overruled.any(1) & np.isnan(targets).all(1)))
