"""Does `train --init` on a few rows beat the model as it is, and a new one on the same rows?

tools/python -m tools.fine_tuning [--model=NAME|DIR] [--rows=500] [--split=test] CORPUS ...
"""

import argparse

import numpy as np

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.formatting import aligned, figure
from mgel_tf.models import loading
from mgel_tf.models.registry import load_config
from mgel_tf.workflows.fine_tuning import fine_tune
from mgel_tf.workflows.training import train_on_all

DRAWS = 3


def areas(model: str, corpus: str, count: int, split: str) -> np.ndarray:
    """The mean ROC AUC of the model as it is, of a new NBLR, and of the fine-tuned model."""
    start, found = loading.read(model), []
    pool, measured = (
        read_examples(f"{corpus}:{part}", ReadOptions(), start.labels) for part in ("train", split)
    )
    for seed in range(DRAWS):
        rows = pool.take(np.random.RandomState(seed).permutation(len(pool))[:count])
        new = train_on_all(load_config("nblr"), rows)
        models = map(loading.build, (start, new, fine_tune(start, rows).artifact))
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
    print(aligned([["ROC AUC", "as it is", "from nothing", "fine-tuned"], *rows]))


if __name__ == "__main__":
    main()
