"""One run: train a config unless that is done, and measure it unless that is done."""

import dataclasses
import json
import logging
import platform
import time
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from mgel_tf import atomic
from mgel_tf.config.sections import Config
from mgel_tf.config.settings import values_of
from mgel_tf.data.examples import Examples
from mgel_tf.evaluation.scored import Scored, score_examples
from mgel_tf.experiments.parts import Parts
from mgel_tf.formatting import to_json
from mgel_tf.models import learning, loading
from mgel_tf.saving import model_folder
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run, run_id

log = logging.getLogger(__name__)

Result = dict[str, Any]
_PACKAGES = {"mgel-tf", "tensorflow", "tensorflow-text", "keras", "numpy", "scikit-learn"}
_PACKAGES |= {"gensim", "sentencepiece"}


def run_once(
    name: str, config: Config, parts: Parts, split: str, output: Path, where: Run
) -> Result:
    """`split` names the part to measure on. A run's folder is named by its config and data."""
    data = learning.data_facts(config, train=parts.train, validation=parts.validation)
    if config.kind == "task_ensemble":  # which keeps these texts out of the corpora that it reads
        where = dataclasses.replace(where, test=frozenset(parts.test.fingerprints.tolist()))
    digest = run_id(values_of(config), data, *sorted(where.test))
    folder = output / "runs" / f"{name}-seed{config.seed}-split{config.split_seed}-{digest}"
    measured, path = getattr(parts, split), folder / f"{split}.json"
    data |= learning.data_facts(config, **{split: measured})
    if (result := _read(path)) and result.get("data") == data:
        log.info("%s is finished", folder.name)
        return result
    where = where.sharing(str(output))
    training = _read(folder / "training.json") or _train(config, parts, folder, where)
    facts = {
        "config": values_of(config),
        "data": data,
        "model": f"runs/{folder.name}/model",
    }
    return _write(
        path, {**facts, **training, **_measure(model_folder.read(folder / "model"), measured)}
    )


def _train(config: Config, parts: Parts, folder: Path, where: Run) -> Result:
    log.info("Training %s", folder.name)
    start, run = time.monotonic(), dataclasses.replace(where, folder=str(folder / "training"))
    learning.fit_and_save(
        config, parts.train, parts.validation, run, folder / "model", overwrite=True
    )
    facts = {"seconds": round(time.monotonic() - start, 1), "strategy": run.strategy}
    return _write(folder / "training.json", {**facts, "versions": _versions()})


def _measure(artifact: Artifact, examples: Examples) -> Result:
    predict, own = (
        loading.build(artifact).predict,
        dict(zip(artifact.labels, artifact.thresholds, strict=True)),
    )
    irregular = examples.take(examples.irregular)
    scored = score_examples(predict, own, examples)
    return {
        "parameters": artifact.parameters,
        "labels": _metrics(scored, 0.5),  # the papers' threshold, whatever the model's
        "tuned": _metrics(scored),
        "irregular": _metrics(score_examples(predict, own, irregular) if irregular else {}, 0.5),
        "members": {name: _measure(member, examples) for name, member in artifact.members.items()},
    }


def _metrics(scored: Mapping[str, Scored], threshold: float | None = None) -> Result:
    return {
        label: {"rows": len(own.targets), **own.ranking.metrics(threshold or own.threshold)}
        for label, own in scored.items()
    }


def _versions() -> dict[str, str]:
    installed = {str(d.name).lower().replace("_", "-"): d.version for d in distributions()}
    found = {name: installed[name] for name in sorted(_PACKAGES & installed.keys())}
    return {"python": platform.python_version(), **found}


def _read(path: Path) -> Result | None:
    """What is absent or unreadable is made again."""
    try:
        return json.loads(path.read_text("utf-8"))
    except (FileNotFoundError, ValueError):
        return None


def _write(path: Path, result: Result) -> Result:
    text = to_json(result, indent=2)
    with atomic.replacing_text(path) as stream:
        stream.write(text + "\n")
    return json.loads(text)
