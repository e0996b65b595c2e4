"""Runs to means and deviations."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mgel_tf.experiments.rows import Published, Setting
from mgel_tf.experiments.runner import Result

METRICS = ("roc_auc", "pr_auc", "mcc", "f1")
Line = dict[str, Any]


def summarize(name: str, setting: Setting, results: Sequence[Result], split: str) -> Iterator[Line]:
    """A line for each label, and then the same for each member of an ensemble."""
    labels = dict.fromkeys(label for result in results for label in result["labels"])
    for label in labels:
        yield {
            "name": f"{name}: {label}" if len(labels) > 1 else name,
            "label": label,
            **dataclasses.asdict(setting),
            "runs": len(results),
            "rows": min(result["labels"].get(label, {"rows": 0})["rows"] for result in results),
            "parameters": round(np.mean([result["parameters"] for result in results])),
            "longest_seconds": max(result["seconds"] for result in results),
            "all": _spreads([result["labels"].get(label, {}) for result in results]),
            "tuned": _spreads([result["tuned"].get(label, {}) for result in results]),
            "irregular": _spreads([result["irregular"].get(label, {}) for result in results]),
            "model": name,
            "classes": _spreads([r["classes"] for r in results])
            if results[0].get("classes")
            else {},
            "headline": setting.headline,
            "row_hashes": [result["data"][split]["sha256"] for result in results],
            "each": {
                metric: [result["tuned"].get(label, {}).get(metric) for result in results]
                for metric in ("roc_auc", "macro_f1")
            },
        }
    for member in results[0].get("members", ()):
        own = [result | result["members"][member] | {"seconds": math.nan} for result in results]
        yield from summarize(f"{name} / {member}", Setting(setting.corpus), own, split)


def _spreads(runs: Sequence[dict[str, float]]) -> dict[str, dict[str, float]]:
    """The sample deviation, which one run does not have."""
    metrics = [field.name for field in dataclasses.fields(Published)]
    table = np.array([[run.get(metric) for run in runs] for metric in metrics], float)
    return {
        metric: {"mean": row.mean(), "deviation": row.std(ddof=1) if len(row) > 1 else math.nan}
        for metric, row in zip(metrics, table, strict=True)
    }
