"""Labelled texts in memory: what training and evaluation work on."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mgel_tf.data.labels import DEFAULT_LABEL, read_label
from mgel_tf.errors import InputError, quoted
from mgel_tf.text import Text, coarse_fingerprint, encode_all, fingerprint


@dataclass(frozen=True, eq=False)
class Examples:
    texts: Sequence[bytes]  # UTF-8
    labels: tuple[str, ...]
    targets: np.ndarray  # float32 [texts, labels]: 0, 1, or NaN for unknown

    @classmethod
    def of(
        cls, texts: Iterable[Text], labels: Iterable[Any] | Mapping[str, Iterable[Any]]
    ) -> "Examples":
        """From one sequence of labels, or from a mapping or data frame of named ones."""
        encoded = encode_all(texts)
        named: Any = labels if hasattr(labels, "keys") else {DEFAULT_LABEL: labels}
        columns = {str(name): list(named[name]) for name in named}
        if not columns:
            raise InputError("there are no labels; pass a sequence, or {name: sequence}")
        for name, values in columns.items():
            if len(values) != len(encoded):
                raise InputError(
                    f"there are {len(encoded):,} texts but {len(values):,} values of {quoted(name)}"
                )
        targets = [
            read_label(name, values, (), lambda row: f"row {row + 1}")[0]
            for name, values in columns.items()
        ]
        return cls(encoded, tuple(columns), np.stack(targets, axis=1))

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: np.ndarray) -> "Examples":
        """The rows that a boolean mask or a list of positions selects."""
        positions = np.arange(len(self))[rows]
        return Examples([self.texts[i] for i in positions], self.labels, self.targets[positions])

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
        digest = hashlib.sha256(np.nan_to_num(self.targets, nan=-1).astype(np.int8).tobytes())
        for text in self.texts:
            digest.update(len(text).to_bytes(4, "little") + text)
        return digest.hexdigest()

    def one_class_labels(self) -> dict[str, str]:
        """For each label that lacks positive or negative rows, a sentence that says so."""
        positives, negatives = (self.targets == 1).sum(axis=0), (self.targets == 0).sum(axis=0)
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
        columns, unknown = (
            dict(zip(self.labels, self.targets.T, strict=True)),
            np.full(len(self), np.nan),
        )
        targets = np.stack([columns.get(label, unknown) for label in labels], axis=1)
        return Examples(self.texts, tuple(labels), targets.astype(np.float32))
