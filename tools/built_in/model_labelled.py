"""The rows that a language model wrote, and the labels that it gave to the corpora's texts.

A line of `written/SETTING.tsv` is `LETTERS|KIND|text`. A line of `labelled/CORPUS.tsv` is
`KEY|LETTERS`, so that no corpus's text is copied. README.md in this folder explains the letters.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mgel_tf.data.examples import Examples
from tools.built_in.label_maps import LABELS, Said, examples

WRITTEN, LABELLED = Path(__file__).with_name("written"), Path(__file__).with_name("labelled")
VALIDATION_SETTINGS = (
    *("chess_site", "gardening_and_pests", "stream_chat", "marketplace_messages"),
    *("sysadmin_forum", "neighbourhood_group", "music_fans", "travel_and_expats"),
)
_LETTERS = "TSHIPV"  # in the order of LABELS
# Neither is abuse, but some raters would say so. They rank between it and civil text.
_MILD, SWEARING = 0.4, 0.2


class Written(NamedTuple):
    setting: str
    letters: str
    kind: str
    text: str


def languages() -> list[str]:
    """Those but English, each of which has a folder."""
    return sorted(path.name for path in WRITTEN.iterdir() if path.is_dir())


def written_rows(language: str = "") -> Iterator[Written]:
    for path in sorted((WRITTEN / language).glob("*.tsv")):
        for line in path.read_text("utf-8").splitlines():
            yield Written(path.stem, *line.split("|", 2))


def rows_of(split: str, language: str = "") -> list[Written]:
    """Whole settings are held out, so that validation meets new subjects and new jargon."""
    held = split != "train"
    return [row for row in written_rows(language) if (row.setting in VALIDATION_SETTINGS) == held]


def written(split: str, language: str = "") -> Examples:
    return examples((row.text.encode(), said(row.letters)) for row in rows_of(split, language))


def labels_by_key() -> dict[str, Said]:
    lines = (line for path in sorted(LABELLED.glob("*.tsv")) for line in path.read_text().split())
    return {own: said(letters) for own, letters in (line.split("|") for line in lines)}


def key(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:12]


def said(letters: str) -> Said:
    if not set(letters) <= set(_LETTERS + "m-"):
        raise ValueError(f"{letters!r} is not a row's labels")
    found = {
        label: float(letter in letters) for label, letter in zip(LABELS, _LETTERS, strict=True)
    }
    if "m" in letters and "T" not in letters:
        return {**found, "toxicity": _MILD, "insult": _MILD / 2}
    return {**found, "toxicity": found["toxicity"] or SWEARING * found["profanity"]}
