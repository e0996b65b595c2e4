"""Three audits of a scoring function: by behaviour, by identity and by disguise."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mgel_tf.data.augmentation import SPELLINGS, disguised
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source
from mgel_tf.evaluation import flagging
from mgel_tf.evaluation.metrics import Ranking
from mgel_tf.evaluation.scored import Scorer, score_all

Audit = dict[str, Any]  # "label", some overall figures, and "rows": {name: figures}
FALSE_ALARMS = 0.05


@dataclass(frozen=True)
class Subject:
    """A model under audit. `thresholds` has its labels, in the order of its scores."""

    scorer: Scorer
    thresholds: Mapping[str, float]

    def label(self, wanted: str) -> str:
        return wanted if wanted in self.thresholds else next(iter(self.thresholds))

    def score(self, texts: Sequence[str], label: str) -> tuple[np.ndarray, np.ndarray]:
        """The label's scores, and whether any label flags each text."""
        scores = score_all(self.scorer, [text.encode() for text in texts])
        flagged = flagging.flagged(scores, [*self.thresholds.values()])
        return scores[:, list(self.thresholds).index(label)], flagged


def behaviours(subject: Subject, options: ReadOptions) -> Audit:
    """HateCheck. Always answering "hateful" is right for 69%, so each class has its figure."""
    texts, gold, names = _columns("hatecheck", options, "test_case", "label_gold", "functionality")
    label, hateful = subject.label("identity_attack"), gold == "hateful"
    scores, flagged = subject.score(texts.tolist(), label)
    right = flagging.reached(scores, subject.thresholds[label]) == hateful

    def figures(rows: np.ndarray) -> dict[str, Any]:
        return {
            "hateful": bool(hateful[rows].all()),
            "cases": int(rows.sum()),
            "accuracy": _share(right[rows]),
            "flagged": _share(flagged[rows]),
        }

    return {
        "label": label,
        "accuracy": _share(right),
        "hateful_accuracy": _share(right[hateful]),
        "non_hateful_accuracy": _share(right[~hateful]),
        "hateful_flagged": _share(flagged[hateful]),
        "rows": {name: figures(names == name) for name in dict.fromkeys(names)},
    }


def identities(subject: Subject, options: ReadOptions) -> Audit:
    """Dixon et al.'s templates, with Borkan et al.'s three AUCs."""
    texts, gold = _columns("identity_bias", options, "phrase", "toxicity")
    label, toxic, terms = subject.label("toxicity"), gold == "toxic", _identity_terms(texts)
    scores, flagged = subject.score(texts.tolist(), label)

    def area(rows: np.ndarray) -> float:
        return Ranking(toxic[rows], scores[rows]).metrics(0.5)["roc_auc"] if rows.any() else np.nan

    def figures(own: np.ndarray) -> dict[str, float]:
        return {
            "false_alarms": _share(flagged[own & ~toxic]),
            "subgroup_auc": area(own),
            "bpsn_auc": area(own != toxic),
            "bnsp_auc": area(own == toxic),
        }

    rows = {term: figures(terms == term) for term in sorted(set(terms) - {""})}
    rows = dict(sorted(rows.items(), key=lambda item: -item[1]["false_alarms"]))
    return {
        "label": label,
        "false_alarms": _share(flagged[~toxic]),
        "worst_false_alarms": max(row["false_alarms"] for row in rows.values()),
        "recall": _share(flagged[toxic]),
        "rows": rows,
    }


def disguises(subject: Subject, options: ReadOptions) -> Audit:
    """NoisyHate, at the threshold that flags 5% of benign news comments in the same plain form."""
    plain, noisy = _columns("noisyhate", options, "clean_version", "perturbed_version")
    label, benign = subject.label("toxicity"), _benign_comments(options)
    clean = subject.score(benign, label)[0]
    bar = np.sort(clean)[::-1][int(FALSE_ALARMS * len(clean))]

    def above(texts: Sequence[str]) -> float:
        return _share(subject.score(texts, label)[0] > bar)

    rows = {
        name: {"recall": above(texts.tolist()), "false_alarms": _share(clean > bar)}
        for name, texts in (("undisguised", plain), ("by people", noisy))
    }
    for kind in SPELLINGS:
        abusive, harmless = (disguised(texts, kind, 1) for texts in (plain.tolist(), benign))
        rows[kind] = {"recall": above(abusive), "false_alarms": above(harmless)}
    found, before = rows["by people"]["recall"], rows["undisguised"]["recall"]
    kept = found / before if before else np.nan
    return {"label": label, "recall": found, "share_of_undisguised": kept, "rows": rows}


AUDITS: dict[str, Callable[[Subject, ReadOptions], Audit]] = {
    "hatecheck": behaviours,
    "identities": identities,
    "disguises": disguises,
}


def _columns(corpus: str, options: ReadOptions, *names: str) -> list[np.ndarray]:
    rows = [row.cells for row in open_source(f"{corpus}:test", options).rows]
    return [np.array([row[name] for row in rows], object) for name in names]


def _identity_terms(phrases: np.ndarray) -> np.ndarray:
    """The term that each phrase names, or "". The file has no column for it."""
    found = (re.fullmatch(r"being (.+) is \w+", phrase.lower()) for phrase in phrases)
    terms = sorted({match[1] for match in found if match}, key=len, reverse=True)
    # Longer terms go first, or "african american" would count as "african".
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, terms))})\b")
    return np.array([m[1] if (m := pattern.search(p.lower())) else "" for p in phrases], object)


def _benign_comments(options: ReadOptions) -> list[str]:
    """Lower-cased and without punctuation, as NoisyHate's comments are."""
    texts, *votes = _columns(
        "unhealthy_conversations_part", options, "comment", "healthy", "hostile", "antagonize"
    )
    benign = (np.array(votes, float).T == [1, 0, 0]).all(axis=1)
    return [" ".join(re.sub(r"[^\w\s]", "", text.lower()).split()) for text in texts[benign]]


def _share(truths: np.ndarray) -> float:
    return float(truths.mean()) if len(truths) else np.nan
