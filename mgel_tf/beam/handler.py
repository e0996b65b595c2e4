"""A model for Beam's `RunInference`."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from apache_beam.io.filesystems import FileSystems
from apache_beam.ml.inference.base import ModelHandler, PredictionResult

from mgel_tf import atomic
from mgel_tf.evaluation import flagging
from mgel_tf.evaluation.classes import with_class
from mgel_tf.models import loading
from mgel_tf.moderation.policy import Policy
from mgel_tf.presets import DEFAULT
from mgel_tf.saving.artifact import Artifact
from mgel_tf.text import Text

if TYPE_CHECKING:
    from mgel_tf.models.classifier import Classifier


class MgelModelHandler(ModelHandler):
    """Texts to `PredictionResult`s whose `inference` is {"scores": {label: p}, "flagged": bool}.

    Args:
        model: a built-in name, or a model folder that every worker can read, such as on gs://.
        skip_quotes: whether to leave quoted replies out.
        policy: a policy, or its file. An inference then has "action" and "reason" too. Its rules
            go to the workers, who must be able to read its corrections.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT,
        *,
        skip_quotes: bool = False,
        policy: Policy | str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__()
        self._model, self._skip_quotes = model, skip_quotes
        self._policy = Policy.load(policy) if isinstance(policy, str | os.PathLike) else policy

    def load_model(self) -> "Classifier":
        return loading.build(self.read_artifact())

    def run_inference(
        self, batch: Sequence[Text], model: "Classifier", inference_args: Any = None
    ) -> list[PredictionResult]:
        found = (with_class(row, model.artifact.config.classes) for row in self._rows(batch, model))
        return list(map(PredictionResult, batch, found))

    def _rows(self, batch: Sequence[Text], model: "Classifier") -> list[dict[str, Any]]:
        if self._policy:
            return [own.as_row(model.labels) for own in self._policy.decide(model, batch)]
        scores = model.predict(batch)
        flags = flagging.flagged(scores, model.thresholds).tolist()
        return [
            {"scores": dict(zip(model.labels, own, strict=True)), "flagged": flag}
            for own, flag in zip(scores.astype(float).round(9).tolist(), flags, strict=True)
        ]

    def batch_elements_kwargs(self) -> dict[str, int]:
        return {"min_batch_size": 64, "max_batch_size": 1024}

    def read_artifact(self) -> Artifact:
        if "://" not in str(self._model) or loading.is_checkpoint(self._model):
            return loading.read(self._model, self._skip_quotes)
        with atomic.scratch() as folder:
            _copy(f"{str(self._model).rstrip('/')}/", folder)
            return loading.read(folder, self._skip_quotes)


def _copy(remote: str, folder: Path) -> None:
    for file in FileSystems.match([f"{remote}**"])[0].metadata_list:
        path = folder / file.path.removeprefix(remote)
        if not file.path.endswith("/") and path.resolve().is_relative_to(folder.resolve()):
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileSystems.open(file.path) as source, path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
