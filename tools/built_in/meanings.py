"""What each corpus's labels say about the six built-in ones. What they do not say stays unknown."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source, read_examples

LABELS = ("toxicity", "severe_toxicity", "identity_attack", "insult", "profanity", "threat")
JIGSAW, CLEAN_SENTENCES = "jigsaw_toxic_part", "toxic_spans_sentences"
MENTIONS = "identity_bias_debiasing"
Said = Mapping[str, int]
_HATE, _NO_HATE, _TOXIC = {"identity_attack": 1}, {"identity_attack": 0}, {"toxicity": 1}
_THREAT = {"threat": 1, "toxicity": 1}
_SENTENCE = re.compile(r"[^\s.!?][^.!?\n]{15,}[.!?]*")


def _hate(cell: Any) -> Said:
    return _HATE if str(cell) == "1" else _NO_HATE


def _hatemoji(cells: Mapping[str, Any]) -> Said:
    return {**_hate(cells["label_gold"]), **(_THREAT if "threat" in cells["type"] else {})}


def _cad(cells: Mapping[str, Any]) -> Said:
    kinds = cells["labels"]
    person = {"insult": 1} if "Person" in kinds else {}
    group = _HATE if "Identity" in kinds else {} if "Affiliation" in kinds else _NO_HATE
    return {**group, **person, **(_TOXIC if "Abuse" in kinds else {})}


def _edos(cells: Mapping[str, Any]) -> Said:
    """A text that is not sexist may attack another identity."""
    threat = _THREAT if cells["label_vector"].startswith("1.1") else {}
    return {**_HATE, **threat} if cells["label_sexist"] == "sexist" else {}


MEANINGS: dict[str, Callable[[Mapping[str, Any]], Said]] = {
    "dynahate": lambda cells: _hate(cells["label"]),
    "hatemoji": _hatemoji,
    "hatexplain": lambda cells: (_NO_HATE, _TOXIC, _HATE)[int(cells["label"])],
    "cad": _cad,
    "measuring_hate_speech_part": lambda cells: _hate(cells["label"]),
    "edos": _edos,
    "toxic_spans": lambda _: _TOXIC,
    "fox_news": lambda cells: _TOXIC if str(cells["label"]) == "1" else _NO_HATE,
    MENTIONS: lambda _: dict.fromkeys(LABELS, 0),
}


def read_corpora(split: str, options: ReadOptions) -> dict[str, Examples]:
    corpora = {JIGSAW: read_examples(f"{JIGSAW}:{split}", options, quiet=True).with_labels(LABELS)}
    for name, meaning in MEANINGS.items():
        table = open_source(f"{name}:{split}", options)
        corpora[name] = _examples([(table.text(row), meaning(row.cells)) for row in table.rows])
    rows = open_source(f"toxic_spans:{split}", options).rows
    unmarked = [(text, _NO_HATE) for row in rows for text in _unmarked_sentences(row.cells)]
    return corpora | {CLEAN_SENTENCES: _examples(unmarked)}


def _unmarked_sentences(cells: Mapping[str, Any]) -> Iterator[bytes]:
    """Every comment there is toxic. Without these, a model would learn that news comments are."""
    marked = set(json.loads(cells["spans"]))
    for sentence in _SENTENCE.finditer(cells["text"]) if marked else ():
        if marked.isdisjoint(range(*sentence.span())):
            yield sentence[0].encode()


def _examples(rows: Sequence[tuple[bytes, Said]]) -> Examples:
    targets = [[said.get(label, np.nan) for label in LABELS] for _, said in rows]
    return Examples([text for text, _ in rows], LABELS, np.array(targets, np.float32))
