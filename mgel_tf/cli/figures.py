"""Evaluation results as tables for a terminal."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mgel_tf.evaluation.comparison import Comparison, in_words
from mgel_tf.evaluation.findings import Findings
from mgel_tf.evaluation.metrics import NAMES
from mgel_tf.evaluation.scored import Scored
from mgel_tf.evaluation.tables import Table, class_tables, tables
from mgel_tf.formatting import aligned, figure, one_line, signed

_ROWS_SHOWN = 30
_BRIEF = ("roc_auc", "pr_auc", "mcc", "f1", "precision", "recall")


def brief(results: Mapping[str, Scored]) -> str:
    """A line for each label."""
    rows = [("label", "rows", "abusive", *(NAMES[key] for key in _BRIEF))]
    for label, scored in results.items():
        metrics = scored.ranking.metrics(scored.threshold)
        counts = f"{len(scored.targets):,}", f"{int(scored.targets.sum()):,}"
        rows.append((label, *counts, *(figure(metrics[key]) for key in _BRIEF)))
    return aligned(rows)


def confusion(found: Mapping[str, Any]) -> str:
    return "\n\n".join(map(_table, class_tables(found)))


def taken(texts: Sequence[bytes], before: np.ndarray, after: np.ndarray) -> str:
    """Which of the rows that `train --init` was given it now gets right."""
    counts = f"{before.sum():,} were right before, and {after.sum():,} are now"
    lines = [f"Of the {len(texts):,} rows, {counts}"]
    for title, chosen in (("Took", after & ~before), ("Did not take", ~after)):
        rows = np.flatnonzero(chosen)
        lines += [f"{title}:"] * bool(len(rows))
        lines += [f"  {one_line(texts[row], 90)}" for row in rows[:_ROWS_SHOWN]]
        lines += [f"  and {len(rows) - _ROWS_SHOWN:,} more"] * (len(rows) > _ROWS_SHOWN)
    return "\n".join(lines)


def shown(findings: Findings) -> str:
    parts = [_full(label, scored) for label, scored in findings.labels.items()]
    pair = f"{findings.name} against {findings.other_name}"
    for label, comparison in findings.compared.items():
        parts.append(_against(f"{label}: {pair}", comparison, len(findings.labels[label].targets)))
    if findings.flags_compared:
        count = int(findings.flagged["labelled_rows"])
        parts.append(_against(f"Flags by any label: {pair}", findings.flags_compared, count))
    return "\n\n".join([*parts, *map(_table, tables(findings))])


def _table(table: Table) -> str:
    cells = aligned(table.rows, left=len(table.rows[0]) if table.text else 1)
    return "\n".join([one_line(table.title), textwrap.fill(one_line(table.method), 96), cells])


def _full(label: str, scored: Scored) -> str:
    """Every metric of one label, with its interval."""
    summary = scored.summary
    rows = [["metric", "value", "95% interval"] + (["at 0.5"] if "at_half" in summary else [])]
    for key, name in NAMES.items():
        rows.append(
            [name, figure(summary[key]), " to ".join(map(figure, summary["intervals"][key]))]
        )
        rows[-1] += [figure(summary["at_half"][key])] if "at_half" in summary else []
    return (
        f"{one_line(label)}: {summary['rows']:,} rows, {summary['positives']:,} abusive,"
        f" threshold {scored.threshold:g}\n{aligned(rows)}"
    )


def _against(title: str, comparison: Comparison, count: int) -> str:
    """Every metric of two models, with the paired interval of their difference."""
    rows = [["metric", "model", "other", "difference", "95% interval", ""]]
    for key, entry in comparison.items():
        both = figure(entry["model"]), figure(entry["against"]), signed(entry["difference"])
        span = " to ".join(map(signed, entry["interval"]))
        rows.append([NAMES[key], *both, span, entry["verdict"]])
    return "\n".join([one_line(title), aligned(rows), *in_words(comparison, count)])
