"""Which rows a network sees. The encoder's are few and short, so that a CPU can train it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mgel_tf.data.examples import Examples
from tools.built_in import harmless
from tools.built_in.completing import with_hate_toxic
from tools.built_in.label_maps import CLEAN_SENTENCES, JIGSAW, MENTIONS, joined


class Part(NamedTuple):
    """How many rows with and without a positive label. Past what there is, rows come again."""

    abusive: int
    others: int
    most_bytes: int


ENCODER = {
    JIGSAW: Part(8000, 14_000, 512),
    "dynahate": Part(28_000, 28_000, 180),
    "hatemoji": Part(3000, 3000, 180),
    "hatexplain": Part(2500, 2000, 200),
    "cad": Part(2400, 4000, 250),
    "measuring_hate_speech_part": Part(4000, 4500, 200),
    "edos": Part(2000, 2500, 200),
    "toxic_spans": Part(4000, 0, 200),
    CLEAN_SENTENCES: Part(0, 5000, 200),
    "fox_news": Part(300, 700, 300),
    MENTIONS: Part(0, 2200, 300),
}
# A short last stage, in which an eighth of the above meets the rows of `harmless`.
_REPLAYED = 8
LAST_STAGE = {
    **{n: Part(p.abusive // _REPLAYED, p.others // _REPLAYED, 160) for n, p in ENCODER.items()},
    "dynahate": Part(3500, 1500, 120),
    "mentions": Part(0, 900, 120),
    "swapped": Part(0, 2000, 120),
    "fragments": Part(0, 1100, 120),
}


def last_stage(corpora: Mapping[str, Examples]) -> Examples:
    identities = harmless.identities_in(list(corpora["dynahate"].texts))
    made = {
        "mentions": harmless.mentions(corpora[MENTIONS]),
        "swapped": harmless.swapped(joined([corpora["dynahate"], corpora[MENTIONS]]), identities),
        "fragments": harmless.fragments(corpora[JIGSAW]),
    }
    return mixed({**corpora, **made}, LAST_STAGE)


def mixed(corpora: Mapping[str, Examples], parts: Mapping[str, Part]) -> Examples:
    draw, chosen = np.random.RandomState(0), []
    for name, part in parts.items():
        rows = corpora[name]
        short = np.array([len(text) <= part.most_bytes for text in rows.texts])
        abusive = (rows.targets == 1).any(axis=1)
        for side, count in ((abusive, part.abusive), (~abusive, part.others)):
            order = draw.permutation(np.flatnonzero(short & side))
            chosen.append(rows.take(np.resize(order, count)))
    return with_hate_toxic(joined(chosen))
