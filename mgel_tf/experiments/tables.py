"""An experiment's tables, in Markdown and in LaTeX."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mgel_tf.evaluation.metrics import NAMES
from mgel_tf.experiments.significance import LEVEL
from mgel_tf.experiments.summary import METRICS, Line
from mgel_tf.experiments.sweep import spelled
from mgel_tf.formatting import figure, one_line, signed

_THESIS_TABLES = {
    "5.1, macro averages": ("macro_f1", "macro_precision", "macro_recall"),
    "5.2, weighted averages": ("weighted_f1", "weighted_precision", "weighted_recall"),
    "5.3, accuracy": ("accuracy",),
}
_LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end, this and the star would be its arguments
    "*": "{*}",
    "±": r"$\pm$",
}
Records = Sequence[Mapping[str, Any]]


class Table(NamedTuple):
    caption: str
    rows: Sequence[Sequence[str]]  # with the header
    left: int = 1  # how many columns hold names


def tables(lines: Sequence[Line], split: str, tests: Records, trials: Records) -> Iterator[Table]:
    yield _main(lines, split)
    yield from _thesis([line for line in lines if line["tables"] == "thesis"])
    if models := {line["model"]: line["classes"] for line in lines if line["classes"]}:
        rows = [
            [name, _shown(own["accuracy"]), _shown(own["macro_f1"])] for name, own in models.items()
        ]
        yield Table(
            "With each text's likeliest class.", [["Config", "Accuracy", "Macro F1"], *rows]
        )
    if tests:
        yield _differences(tests)
    if trials:
        yield _sweep(trials)


def notes(lines: Sequence[Line]) -> Iterator[str]:
    for note in dict.fromkeys(line["note"] for line in lines if line["note"]):
        yield f"{', '.join(line['name'] for line in lines if line['note'] == note)}: {note}"


def markdown(found: Sequence[Table], remarks: Sequence[str]) -> str:
    """Its columns are aligned, so it serves a terminal too."""
    parts = [part for own in found for part in (_inert(own.caption), _pipes(own.rows))]
    return "\n\n".join([*parts, "\n".join(f"- {_inert(own)}" for own in remarks)]).rstrip() + "\n"


def latex(found: Sequence[Table], remarks: Sequence[str]) -> str:
    """For `\\input`, with the packages booktabs and adjustbox."""
    head = [r"Needs \usepackage{booktabs,adjustbox}.", *map(_escaped, remarks)]
    return "\n\n".join(["\n".join(f"% {own}" for own in head), *map(_float, found)]) + "\n"


def _main(lines: Sequence[Line], split: str) -> Table:
    published = any(not math.isnan(line["published"][m]) for line in lines for m in METRICS)
    header = [cell for metric in METRICS for cell in (NAMES[metric], *["Paper"] * published)]
    rows = [["Config", "Runs", "Rows", *header, "Irregular ROC AUC", "Parameters", "Seconds"]]
    corpora = ", ".join(dict.fromkeys(line["corpus"] for line in lines))
    return Table(
        f"On the {split} rows of {corpora}: mean ± standard deviation, with the threshold 0.5.",
        rows + [_cells(line, published) for line in lines],
    )


def _cells(line: Line, published: bool) -> list[str]:
    cells = [line["name"], str(line["runs"]), f"{line['rows']:,}"]
    for metric in METRICS:
        cells += [_shown(line["all"][metric]), *[figure(line["published"][metric])] * published]
    sizes = f"{line['parameters']:,}", figure(line["longest_seconds"], 0)
    return [*cells, _shown(line["irregular"]["roc_auc"]), *sizes]


def _thesis(lines: Sequence[Line]) -> Iterator[Table]:
    for title, metrics in _THESIS_TABLES.items() if lines else ():
        rows = [["Config", *(cell for m in metrics for cell in (NAMES[m], "At 0.5", "Thesis"))]]
        for line in lines:
            rows.append([line["name"]])
            for m in metrics:
                ours = _shown(line["tuned"][m]), _shown(line["all"][m])
                rows[-1] += [*ours, figure(line["published"][m], 3)]
        yield Table(f"The thesis's Table {title}, at each model's own threshold.", rows)


def _differences(tests: Records) -> Table:
    rows = [["Better", "Worse", "Metric", "Difference", "Pairs", "p", "Holm's p", "Holds"]]
    for test in tests:
        verdict = "untested" if math.isnan(test["p"]) else "yes" if test["holds"] else "no"
        names = test["better"], test["worse"], NAMES[test["metric"]]
        chances = figure(test["p"]), figure(test["holm_p"])
        rows.append([*names, signed(test["difference"]), str(test["pairs"]), *chances, verdict])
    caption = (
        "Paired t-tests over runs with the same seed and split. A difference holds if its p, after"
        f" Holm's correction, is below {LEVEL}. One that is the same in every run is untested."
    )
    return Table(caption, rows, left=3)


def _sweep(trials: Records) -> Table:
    rows = [["Config", "Values", "Metric", "Split", "Validation", "Chosen"]]
    for trial in trials:
        names = trial["name"], spelled(trial["values"]), NAMES[trial["metric"]]
        found = figure(trial["validation"]), "yes" if trial["chosen"] else "no"
        rows.append([*names, str(trial["split_seed"]), *found])
    return Table("The sweep, on validation rows: the mean over seeds and labels.", rows, left=3)


def _shown(spread: dict[str, float]) -> str:
    deviation = "" if math.isnan(spread["deviation"]) else f" ± {figure(spread['deviation'])}"
    return figure(spread["mean"]) + deviation


def _pipes(rows: Sequence[Sequence[str]]) -> str:
    cells = [list(map(_inert, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _float(table: Table) -> str:
    header, *rows = (" & ".join(map(_escaped, row)) + r" \\" for row in table.rows)
    columns = ("l" * table.left).ljust(len(table.rows[0]), "r")
    body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    body = [rf"\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}"]
    body = [r"\begin{adjustbox}{max width=\linewidth}", *body, r"\end{adjustbox}"]
    caption = rf"\caption{{{_escaped(table.caption)}}}"
    return "\n".join([r"\begin{table}", r"\centering", caption, *body, r"\end{table}"])


def _inert(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", one_line(text))


def _escaped(text: str) -> str:
    return one_line(text).translate(str.maketrans(_LATEX))
