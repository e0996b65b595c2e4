"""Measures the moderation loop: corrections, picked rows, and what a large policy costs.

tools/python -m tools.moderation [--model=NAME|DIR] [--corrections=FILE] [corrections pick policy]
"""

import argparse
import json
import random
import string
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.data.training_rows import read_training_rows
from mgel_tf.evaluation.flagging import flagged
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.featurizers.normalization.dictionary import word_list
from mgel_tf.formatting import aligned, figure
from mgel_tf.models import loading
from mgel_tf.models.classifier import Classifier
from mgel_tf.moderation.picking import pick
from mgel_tf.moderation.policy import Policy
from mgel_tf.text import decode_all
from mgel_tf.workflows.correcting import are_right
from mgel_tf.workflows.fine_tuning import fine_tune
from mgel_tf.workflows.init import starting_point

COMMENTS = ("jigsaw_toxic_part", "cad", "olid", "conda")  # 500 validation rows of each
WORDS, CORRECTIONS = 10_000, 100_000


def sample(source: str, labels: tuple[str, ...], count: int, seed: int = 0) -> Examples:
    rows = read_examples(source, ReadOptions(), labels, quiet=True)
    return rows.take(np.random.RandomState(seed).permutation(len(rows))[:count])


def comments() -> list[str]:
    return decode_all([text for c in COMMENTS for text in sample(f"{c}:validation", (), 500).texts])


def corrections(model: Classifier, given: argparse.Namespace) -> None:
    """The neighbours are the corrected texts, each with one of its words replaced by "water"."""
    start = starting_point(model.artifact, None, {})
    rows = read_training_rows([given.corrections], ReadOptions(), start.labels)
    seconds, trained = timed(lambda: fine_tune(start, rows))
    new = loading.build(trained.artifact)
    neighbours = [
        " ".join([*words[:at], "water", *words[at + 1 :]])
        for words in map(str.split, decode_all(rows.texts))
        for at in range(len(words))
    ]
    before, after = (are_right(own.artifact, rows).sum() for own in (model, new))
    print(f"Of {len(rows)} corrections, {before} were right, and {after} are. {seconds:.0f} CPU s")
    for name, texts in (("other comments", comments()), ("neighbours", neighbours)):
        was, now = (flagged(own.predict(texts), own.thresholds) for own in (model, new))
        print(f"Verdicts that change on {len(texts):,} {name}: {(was != now).mean():.2%}")


def picking(model: Classifier, given: argparse.Namespace) -> None:
    """Each draw is a new pile from the training split. Both choices are made from it."""
    start = starting_point(model.artifact, None, {})
    lines = [["PR AUC", "known", "as it is", "random", "picked", "picked is higher in"]]
    for corpus in ("conda", "olid"):
        measured = sample(f"{corpus}:{given.split}", start.labels, given.measured)

        def area(own: Classifier, rows: Examples = measured) -> float:
            scores = own.predict(rows.texts)[:, own.labels.index(rows.labels[0])]
            return Ranking(rows.targets[:, 0], scores).metrics(0.5)["pr_auc"]

        found = []
        for draw in range(given.draws):
            pile = sample(f"{corpus}:train", start.labels, given.pile, draw)
            choices = (
                np.arange(300),
                np.array(pick(start, pile.texts, model.predict(pile.texts), 300)),
            )
            tuned = (fine_tune(start, pile.take(rows)).artifact for rows in choices)
            found.append([area(loading.build(own)) for own in tuned])
        wins = f"{sum(picked > chance for chance, picked in found)} of {given.draws}"
        areas = map(figure, [area(model), *np.mean(found, axis=0)])
        lines.append([corpus, f"{start.trained_on(pile.texts).mean():.0%}", *areas, wins])
    print(aligned(lines), '"Known" is how much of the pile the model was trained on.', sep="\n")


def policy(model: Classifier, given: argparse.Namespace) -> None:
    """The rules' own time is set beside the scoring's, since their sum would hide it in noise."""
    texts = comments()
    model.predict(texts[:50])
    scoring, scores = timed(lambda: model.predict(texts))
    print(f"Scoring: {scoring / len(texts) * 1e6:,.0f} CPU microseconds a comment")
    for name, more in (("words and corrections", ""), ("and languages", 'languages = ["en"]')):
        with tempfile.TemporaryDirectory() as folder:
            path = large_policy(Path(folder), more)
            loading_time, rules = timed(lambda path=path: Policy.load(path, model))
            loading_time += timed(rules.warm_up)[0]
            own, _ = timed(lambda r=rules: (r.to_score(texts), r.judge(model, texts, scores)))
        print(f"With {name}: {own / scoring:.1%} more, after {loading_time:.1f} s to load")


def large_policy(folder: Path, more: str) -> Path:
    """Half of its words are rare real ones, and half are made up. A tenth are phrases."""
    draw = random.Random(0)
    words = draw.sample([word for word in word_list("rare") if len(word) > 4], WORDS // 2)
    words += ["".join(draw.choices(string.ascii_lowercase, k=8)) for _ in words]
    words[::10] = [f"{draw.choice(['the', 'you', 'go'])} {word}" for word in words[::10]]
    draw.shuffle(words)
    rows = (
        {"text": f"comment {n} {draw.choice(words)}", "toxicity": n % 2} for n in range(CORRECTIONS)
    )
    (folder / "corrections.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    allow, block = (json.dumps(own) for own in (words[:1000], words[1000:]))
    (folder / "policy.toml").write_text(
        f'allow = {allow}\nblock = {block}\ncorrections = "corrections.jsonl"\n{more}\n'
        "review.toxicity = 0.3\nhide.toxicity = 0.9\n"
    )
    return folder / "policy.toml"


def timed(work: Callable[..., Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def main() -> None:
    parts = {"corrections": corrections, "pick": picking, "policy": policy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), help="all, unless named")
    parser.add_argument("--model", default="fast")
    parser.add_argument("--corrections", default="docs/sample/corrections.jsonl")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--pile", type=int, default=5000, help="rows to pick from")
    parser.add_argument("--measured", type=int, default=3000, help="rows, at most")
    parser.add_argument("--split", choices=("validation", "test"), default="validation")
    given = parser.parse_args()
    model = loading.load(given.model)
    for part in [parts[name] for name in given.parts or parts]:
        part(model, given)


if __name__ == "__main__":
    main()
