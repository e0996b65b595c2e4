"""Targets in which our labels say what is abuse, and Detoxify's scores grade it.

Yes-or-no labels leave a model unsure how to rank ordinary talk, and Detoxify ranks that well. It
knows hate, identities and negation badly. So it has the lesser share of a target, reads a text
without its identity words, and never sees a written row.
"""

import random
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from mgel_tf.data.examples import Examples
from mgel_tf.models import loading
from mgel_tf.workflows.teaching import Teacher
from tools.built_in import mixes
from tools.built_in.label_maps import HATE, LABELS, TOXICITY
from tools.built_in.model_labelled import SWEARING
from tools.built_in.pseudo_labels import IDENTITIES
from tools.built_in.rows import WRITTEN, Sources

TEACHER = "hf://unitary/toxic-bert"
_SHARE = 0.3  # of a target, so that friendly swearing gets about 0.4
_SHARE_IN_ABUSE = 0.1  # it misses the abuse that has no rude word
_TEMPERATURE = 2  # most of its scores are too near 0 to teach their order
_HATE_AS_TOXICITY = 0.8  # much of it is politely worded
_DRESSED = 0.12
_BEFORE = (b"@user ", b"@user ", b"@user @user ", b"@user @user @user @user ", b"@sam_92 ")
_AFTER = (b"", b"", b"", b" url", b" @user", b" #news", " 😂".encode(), " 🤔🤔".encode())


def graded(sources: Mapping[str, Examples], cache: str) -> Sources:
    """The sources with those targets. One that is taught is split in two."""
    teacher, found = Teacher(loading.read(TEACHER), cache=cache), {}
    for name, rows in sources.items():
        if name in mixes.TAUGHT:
            taught = mixes.mixed({name: mixes.TAUGHT[name]}, sources)
            found[mixes.taught(name)] = _blended(taught, teacher)
            rows = rows.take(~np.isin(rows.fingerprints, taught.fingerprints))
        found[name] = rows if name == WRITTEN else _regraded(rows)
    return found


def dressed(rows: Examples) -> Examples:
    """Some rows as tweets. Most real tweets here are hateful, so a mention would be a sign."""
    draw = random.Random(0)

    def dress(text: bytes) -> bytes:
        return draw.choice(_BEFORE) + text + draw.choice(_AFTER)

    return replace(rows, texts=[dress(t) if draw.random() < _DRESSED else t for t in rows.texts])


def _blended(rows: Examples, teacher: Teacher) -> Examples:
    texts = [IDENTITIES.sub(b"", text) for text in rows.texts]
    scores, targets = teacher.labelled(texts, LABELS).targets, rows.targets.copy()
    scores = expit(logit(scores) / _TEMPERATURE)
    shares = np.where(targets[:, TOXICITY] > 0.5, _SHARE_IN_ABUSE, _SHARE)
    targets[:, TOXICITY] += shares * (scores[:, TOXICITY] - targets[:, TOXICITY])
    return replace(rows, targets=targets)


def _regraded(rows: Examples) -> Examples:
    """What the teacher's share would do to swearing and to polite hate, without asking it."""
    targets = rows.targets.copy()
    toxicity = targets[:, TOXICITY]
    toxicity[toxicity == np.float32(SWEARING)] += _SHARE * (0.9 - SWEARING)
    toxicity[(targets[:, HATE] == 1) & (toxicity < 1)] = _HATE_AS_TOXICITY
    return replace(rows, targets=targets)
