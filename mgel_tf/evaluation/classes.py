"""The answer of a model of several classes, and its confusion matrix."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.evaluation.metrics import Ranking

CLASS_METRICS = ("precision", "recall", "f1", "roc_auc")


def likeliest(labels: Sequence[str], scores: Sequence[float]) -> str:
    return labels[int(np.argmax(scores))]


def with_class(row: Mapping[str, Any], classes: bool) -> dict[str, Any]:
    """A result row, with "class" if its scores are those of classes."""
    scores = row["scores"]
    return {**row, "class": likeliest([*scores], [*scores.values()])} if classes else dict(row)


def class_figures(labels: Sequence[str], scores: np.ndarray, rows: Examples) -> dict[str, Any]:
    """For the likeliest class. "confusion" counts rows, [true class][predicted class].

    It is empty if no row has a class.
    """
    targets = rows.with_labels(labels).targets
    if not (known := (targets >= 0).any(axis=1)).any():
        return {}
    truth, scores = targets[known].argmax(axis=1), scores[known]
    chosen, confusion = scores.argmax(axis=1), np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (truth, chosen), 1)

    def one(number: int) -> dict[str, float]:
        found = Ranking(truth == number, (chosen == number).astype(np.float32)).metrics(0.5)
        found["roc_auc"] = Ranking(truth == number, scores[:, number]).metrics(0.5)["roc_auc"]
        return {"rows": int(confusion[number].sum())} | {key: found[key] for key in CLASS_METRICS}

    each = {label: one(number) for number, label in enumerate(labels)}
    return {
        "names": list(labels),
        "confusion": confusion.tolist(),
        "accuracy": float((truth == chosen).mean()),
        # As in scikit-learn, over the classes that are true or predicted somewhere.
        "macro_f1": float(np.mean([each[labels[n]]["f1"] for n in np.union1d(truth, chosen)])),
        "by_class": each,
    }
