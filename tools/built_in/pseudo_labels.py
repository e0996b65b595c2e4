"""Fills in what a corpus does not say. These cells are model-labelled.

The language model's label comes first. Where there is none, a teacher judges the text with its
identity words taken out, since a model of Jigsaw takes the naming of an identity for abuse.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mgel_tf.data.examples import Examples
from tools.built_in import model_labelled
from tools.built_in.label_maps import HATE, INSULT, LABELS, PROFANITY, THREAT, TOXICITY, Said

IDENTITIES = re.compile(
    rb"(?i)\b(?:gay|lesbian|(?:homo|bi|hetero|a|trans)sexual(?:ity)?|queer|straight|trans(?:gender)?"
    rb"|lgbtq?|non-?binary|wom[ae]n|m[ae]n|(?:fe)?male|girl|boy|feminist|black|white|brown|asian"
    rb"|african|arab|indian|mexican|latin[oax]|hispanic|chinese|pakistani|polish|irish|roma"
    rb"|jew(?:ish)?|muslim|islam(?:ic)?|christian|catholic|hindu|sikh|atheist|immigrant|migrant"
    rb"|refugee|foreigner|disabled|autistic|blind|deaf|old|elderly)s?\b"
)
_RATERS = 0.3  # of a cell that both they and the language model speak for
_HATE_AS_TOXICITY = 0.9  # much of it is politely worded
_CLEAR = 0.1
_NO_HATE_AS_TOXICITY = 0.5  # of the teacher's score, which takes counter-speech for abuse

Teacher = Callable[[Sequence[bytes]], np.ndarray]  # texts to scores, [texts, labels]


def with_model_labels(rows: Examples, labels: Mapping[str, Said]) -> Examples:
    targets = rows.targets.copy()
    for row, text in enumerate(rows.texts):
        if said := labels.get(model_labelled.key(text)):
            own = np.array([said[label] for label in LABELS])
            blend = np.where(np.isnan(targets[row]), own, own + _RATERS * (targets[row] - own))
            # The corpora call all swearing toxic, and we do not.
            targets[row] = own if own[TOXICITY] == model_labelled.SWEARING else blend
    return replace(rows, targets=targets)


def with_hate_toxic(rows: Examples) -> Examples:
    targets = rows.targets.copy()
    targets[(targets[:, HATE] == 1) & np.isnan(targets[:, TOXICITY]), TOXICITY] = _HATE_AS_TOXICITY
    return replace(rows, targets=targets)


def with_teachers_labels(rows: Examples, teacher: Teacher) -> Examples:
    """Of a text that is not clearly civil, little but swearing is taken."""
    (open_rows,) = np.nonzero(np.isnan(rows.targets).any(axis=1))
    if not len(open_rows):
        return rows
    scores = teacher([IDENTITIES.sub(b"", rows.texts[row]) for row in open_rows.tolist()])
    targets, own = rows.targets.copy(), rows.targets[open_rows]
    civil = ~(own > 0.5).any(axis=1) & ((scores[:, TOXICITY] < _CLEAR) | (own[:, TOXICITY] == 0))
    taken = np.repeat(civil[:, None], len(LABELS), axis=1)
    taken[:, PROFANITY] = True
    taken[:, [INSULT, THREAT]] |= scores[:, [INSULT, THREAT]] < _CLEAR / 2
    # Left unknown, these would teach that whatever a hate corpus's writers write is toxic.
    doubtful = (own[:, HATE] == 0) & ~civil
    scores[doubtful, TOXICITY] *= _NO_HATE_AS_TOXICITY
    taken[doubtful, TOXICITY] = True
    targets[open_rows] = np.where(np.isnan(own) & taken, scores, own)
    return replace(rows, targets=targets)
