"""Our models beside other tools: the same texts, cores and run.

The tools take turns at each piece of work, since a shared machine's speed drifts within minutes.
"""

import json
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.evaluation.metrics import Ranking
from tools.benchmark import report
from tools.benchmark.contestants import BERTS, EARLIER, LOADERS, OURS
from tools.calibration import NATURAL_RATE
from tools.sampling import sample

_ROOT = Path(__file__).parents[2]
_TRAIN = "jigsaw_toxic_part:train"
_TIMED = {"tweets": "waseem_twitter:validation", "comments": "jigsaw_toxic_part:validation"}
_RANKED = {"tweets": "olid:validation", "comments": "jigsaw_toxic_part:validation"}
_RATES = {"natural": NATURAL_RATE, "half toxic": 0.5}
_TURNS, _TEXTS = 2, 960  # of each mix in a turn
# All the texts would take these an hour.
_FEWER = dict.fromkeys(BERTS, 32) | dict.fromkeys(("accurate", "multilingual", EARLIER), 192)
_LEAST_SECONDS = 1.0  # a shorter turn is repeated
_SINGLES, _MOST_RANKED = 100, 1500


class Tool:
    """A running tool, and what has been measured of it."""

    def __init__(self, name: str, work: Path, earlier: Path | None = None) -> None:
        self.name, began = name, time.perf_counter()
        python = sys.executable if name in (*OURS, EARLIER) else work / "env/bin/python"
        command = [str(python), "-m", "tools.benchmark.timing", str(work), name]
        command += [str(earlier)] * (name == EARLIER)
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=_ROOT, text=True
        )
        self._ask(["You are an idiot"])
        self._start = time.perf_counter() - began
        self._paces: dict[str, list[float]] = defaultdict(list)
        self._singles: list[float] = []

    def time_batch(self, mix: str, texts: list[str]) -> None:
        texts = texts[: _FEWER.get(self.name)]
        times: list[float] = []
        while sum(times) < _LEAST_SECONDS:
            times.append(self._ask(texts)["seconds"])
        self._paces[mix].append(float(np.median(times)) / len(texts))

    def time_singly(self, texts: list[str]) -> None:
        self._singles += [1000 * self._ask([text])["seconds"] for text in texts]

    def figures(self, ranked: dict[str, Examples]) -> dict[str, Any]:
        return {
            "rates": {mix: 1 / np.mean(paces) for mix, paces in self._paces.items()},
            "one": np.percentile(self._singles, [50, 99]).tolist(),
            "start": self._start,
            "memory": self._ask([""])["memory"],
            "roc_auc": {n: self._area(r) for n, r in ranked.items() if self._is_ranked(n)},
        }

    def _is_ranked(self, corpus: str) -> bool:
        """Detoxify has learned Jigsaw's validation comments, and sorting changes no score."""
        return self.name not in (*BERTS, EARLIER) or (self.name, corpus) == (BERTS[1], "tweets")

    def _area(self, rows: Examples) -> float:
        scores = np.array(self._ask(_texts(rows))["scores"])
        return Ranking(rows.targets[:, 0], scores).metrics(0.5)["roc_auc"]

    def _ask(self, texts: list[str]) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(texts), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline() or sys.exit(f"{self.name} failed"))


def compare(work: Path, earlier: Path | None = None, built_in: bool = False) -> None:
    """With `built_in`, only the built-in models and Detoxify run, and nothing is trained."""
    names = [*OURS[1:], EARLIER, *BERTS] if built_in else list(LOADERS)
    if not (work / "installed").exists():
        _install(work)
    if not built_in and not (work / "nblr").exists():
        _train(work)
    # They start first, or their peak memory would count ours.
    tools = [Tool(name, work, earlier) for name in names if earlier or name != EARLIER]
    mixes = _mixes()
    for turn in range(_TURNS):
        for name, texts in mixes.items():
            print(f"Timing {name}", file=sys.stderr)
            for tool in tools:
                tool.time_batch(name, texts[turn * _TEXTS :][:_TEXTS])
    for first in range(0, _SINGLES, 10):
        for tool in tools:
            tool.time_singly(mixes["tweets, natural"][first : first + 10])
    ranked = {name: _sample(source) for name, source in _RANKED.items()}
    results = {tool.name: tool.figures(ranked) for tool in tools}
    for tool in tools:
        tool.process.communicate()
    (work / "figures.json").write_text(json.dumps(results, indent=1))
    print(report.tables(results))
    report.save_plot(results, work / "peers.png")


def mix(rows: Examples, rate: float, count: int) -> list[str]:
    """Abusive rows come at even steps, so that the first few texts have the rate too."""
    draw = np.random.RandomState(0)
    abusive = np.diff(np.floor(np.arange(count + 1) * rate)) > 0
    chosen = np.empty(count, int)
    for side in (True, False):
        pool = draw.permutation(np.flatnonzero(rows.targets[:, 0] == side))
        chosen[abusive == side] = pool[: (abusive == side).sum()]
    return _texts(rows.take(chosen))


def _mixes() -> dict[str, list[str]]:
    corpora = {name: read_examples(source, ReadOptions()) for name, source in _TIMED.items()}
    return {
        f"{name}, {kind}": mix(rows, rate, _TURNS * _TEXTS)
        for name, rows in corpora.items()
        for kind, rate in _RATES.items()
    }


def _sample(source: str) -> Examples:
    rows = read_examples(source, ReadOptions())
    return rows.take(sample(len(rows), _MOST_RANKED))


def _texts(rows: Examples) -> list[str]:
    return [text.decode() for text in rows.texts]


def _install(work: Path) -> None:
    wanted = Path(__file__).with_name("requirements.txt")
    _python(sys.executable, "venv", work / "env")
    _python(work / "env/bin/python", "pip", "install", "--quiet", f"--requirement={wanted}")
    (work / "installed").touch()


def _train(work: Path) -> None:
    """Our NBLR comes last, and marks the folder as ready."""
    rows = read_examples(_TRAIN, ReadOptions())
    labelled = _texts(rows), rows.targets[:, 0].astype(int).tolist()
    (work / "train.json").write_text(json.dumps(labelled))
    _python(work / "env/bin/python", "tools.benchmark.timing", work)
    flags = f"--train={_TRAIN}", f"--label_columns={rows.labels[0]}", f"--output={work / 'nblr'}"
    _python(sys.executable, "mgel_tf", "train", "--config=nblr", *flags)


def _python(python: str | Path, *arguments: str | Path) -> None:
    subprocess.run([python, "-m", *arguments], cwd=_ROOT, stdout=sys.stderr, check=True)
