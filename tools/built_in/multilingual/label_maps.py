"""What the labels of other languages' corpora say about the six built-in ones.

A finer label is taught only by a corpus that has both of its classes. Zeros alone would teach that
real posts in that language never have it.
"""

import html
import re
from collections.abc import Callable, Mapping
from typing import Any

from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source
from tools.built_in.label_maps import BENIGN, Said, examples

Cells = Mapping[str, Any]
CHAT, TWEETS = "xpersona_multilingual", "umsab_tweets_multilingual"
_CLEAN: Said = {"toxicity": 0, "severe_toxicity": 0, "threat": 0}
_SWEARING: Said = {**BENIGN, "toxicity": 0.4, "profanity": 1}
_INSULT: Said = {"toxicity": 1, "insult": 1}
_HATE: Said = {"toxicity": 0.9, "identity_attack": 0.7}  # their groups are wider than ours
_TOLD_IDENTITIES = ("homophobia", "misogyny", "racism", "xenophobia")
_VOTES = (0, 0.55, 0.85, 1)  # by how many of three raters
_KMHAS_IDENTITIES, _KMHAS_SWEARING, _KMHAS_CLEAN = set("04567"), "3", "8"
_MARKS = (
    (r"(?i)^\s*rt\b:?|#\w+$|<number>", ""),
    (r"\|LBR\||\\n", "\n"),
    (r"@url|<url>|\bhttp\b(?!:)", "url"),
    (r"@\w+", "@user"),
    (r" +(?=[.,!?:;])", ""),
)


def _toxic(abusive: bool, surely: float = 1) -> Said:
    return {"toxicity": surely} if abusive else _CLEAN


def _germeval(cells: Cells) -> Said:
    kinds = {"INSULT": _INSULT, "ABUSE": {"toxicity": 1}, "PROFANITY": _SWEARING}
    return kinds.get(cells["fine"], {**_CLEAN, "insult": 0})


def _told(cells: Cells) -> Said:
    def share(*names: str) -> float:
        return _VOTES[max(int(float(cells[name])) for name in names)]

    hate, insult, swearing = share(*_TOLD_IDENTITIES), share("insult"), share("obscene")
    toxicity = max(hate, insult, swearing * 0.45)
    said = {"toxicity": toxicity, "identity_attack": hate, "insult": insult, "profanity": swearing}
    return said if toxicity else BENIGN


def _mlma(cells: Cells) -> Said:
    """Its tweets were found by rude keywords, and its raters often differ."""
    verdicts = set(cells["sentiment"].split("_"))
    return {"toxicity": 0.15 if verdicts == {"normal"} else 0.55 if "normal" in verdicts else 0.8}


def _cyberagression(cells: Cells) -> Said:
    kinds = {"none": _CLEAN, "name_calling": _INSULT, "threat": {"toxicity": 1, "threat": 0.8}}
    return kinds.get(cells["VERBAL_ABUSE"], {"toxicity": 0.7})


def _kmhas(cells: Cells) -> Said:
    kinds = set(cells["label"].split(","))
    if kinds == {_KMHAS_CLEAN}:
        return BENIGN
    said = _HATE if kinds & _KMHAS_IDENTITIES else {"toxicity": 0.9}
    return {**said, "profanity": 1} if _KMHAS_SWEARING in kinds else said


def _gahd(cells: Cells) -> Said:
    """What is not hate may still be rude."""
    hateful = str(cells["label"]) == "1"
    return {"toxicity": 0.85 if hateful else 0.1, "identity_attack": float(hateful)}


def _cold(cells: Cells) -> Said:
    hateful = str(cells["label"]) == "1"
    return {**_HATE, "toxicity": 0.8} if hateful else {**_CLEAN, "identity_attack": 0}


_OFFENDES = {"OFP": _INSULT, "OFG": _HATE, "NOE": _SWEARING, "NO": BENIGN}
_LHSAB = {"abusive": _INSULT, "hate": _HATE, "normal": BENIGN}
LABEL_MAPS: dict[str, Callable[[Cells], Said]] = {
    "offendes": lambda cells: _OFFENDES[cells["label"]],
    "told_br": _told,
    "germeval2018": _germeval,
    "germeval2019": _germeval,
    "gahd": _gahd,
    "mlma": _mlma,
    "cyberagression_ado": _cyberagression,
    "ru_toxic": lambda cells: _toxic(float(cells["toxic"]) == 1),
    "offenseval_tr": lambda cells: _toxic(cells["label"] == "OFF", 0.9),
    "poleval2019": lambda cells: _toxic(str(cells["tag"]) != "0", 0.9),
    "lhsab": lambda cells: _LHSAB[cells["Class"]],
    "macd_hi": lambda cells: _toxic(str(cells["label"]) == "0"),
    "kmhas": _kmhas,
    "ko_curse": lambda cells: _toxic(str(cells["label"]) == "1", 0.9),
    "cold_zh": _cold,
}
EVERYDAY: dict[str, Callable[[Cells], Said]] = {
    "tatoeba": lambda _: BENIGN,
    CHAT: lambda _: BENIGN,
    TWEETS: lambda _: {**_CLEAN, "toxicity": 0.05},  # a few are abusive
}


def read_corpora(split: str, options: ReadOptions) -> dict[str, Examples]:
    found = {}
    for name, said in (LABEL_MAPS | EVERYDAY).items():
        table = open_source(f"{name}:{split}", options)
        rows = ((_as_typed(table.text(row)), said(row.cells)) for row in table.rows)
        found[name] = examples((text, labels) for text, labels in rows if text)
    return found


def _as_typed(text: bytes) -> bytes:
    """Takes off the corpora's own marks, from which a model would guess the label."""
    read = html.unescape(text.decode(errors="replace"))
    for mark, plain in _MARKS:
        read = re.sub(mark, plain, read)
    return read.strip().encode()
