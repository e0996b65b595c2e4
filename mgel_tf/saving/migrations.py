"""Brings arrays that an earlier release stored to today's form. Nothing here imports TensorFlow.

Model formats 1 and 2, encoder format 1 and their checkpoints numbered a network's weights, and did
not say which activation an encoder has. The names below are format 3's, so they never change.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

_NUMBERED = re.compile(r"(change_|step_|)(weights|head)_(\d+)")  # a preset stores changes
_DENSE, _NORM = ("kernel", "bias"), ("gamma", "beta")
_BLOCK = {
    **{f"attention/{name}": _DENSE for name in ("query", "key", "value", "output")},
    **{"attention_norm": _NORM, "output_norm": _NORM, "intermediate": _DENSE, "output": _DENSE},
}
_HEADS: dict[int, dict[str, tuple[str, ...]]] = {  # by their number of weights
    2: {"head": _DENSE},
    4: {"detectors": _DENSE, "head": _DENSE},
    5: {"masked_dense": _DENSE, "masked_norm": _NORM, "masked_output": ("bias",)},
}
_IMPLIED = {"activation": "gelu_tanh", "epsilon": 1e-12, "padding_id": 0}


def with_named_weights(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Arrays that are in today's form come back as they are."""
    if "architecture" in arrays:
        old = json.loads(arrays["architecture"].tobytes())
        return _encoder(arrays, old) if "sizes" in old else dict(arrays)
    return _token_network(arrays) if "weights_0" in arrays else dict(arrays)


def encoder_paths(num_layers: int, word_positions: bool) -> list[str]:
    """The names of an encoder's numbered weights. keras-hub's BERT has the same order."""
    layers: dict[str, tuple[str, ...]] = {
        **{"tokens": ("embeddings",), "positions": ("embeddings",), "norm": _NORM},
        **{f"block_{n}/{k}": v for n in range(num_layers) for k, v in _BLOCK.items()},
        **{"pooler": _DENSE, "words": ("embeddings",) if word_positions else ()},
    }
    return _paths(layers)


def _encoder(arrays: Mapping[str, np.ndarray], old: Mapping[str, Any]) -> dict[str, np.ndarray]:
    sizes = old["sizes"]
    one = encoder_paths(sizes["num_layers"], sizes["word_positions"])
    count = max(1, _count("weights", arrays) // len(one))
    weights = [f"encoder_{number}/{path}" for number in range(count) for path in one]
    renamed = _renamed(arrays, weights, _paths(_HEADS.get(_count("head", arrays), {})))
    tokenizer = {"kind": old["tokens"], "lowercase": old["lowercase"]}
    new = json.dumps({"tokenizer": tokenizer, "network": sizes | _IMPLIED})
    return renamed | {"architecture": np.frombuffer(new.encode(), np.uint8)}


def _token_network(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    layers: dict[str, tuple[str, ...]] = {"embedding": ("embeddings",), "head": _DENSE}
    if arrays["weights_3"].ndim == 3:
        layers |= {f"convolution_{n}": _DENSE for n in range((_count("weights", arrays) - 3) // 2)}
    else:
        cell = "kernel", "recurrent_kernel", "bias"
        layers |= {"forward/lstm_cell": cell, "backward/lstm_cell": cell}
    return _renamed(arrays, _paths(layers), [])


def _paths(layers: Mapping[str, tuple[str, ...]]) -> list[str]:
    return [f"{layer}/{name}" for layer, names in layers.items() for name in names]


def _count(part: str, arrays: Mapping[str, np.ndarray]) -> int:
    return sum(name.startswith(f"{part}_") for name in arrays)


def _renamed(
    arrays: Mapping[str, np.ndarray], weights: list[str], head: list[str]
) -> dict[str, np.ndarray]:
    def path(found: re.Match[str]) -> str:
        return f"{found[1]}weights/{(head if found[2] == 'head' else weights)[int(found[3])]}"

    return {
        path(found) if (found := _NUMBERED.fullmatch(name)) else name: array
        for name, array in arrays.items()
    }
