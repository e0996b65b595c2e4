"""How scores on Perspective's scale agree with Perspective's own, on comments never trained on.

tools/python -m tools.agreement [--model=NAME|DIR]
"""

import argparse

import numpy as np
from scipy.stats import spearmanr

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source
from mgel_tf.evaluation.scales import rescaled
from mgel_tf.formatting import aligned, figure
from mgel_tf.models import loading
from mgel_tf.presets import DEFAULT

COLUMNS = ("TOXICITY@6", "SEVERE_TOXICITY@2", "IDENTITY_ATTACK", "INSULT", "PROFANITY", "THREAT")
_ACTED_ON = 0.8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT)
    artifact = loading.read(parser.parse_args().model)
    rows = [row.cells for row in open_source("perspective_scores:test", ReadOptions()).rows]
    seen = artifact.trained_on([row["comment_text"] for row in rows])
    rows = [row for row, known in zip(rows, seen, strict=True) if not known]
    scores = loading.build(artifact).predict([row["comment_text"] for row in rows])
    table = [[f"{len(rows):,} rows", "Spearman", "mean gap", "theirs >= 0.8", "ours", "both"]]
    for column in COLUMNS:
        label = column.partition("@")[0].lower()
        if label in artifact.labels:
            ours = rescaled(scores[:, artifact.labels.index(label)], artifact.scales.get(label))
            theirs = np.array([float(row[column]) for row in rows])
            figures = spearmanr(ours, theirs).statistic, np.abs(ours - theirs).mean()
            counts = ((s >= _ACTED_ON).sum() for s in (theirs, ours, np.minimum(ours, theirs)))
            table.append([label, *(figure(value, 2) for value in figures), *counts])
    print(aligned(table))


if __name__ == "__main__":
    main()
