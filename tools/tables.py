"""Pretrains and measures the small encoders of MGEL's Tables 3 and 5. It skips what is finished.

tools/python -m tools.tables --output=DIR [--measure_on=validation] [--bfloat16] [ROW ...]
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from mgel_tf.models.bert.config import ENCODER_METADATA

TWEETS = ("waseem_twitter", "olid", "hateval", "hatexplain", "edos")
# Each row is the config twitter_ROW. These are pretrained first, on these corpora's training text:
PRETRAINED = {
    "enhanced_warm": TWEETS[:1],
    **{f"enhanced_{unit}": TWEETS for unit in ("subword", "character", "byte")},
}
ENSEMBLES = {
    "mgel_scratch": {
        **{unit: f"enhanced_{unit}" for unit in ("byte", "character", "subword")},
        "nblr": "nblr",
    }
}
WIDE = ("bert", "enhanced_warm")  # narrow encoders gain nothing from bfloat16
ROWS = ("nblr", "bert", *PRETRAINED, *ENSEMBLES)


@dataclass(frozen=True)
class Tables:
    output: Path
    split: str
    bfloat16: bool

    def measure(self, row: str) -> Path:
        """Trains and measures a row, and returns its model's folder."""
        members = ENSEMBLES.get(row, {}).items()
        flags = [f"--set=members.{name}.model={self.measure(own)}" for name, own in members]
        if row in PRETRAINED:
            flags.append(f"--set=encoder.start={self._encoder(row)}")
        flags += self._precision(row, "training")
        folder = self.output / row
        flags += [f"--configs=twitter_{row}", f"--output={folder}", f"--measure_on={self.split}"]
        _run("mgel_tf", "experiment", "--seeds=1", *flags)
        runs = json.loads((folder / "results.json").read_text("utf-8"))["runs"]
        return folder / runs[f"twitter_{row}"][0]["model"]

    def _encoder(self, row: str) -> Path:
        folder, text = self.output / row / "encoder", self.output / "text"
        if not all((text / f"{name}.txt").exists() for name in TWEETS):
            _run("tools.pretraining_text", f"--output={text}", *TWEETS)
        if not (folder / ENCODER_METADATA).exists():
            flags = [f"--train={text / name}.txt" for name in PRETRAINED[row]]
            flags += self._precision(row, "pretraining")
            _run("mgel_tf", "pretrain", f"--config=twitter_{row}", f"--output={folder}", *flags)
        return folder

    def _precision(self, row: str, stage: str) -> list[str]:
        wanted = self.bfloat16 and row in WIDE
        return [f"--set={stage}.precision=mixed_bfloat16"] if wanted else []


def _run(module: str, *arguments: str) -> None:
    command = [sys.executable, "-m", module, *arguments]
    if status := subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; else all")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--measure_on", choices=("validation", "test"), default="test")
    parser.add_argument("--bfloat16", action="store_true", help="for a processor that has it")
    arguments = parser.parse_args()
    for row in set(arguments.rows) - set(ROWS):
        parser.error(f"no row {row!r}; choose from {', '.join(ROWS)}")
    tables = Tables(arguments.output.resolve(), arguments.measure_on, arguments.bfloat16)
    for row in arguments.rows or ROWS:
        tables.measure(row)
        print((arguments.output / row / "results.md").read_text("utf-8"), flush=True)


if __name__ == "__main__":
    main()
