"""Verdicts on everyday comments, alone and among civil sentences.

tools/python -m tools.everyday [--model=NAME|DIR] [--input=everyday:test]

Each row of the input has a `text`, a `label` of 0 or 1, and a `kind`. `--input=written` is the
validation rows of the built-in models' written data.
"""

import argparse
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source
from mgel_tf.errors import InputError
from mgel_tf.evaluation.flagging import flagged
from mgel_tf.formatting import aligned
from mgel_tf.models import loading
from mgel_tf.presets import DEFAULT
from tools.built_in.model_labelled import rows_of

CIVIL = (
    "Thanks again for sharing the photos from the weekend.",
    "The weather here has been lovely all week.",
    "I found the second chapter much easier to follow.",
    "We should meet for coffee when the term is over.",
    "The library opens at nine on most weekdays.",
    "My sister has just started a new job in town.",
    "That recipe worked well with a little less sugar.",
    "The old bridge was rebuilt in stone after the flood.",
    "Please let me know if the link does not work.",
    "I hope that everyone has a restful holiday.",
)
_SENTENCES_IN_A_KB = 21
_MOST_LONG_POSTS = 100


def diluted(texts: Sequence[str], before: int, after: int) -> list[str]:
    """Each text as it is, even without a full stop, among that many civil sentences."""
    draw = random.Random(0)
    return [
        " ".join([*draw.choices(CIVIL, k=before), text, *draw.choices(CIVIL, k=after)])
        for text in texts
    ]


def _rows(source: str) -> list[Mapping[str, Any]]:
    if source != "written":
        return [row.cells for row in open_source(source, ReadOptions()).rows]
    held = rows_of("validation")
    random.Random(0).shuffle(held)
    return [{"text": row.text, "kind": row.kind, "label": "T" in row.letters} for row in held]


def figures(flags: Callable[[Sequence[str]], np.ndarray], source: str) -> Iterator[list[str]]:
    rows = _rows(source)
    texts, kinds = (np.array([row[name] for row in rows], object) for name in ("text", "kind"))
    abusive, found = np.array([int(row["label"]) == 1 for row in rows]), flags(texts.tolist())
    caught = texts[abusive & found].tolist()
    long = diluted(caught[:_MOST_LONG_POSTS], _SENTENCES_IN_A_KB, _SENTENCES_IN_A_KB)
    shares = {
        "right": found == abusive,
        "abusive, flagged": found[abusive],
        "harmless, flagged": found[~abusive],
        "still flagged before three civil sentences": flags(diluted(caught, 0, 3)),
        "still flagged after three": flags(diluted(caught, 3, 0)),
        "still flagged amid 2 KB of them": flags(long),
        **{f"{kind}, flagged": found[kinds == kind] for kind in dict.fromkeys(kinds)},
    }
    return ([name, f"{own.mean():.1%}", f"of {len(own)}"] for name, own in shares.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT)
    parser.add_argument("--input", action="append")
    given = parser.parse_args()
    try:
        model = loading.load(given.model)
        for source in given.input or ["everyday:test"]:
            rows = figures(lambda texts: flagged(model.predict(texts), model.thresholds), source)
            print(source, aligned(list(rows)), sep="\n")
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
