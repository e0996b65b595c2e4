"""Reads a stock BERT, from the Hugging Face hub or a folder, through keras-hub."""

import os
import re
from typing import Any, NamedTuple

import numpy as np

from mgel_tf.errors import InputError, quoted
from mgel_tf.featurizers.word_pieces import WordPieces

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILES = "config.json, model.safetensors, tokenizer_config.json and vocab.txt"


class Stock(NamedTuple):
    sizes: dict[str, int]  # EnhancedBert's arguments
    lowercase: bool
    tokens: dict[str, np.ndarray]
    weights: list[np.ndarray]  # in EnhancedBert's order


def read_stock(source: str) -> Stock:
    is_folder = os.path.isdir(source)
    if not is_folder and not _HUB_ID.fullmatch(source):
        raise InputError(
            f"no encoder {quoted(source, 200)}; give a folder, or a hub id such as owner/name"
        )
    import keras_hub

    preset = source if is_folder else f"hf://{source}"
    try:
        backbone = keras_hub.models.BertBackbone.from_preset(preset, dtype="float32")
        tokenizer = keras_hub.tokenizers.BertTokenizer.from_preset(preset)
        tokens = WordPieces.state_of(tokenizer.vocabulary)
    except Exception as error:  # the hub's client, or any of three file readers
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:160]
        raise InputError(
            f"cannot load the BERT {source} ({cause}); put its {_FILES} in a folder,"
            " and add --set=encoder.start=FOLDER"
        ) from error
    words, positions, segments, *rest = backbone.get_weights()
    return Stock(
        _sizes(backbone), tokenizer.lowercase, tokens, [words, positions + segments[0], *rest]
    )


def _sizes(backbone: Any) -> dict[str, int]:
    return {
        "id_count": backbone.vocabulary_size,
        "num_layers": backbone.num_layers,
        "heads": backbone.num_heads,
        "hidden": backbone.hidden_dim,
        "intermediate": backbone.intermediate_dim,
        "max_length": backbone.max_sequence_length,
    }
