"""Speed and memory, each as a ratio within one run.

usage: tools/python -m tools.benchmark speed | predict | train [--corpus=NAME] [--rows=N]

speed    scoring, beside the same features in scikit-learn's vectorizers
predict  `mgel-tf predict` on N rows, beside a tenth of them
train    `mgel-tf train` on N rows, beside a tenth of them
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import mgel_tf
from mgel_tf.data.examples import Examples
from mgel_tf.data.sources import read_examples
from mgel_tf.data.table import ReadOptions


def speed(examples: Examples) -> None:
    from tools.peer import PeerNblr

    texts, targets = [text.decode() for text in examples.texts[:16_000]], examples.targets[:16_000]
    train, scored = texts[::2], texts[1::2]
    ours, peer = mgel_tf.train("nblr", train, targets[::2, 0]), PeerNblr(train, targets[::2, 0])
    calls = [lambda: ours.predict(scored), lambda: peer.predict(scored)]
    rounds = [[timeit.timeit(call, number=1) for call in calls] for _ in range(5)]
    mine, theirs = (len(scored) / min(times) for times in zip(*rounds, strict=True))
    print(f"texts a second: ours {mine:,.0f}, scikit-learn {theirs:,.0f}: {mine / theirs:.2f}x")


def scaling(command: str, examples: Examples, rows: int) -> None:
    results = []
    for count in (rows // 10, rows):
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "rows.csv")
            with source.open("w", encoding="utf-8", newline="") as stream:
                csv.writer(stream).writerows(made_up_rows(examples, count))
            flag, output = ("input", "out.jsonl") if command == "predict" else ("train", "model")
            results.append(measured(command, f"--{flag}={source}", f"--output={folder}/{output}"))
        print(f"{count:,} rows: {results[-1][0]:.0f} s, {results[-1][1]:.2f} GB at the peak")
    (few_seconds, few_peak), (seconds, peak) = results
    print(f"time {seconds / few_seconds:.2f}x, memory {peak / few_peak:.2f}x")


def made_up_rows(examples: Examples, count: int) -> Iterator[tuple[str, object]]:
    """Distinct rows. Each is a corpus's row with a fifth of its words redrawn, and a new name."""
    draw = random.Random(0)
    texts = [text.decode().split() for text in examples.texts]
    words = [word for text in texts for word in text]
    yield "text", "label"
    for _ in range(count):
        row = draw.randrange(len(texts))
        text = [draw.choice(words) if draw.random() < 0.2 else word for word in texts[row]]
        yield f"@u{draw.getrandbits(24):x} {' '.join(text)}", int(examples.targets[row, 0])


def measured(*arguments: str) -> tuple[float, float]:
    """A command's seconds, and its peak memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "mgel_tf", *arguments], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"mgel-tf {arguments[0]} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=["speed", "predict", "train"])
    parser.add_argument("--corpus", default="waseem_twitter:train")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    examples = read_examples(arguments.corpus, ReadOptions())
    if arguments.measure == "speed":
        speed(examples)
    else:
        scaling(arguments.measure, examples, arguments.rows)


if __name__ == "__main__":
    main()
