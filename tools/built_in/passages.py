"""Cuts the corpora into short texts, which is what the models score and what a CPU can train on."""

import json
import re
from collections.abc import Mapping

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source
from tools.built_in.label_maps import JIGSAW, LABELS, MENTIONS, TOXICITY, examples

MOST_BYTES = 256
_CUT = (JIGSAW, "toxic_spans", MENTIONS)
SENTENCE_END = re.compile(rb"(?<=[^.][.!?]) +|\n")
_LEAST_BYTES = 8
_MARKED = {"toxicity": 0.8}  # some of them only swear


def sentences_of(corpus: str) -> str:
    return f"{corpus}_sentences"


def passages(corpora: Mapping[str, Examples]) -> dict[str, Examples]:
    """Each corpus's short rows, and for some the sentences of the others. No text comes twice."""
    found = {name: rows.take(_short(rows)) for name, rows in corpora.items()}
    found |= {sentences_of(n): _sentences(corpora[n].take(~_short(corpora[n]))) for n in _CUT}
    return {name: _distinct(rows) for name, rows in found.items()}


def marked(sentences: Examples, options: ReadOptions) -> Examples:
    """Those of Toxic Spans' sentences in which its raters marked a span."""
    found = set()
    for row in open_source("toxic_spans:train", options).rows:
        text, spans, end = row.cells["text"], set(json.loads(row.cells["spans"])), 0
        for sentence in SENTENCE_END.split(text.encode()):
            start = text.index(sentence.decode(), end)
            end = start + len(sentence.decode())
            if not spans.isdisjoint(range(start, end)):
                found.add(sentence.strip())
    return examples((text, _MARKED) for text in sentences.texts if text in found)


def _short(rows: Examples) -> np.ndarray:
    return np.array([0 < len(text.strip()) <= MOST_BYTES for text in rows.texts], bool)


def _sentences(rows: Examples) -> Examples:
    """What a comment lacks, its sentences lack. Which of them is the abusive one is unknown."""
    found = [
        (sentence.strip(), row)
        for row, text in enumerate(rows.texts)
        for sentence in SENTENCE_END.split(text)
        if _LEAST_BYTES <= len(sentence.strip()) <= MOST_BYTES
    ]
    targets = rows.targets[[row for _, row in found]]
    targets[targets[:, TOXICITY] == 1] = np.nan
    return Examples([text for text, _ in found], LABELS, targets)


def _distinct(rows: Examples) -> Examples:
    first = {text.lower(): row for row, text in reversed(list(enumerate(rows.texts)))}
    return rows.take(np.array(sorted(first.values()), int))
