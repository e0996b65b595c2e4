"""The self-contained HTML report."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from mgel_tf.evaluation.comparison import in_words
from mgel_tf.evaluation.findings import Findings
from mgel_tf.evaluation.metrics import NAMES, RESAMPLES
from mgel_tf.evaluation.scales import rescaled
from mgel_tf.evaluation.scored import Scored
from mgel_tf.evaluation.tables import tables
from mgel_tf.formatting import figure, one_line, signed

_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_WORST = 15
_SHOWN_CHARACTERS = 600


def render(findings: Findings, source: str) -> str:
    return page(
        "report.html",
        model=findings.name,
        source=source,
        sections={label: _section(scored) for label, scored in findings.labels.items()},
        tables=list(tables(findings)),
        notes=findings.notes,
        against=findings.other_name,
        compared=findings.compared,
        flags_compared=in_words(
            findings.flags_compared, int(findings.flagged.get("labelled_rows", 0))
        ),
        scales=findings.scales,
    )


def page(template: str, **values: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        figure=figure, signed=signed, rescaled=rescaled, thousands="{:,}".format
    )
    environment.globals.update(names=NAMES, resamples=RESAMPLES, in_words=in_words)
    return environment.get_template(template).render(values)


def threshold_table(scored: Scored) -> list[dict[str, float]]:
    """Flags, false alarms and misses per 1,000 posts, at this file's rate of abuse."""
    alarms, hits = scored.ranking.flags()
    scale = 1000 / len(scored.targets)
    places = {t: scored.ranking.place(t) for t in sorted({*_THRESHOLDS, scored.threshold})}
    return [
        {
            "threshold": threshold,
            "flags": scale * (alarms[at] + hits[at]),
            "false_alarms": scale * alarms[at],
            "misses": scale * (hits[-1] - hits[at]),
            **scored.ranking.metrics(threshold),
        }
        for threshold, at in places.items()
    ]


def calibration(scored: Scored) -> list[dict[str, float]]:
    """For each tenth of the score range: its rows, their mean score and their rate of abuse."""
    tenths = np.minimum((scored.scores * 10).astype(int), 9)
    return [
        {
            "rows": rows.sum(),
            "score": scored.scores[rows].mean(),
            "rate": scored.targets[rows].mean(),
        }
        for rows in (tenths == tenth for tenth in np.unique(tenths))
    ]


def _section(scored: Scored) -> dict[str, Any]:
    alarms, hits = scored.ranking.flags()
    recall, bins = hits / max(hits[-1], 1), calibration(scored)
    precision = hits[1:] / (hits + alarms)[1:]
    return {
        **scored.summary,
        "roc": _points(alarms / max(alarms[-1], 1), recall),
        # Steps, whose area is the average precision.
        "pr": _points(np.repeat(recall, 2)[1:-1], np.repeat(precision, 2)),
        "bins": bins,
        "calibration": _points(*np.array([(b["score"], b["rate"]) for b in bins]).T),
        "calibration_error": sum(b["rows"] * abs(b["score"] - b["rate"]) for b in bins)
        / len(scored.texts),
        "thresholds": threshold_table(scored),
        "errors": {"false alarms": _worst(scored, 0), "misses": _worst(scored, 1)},
    }


def _points(x: np.ndarray, y: np.ndarray) -> list[tuple[float, float]]:
    """A curve on a 200 by 200 plot, without points that would fall on the one before."""
    points = np.round(np.stack([x, 1 - y], axis=1).astype(float) * 400) / 2
    moved = np.concatenate([[True], np.diff(points, axis=0).any(axis=1)])
    return [(float(x), float(y)) for x, y in points[moved]]


def _worst(scored: Scored, target: int) -> list[tuple[float, str]]:
    (wrong,) = np.nonzero((scored.targets == target) & (scored.flagged != target))
    worst = wrong[np.argsort(-abs(scored.scores[wrong] - target), kind="stable")[:_WORST]]
    return [(scored.scores[row], one_line(scored.texts[row], _SHOWN_CHARACTERS)) for row in worst]
