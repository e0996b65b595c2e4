"""The peers' figures as tables and a picture."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from mgel_tf.formatting import aligned, figure
from tools.benchmark.contestants import BERTS, EARLIER, OURS

Results = Mapping[str, Mapping[str, Any]]
_PAIRS = (
    ("NBLR", "scikit-learn NBLR"),
    ("fast", "scikit-learn NBLR"),
    ("fast", "accurate"),
    *(("accurate", peer) for peer in (*BERTS, EARLIER)),
    ("multilingual", BERTS[1]),
)


def tables(results: Results) -> str:
    mixes, corpora = (list(results["fast"][key]) for key in ("rates", "roc_auc"))
    rates = [["texts a second", *mixes]]
    others = [["", "p50 ms", "p99 ms", "start s", "peak GB", *(f"ROC AUC, {c}" for c in corpora)]]
    for name, own in results.items():
        rates.append([name, *(f"{rate:,.1f}" for rate in own["rates"].values())])
        costs = (figure(cost, 2) for cost in (*own["one"], own["start"], own["memory"]))
        others.append([name, *costs, *(figure(own["roc_auc"].get(c), 3) for c in corpora)])
    ratios = [["times as fast", *mixes, "one text"]]
    for ours, peer in (pair for pair in _PAIRS if set(pair) <= set(results)):
        each = [results[ours]["rates"][mix] / results[peer]["rates"][mix] for mix in mixes]
        each.append(results[peer]["one"][0] / results[ours]["one"][0])
        ratios.append([f"{ours} / {peer}", *(figure(ratio, 1) for ratio in each)])
    return "\n\n".join(map(aligned, (rates, others, ratios)))


def save_plot(results: Results, path: Path) -> None:
    picture, corpora = Figure((11, 4), layout="constrained"), results["fast"]["roc_auc"]
    for panel, corpus in zip(picture.subplots(1, len(corpora)), corpora, strict=True):
        for name, own in results.items():
            if corpus in own["roc_auc"]:
                place = own["rates"][f"{corpus}, natural"], own["roc_auc"][corpus]
                panel.plot(*place, "o", color="C0" if name in OURS else "grey")
                side = {"ha": "left"} if name in OURS else {"ha": "right"}
                panel.annotate(name, place, (0, 5), textcoords="offset points", **side)
        panel.set(xscale="log", xlabel="Texts a second", ylabel="ROC AUC", title=corpus.title())
        panel.margins(0.12)
        panel.grid(alpha=0.3)
    picture.savefig(path)
