"""One run: train a config unless that is done, and measure it unless that is done."""

import dataclasses
import functools
import json
import logging
import platform
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mgel_tf import atomic
from mgel_tf.config.sections import Config
from mgel_tf.config.settings import values_of
from mgel_tf.data.augmentation import spliced
from mgel_tf.data.examples import Examples
from mgel_tf.evaluation.classes import class_figures, with_class
from mgel_tf.evaluation.flagging import flagged
from mgel_tf.evaluation.scored import Scored, by_label, score_all
from mgel_tf.experiments.parts import Parts
from mgel_tf.formatting import to_json
from mgel_tf.models import loading
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run, data_facts, run_id

log = logging.getLogger(__name__)

Result = dict[str, Any]
_PACKAGES = {"mgel-tf", "tensorflow", "tensorflow-text", "keras", "numpy", "scikit-learn"}
_PACKAGES |= {"gensim", "sentencepiece"}


class Teaching(NamedTuple):
    run: Path  # the teacher's
    spliced: int


@dataclasses.dataclass(frozen=True)
class Job:
    """What a run trains, and where."""

    name: str
    config: Config
    parts: Parts
    output: Path
    where: Run
    teaching: Teaching | None = None
    first_stage: Path | None = None  # the run that it goes on from

    @functools.cached_property
    def data(self) -> Result:
        return data_facts(self.config, train=self.parts.train, validation=self.parts.validation)

    @functools.cached_property
    def reserved(self) -> frozenset[int]:
        """A task ensemble keeps the test texts out of the corpora that it reads."""
        reads_more = self.config.kind == "task_ensemble"
        return frozenset(self.parts.test.coarse_fingerprints.tolist() if reads_more else ())

    @functools.cached_property
    def folder(self) -> Path:
        """It is named by the config and data. A model of the same under another name serves too."""
        taught = [_ending(self.teaching.run), self.teaching.spliced] if self.teaching else []
        before = [_ending(self.first_stage)] if self.first_stage else []
        digest = run_id(values_of(self.config), self.data, *sorted(self.reserved), *taught, *before)
        ending = f"seed{self.config.seed}-split{self.config.split_seed}-{digest}"
        own = self.output / "runs" / f"{self.name}-{ending}"
        same = sorted(path.parent for path in own.parent.glob(f"*-{ending}/model"))
        return own if own.exists() or not same else same[0]


def trained(job: Job) -> Path:
    """The run's folder, once its model is there."""
    if not (_read(job.folder / "training.json") and (job.folder / "model").exists()):
        _train(job)
    return job.folder


def run_once(job: Job, split: str, mode: int = 0o777) -> Result:
    """`split` names the part to measure on.

    `mode` bounds the permissions of the predictions, which quote the texts.
    """
    config, folder = job.config, job.folder
    measured, path = getattr(job.parts, split), folder / f"{split}.json"
    data = job.data | data_facts(config, **{split: measured})
    predictions = folder / f"{split}_predictions.jsonl"
    # An older run gets its predictions now, if its model is still there.
    complete = predictions.exists() or not (folder / "model").exists()
    if complete and (result := _read(path)) and result.get("data") == data:
        log.info("%s is finished", folder.name)
        return result
    training = _read(trained(job) / "training.json") or {}
    facts = {
        "config": values_of(config),
        "data": data,
        "model": f"runs/{folder.name}/model",
        "predictions": f"runs/{folder.name}/{predictions.name}",
    }
    artifact = loading.read(folder / "model")
    pretrained = artifact.trained_or_pretrained_on(measured.texts)
    if known := int((pretrained & ~artifact.trained_on(measured.texts)).sum()):
        log.warning("%d of the %d %s rows are pretraining texts", known, len(measured), split)
    scores = _scores(artifact, measured)
    path.unlink(missing_ok=True)  # so that a kill cannot leave it beside other rows' predictions
    with atomic.replacing_text(predictions, mode) as stream:
        stream.writelines(to_json(row) + "\n" for row in _predictions(artifact, scores, measured))
    return _write(path, {**facts, **training, **_measure(artifact, scores, measured)})


def _ending(folder: Path) -> str:
    return folder.name.rpartition("-")[2]


def _train(job: Job) -> None:
    folder = job.folder
    log.info("Training %s", folder.name)
    start, (rows, validation, _) = time.monotonic(), job.parts
    run = job.where.sharing(str(job.output))
    run = dataclasses.replace(run, folder=str(folder / "training"), test=job.reserved)
    from mgel_tf.workflows import teaching, training

    teacher = None
    if job.teaching:
        texts = spliced(rows.texts, job.teaching.spliced, job.config.seed)
        source, scores = loading.read(job.teaching.run / "model"), job.teaching.run / "taught"
        teacher = teaching.Teacher(source, texts, cache=str(scores))
    if job.first_stage:
        log.info("It starts from the weights of %s", job.first_stage.name)
    output = training.Output(folder / "model", overwrite=True)
    first_stage = loading.read(job.first_stage / "model") if job.first_stage else None
    training.train(job.config, rows, validation, run, output, teacher, first_stage)
    facts = {"seconds": round(time.monotonic() - start, 1), "strategy": run.strategy}
    _write(folder / "training.json", {**facts, "versions": _versions()})


def _scores(artifact: Artifact, examples: Examples) -> np.ndarray:
    """[rows, 1 + members, labels]. Members score as served: behind the normaliser and cascade."""
    model = loading.build(artifact)

    def side_by_side(texts: Sequence[bytes]) -> np.ndarray:
        found = model.predict_outputs(texts)
        own = found["scores"][:, None]
        return np.concatenate([own, found.get("member_scores", own[:, :0])], axis=1)

    return score_all(side_by_side, examples.texts)


def _predictions(artifact: Artifact, scores: np.ndarray, examples: Examples) -> Iterator[Result]:
    truths = examples.with_labels(artifact.labels).targets.tolist()
    flags = flagged(scores[:, 0], artifact.thresholds).tolist()
    for number, text in enumerate(examples.texts):
        truth, own, *others = (
            dict(zip(artifact.labels, values, strict=True))
            for values in (truths[number], *scores[number].tolist())
        )
        row = {"row": number + 1, "text": text, "labels": truth, "scores": own}
        row = with_class(row | {"flagged": flags[number]}, artifact.config.classes)
        yield row | (
            {"members": dict(zip(artifact.members, others, strict=True))} if others else {}
        )


def _measure(artifact: Artifact, all_scores: np.ndarray, examples: Examples) -> Result:
    own, *others = all_scores.transpose(1, 0, 2)
    members: Result = {
        name: _figures(member, artifact.labels, scores, examples) | {"members": {}}
        for (name, member), scores in zip(artifact.members.items(), others, strict=True)
    }
    return _figures(artifact, artifact.labels, own, examples) | {"members": members}


def _figures(
    artifact: Artifact, labels: Sequence[str], scores: np.ndarray, examples: Examples
) -> Result:
    thresholds = {name: artifact.thresholds[artifact.labels.index(name)] for name in labels}
    scored, irregular = by_label(scores, thresholds, examples), examples.irregular
    classes = class_figures(labels, scores, examples) if artifact.config.classes else {}
    return {
        "classes": classes,
        "parameters": artifact.parameters,
        "labels": _metrics(scored, 0.5),  # the papers' threshold, whatever the model's
        "tuned": _metrics(scored),
        "irregular": _metrics(
            by_label(scores[irregular], thresholds, examples.take(irregular)), 0.5
        ),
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
