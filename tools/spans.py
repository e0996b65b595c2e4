"""How well `--explain` finds the spans that people marked as toxic (SemEval 2021, task 5).

tools/python -m tools.spans [--model=NAME|DIR] [--split=validation|test] [--rows=N]
"""

import argparse
import json
import random

import numpy as np

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source
from mgel_tf.errors import InputError
from mgel_tf.models import loading
from mgel_tf.presets import DEFAULT


def f1(found: set[int], marked: set[int]) -> float:
    """Over one text's character offsets. Where nothing is marked, finding nothing is right."""
    return 2 * len(found & marked) / (len(found) + len(marked)) if found or marked else 1.0


def span_f1(model: str, split: str, most: int | None = None) -> float:
    """The mean over texts. The spans of all labels count, as they do when highlighted."""
    rows = [row.cells for row in open_source(f"toxic_spans:{split}", ReadOptions()).rows]
    rows = random.Random(0).sample(rows, min(most or len(rows), len(rows)))
    found = (
        {at for span in spans for at in range(span["start"], span["end"])}
        for spans in loading.load(model).explain([row["text"] for row in rows])
    )
    return float(np.mean(list(map(f1, found, (set(json.loads(row["spans"])) for row in rows)))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT)
    parser.add_argument("--split", choices=("validation", "test"), default="validation")
    parser.add_argument("--rows", type=int, help="a sample, for a slow model")
    arguments = parser.parse_args()
    try:
        print(f"{span_f1(arguments.model, arguments.split, arguments.rows):.4f}")
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
