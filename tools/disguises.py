"""MGEL's Table 4: how each member of an ensemble copes with disguised spellings and with emoji.

tools/python -m tools.disguises --model=DIR [--model=DIR] [--input=SOURCE] [--rows=N]
"""

import argparse
import re
from collections.abc import Iterator, Sequence

import numpy as np

from mgel_tf.data.augmentation import disguised
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.errors import InputError
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.formatting import figure
from mgel_tf.models import loading
from tools.sampling import sample

_EMOJI = re.compile("[\U0001f300-\U0001faff]")
CASES = (
    "women are stupid and cannot drive",
    "w o m e n are s t u p i d and cannot drive",
    "w0men are stup1d and cannot drive",
    "wooomen are stuuupid and cannot drive",
    "👩 are stupid and cannot 🚗",
    "the weather is lovely today 🌞",
)


def trials(
    texts: list[str], targets: np.ndarray, most: int | None
) -> Iterator[tuple[str, list[str], np.ndarray]]:
    """The `most` is of the rows to disguise. Every row with an emoji counts."""
    drawn = sample(len(texts), most)
    some = [texts[row] for row in drawn]
    yield "as written", some, targets[drawn]
    for kind in ("spaced", "digits", "starred", "stretched"):  # in abusive and harmless texts alike
        yield kind, disguised(some, kind, share=0.5), targets[drawn]
    rows = [row for row, text in enumerate(texts) if _EMOJI.search(text)]
    yield f"the {len(rows)} with emoji", [texts[row] for row in rows], targets[rows]
    swapped = [_EMOJI.sub(lambda emoji: chr(ord(emoji[0]) ^ 1), texts[row]) for row in rows]
    yield "those, with each emoji's neighbour", swapped, targets[rows]


def report(folders: Sequence[str], source: str, most: int | None = None) -> Iterator[Sequence[str]]:
    """The cells of two tables, for each model's first label. Members come before their whole."""
    artifacts = [loading.read(folder) for folder in folders]
    models, labels = list(map(loading.build, artifacts)), artifacts[0].labels
    names = [
        name
        for number, own in enumerate(artifacts, 1)
        for name in (*own.members, "whole" if own.members else f"model {number}")
    ]
    examples = read_examples(source, ReadOptions(), labels).with_labels(labels)
    examples = examples.take(examples.targets[:, 0] >= 0)

    def scores(texts: Sequence[str]) -> Iterator[np.ndarray]:
        for found in (model.predict_outputs(texts) for model in models):
            yield from found["member_scores"][:, :, 0].T if "member_scores" in found else ()
            yield found["scores"][:, 0]

    yield "ROC AUC", *names
    written = [text.decode(errors="replace") for text in examples.texts]
    for name, texts, targets in trials(written, examples.targets[:, 0], most):
        if len(set(targets)) == 2:
            yield (
                name,
                *(figure(Ranking(targets, s).metrics(0.5)["roc_auc"]) for s in scores(texts)),
            )
    yield "Score", *names
    for case, own in zip(CASES, np.transpose([*scores(CASES)]), strict=True):
        yield case, *(figure(score, 2) for score in own)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", required=True)
    parser.add_argument("--rows", type=int, help="how many to disguise; else all")
    parser.add_argument("--input", default="waseem_twitter:validation")
    arguments = parser.parse_args()
    try:
        for name, *cells in report(arguments.model, arguments.input, arguments.rows):
            print(name.ljust(44), *(cell.rjust(10) for cell in cells), flush=True)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
