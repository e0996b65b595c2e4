"""The expected calibration error of each label on Jigsaw's rows, at the natural rate of abuse.

tools/python -m tools.calibration [--model=NAME|DIR] [--split=validation|test]
"""

import argparse

import numpy as np

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.errors import InputError
from mgel_tf.formatting import aligned, figure
from mgel_tf.models import loading
from mgel_tf.presets import DEFAULT

NATURAL_RATE = 0.096  # of toxic comments in all of Jigsaw's training file
_BINS = 15


def natural_weights(targets: np.ndarray, label: int) -> np.ndarray:
    """Of each row that has the label, so that toxic ones, in column 0, are at the natural rate."""
    known, toxic = targets[:, label] >= 0, targets[:, 0] == 1
    rate = toxic[known].mean()
    return known * np.where(toxic, NATURAL_RATE / rate, (1 - NATURAL_RATE) / (1 - rate))


def calibration_error(truths: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """The mean gap between score and share of positives, over bins of equal width."""
    bins = np.minimum(scores * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, weights * (scores - truths))).sum() / weights.sum())


def errors(name: str, split: str) -> dict[str, float]:
    model = loading.load(name)
    rows = read_examples(f"jigsaw_toxic_part:{split}", ReadOptions()).with_labels(model.labels)
    scores, targets = model.predict(rows.texts), rows.targets
    return {
        label: calibration_error(targets[:, n] == 1, scores[:, n], natural_weights(targets, n))
        for n, label in enumerate(model.labels)
        if (targets[:, n] >= 0).any()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT)
    parser.add_argument("--split", choices=("validation", "test"), default="validation")
    given = parser.parse_args()
    try:
        print(aligned([[n, figure(e)] for n, e in errors(given.model, given.split).items()]))
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
