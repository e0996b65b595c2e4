"""MGEL's Table 1, with duplicates and the overlap between splits."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from mgel_tf.data.examples import Examples


def describe(examples: Examples) -> dict[str, Any]:
    """Shares are from 0 to 1."""
    irregular = examples.irregular
    _, group = np.unique(examples.fingerprints, return_inverse=True)
    return {
        "rows": len(examples),
        "irregular": int(irregular.sum()),
        "irregular_share": float(irregular.mean()),
        "duplicates": len(examples) - int(group.max()) - 1,
        "labels": {
            label: _describe_label(targets, irregular, group)
            for label, targets in zip(examples.labels, examples.targets.T, strict=True)
        },
    }


def overlaps(parts: Mapping[str, Examples]) -> list[dict[str, Any]]:
    """For each pair of parts, how many rows of the later one are also in the earlier one."""
    return [
        {
            "part": later,
            "rows": len(parts[later]),
            "also_in": earlier,
            "shared": int(np.isin(parts[later].fingerprints, parts[earlier].fingerprints).sum()),
        }
        for earlier, later in combinations(parts, 2)
    ]


def _describe_label(
    targets: np.ndarray, irregular: np.ndarray, group: np.ndarray
) -> dict[str, Any]:
    return {
        "abusive": int((targets == 1).sum()),
        "clean": int((targets == 0).sum()),
        "unknown": int(np.isnan(targets).sum()),
        "abusive_share": _share(targets),
        "abusive_share_of_irregular": _share(targets[irregular]),
        "conflicts": len(np.intersect1d(group[targets == 1], group[targets == 0])),
    }


def _share(targets: np.ndarray) -> float | None:
    known = targets[~np.isnan(targets)]
    return float(known.mean(dtype=float)) if len(known) else None
