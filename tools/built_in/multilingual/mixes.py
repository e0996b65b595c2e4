"""How much of each source `multilingual` sees.

The corpora's rates of abuse run from 9% to 76%. Here every language has about a third, with its
everyday text, so that a language is no sign of abuse.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mgel_tf.data.examples import Examples
from tools.built_in.label_maps import JIGSAW, TOXICITY, TWEETS
from tools.built_in.mixes import Part, in_tenths, mixed, taught
from tools.built_in.multilingual import label_maps
from tools.built_in.multilingual.rows import AMONG_CIVIL, WRITTEN_ABROAD
from tools.built_in.passages import sentences_of
from tools.built_in.rows import LABELLED, WRITTEN

_ENGLISH = {
    WRITTEN: Part(6000, 7000),
    taught(LABELLED): Part(2000, 5500),
    taught(TWEETS): Part(50, 1500),
    JIGSAW: Part(3500, 6500),
    sentences_of(JIGSAW): Part(0, 2000, 160),
    "dynahate": Part(4000, 3500, 140),
    "toxic_spans": Part(1000, 0),
    "among_civil": Part(1000, 600),
    "swapped": Part(0, 800),
    "mentions": Part(0, 600),
    "fragments": Part(0, 600),
}
_EVERYDAY = {"tatoeba": Part(0, 7000), label_maps.CHAT: Part(0, 4000)}
SUBWORD = {
    **_ENGLISH,
    **_EVERYDAY,
    WRITTEN_ABROAD: Part(15_000, 18_000, 384),
    AMONG_CIVIL: Part(2200, 1500, 300),
    label_maps.TWEETS: Part(0, 4500),
    "offendes": Part(2200, 4500),
    "told_br": Part(2200, 4500),
    "germeval2018": Part(1300, 2000),
    "germeval2019": Part(800, 1300),
    "gahd": Part(2200, 2800, 200),
    "mlma": Part(1300, 1000),
    "cyberagression_ado": Part(900, 1400),
    "ru_toxic": Part(2500, 4000, 384),
    "offenseval_tr": Part(4000, 7000),
    "poleval2019": Part(1100, 2600),
    "lhsab": Part(1600, 2400),
    "macd_hi": Part(2800, 3600, 300),
    "kmhas": Part(2300, 3200),
    "ko_curse": Part(1100, 2000),
    "cold_zh": Part(2400, 3200, 200),
}
_ABUSIVE_SHARE, _MOST_WEIGHT = 1 / 3, 12_000  # of a corpus, for NBLR


def weighted(sources: Mapping[str, Examples]) -> Examples:
    """NBLR can afford every row of the corpora."""

    def evened(rows: Examples) -> Examples:
        abusive = rows.targets[:, TOXICITY] > 0.5
        share = abusive.mean()
        weights = np.where(abusive, _ABUSIVE_SHARE / share, (1 - _ABUSIVE_SHARE) / (1 - share))
        weights *= min(1, _MOST_WEIGHT / len(rows))
        return replace(rows, weights=weights.astype(np.float32))

    corpora = [evened(sources[name]) for name in label_maps.LABEL_MAPS]
    whole = [sources[name] for name in (WRITTEN_ABROAD, label_maps.TWEETS)]
    return in_tenths(Examples.joined([*corpora, *whole, mixed(_ENGLISH | _EVERYDAY, sources)]))
