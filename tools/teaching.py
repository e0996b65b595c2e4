"""How near an NBLR comes to its teacher, from a few labelled rows and a pile of unlabelled ones.

tools/python -m tools.teaching [--rows=100] [--texts=10000] [CORPUS ...]

The teacher is an NBLR too. It learns one half of the training rows. The student's labelled rows
and its pile come from the other half, so the teacher has seen none of them.
"""

import argparse

import numpy as np

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.formatting import aligned, figure
from mgel_tf.models import loading
from mgel_tf.models.registry import load_config
from mgel_tf.workflows.teaching import Teacher
from mgel_tf.workflows.training import train_on_all


def compared(corpus: str, count: int, most: int) -> list[str]:
    pool, measured = (
        read_examples(f"{corpus}:{part}", ReadOptions()) for part in ("train", "validation")
    )
    pool, config = pool.with_labels(pool.labels[:1]), load_config("nblr")
    halves = np.array_split(np.random.RandomState(0).permutation(len(pool)), 2)
    taught_on, rest = (half[:most] for half in halves)
    few, pile = pool.take(rest[:count]), pool.take(rest[count:]).texts
    teacher = train_on_all(config, pool.take(taught_on))
    models = train_on_all(config, few), train_on_all(config, few, Teacher(teacher, pile)), teacher
    scores = (loading.build(model).predict(measured.texts)[:, 0] for model in models)
    areas = (Ranking(measured.targets[:, 0], own).metrics(0.5)["roc_auc"] for own in scores)
    return [corpus, f"{len(pile):,}", *map(figure, areas)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["waseem_twitter", "olid", "cold_zh"])
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--texts", type=int, default=10_000, help="the most in each half")
    given = parser.parse_args()
    rows = [compared(corpus, given.rows, given.texts) for corpus in given.corpora]
    print(aligned([["ROC AUC", "unlabelled", "alone", "taught", "teacher"], *rows]))


if __name__ == "__main__":
    main()
