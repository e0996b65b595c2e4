"""Fills in toxicity where a corpus speaks only of hate. These cells are model-labelled.

Jigsaw alone teaches that naming an identity is toxic. The hate corpora have the harmless mentions
that would correct this, but their "not hateful" may be rude. So a model of Jigsaw judges those
rows with the identity words taken out, and only its clear verdicts are kept.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mgel_tf.data.examples import Examples
from tools.built_in.label_maps import LABELS

_CLEAN, _RUDE = 0.2, 0.85
_TOXICITY, _HATE = LABELS.index("toxicity"), LABELS.index("identity_attack")
IDENTITIES = re.compile(
    rb"(?i)\b(?:gay|lesbian|(?:homo|bi|hetero|a|trans)sexual(?:ity)?|queer|straight|trans(?:gender)?"
    rb"|lgbtq?|non-?binary|wom[ae]n|m[ae]n|(?:fe)?male|girl|boy|feminist|black|white|brown|asian"
    rb"|african|arab|indian|mexican|latin[oax]|hispanic|chinese|pakistani|polish|irish|roma"
    rb"|jew(?:ish)?|muslim|islam(?:ic)?|christian|catholic|hindu|sikh|atheist|immigrant|migrant"
    rb"|refugee|foreigner|disabled|autistic|blind|deaf|old|elderly)s?\b"
)

Teacher = Callable[[Sequence[bytes]], np.ndarray]  # texts to scores, [texts, labels]


def judged(rows: Examples, teacher: Teacher) -> Examples:
    """A hateful row is never judged clean."""
    targets = rows.targets.copy()
    (open_rows,) = np.nonzero(np.isnan(targets[:, _TOXICITY]))
    scores = teacher([IDENTITIES.sub(b"", rows.texts[row]) for row in open_rows.tolist()])[
        :, _TOXICITY
    ]
    targets[open_rows[scores >= _RUDE], _TOXICITY] = 1
    targets[open_rows[(scores < _CLEAN) & (targets[open_rows, _HATE] != 1)], _TOXICITY] = 0
    return replace(rows, targets=targets)


def with_implied(rows: Examples) -> Examples:
    """A text that is not toxic is no insult, profanity or threat. It may still be hateful."""
    targets = rows.targets.copy()
    implied = (targets[:, [_TOXICITY]] == 0) & np.isnan(targets)
    implied[:, _HATE] = False
    targets[implied] = 0
    return replace(rows, targets=targets)


def with_hate_toxic(rows: Examples) -> Examples:
    """For a model that reads meaning. One that counts words would blame the identities."""
    targets = rows.targets.copy()
    targets[(targets[:, _HATE] == 1) & np.isnan(targets[:, _TOXICITY]), _TOXICITY] = 1
    return replace(rows, targets=targets)
