"""How much of each source a member sees. A CPU has time for some 400,000 short rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mgel_tf.data.examples import Examples
from tools.built_in.label_maps import JIGSAW, MENTIONS, TOXICITY, TWEETS, joined
from tools.built_in.passages import MOST_BYTES, sentences_of
from tools.built_in.rows import LABELLED, LONG, SHORT, WRITTEN


class Part(NamedTuple):
    """How many abusive rows and others. Past what there is, rows come again."""

    abusive: int
    others: int
    most_bytes: int = MOST_BYTES


TAUGHT = {  # the rows that Detoxify scores, at some 30 a second on a core
    LABELLED: Part(3500, 11_000, 180),
    TWEETS: Part(40, 2300),
    "conda": Part(0, 1000),
    "cad": Part(500, 1200, 200),
    "toxic_spans": Part(800, 0, 160),
}


def taught(source: str) -> str:
    return f"{source}_taught"


SUBWORD = {
    WRITTEN: Part(42_000, 48_000),
    "written_sentences": Part(0, 2000),
    taught(LABELLED): Part(8000, 28_000),
    taught(TWEETS): Part(120, 7000),
    taught("conda"): Part(0, 2000),
    taught("cad"): Part(1000, 2400),
    taught("toxic_spans"): Part(1600, 0),
    LABELLED: Part(13_000, 22_000),
    "among_civil": Part(12_000, 7000, 160),
    JIGSAW: Part(5000, 20_000),
    sentences_of(JIGSAW): Part(0, 22_000, 160),
    "dynahate": Part(21_000, 15_000, 160),
    "hatemoji": Part(3000, 2800),
    "hatexplain": Part(2000, 1000, 160),
    "cad": Part(1000, 2500),
    "measuring_hate_speech_part": Part(3200, 3200, 160),
    "edos": Part(1500, 1000, 160),
    "toxic_spans": Part(4000, 0),
    sentences_of("toxic_spans"): Part(0, 5500),
    "fox_news": Part(250, 600),
    MENTIONS: Part(0, 1900),
    "conda": Part(300, 7000),
    "convabuse": Part(0, 800),
    "goemotions": Part(0, 16_000),
    "xpersona": Part(0, 3300),
    "tatoeba": Part(0, 5000, 80),
    "mentions": Part(0, 3500),
    "swapped": Part(0, 5500),
    "fragments": Part(0, 5500),
}
SMALL = SUBWORD | {
    JIGSAW: Part(5000, 23_000),
    sentences_of(JIGSAW): Part(0, 30_000, 160),
    "goemotions": Part(0, 24_000),
}
# Long comments hold most of Jigsaw's words, and NBLR can afford them.
_NBLR_WEIGHTS = {SHORT: 1, LONG: 1, WRITTEN: 1, "mentions": 1, taught(TWEETS): 1}
_OTHERS_WEIGHT = 0.25
_NOT_FOR_NBLR = (JIGSAW, sentences_of(JIGSAW), "among_civil", "paradetox")


def mixed(parts: Mapping[str, Part], sources: Mapping[str, Examples]) -> Examples:
    draw, chosen = np.random.RandomState(0), []
    for name, part in parts.items():
        rows = sources[name]
        short = np.array([len(text) <= part.most_bytes for text in rows.texts])
        abusive = rows.targets[:, TOXICITY] > 0.5
        for side, count in ((abusive, part.abusive), (~abusive, part.others)):
            order = draw.permutation(np.flatnonzero(short & side))
            chosen.append(rows.take(np.resize(order, count if len(order) else 0)))
    return joined(chosen)


def weighted(sources: Mapping[str, Examples]) -> Examples:
    parts = [
        replace(own, weights=np.full(len(own), _NBLR_WEIGHTS.get(name, _OTHERS_WEIGHT), np.float32))
        for name, own in sources.items()
        if name not in _NOT_FOR_NBLR
    ]
    return in_tenths(Examples.joined(parts))


def in_tenths(rows: Examples) -> Examples:
    """For NBLR, whose solver takes each soft target as two rows."""
    return replace(rows, targets=np.floor(rows.targets * 10 + 0.01) / 10)
