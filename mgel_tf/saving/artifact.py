"""A model as plain values. Nothing here imports TensorFlow."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mgel_tf.config.sections import Config
from mgel_tf.evaluation.scales import Scale
from mgel_tf.text import Text, coarse_fingerprint, fingerprint

ENCODER_METADATA = "encoder.json"
PRETRAINING_TEXTS = "pretraining_texts"  # among an encoder's arrays: their sorted fingerprints


@dataclass(frozen=True, eq=False)
class Artifact:
    """All that a model is, as plain values."""

    config: Config
    labels: tuple[str, ...]
    thresholds: tuple[float, ...]
    data: Mapping[str, Any]  # the row count and hash of what it was trained and validated on
    seen: np.ndarray  # the sorted fingerprints of its training texts
    arrays: Mapping[str, np.ndarray]
    members: Mapping[str, "Artifact"] = dataclasses.field(default_factory=dict)
    scales: Mapping[str, Scale] = dataclasses.field(default_factory=dict)  # to Perspective's
    coarse_seen: bool = False  # whether `seen` has coarse fingerprints, as before format 3

    @property
    def languages(self) -> tuple[str, ...]:
        return self.config.languages

    @property
    def benign(self) -> np.ndarray:
        """bool [labels]: the classes, such as "none", that stand beside abusive ones."""
        positive = self.config.positive or self.labels
        return np.array([label not in positive for label in self.labels])

    def trained_on(self, texts: Sequence[Text]) -> np.ndarray:
        """bool [texts]. A model that grew out of an older one has fingerprints of both kinds."""
        kinds = (fingerprint, coarse_fingerprint) if self._any_coarse else (fingerprint,)
        found = [np.fromiter(map(kind, texts), np.uint64, len(texts)) for kind in kinds]
        return np.logical_or.reduce(np.isin(found, self.seen))

    def trained_or_pretrained_on(self, texts: Sequence[Text]) -> np.ndarray:
        """bool [texts]. The texts that `pretrain` was given count too, though it saw no label."""
        known = self.trained_on(texts)
        if pretrained := self._pretraining_texts:
            own = np.fromiter(map(fingerprint, texts), np.uint64, len(texts))
            known |= np.isin(own, np.concatenate(pretrained))
        return known

    @property
    def _pretraining_texts(self) -> list[np.ndarray]:
        own = [self.arrays[PRETRAINING_TEXTS]] if PRETRAINING_TEXTS in self.arrays else []
        return own + [a for member in self.members.values() for a in member._pretraining_texts]

    @property
    def _any_coarse(self) -> bool:
        return self.coarse_seen or any(member._any_coarse for member in self.members.values())

    def same_as(self, other: "Artifact") -> bool:
        """Whether the two give the same scores and flags."""
        return (
            (self.config, self.labels, self.thresholds)
            == (other.config, other.labels, other.thresholds)
            and (self.arrays.keys(), self.members.keys())
            == (other.arrays.keys(), other.members.keys())
            and all(a.tobytes() == other.arrays[name].tobytes() for name, a in self.arrays.items())
            and all(own.same_as(other.members[name]) for name, own in self.members.items())
        )

    @property
    def parameters(self) -> int:
        own = sum(array.size for name, array in self.arrays.items() if name.startswith("weights"))
        return own + sum(member.parameters for member in self.members.values())
