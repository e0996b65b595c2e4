"""A checkpoint with a sequence classifier's head, as a model of the kind `bert`."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from mgel_tf.data.labels import DEFAULT_LABEL
from mgel_tf.data.readers.columns import KAGGLE_LABELS, fold
from mgel_tf.errors import InputError, listed
from mgel_tf.saving.artifact import Artifact
from mgel_tf.saving.hub.checkpoint import opened, require_settings
from mgel_tf.saving.hub.encoders import converted
from mgel_tf.saving.model_folder import ParseConfig

_HONOURED = {
    "problem_type": ("multi_label_classification", "single_label_classification"),
    "function_to_apply": ("sigmoid", "softmax"),
}
_BENIGN = re.compile(
    r"(no|non|not)_.*|(no|non|not)(hate|toxic|abus|offens).*"
    r"|not|none|neither|neutral|normal|clean|benign|harmless|acceptable|safe|ok"
)
# Jigsaw's columns for the groups that a comment mentions, which is no abuse.
_MENTIONS = {
    *("male", "female", "homosexual_gay_or_lesbian", "christian", "jewish", "muslim"),
    *("black", "white", "psychiatric_or_mental_illness"),
}
_CONFIG = {
    "kind": "bert",
    # Wide enough that a text which the checkpoint can read whole is read whole.
    "windows": {"size": 4096, "overlap": 256},
    "training": {"epochs": 3, "patience": 2, "learning_rate": 0.00002, "warm_up": 0.1},
}
_ENCODER = {"pooling": "cls", "word_positions": False, "token_windows": True}


def read_classifier(source: str, parse_config: ParseConfig) -> Artifact:
    with opened(source) as checkpoint:
        _require_classifier(checkpoint.config)
        arrays, converter = converted(checkpoint)
        kernel, bias = converter.label_head().values()
        names = _class_names(checkpoint.config, len(bias))
        labels, mix, softmax = _labels(names, _is_softmax(checkpoint.config, len(bias)))
    head = {"weights/head/kernel": kernel @ mix, "weights/head/bias": bias @ mix}
    encoder = {**_ENCODER, "start": source, "softmax": softmax}
    data = {"checkpoint": {"head_sha256": hashlib.sha256(kernel.tobytes()).hexdigest()}}
    config, thresholds = parse_config({**_CONFIG, "encoder": encoder}), (0.5,) * len(labels)
    return Artifact(config, labels, thresholds, data, np.empty(0, np.uint64), arrays | head)


def _require_classifier(config: Mapping[str, Any]) -> None:
    kinds = config.get("architectures") or [config.get("class_name", "ForSequenceClassification")]
    if not any(kind.endswith("ForSequenceClassification") for kind in kinds):
        raise InputError(
            f"it is a {listed(kinds)}, not a classifier of texts; to train one from it, give it to"
            " `train --config=bert` as its encoder.start"
        )
    require_settings(config, _HONOURED, "config.json")


def _class_names(config: Mapping[str, Any], count: int) -> list[str]:
    given = config.get("id2label") or {str(number): f"label_{number}" for number in range(count)}
    folded = (fold(given.get(str(number), "")) for number in range(count))
    names = [KAGGLE_LABELS.get(name, name) for name in folded]
    if len(given) != count or len(set(names) - {""}) != count:
        raise InputError(f"its id2label must give its {count} outputs a name each")
    return names


def _is_softmax(config: Mapping[str, Any], count: int) -> bool:
    """As transformers' pipeline decides."""
    if config.get("function_to_apply"):
        return count > 1 and config["function_to_apply"] == "softmax"
    return count > 1 and config.get("problem_type") != "multi_label_classification"


def _labels(names: list[str], is_softmax: bool) -> tuple[tuple[str, ...], np.ndarray, bool]:
    """Our labels, the matrix from its logits to ours, and whether they still need a softmax.

    Any label flags a text, so a benign class can be none. A softmax's logits are taken relative
    to that class's. With two classes, the sigmoid of that difference is the softmax.
    """
    mix = np.eye(len(names), dtype=np.float32)
    dropped = [n for n, name in enumerate(names) if _BENIGN.fullmatch(name) or name in _MENTIONS]
    if is_softmax:
        dropped = dropped or [0] * (len(names) == 2)
        if len(dropped) != 1:
            raise InputError(
                f"its softmax has the classes {listed(names)}, and it is not clear which one is"
                " benign; in a copy's config.json, call that one 'neutral' in id2label, or if the"
                " outputs are independent, set problem_type to multi_label_classification"
            )
        mix[dropped[0]] -= 1
    kept = [number for number in range(len(names)) if number not in dropped]
    if not kept:
        raise InputError(f"its id2label has only {listed(names)}, which is no kind of abuse")
    labels = tuple(names[number] for number in kept)
    unnamed = len(labels) == 1 and re.fullmatch(r"(label_)?\d", labels[0])
    return (DEFAULT_LABEL,) if unnamed else labels, mix[:, kept], is_softmax and len(kept) > 1
