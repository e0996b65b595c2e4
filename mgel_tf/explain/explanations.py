"""The words of a text that drove its scores. It works through any scoring function."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple, TypedDict

import numpy as np
import regex

from mgel_tf.evaluation import flagging
from mgel_tf.evaluation.scales import log_odds
from mgel_tf.text import UNSPACED

LEAST_SCORE = 0.1  # a near miss is explained too
MOST_WINDOWS = 16  # of a long text, the highest scoring
_MOST_LEFT_OUT = 16  # words of a window; each costs a score of the whole window
_SHARE = 0.5  # of a window's weightiest word
_REACH = 6  # characters on each side, in a script without spaces
_UNSPACED = rf"[{UNSPACED}ーｰ]"  # Japanese's long vowel is of no script
_STARTS_UNSPACED = regex.compile(_UNSPACED)
_LETTER = rf"[\w--{_UNSPACED}]"
_SPACED_OUT = rf"{_LETTER}(?:[ ._/+-]{_LETTER}(?![\w'’*])){{2,}}"
_JOINED = rf"{_LETTER}+(?:['’*!@$#\p{{Cf}}]+{_LETTER}+)*"
_KATAKANA = r"(?:(?=[\p{Katakana}ーｰ])\X){1,8}"  # a run of it is one word, as Unicode has it
# A Thai vowel, or a long one in Japanese, stays with the character that it is spoken with.
_CHARACTER = r"(?![\x00-\x20])(?:[เ-ไ](?=\p{Thai}))?\X[ะาーｰ]*"
_WORD = regex.compile(rf"(?V1){_SPACED_OUT}|{_JOINED}|{_KATAKANA}|{_CHARACTER}")


class Span(TypedDict):
    start: int  # in code points
    end: int  # exclusive
    label: str
    weight: float  # what it adds to the label's log odds


class Context(NamedTuple):
    """A word as it is scored alone. A character needs its neighbours, to spell a word with."""

    before: str
    word: str
    after: str


@dataclass(frozen=True)
class Window:
    """In a script without spaces, each character counts as a word."""

    text: str
    start: int  # in its whole text

    @cached_property
    def bounds(self) -> list[tuple[int, int]]:
        """Of its words. Every character but a space or a control character is in one."""
        return [word.span() for word in _WORD.finditer(self.text)]

    @cached_property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.bounds]

    @cached_property
    def runs(self) -> list[range]:
        """The words' places. Characters that no space or sign parts share a run."""
        unspaced = [bool(_STARTS_UNSPACED.match(word)) for word in self.words]
        starts = [
            n
            for n, (start, _) in enumerate(self.bounds)
            if not (n and unspaced[n - 1] and unspaced[n] and self.bounds[n - 1][1] == start)
        ]
        return [range(*ends) for ends in pairwise([*starts, len(unspaced)])]

    @cached_property
    def contexts(self) -> list[Context]:
        return [
            Context(
                "".join(self.words[max(n - _REACH, run.start) : n]),
                self.words[n],
                "".join(self.words[n + 1 : min(n + 1 + _REACH, run.stop)]),
            )
            for run in self.runs
            for n in run
        ]

    def without(self, word: Context) -> str:
        """Every copy goes, since one copy would stand in for another."""
        pairs = zip(self.bounds, self.contexts, strict=True)
        cuts = [at for own, context in pairs if context == word for at in own]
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
    distinct = {word: place for place, word in enumerate(dict.fromkeys(window.contexts))}
    words = list(distinct)
    present, absent = list(map("".join, words)), [word.before + word.after for word in words]
    texts = list(dict.fromkeys([window.text, "", *present, *absent]))
    odds, rows = log_odds(score(texts)), {text: row for row, text in enumerate(texts)}
    weights = odds[[rows[text] for text in present]] - odds[[rows[text] for text in absent]]
    best = np.argsort(-(odds[rows[""]] + weights).max(axis=1), kind="stable")[:_MOST_LEFT_OUT]
    weights[best] += odds[0] - log_odds(score([window.without(words[n]) for n in best]))
    return weights[[distinct[word] for word in window.contexts]] / 2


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
    """`weights` are one label's, [words].

    A weighty character's span takes in lighter ones beside it, since a word's ends weigh less.
    """
    least = _SHARE * weights.max(initial=0)
    near = (weights > 0) & (weights >= least / 2)
    groups = (list(own) for run in window.runs for kept, own in groupby(run, near.item) if kept)
    for words in groups:
        if weights[words].max() >= least:
            first, last = window.bounds[words[0]], window.bounds[words[-1]]
            start, end = window.start + first[0], window.start + last[1]
            weight = round(float(weights[words].sum()), 4)
            yield Span(start=start, end=end, label=label, weight=weight)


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
