"""Runs to means and deviations, and those to a table."""

import dataclasses
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mgel_tf.evaluation.metrics import NAMES
from mgel_tf.experiments.rows import Published, Setting
from mgel_tf.experiments.runner import Result
from mgel_tf.formatting import figure, one_line

METRICS = ("roc_auc", "pr_auc", "mcc", "f1")
_THESIS_TABLES = {
    "5.1, macro averages": ("macro_f1", "macro_precision", "macro_recall"),
    "5.2, weighted averages": ("weighted_f1", "weighted_precision", "weighted_recall"),
    "5.3, accuracy": ("accuracy",),
}
Line = dict[str, Any]


def summarize(name: str, setting: Setting, results: Sequence[Result]) -> Iterator[Line]:
    """A line for each label, and then the same for each member of an ensemble."""
    labels = dict.fromkeys(label for result in results for label in result["labels"])
    for label in labels:
        yield {
            "name": f"{name}: {label}" if len(labels) > 1 else name,
            "label": label,
            **dataclasses.asdict(setting),
            "runs": len(results),
            "rows": min(result["labels"].get(label, {"rows": 0})["rows"] for result in results),
            "parameters": round(np.mean([result["parameters"] for result in results])),
            "longest_seconds": max(result["seconds"] for result in results),
            "all": _spreads([result["labels"].get(label, {}) for result in results]),
            "tuned": _spreads([result["tuned"].get(label, {}) for result in results]),
            "irregular": _spreads([result["irregular"].get(label, {}) for result in results]),
        }
    for member in results[0].get("members", ()):
        own = [{**result["members"][member], "seconds": math.nan} for result in results]
        yield from summarize(f"{name} / {member}", Setting(setting.corpus), own)


def markdown(lines: Sequence[Line], split: str) -> str:
    """Its columns are aligned, so it serves a terminal too."""
    published = any(
        not math.isnan(v) for line in lines for v in map(line["published"].get, METRICS)
    )
    beside = ["Paper"] * published
    header = [cell for metric in METRICS for cell in (NAMES[metric], *beside)]
    rows = [["Config", "Runs", "Rows", *header, "Irregular ROC AUC", "Parameters", "Seconds"]]
    rows += [_cells(line, published) for line in lines]
    parts = [caption(lines, split), _table(rows), *_thesis(lines), "\n".join(_notes(lines))]
    return "\n\n".join(parts).rstrip() + "\n"


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _thesis(lines: Sequence[Line]) -> Iterator[str]:
    own = [line for line in lines if line["tables"] == "thesis"]
    for title, metrics in _THESIS_TABLES.items() if own else ():
        rows = [["Config", *(cell for m in metrics for cell in (NAMES[m], "At 0.5", "Thesis"))]]
        for line in own:
            rows.append([_inert(line["name"])])
            for m in metrics:
                ours = _shown(line["tuned"][m]), _shown(line["all"][m])
                rows[-1] += [*ours, figure(line["published"][m], 3)]
        yield f"The thesis's Table {title}, at each model's own threshold.\n\n{_table(rows)}"


def caption(lines: Sequence[Line], split: str) -> str:
    corpora = ", ".join(dict.fromkeys(_inert(line["corpus"]) for line in lines))
    return f"On the {split} rows of {corpora}: mean ± standard deviation, with the threshold 0.5."


def _cells(line: Line, published: bool) -> list[str]:
    cells = [_inert(line["name"]), str(line["runs"]), f"{line['rows']:,}"]
    for metric in METRICS:
        cells += [_shown(line["all"][metric]), *[figure(line["published"][metric])] * published]
    sizes = f"{line['parameters']:,}", figure(line["longest_seconds"], 0)
    return [*cells, _shown(line["irregular"]["roc_auc"]), *sizes]


def _notes(lines: Sequence[Line]) -> Iterator[str]:
    for note in dict.fromkeys(line["note"] for line in lines if line["note"]):
        names = ", ".join(_inert(line["name"]) for line in lines if line["note"] == note)
        yield f"- {names}: {_inert(note)}"


def _spreads(runs: Sequence[dict[str, float]]) -> dict[str, dict[str, float]]:
    """The sample deviation, which one run does not have."""
    metrics = [field.name for field in dataclasses.fields(Published)]
    table = np.array([[run.get(metric) for run in runs] for metric in metrics], float)
    return {
        metric: {"mean": row.mean(), "deviation": row.std(ddof=1) if len(row) > 1 else math.nan}
        for metric, row in zip(metrics, table, strict=True)
    }


def _shown(spread: dict[str, float]) -> str:
    deviation = "" if math.isnan(spread["deviation"]) else f" ± {figure(spread['deviation'])}"
    return figure(spread["mean"]) + deviation


def _inert(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", one_line(text))
