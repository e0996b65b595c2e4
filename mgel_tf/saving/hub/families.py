"""BERT, DistilBERT, RoBERTa and XLM-R are one network, under different names for its parts."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from mgel_tf.errors import InputError
from mgel_tf.saving.hub.checkpoint import Checkpoint, require_settings

Arrays = dict[str, np.ndarray]

_ACTIVATIONS = {
    **dict.fromkeys(("gelu", "gelu_python"), "gelu"),
    **dict.fromkeys(("gelu_new", "gelu_fast", "gelu_pytorch_tanh"), "gelu_tanh"),
    **{"relu": "relu", "silu": "silu", "swish": "silu"},
}
_HONOURED: dict[str, tuple[Any, ...]] = {
    "model_type": ("bert", "distilbert", "roberta", "xlm-roberta"),
    "hidden_act": tuple(_ACTIVATIONS),
    "activation": tuple(_ACTIVATIONS),
    "position_embedding_type": ("absolute",),
    "is_decoder": (False,),
    "add_cross_attention": (False,),
    "pruned_heads": ({},),
    "quantization_config": (),
    "auto_map": (),
}
# Our name for a layer, and the families' names for it.
_BLOCK = {
    "attention/query": ("attention.self.query", "attention.q_lin"),
    "attention/key": ("attention.self.key", "attention.k_lin"),
    "attention/value": ("attention.self.value", "attention.v_lin"),
    "attention/output": ("attention.output.dense", "attention.out_lin"),
    "attention_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "intermediate": ("intermediate.dense", "ffn.lin1"),
    "output": ("output.dense", "ffn.lin2"),
    "output_norm": ("output.LayerNorm", "output_layer_norm"),
}
_POOLERS = "classifier.dense", "pre_classifier", "pooler.dense"  # a classifier's own comes first
_LABEL_HEADS = "classifier.out_proj", "classifier"
_MASKED_DENSE = "cls.predictions.transform.dense", "lm_head.dense", "vocab_transform"
_MASKED_NORM = "cls.predictions.transform.LayerNorm", "lm_head.layer_norm", "vocab_layer_norm"
_MASKED_OUTPUT = "cls.predictions", "cls.predictions.decoder", "lm_head", "vocab_projector"
_BODY = re.compile(r"^((distil)?bert\.|roberta\.)?(encoder\.|transformer\.)?")
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


def require_family(checkpoint: Checkpoint) -> None:
    require_settings(checkpoint.config, _HONOURED, "config.json")


class Converter:
    """From a checkpoint's settings and tensors to `EnhancedBert`'s arguments and named weights."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._config = config = checkpoint.config
        self._tensors = {_plain(name): tensor for name, tensor in checkpoint.tensors.items()}
        self._heads = _setting(config, "num_attention_heads", "n_heads")
        self._layers = _setting(config, "num_hidden_layers", "n_layers")
        # RoBERTa counts positions from just past its padding id.
        self._is_roberta = config.get("model_type", "").endswith("roberta")
        self._first_position = config.get("pad_token_id", 1) + 1 if self._is_roberta else 0

    def arguments(self) -> dict[str, Any]:
        id_count, hidden = self._tensor("embeddings.word_embeddings.weight").shape
        if hidden % self._heads:
            raise InputError(f"its {self._heads} attention heads do not divide its width, {hidden}")
        intermediate = _setting(self._config, "intermediate_size", "hidden_dim")
        names = (f"layer.0.{name}" for name in _BLOCK["intermediate"])
        if self._layer("first", *names)["first/kernel"].shape != (hidden, intermediate):
            raise InputError("its weights do not have the sizes that its config.json gives")
        activation = self._config.get("hidden_act") or self._config.get("activation") or "gelu"
        return {
            "id_count": id_count,
            "num_layers": self._layers,
            "heads": self._heads,
            "hidden": hidden,
            "intermediate": intermediate,
            "max_length": len(self._positions()),
            "activation": _ACTIVATIONS[activation],
            "pooler_activation": "relu" if self._find("pre_classifier") else "tanh",
            "masked_activation": "gelu" if self._is_roberta else _ACTIVATIONS[activation],
            "epsilon": self._config.get("layer_norm_eps", 1e-12),
        }

    def encoder(self) -> Arrays:
        tokens = self._tensor("embeddings.word_embeddings.weight")
        weights = {"tokens/embeddings": tokens, "positions/embeddings": self._positions()}
        weights |= self._layer("norm", "embeddings.LayerNorm")
        for number in range(self._layers):
            for ours, theirs in _BLOCK.items():
                names = (f"layer.{number}.{name}" for name in theirs)
                weights |= self._layer(f"block_{number}/{ours}", *names)
        if self._find(*_POOLERS):
            weights |= self._layer("pooler", *_POOLERS)
        else:  # masked-token training saves none. This one passes the first token on
            identity = np.eye(tokens.shape[1], dtype=np.float32)
            weights |= {"pooler/kernel": identity, "pooler/bias": np.zeros_like(identity[0])}
        return {f"encoder_0/{name}": self._by_head(name, w) for name, w in weights.items()}

    def masked_token_head(self) -> Arrays:
        """Empty, if the checkpoint has none."""
        if not self._find(*_MASKED_DENSE):
            return {}
        require_settings(self._config, {"tie_word_embeddings": (True,)}, "config.json")
        bias = self._tensor(f"{self._find(*_MASKED_OUTPUT) or _MASKED_OUTPUT[0]}.bias")
        dense = self._layer("masked_dense", *_MASKED_DENSE)
        return dense | self._layer("masked_norm", *_MASKED_NORM) | {"masked_output/bias": bias}

    def label_head(self) -> Arrays:
        return self._layer("head", *_LABEL_HEADS)

    def _positions(self) -> np.ndarray:
        """Every token is of the first segment, so that one's vector joins each position's."""
        positions = self._tensor("embeddings.position_embeddings.weight")[self._first_position :]
        segments = "embeddings.token_type_embeddings.weight"
        return positions + self._tensor(segments)[0] if segments in self._tensors else positions

    def _layer(self, ours: str, *theirs: str) -> Arrays:
        name = self._find(*theirs) or theirs[0]
        weight, bias = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")
        if weight.ndim == 1:
            return {f"{ours}/gamma": weight, f"{ours}/beta": bias}
        return {f"{ours}/kernel": weight.T, f"{ours}/bias": bias}

    def _by_head(self, name: str, weight: np.ndarray) -> np.ndarray:
        if name.endswith("attention/output/kernel"):
            return weight.reshape(self._heads, -1, weight.shape[-1])
        if re.search("attention/(query|key|value)", name):
            return weight.reshape(*weight.shape[:-1], self._heads, -1)
        return weight

    def _find(self, *layers: str) -> str | None:
        return next((name for name in layers if f"{name}.bias" in self._tensors), None)

    def _tensor(self, name: str) -> np.ndarray:
        if name not in self._tensors:
            raise InputError(f"its weights lack {name}")
        return self._tensors[name].astype(np.float32, copy=False)


def _plain(name: str) -> str:
    layer, _, last = _BODY.sub("", name).rpartition(".")
    return f"{layer}.{_OLD_NAMES.get(last, last)}"


def _setting(config: Mapping[str, Any], *names: str) -> int:
    value = next((config[name] for name in names if name in config), None)
    if not isinstance(value, int) or value < 1:
        raise InputError(f"its config.json must give {names[0]} as a whole number")
    return value
