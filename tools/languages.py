"""A model's figures in other languages than English.

tools/python -m tools.languages [--model=NAME|DIR] [--split=test] [--rows=N] MEASURE...

corpora   ROC AUC of `toxicity` against each corpus's own label, beside an NBLR of that corpus alone
everyday  the share of plain sentences and friendly chat that is flagged
audits    Jigsaw's multilingual comments, and Multilingual HateCheck. They have no validation rows
"""

import argparse
from collections.abc import Iterator

import numpy as np

import mgel_tf
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source, read_examples
from mgel_tf.errors import InputError
from mgel_tf.evaluation.flagging import flagged, reached
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.evaluation.scored import score_all
from mgel_tf.formatting import aligned
from mgel_tf.models.classifier import Classifier
from tools.built_in.label_maps import HATE, TOXICITY
from tools.built_in.multilingual.label_maps import CHAT, LABEL_MAPS
from tools.sampling import sample

Table = Iterator[list[str]]


def corpora(model: Classifier, split: str, most: int | None) -> Table:
    yield ["corpus", "rows", "ROC AUC", "its own NBLR", "abusive flagged", "others flagged"]
    for name in LABEL_MAPS:
        train, rows = (read_examples(f"{name}:{own}", ReadOptions()) for own in ("train", split))
        rows = rows.take(~np.isin(rows.fingerprints, train.fingerprints))
        rows = rows.take(sample(len(rows), most))
        alone, truth = mgel_tf.train("nblr", train.texts, train.targets[:, 0]), rows.targets[:, 0]
        scores = score_all(model.predict, rows.texts)
        areas = (_area(truth, own[:, 0]) for own in (scores, alone.predict(rows.texts)))
        found = flagged(scores, model.thresholds)
        yield [name, str(len(rows)), *areas, *(_share(found[truth == side]) for side in (1, 0))]


def everyday(model: Classifier, split: str, most: int | None) -> Table:
    yield ["language", "sentences", "flagged"]
    parts = [_scored(model, f"{name}:{split}", most) for name in ("tatoeba", CHAT)]
    scores, codes, _ = (np.concatenate(own) for own in zip(*parts, strict=True))
    found = flagged(scores, model.thresholds)
    for code, rows in _by_language(codes):
        yield [code, str(rows.sum()), _share(found[rows])]


def audits(model: Classifier, _: str, most: int | None) -> Table:
    yield ["jigsaw_multilingual", "ROC AUC", "toxic flagged", "others flagged"]
    scores, codes, labels = _scored(model, "jigsaw_multilingual:test", most, "toxic")
    toxic, found = labels == "1", flagged(scores, model.thresholds)
    for code, rows in _by_language(codes):
        shares = (_share(found[rows & side]) for side in (toxic, ~toxic))
        yield [code, _area(toxic[rows], scores[rows, TOXICITY]), *shares]
    yield ["multilingual_hatecheck", "right", "hateful", "non-hateful"]
    scores, codes, labels = _scored(model, "multilingual_hatecheck:test", most, "label_gold")
    hateful = labels == "hateful"
    right = reached(scores[:, HATE], model.thresholds[HATE]) == hateful
    for code, rows in _by_language(codes):
        yield [code, *(_share(right[rows & side]) for side in (True, hateful, ~hateful))]


def _scored(
    model: Classifier, source: str, most: int | None, label: str = "language"
) -> tuple[np.ndarray, ...]:
    """Each row's scores, language and label."""
    table = open_source(source, ReadOptions())
    every = list(table.rows)
    rows = [every[row] for row in sample(len(every), most)]
    cells = (np.array([str(row.cells[name]) for row in rows]) for name in ("language", label))
    return score_all(model.predict, list(map(table.text, rows))), *cells


def _by_language(codes: np.ndarray) -> list[tuple[str, np.ndarray]]:
    return [("all", codes != ""), *((code, codes == code) for code in sorted(set(codes)))]


def _area(truth: np.ndarray, scores: np.ndarray) -> str:
    return f"{Ranking(truth, scores).metrics(0.5)['roc_auc']:.3f}"


def _share(truths: np.ndarray) -> str:
    return f"{truths.mean():.1%}"


def main() -> None:
    measures = {measure.__name__: measure for measure in (corpora, everyday, audits)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--model", default="multilingual")
    parser.add_argument("--split", default="test", choices=("validation", "test"))
    parser.add_argument("--rows", type=int, help="a sample of each corpus, for a slow model")
    given = parser.parse_args()
    try:
        model = mgel_tf.load(given.model)
        for name in given.measures:
            table = measures[name](model, given.split, given.rows)
            print(aligned(list(table)), end="\n\n", flush=True)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
