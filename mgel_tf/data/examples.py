"""Labelled texts in memory: what training and evaluation work on."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mgel_tf.data.labels import DEFAULT_LABEL, read_label
from mgel_tf.errors import InputError, quoted
from mgel_tf.text import Text, as_list, coarse_fingerprint, encode_all, fingerprint


@dataclass(frozen=True, eq=False)
class Examples:
    """A target is 0, 1, a fraction between them (a soft target), or NaN for unknown."""

    texts: Sequence[bytes]  # UTF-8
    labels: tuple[str, ...]
    targets: np.ndarray  # float32 [texts, labels]
    weights: np.ndarray | None = None  # how much each counts: [texts], or [texts, labels]

    @classmethod
    def of(
        cls,
        texts: Iterable[Text],
        labels: Iterable[Any] | Mapping[str, Iterable[Any]],
        soft: bool = False,
        weights: Iterable[float] | None = None,
    ) -> "Examples":
        """From one column of labels, or a mapping or table of named ones. Rows pair by position."""
        encoded, columns = encode_all(texts), label_columns(labels)
        if not columns:
            raise InputError("there are no labels; pass a sequence, or {name: sequence}")
        counts = None if weights is None else np.array(as_list(weights), np.float32)
        for name, values in [*columns.items(), ("weights", encoded if counts is None else counts)]:
            if len(values) != len(encoded):
                raise InputError(
                    f"there are {len(encoded):,} texts but {len(values):,} values of {quoted(name)}"
                )
        if counts is not None and not (
            counts.ndim == 1 and all(np.isfinite(counts) & (counts >= 0))
        ):
            raise InputError("each row's weight must be a number from 0 up")
        targets = [
            read_label(name, values, (), lambda row: f"row {row + 1}", soft)[0]
            for name, values in columns.items()
        ]
        return cls(encoded, tuple(columns), np.stack(targets, axis=1), counts)

    @classmethod
    def none(cls, labels: Sequence[str]) -> "Examples":
        return cls([], tuple(labels), np.empty((0, len(labels)), np.float32))

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: np.ndarray) -> "Examples":
        """The rows that a boolean mask or a list of positions selects."""
        positions = np.arange(len(self))[rows]
        texts = [self.texts[i] for i in positions]
        weights = None if self.weights is None else self.weights[positions]
        return Examples(texts, self.labels, self.targets[positions], weights)

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        """One after another. A label that a part lacks is unknown in its rows."""
        labels = tuple(dict.fromkeys(label for part in parts for label in part.labels))
        parts = [part.with_labels(labels) for part in parts]
        weighted = any(part.weights is not None for part in parts)
        return cls(
            [text for part in parts for text in part.texts],
            labels,
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.cell_weights for part in parts]) if weighted else None,
        )

    def hard(self) -> "Examples":
        """For measuring: a soft target of a half or more is positive."""
        targets = np.where(np.isnan(self.targets), self.targets, self.targets >= 0.5)
        return replace(self, targets=targets)

    @property
    def cell_weights(self) -> np.ndarray:
        """float32 [texts, labels]"""
        weights = np.asarray(1 if self.weights is None else self.weights.T, np.float32)
        return np.broadcast_to(weights, self.targets.T.shape).T

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """uint64 [texts], equal where two texts are the same."""
        return np.fromiter(map(fingerprint, self.texts), np.uint64, len(self))

    @cached_property
    def coarse_fingerprints(self) -> np.ndarray:
        """uint64 [texts], equal where two texts have the same letters and digits."""
        return np.fromiter(map(coarse_fingerprint, self.texts), np.uint64, len(self))

    @property
    def irregular(self) -> np.ndarray:
        """bool [texts]. MGEL calls a text irregular if it has a character of several bytes."""
        return np.array([not text.isascii() for text in self.texts], bool)

    def sha256(self) -> str:
        """It names checkpoints, so that of unweighted 0/1 labels must never change."""
        targets = np.nan_to_num(self.targets, nan=-1)
        digest = hashlib.sha256(targets.astype(np.int8).tobytes())
        if (targets % 1).any() or (self.cell_weights != 1).any():
            digest.update(targets.astype(np.float32).tobytes() + self.cell_weights.tobytes())
        for text in self.texts:
            digest.update(len(text).to_bytes(4, "little") + text)
        return digest.hexdigest()

    def one_class_labels(self) -> dict[str, str]:
        """For each label that lacks positive or negative rows, a sentence that says so."""
        negatives, positives = (both_sides(self.targets, self.cell_weights) > 0).sum(axis=1)
        return {
            label: f"label {quoted(label)} has {'one class only' if yes or no else 'no values'}"
            f" ({yes:,} positive and {no:,} negative rows)"
            for label, yes, no in zip(self.labels, positives, negatives, strict=True)
            if not (yes and no)
        }

    def require_both_classes(self) -> None:
        for fault in self.one_class_labels().values():
            raise InputError(f"{fault}; training needs examples of both")

    def with_labels(self, labels: Sequence[str]) -> "Examples":
        """The same rows under these labels, in this order. One that is new is unknown."""
        places = [self.labels.index(name) if name in self.labels else -1 for name in labels]

        def chosen(cells: np.ndarray, absent: float) -> np.ndarray:
            return np.where(np.array(places) < 0, absent, cells[:, places]).astype(np.float32)

        weights = None if self.weights is None else chosen(self.cell_weights, 1)
        return Examples(self.texts, tuple(labels), chosen(self.targets, np.nan), weights)


def label_columns(labels: Any) -> dict[str, list[Any]]:
    if hasattr(labels, "column_names"):  # an Arrow table
        labels = labels.to_pydict()
    if hasattr(labels, "keys") and getattr(labels, "ndim", 2) == 2:  # a pandas Series has keys too
        return {str(name): as_list(labels[name]) for name in labels}
    return {DEFAULT_LABEL: as_list(labels)}


def both_sides(targets: np.ndarray, weights: Any = 1) -> np.ndarray:
    """How much each target counts as negative and as positive, float32 [2, *targets.shape].

    A target of 0.7 is 0.3 of a negative row and 0.7 of a positive one. An unknown one is neither.
    """
    return np.nan_to_num(np.stack([1 - targets, targets]) * weights).astype(np.float32)
