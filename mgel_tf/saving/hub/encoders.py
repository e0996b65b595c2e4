"""A pretrained encoder, as the arrays that `models.bert.encoders.Encoder` takes."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from mgel_tf.errors import InputError
from mgel_tf.saving import migrations
from mgel_tf.saving.hub.checkpoint import SCHEME, Checkpoint, opened
from mgel_tf.saving.hub.families import Arrays, Converter, require_family
from mgel_tf.saving.hub.vocabularies import read_vocabulary, word_pieces


def read_pretrained(source: str) -> Arrays:
    """With its masked-token head, if it has one."""
    with opened(source) as checkpoint:
        if "class_name" in checkpoint.config:
            return _keras_preset(checkpoint)
        arrays, converter = converted(checkpoint)
        return arrays | prefixed("weights/", converter.masked_token_head())


def converted(checkpoint: Checkpoint) -> tuple[Arrays, Converter]:
    """The bare encoder. What can be refused without the weights is, before they are fetched."""
    require_family(checkpoint)
    vocabulary = read_vocabulary(checkpoint)
    converter = Converter(checkpoint)
    network = converter.arguments() | {"padding_id": vocabulary.padding_id, "word_positions": False}
    if len(vocabulary.pieces) > network["id_count"]:
        raise InputError("its tokenizer has more tokens than its weights have embeddings")
    arrays = described(vocabulary.settings, network) | prefixed("tokens_", vocabulary.state)
    return arrays | prefixed("weights/", converter.encoder()), converter


def described(tokenizer: Mapping[str, Any], network: Mapping[str, Any]) -> Arrays:
    """The `architecture`: the tokenizer's kind and arguments, and `EnhancedBert`'s arguments."""
    facts = json.dumps({"tokenizer": tokenizer, "network": network})
    return {"architecture": np.frombuffer(facts.encode(), np.uint8)}


def architecture_of(arrays: Mapping[str, np.ndarray]) -> dict[str, dict[str, Any]]:
    return json.loads(arrays["architecture"].tobytes())


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def _keras_preset(checkpoint: Checkpoint) -> Arrays:
    if (kind := checkpoint.config["class_name"]) != "BertBackbone":
        raise InputError(
            f"of keras-hub's presets only BERT's will do, and its class_name is {kind}"
        )
    if not checkpoint.folder and checkpoint.revision:
        raise InputError("keras-hub takes no revision; download the preset, and name its folder")
    import keras_hub

    preset = str(checkpoint.folder or SCHEME + checkpoint.repository)
    backbone = keras_hub.models.BertBackbone.from_preset(preset, dtype="float32")
    tokenizer = keras_hub.tokenizers.BertTokenizer.from_preset(preset)
    vocabulary = word_pieces(tokenizer.vocabulary, lowercase=tokenizer.lowercase)
    network = {
        "id_count": backbone.vocabulary_size,
        "num_layers": backbone.num_layers,
        "heads": backbone.num_heads,
        "hidden": backbone.hidden_dim,
        "intermediate": backbone.intermediate_dim,
        "max_length": backbone.max_sequence_length,
        "word_positions": False,
        "activation": "gelu_tanh",
        "padding_id": vocabulary.padding_id,
    }
    tokens, positions, segments, *rest = backbone.get_weights()
    paths = migrations.encoder_paths(backbone.num_layers, word_positions=False)
    weights = dict(zip(paths, [tokens, positions + segments[0], *rest], strict=True))
    arrays = described(vocabulary.settings, network) | prefixed("tokens_", vocabulary.state)
    return arrays | prefixed("weights/encoder_0/", weights)
