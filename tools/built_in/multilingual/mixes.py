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
from tools.built_in.multilingual.rows import AMONG_CIVIL, MENTIONS_ABROAD, WRITTEN_ABROAD
from tools.built_in.rows import LABELLED, SHORT, WRITTEN

_ENGLISH = {
    WRITTEN: Part(3600, 4200),
    taught(LABELLED): Part(1500, 3500),
    taught(TWEETS): Part(40, 700),
    LABELLED: Part(1500, 1000, 160),
    JIGSAW: Part(1400, 2400),
    "addressed": Part(0, 1500, 130),
    "dynahate": Part(2400, 1900, 120),
    "toxic_spans": Part(600, 0, 160),
    "marked": Part(400, 0, 160),
    "among_civil": Part(400, 200, 160),
    "swapped": Part(0, 400, 90),
    "described": Part(0, 500, 100),
    "fragments": Part(0, 300),
}
SUBWORD = {
    **_ENGLISH,
    WRITTEN_ABROAD: Part(9500, 11_000, 384),
    AMONG_CIVIL: Part(900, 500, 240),
    "tatoeba": Part(0, 3500),
    label_maps.CHAT: Part(0, 2000),
    label_maps.TWEETS: Part(0, 2500),
    "offendes": Part(1600, 2400, 220),
    "told_br": Part(1700, 2500, 160),
    "germeval2018": Part(900, 1100, 200),
    "germeval2019": Part(500, 700, 200),
    "gahd": Part(1400, 1600, 150),
    "mlma": Part(800, 600),
    "cyberagression_ado": Part(600, 800),
    "ru_toxic": Part(1500, 2000, 300),
    "offenseval_tr": Part(2600, 3700, 180),
    "poleval2019": Part(750, 1400),
    "lhsab": Part(1000, 1300),
    "macd_hi": Part(1600, 1800, 260),
    "kmhas": Part(1400, 1600, 160),
    "ko_curse": Part(700, 1000, 160),
    "cold_zh": Part(1500, 1700, 160),
}
# The hate corpora teach that naming an identity is hate. This undoes it, among some of each corpus.
SECOND_STAGE = {
    **{n: Part(p.abusive // 7, p.others // 7, min(p.most_bytes, 200)) for n, p in SUBWORD.items()},
    WRITTEN: Part(1200, 1400),
    WRITTEN_ABROAD: Part(3800, 4400),
    MENTIONS_ABROAD: Part(0, 3500),
    "mentions": Part(0, 2000),
    "swapped": Part(0, 800, 70),
    "described": Part(0, 700, 70),
    "dynahate": Part(2800, 1800, 80),
    "gahd": Part(1000, 900, 100),
}
_EVERYDAY = {"tatoeba": Part(0, 12_000), label_maps.CHAT: Part(0, 6000)}  # for NBLR
_WHOLE = {  # for NBLR, with a row's weight
    **{WRITTEN_ABROAD: 2, MENTIONS_ABROAD: 0.7, label_maps.TWEETS: 1},
    **{SHORT: 1, "mentions": 1, "swapped": 0.3, "described": 0.3},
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
    whole = [
        replace(sources[name], weights=np.full(len(sources[name]), weight, np.float32))
        for name, weight in _WHOLE.items()
    ]
    return in_tenths(Examples.joined([*corpora, *whole, mixed(_ENGLISH | _EVERYDAY, sources)]))
