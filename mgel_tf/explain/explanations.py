"""The words of a text that drove its scores. It works through any scoring function."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypedDict

import numpy as np
import regex

from mgel_tf.evaluation import flagging
from mgel_tf.evaluation.scales import log_odds

LEAST_SCORE = 0.1  # a near miss is explained too
MOST_WINDOWS = 16  # of a long text, the highest scoring
_MOST_LEFT_OUT = 16  # words of a window; each costs a score of the whole window
_SHARE = 0.5  # of a window's weightiest word
_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]"
_SPACED_OUT = rf"{_LETTER}(?:[ ._/+-]{_LETTER}(?![\w'’*])){{2,}}"
_JOINED = rf"{_LETTER}+(?:['’*!@$#\p{{Cf}}]+{_LETTER}+)*"
_WORD = regex.compile(rf"(?V1){_SPACED_OUT}|{_JOINED}|(?![\x00-\x20])\X")


class Span(TypedDict):
    start: int  # in code points
    end: int  # exclusive
    label: str
    weight: float  # what it adds to the label's log odds


@dataclass(frozen=True)
class Window:
    text: str
    start: int  # in its whole text

    @cached_property
    def bounds(self) -> list[tuple[int, int]]:
        """Of its words. Every character but a space or a control character is in one."""
        return [word.span() for word in _WORD.finditer(self.text)]

    @cached_property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.bounds]

    def without(self, word: str) -> str:
        """Every copy goes, since one copy would stand in for another."""
        cuts = [
            at for own, w in zip(self.bounds, self.words, strict=True) if w == word for at in own
        ]
        kept = list(pairwise([0, *cuts, len(self.text)]))[::2]
        return "".join(self.text[start:end] for start, end in kept)


def windows_at(data: bytes, starts: Sequence[int], ends: Sequence[int]) -> list[Window]:
    """Byte offsets into valid UTF-8 become windows with offsets in code points."""
    before = np.cumsum([0, *(np.frombuffer(data, np.uint8) // 64 != 2)])
    return [Window(data[s:e].decode(), int(before[s])) for s, e in zip(starts, ends, strict=True)]


def occlusion(score: Callable[[list[str]], np.ndarray], window: Window) -> np.ndarray:
    """[words, labels]: the mean of what a word adds to the rest, and of what it gives alone.

    The first alone would miss both of two insults that each suffice. It is found only for the
    words that give most alone.
    """
    distinct = {word: place for place, word in enumerate(dict.fromkeys(window.words))}
    words = list(distinct)
    odds = log_odds(score([window.text, "", *words]))
    weights = odds[2:] - odds[1]
    best = np.argsort(-odds[2:].max(axis=1), kind="stable")[:_MOST_LEFT_OUT]
    weights[best] += odds[0] - log_odds(score([window.without(words[n]) for n in best]))
    return weights[[distinct[word] for word in window.words]] / 2


def telling(scores: np.ndarray, whole: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    """bool [windows, labels]: what to explain, given the windows' scores and the whole text's."""
    least = np.minimum(flagging.cuts(thresholds), LEAST_SCORE)
    best = scores.max(axis=0)
    chosen = (scores >= np.minimum(flagging.cuts(thresholds), best)) & (whole >= least)
    # Each label's best window comes first.
    merit = np.where(chosen, scores, -1).max(axis=1)
    merit[scores.argmax(axis=0)[chosen.any(axis=0)]] += 1
    chosen[np.argsort(-merit, kind="stable")[MOST_WINDOWS:]] = False
    return chosen


def spans_in(window: Window, weights: np.ndarray, label: str) -> Iterator[Span]:
    """`weights` are one label's, [words]."""
    for word in np.flatnonzero((weights > 0) & (weights >= _SHARE * weights.max(initial=0))):
        start, end = (window.start + at for at in window.bounds[word])
        yield Span(start=start, end=end, label=label, weight=round(float(weights[word]), 4))


def joined(spans: Iterable[Span]) -> list[Span]:
    """In the text's order. Where windows overlap, they may have found the same word."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span["label"], span["start"])):
        if (
            merged
            and (last := merged[-1])["label"] == span["label"]
            and last["end"] > span["start"]
        ):
            last["end"] = max(last["end"], span["end"])
            last["weight"] = max(last["weight"], span["weight"])
        else:
            merged.append(span)
    return sorted(merged, key=lambda span: (span["start"], -span["weight"]))
