"""How much of each source a member sees. A CPU has time for some 250,000 short rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mgel_tf.data.examples import Examples
from tools.built_in.label_maps import JIGSAW, MENTIONS, PROFANITY, TOXICITY, TWEETS, joined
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
    WRITTEN: Part(22_000, 27_000),
    "written_sentences": Part(0, 1500),
    taught(LABELLED): Part(5000, 17_000),
    taught(TWEETS): Part(120, 4600),
    taught("conda"): Part(0, 1500),
    taught("cad"): Part(800, 1800),
    taught("toxic_spans"): Part(1200, 0),
    LABELLED: Part(9000, 11_000),
    "among_civil": Part(6000, 3000, 150),
    JIGSAW: Part(3000, 7000),
    sentences_of(JIGSAW): Part(0, 5000, 140),
    "addressed": Part(0, 13_000, 130),
    "dynahate": Part(12_500, 9000, 150),
    "hatemoji": Part(2000, 1600),
    "hatexplain": Part(1000, 500, 140),
    "cad": Part(1000, 2000, 200),
    "measuring_hate_speech_part": Part(2000, 2000, 140),
    "edos": Part(1000, 700, 140),
    "toxic_spans": Part(3000, 0),
    "marked": Part(2000, 0, 180),
    sentences_of("toxic_spans"): Part(0, 4000, 160),
    "fox_news": Part(250, 600),
    MENTIONS: Part(0, 800),
    "conda": Part(400, 5000),
    "convabuse": Part(0, 800),
    "goemotions": Part(0, 9000),
    "xpersona": Part(0, 1500),
    "tatoeba": Part(0, 2500, 80),
    "mentions": Part(0, 3000),
    "swapped": Part(0, 4000, 90),
    "described": Part(0, 3500, 100),
    "fragments": Part(0, 3500),
}
# An encoder ranks as its last rows did, so these are mostly real, and graded by the teacher.
SECOND_STAGE = {
    WRITTEN: Part(3000, 4500),
    taught(LABELLED): Part(3500, 11_000),
    taught(TWEETS): Part(80, 3000),
    taught("conda"): Part(0, 1000),
    taught("cad"): Part(500, 1200),
    taught("toxic_spans"): Part(800, 0),
    SHORT: Part(2500, 3000, 160),
    "toxic_spans": Part(600, 0, 160),
    "marked": Part(700, 0, 140),
    "dynahate": Part(3000, 2600, 110),
    "hatemoji": Part(300, 300),
    "among_civil": Part(400, 200, 130),
    "tatoeba": Part(0, 400, 80),
    "mentions": Part(0, 1200),
    "swapped": Part(0, 1200, 60),
    "described": Part(0, 600, 70),
    "fragments": Part(0, 400),
}
SMALL = SUBWORD | {
    WRITTEN: Part(30_000, 36_000),
    "among_civil": Part(10_000, 6000, 160),
    JIGSAW: Part(4500, 20_000),
    sentences_of(JIGSAW): Part(0, 20_000, 160),
    "addressed": Part(0, 20_000, 160),
    "dynahate": Part(15_000, 11_000, 160),
    "goemotions": Part(0, 22_000),
    "tatoeba": Part(0, 5000, 80),
    "mentions": Part(0, 5000),
    "swapped": Part(0, 7000, 160),
    "described": Part(0, 5500),
    "fragments": Part(0, 6000),
}
# NBLR's weights for a source's `toxicity`, and for its other labels. Its `toxicity` keeps near to
# what raters call toxic, which ranks real comments better than the networks' own labels do.
# Long comments hold most of Jigsaw's words, and it can afford them.
_NBLR_WEIGHTS = {
    **dict.fromkeys((SHORT, LONG, "mentions", taught(TWEETS)), (1, 1)),
    **dict.fromkeys(("toxic_spans", taught("toxic_spans"), "marked"), (1, 0.25)),
    **dict.fromkeys((LABELLED, taught(LABELLED), "fragments", "tatoeba"), (0.1, 0.25)),
    **dict.fromkeys(("dynahate", "hatemoji", "hatexplain", "edos"), (0.02, 0.25)),
    "measuring_hate_speech_part": (0.02, 0.25),
    WRITTEN: (0.3, 1),
}
_OTHER_WEIGHTS = (0.25, 0.25)
_NOT_FOR_NBLR = (JIGSAW, sentences_of(JIGSAW), "addressed", "among_civil", "paradetox")
_SWEARING_FOR_NBLR = 0.65  # as `toxicity`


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
    parts = []
    for name, own in sources.items():
        if name not in _NOT_FOR_NBLR:
            toxicity, others = _NBLR_WEIGHTS.get(name, _OTHER_WEIGHTS)
            weights, targets = np.full_like(own.targets, others), own.targets.copy()
            weights[:, TOXICITY], swearing = toxicity, targets[:, PROFANITY] > 0.5
            targets[swearing, TOXICITY] = np.fmax(targets[swearing, TOXICITY], _SWEARING_FOR_NBLR)
            parts.append(replace(own, targets=targets, weights=weights))
    return in_tenths(Examples.joined(parts))


def in_tenths(rows: Examples) -> Examples:
    """For NBLR, whose solver takes each soft target as two rows."""
    return replace(rows, targets=np.floor(rows.targets * 10 + 0.01) / 10)
