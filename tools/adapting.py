"""Does `train --init` on a few rows beat the model as it is, and a new one on the same rows?

tools/python -m tools.adapting [--model=NAME|DIR] [--rows=500] [--split=validation|test] CORPUS ...
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.data.splits import hold_out
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.formatting import aligned, figure
from mgel_tf.models import learning, loading
from mgel_tf.models.registry import load_config
from mgel_tf.training.run import Run
from mgel_tf.workflows import adapting

DRAWS = 3


def areas(model: str, corpus: str, count: int, split: str) -> np.ndarray:
    """The mean ROC AUC of the model as it is, of a new NBLR, and of the adapted model."""
    start, found = loading.read(model), []
    pool, measured = (
        read_examples(f"{corpus}:{part}", ReadOptions(), start.labels) for part in ("train", split)
    )
    for seed in range(DRAWS):
        parts = hold_out(pool.take(np.random.RandomState(seed).permutation(len(pool))[:count]), 0)
        with tempfile.TemporaryDirectory() as folder:
            adapted = adapting.adapt_and_save(start, *parts, Run(), Path(folder), False)
        models = loading.build(start), learning.fit(load_config("nblr"), *parts), adapted
        scores = (each.predict(measured.texts)[:, 0] for each in models)
        found.append([Ranking(measured.targets[:, 0], s).metrics(0.5)["roc_auc"] for s in scores])
    return np.mean(found, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", metavar="CORPUS")
    parser.add_argument("--model", default="fast")
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--split", choices=("validation", "test"), default="validation")
    given = parser.parse_args()
    rows = [
        [c, *map(figure, areas(given.model, c, given.rows, given.split))] for c in given.corpora
    ]
    print(aligned([["ROC AUC", "unadapted", "from nothing", "adapted"], *rows]))


if __name__ == "__main__":
    main()
