"""The rows that `multilingual` learns from: the English ones, and those of other languages."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source
from tools.built_in import derived, model_labelled
from tools.built_in.label_maps import BENIGN, JIGSAW, TOXICITY, examples, joined
from tools.built_in.multilingual.label_maps import CHAT, EVERYDAY, LABEL_MAPS, TWEETS, read_corpora
from tools.built_in.reserved import reserved_fingerprints
from tools.built_in.rows import LABELLED, WRITTEN, Rows, Sources, unreserved
from tools.sampling import sample

WRITTEN_ABROAD, AMONG_CIVIL, QUIET = "written_abroad", "among_civil_abroad", "everyday_abroad"
MENTIONS_ABROAD = "mentions_abroad"
_VALIDATION_ROWS = {  # at most
    **dict.fromkeys(LABEL_MAPS, 500),
    **{JIGSAW: 3000, LABELLED: 800, "dynahate": 500, "mentions": 500, "tatoeba": 1500, CHAT: 600},
}


def read_rows(english: Rows, options: ReadOptions, reserve: Sequence[str] = ()) -> Rows:
    """`english` has the graded targets."""
    public = read_corpora("validation", options) | english.validation
    validation = {
        n: public[n].take(sample(len(public[n]), most)) for n, most in _VALIDATION_ROWS.items()
    }
    validation[QUIET] = joined([validation.pop("tatoeba"), validation.pop(CHAT)])
    validation[WRITTEN] = joined([english.validation[WRITTEN], _written("validation")])
    reserved = reserved_fingerprints(options, JIGSAW, reserve, multilingual=True)
    held = [*public.values(), *read_corpora("test", options).values(), validation[WRITTEN]]
    reserved = np.append(reserved, joined(held).coarse_fingerprints)
    own = read_corpora("train", options) | {WRITTEN_ABROAD: _written("train")}
    own[TWEETS] = _without_rude(own[TWEETS], joined(own[n] for n in (*LABEL_MAPS, WRITTEN_ABROAD)))
    own |= {AMONG_CIVIL: _among_civil(), MENTIONS_ABROAD: _mentions()}
    sources = unreserved(english.sources | own, reserved)
    return Rows(_whole(english, sources, options, reserved), sources, validation)


def _written(split: str) -> Examples:
    return joined(model_labelled.written(split, code) for code in model_labelled.languages())


def _without_rude(rows: Examples, labelled: Examples) -> Examples:
    """Less the rows with a word that mostly stands in abusive ones."""

    def words(text: bytes) -> set[str]:
        return set(re.findall(r"\w+", text.decode().lower()))

    abusive = labelled.take(labelled.targets[:, TOXICITY] > 0.3)
    every, bad = (Counter(w for t in own.texts for w in words(t)) for own in (labelled, abusive))
    rude = {word for word, count in bad.items() if count >= 3 and count >= 0.8 * every[word]}
    return rows.take(np.array([rude.isdisjoint(words(text)) for text in rows.texts]))


def _among_civil() -> Examples:
    """Each written row beside harmless ones of its own language."""
    written = (model_labelled.written("train", code) for code in model_labelled.languages())
    return joined(derived.among_civil(rows, rows) for rows in written)


def _mentions() -> Examples:
    """The harmless written rows that name an identity, whole and in runs of one to three words."""
    found = []
    for code in model_labelled.languages():
        for row in model_labelled.rows_of("train", code):
            if (row.letters, row.kind) == ("-", "identity"):
                words = row.text.split()
                runs = (words[at : at + size] for at in range(len(words)) for size in (1, 2, 3))
                found += [row.text, *map(" ".join, runs)]
    return examples((text.encode(), BENIGN) for text in dict.fromkeys(found) if len(text) > 3)


def _whole(english: Rows, sources: Sources, options: ReadOptions, reserved: np.ndarray) -> Examples:
    """With the corpora's own marks, since `evaluate` knows a training text by them too."""
    parts = [english.whole, sources[WRITTEN_ABROAD]]
    for table in (open_source(f"{name}:train", options) for name in LABEL_MAPS | EVERYDAY):
        texts = [table.text(row) for row in table.rows]
        parts.append(Examples.of(texts, {"toxicity": [None] * len(texts)}))
    whole = Examples.joined(parts)
    return whole.take(~np.isin(whole.coarse_fingerprints, reserved))
