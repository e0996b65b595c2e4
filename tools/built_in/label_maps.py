"""What each corpus's labels say about the six built-in ones. What they do not say stays unknown."""

import re
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source, read_examples

LABELS = ("toxicity", "severe_toxicity", "identity_attack", "insult", "profanity", "threat")
TOXICITY, SEVERE, HATE, INSULT, PROFANITY, THREAT = range(len(LABELS))
JIGSAW, MENTIONS, TWEETS = "jigsaw_toxic_part", "identity_bias_debiasing", "umsab_tweets"
Said = Mapping[str, float]
BENIGN: Said = dict.fromkeys(LABELS, 0)
_HATE, _NO_HATE, _TOXIC = {"identity_attack": 1}, {"identity_attack": 0}, {"toxicity": 1}
_THREAT = {"threat": 1, "toxicity": 1}
_NAMES = b"Sam Priya Jordan Chen Maria Tom Aisha Kevin Olga Diego Emma Kofi".split()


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


def _conda(cells: Mapping[str, Any]) -> Said:
    """Its implicit toxicity is mostly "ez", which is neither."""
    return {"E": _TOXIC, "I": {}}.get(cells["intentClass"], {"toxicity": 0})


LABEL_MAPS: dict[str, Callable[[Mapping[str, Any]], Said]] = {
    "dynahate": lambda cells: _hate(cells["label"]),
    "hatemoji": _hatemoji,
    "hatexplain": lambda cells: (_NO_HATE, _TOXIC, _HATE)[int(cells["label"])],
    "cad": _cad,
    "measuring_hate_speech_part": lambda cells: _hate(cells["label"]),
    "edos": _edos,
    "toxic_spans": lambda _: _TOXIC,
    "fox_news": lambda cells: _TOXIC if str(cells["label"]) == "1" else _NO_HATE,
    MENTIONS: lambda _: BENIGN,
    "conda": _conda,
    "convabuse": lambda cells: {"toxicity": cells["abusive"]},
    "paradetox": lambda _: {},  # its toxic side is often mere swearing
    "goemotions": lambda _: {},
    "xpersona": lambda _: {},
    "tatoeba": lambda _: BENIGN,
}


def read_corpora(split: str, options: ReadOptions) -> dict[str, Examples]:
    corpora = {JIGSAW: read_examples(f"{JIGSAW}:{split}", options, quiet=True).with_labels(LABELS)}
    return corpora | {name: read_corpus(name, split, options) for name in LABEL_MAPS}


def read_corpus(name: str, split: str, options: ReadOptions) -> Examples:
    table, said = open_source(f"{name}:{split}", options), LABEL_MAPS.get(name, lambda _: {})
    return examples((_as_typed(name, table.text(row)), said(row.cells)) for row in table.rows)


def examples(rows: Iterable[tuple[bytes, Said]]) -> Examples:
    rows = list(rows)
    targets = [[said.get(label, np.nan) for label in LABELS] for _, said in rows]
    shaped = np.array(targets, np.float32).reshape(-1, len(LABELS))
    return Examples([text for text, _ in rows], LABELS, shaped)


def joined(parts: Iterable[Examples]) -> Examples:
    parts = list(parts)
    texts = [text for rows in parts for text in rows.texts]
    return Examples(texts, LABELS, np.concatenate([rows.targets for rows in parts]))


def _as_typed(corpus: str, text: bytes) -> bytes:
    """Takes off a corpus's own marks, from which a model would guess the label."""
    if corpus == "goemotions":
        return text.replace(b"[NAME]", _NAMES[zlib.crc32(text) % len(_NAMES)])
    if corpus in ("paradetox", "xpersona"):
        return re.sub(rb" (?=[.,!?:;]|n't|'(?:s|m|re|ve|ll|d)\b)", b"", text)
    if corpus == TWEETS:
        unescaped = re.sub(
            rb"\\u([02][0-9a-f]{3})", lambda code: chr(int(code[1], 16)).encode(), text
        )
        return re.sub(rb'\\?"+', b'"', unescaped).strip(b'" ')
    return text
