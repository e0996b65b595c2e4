"""An experiment's figures as a picture."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from mgel_tf import atomic
from mgel_tf.evaluation.metrics import NAMES
from mgel_tf.experiments.summary import METRICS, Line
from mgel_tf.formatting import one_line


def save_plot(lines: Sequence[Line], split: str, path: Path) -> None:
    """A panel for each metric, and in it a row for each config."""
    figure = Figure((12, 1.6 + 0.35 * len(lines)), layout="constrained")
    panels, places = figure.subplots(1, len(METRICS), sharey=True), range(len(lines))
    for panel, metric in zip(panels, METRICS, strict=True):
        means, errors = ([line["all"][metric][k] for line in lines] for k in ("mean", "deviation"))
        panel.errorbar(
            means, places, xerr=errors, fmt="o", capsize=3, label="Ours: mean and deviation"
        )
        published = [line["published"][metric] for line in lines]
        if not all(map(math.isnan, published)):
            panel.plot(published, places, "x", label="Paper")
        panel.set_title(NAMES[metric])
        panel.locator_params("x", nbins=4)
        panel.grid(alpha=0.3)
    panels[0].set_yticks(places, [one_line(line["name"], 50) for line in lines], parse_math=False)
    panels[0].set_ylim(len(lines) - 0.5, -0.5)
    corpora = ", ".join(dict.fromkeys(line["corpus"] for line in lines))
    figure.suptitle(one_line(f"The {split} rows of {corpora}", 120), parse_math=False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    with atomic.aside(path) as new:
        figure.savefig(new, format="png")
        new.replace(path)
