"""A model as plain values. Nothing here imports TensorFlow."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mgel_tf.config.sections import Config
from mgel_tf.evaluation.scales import Scale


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

    @property
    def parameters(self) -> int:
        own = sum(
            array.size
            for name, array in self.arrays.items()
            if name.startswith(("weights", "head"))
        )
        return own + sum(member.parameters for member in self.members.values())
