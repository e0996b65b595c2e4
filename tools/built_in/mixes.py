"""How much of each source a member sees. A CPU has time for some 300,000 short rows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mgel_tf.data.examples import Examples
from tools.built_in.label_maps import JIGSAW, MENTIONS, joined
from tools.built_in.passages import MOST_BYTES, sentences_of
from tools.built_in.rows import LABELLED, WRITTEN


class Part(NamedTuple):
    """How many abusive rows and others. Past what there is, rows come again."""

    abusive: int
    others: int
    most_bytes: int = MOST_BYTES


ENCODER = {
    WRITTEN: Part(22_000, 28_000),
    "written_sentences": Part(0, 2000),
    LABELLED: Part(22_000, 28_000),
    "among_civil": Part(5000, 4000, 180),
    JIGSAW: Part(3500, 12_000),
    sentences_of(JIGSAW): Part(0, 10_000, 160),
    "dynahate": Part(20_000, 20_000, 160),
    "hatemoji": Part(2500, 2500),
    "hatexplain": Part(2000, 1000, 160),
    "cad": Part(1200, 3000),
    "measuring_hate_speech_part": Part(3000, 3500, 160),
    "edos": Part(1500, 1000, 160),
    "toxic_spans": Part(4500, 0),
    sentences_of("toxic_spans"): Part(0, 4000),
    "fox_news": Part(250, 600),
    MENTIONS: Part(0, 1500),
    "conda": Part(0, 6000),
    "convabuse": Part(0, 800),
    "goemotions": Part(0, 14_000),
    "xpersona": Part(0, 3000),
    "tatoeba": Part(0, 4000, 80),
    "mentions": Part(0, 2500),
    "swapped": Part(0, 4000),
    "fragments": Part(0, 3000),
}


def mixed(sources: Mapping[str, Examples], parts: Mapping[str, Part]) -> Examples:
    draw, chosen = np.random.RandomState(0), []
    for name, part in parts.items():
        rows = sources[name]
        short = np.array([len(text) <= part.most_bytes for text in rows.texts])
        abusive = is_abusive(rows)
        for side, count in ((abusive, part.abusive), (~abusive, part.others)):
            order = draw.permutation(np.flatnonzero(short & side))
            chosen.append(rows.take(np.resize(order, count if len(order) else 0)))
    return joined(chosen)


def is_abusive(rows: Examples) -> np.ndarray:
    return np.asarray(rows.targets[:, 0] > 0.5)
