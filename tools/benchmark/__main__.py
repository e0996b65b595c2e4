"""Speed and memory, each as a ratio within one run.

usage: tools/python -m tools.benchmark MEASURE [--work=DIR] [--model=NAME|DIR] [--rows=N]

peers     throughput, latency, cold start, memory and quality, beside other tools. It needs --work,
          where it installs them, and leaves figures.json and peers.png. --earlier=CHECKOUT adds
          the `accurate` of another release, and --built_in keeps to those and Detoxify
start     the first score of a cold `mgel-tf predict`, beside `import tensorflow`
pipeline  pretraining's input pipeline alone, beside its training step
length    a text of nearly 1 MiB, beside a tenth of it
files     small files that are costly to read, beside a plain one, under a cap of 3 GB
predict   `mgel-tf predict` on N rows, beside a tenth of them
train     `mgel-tf train` on N rows, beside a tenth of them
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from mgel_tf.errors import InputError
from mgel_tf.presets import DEFAULT
from tools.benchmark import files, peers, scaling


def pipeline() -> None:
    from tools.benchmark import pretraining  # a child's peak memory would count its TensorFlow

    pretraining.compare()


MEASURES: dict[str, Callable[[argparse.Namespace], None]] = {
    "peers": lambda given: peers.compare(given.work, given.earlier, given.built_in),
    "start": lambda given: scaling.start(given.model),
    "pipeline": lambda _: pipeline(),
    "length": lambda given: scaling.length(given.model),
    "files": lambda given: files.compare(given.model),
    "predict": lambda given: scaling.rows("predict", given.rows, f"--model={given.model}"),
    "train": lambda given: scaling.rows("train", given.rows),
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("--work", type=lambda path: Path(path).resolve())
    parser.add_argument("--earlier", type=lambda path: Path(path).resolve())
    parser.add_argument("--built_in", action="store_true")
    parser.add_argument("--model", default=DEFAULT)
    parser.add_argument("--rows", type=int, default=1_000_000)
    given = parser.parse_args()
    if given.measure == "peers" and not given.work:
        parser.error("peers needs --work")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        MEASURES[given.measure](given)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
