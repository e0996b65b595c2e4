"""An encoder as plain arrays, and the three places that one starts from."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mgel_tf.errors import InputError
from mgel_tf.featurizers import CleanTweets, Subwords
from mgel_tf.featurizers.bert.inputs import PRETRAINED, BertInputs
from mgel_tf.featurizers.tokens import PADDING
from mgel_tf.featurizers.units import Units
from mgel_tf.models.bert.config import EncoderSettings
from mgel_tf.networks import EnhancedBert, weights
from mgel_tf.networks.local_start import start_local
from mgel_tf.networks.ngram_embedding import table_shape
from mgel_tf.saving import encoder_folder
from mgel_tf.saving.artifact import PRETRAINING_TEXTS
from mgel_tf.saving.hub.checkpoint import SCHEME
from mgel_tf.saving.hub.encoders import architecture_of, described, prefixed, read_pretrained
from mgel_tf.text import batched
from mgel_tf.training.checkpoints import Arrays

log = logging.getLogger(__name__)


class Encoder:
    """Arrays: `architecture` (JSON), `tokens_*`, and perhaps `emoji`, `weights/*` and
    `pretraining_texts`.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = arrays
        architecture = architecture_of(arrays)
        self._arguments: dict[str, Any] = architecture["network"]
        self.max_length: int = self._arguments["max_length"]
        state = {k.removeprefix("tokens_"): v for k, v in arrays.items() if k.startswith("tokens_")}
        self.inputs = _inputs(state, **architecture["tokenizer"])
        if "emoji" in arrays:
            self.inputs = self.inputs.after(CleanTweets(state={"names": arrays["emoji"]}))

    def network(
        self, dropout: float = 0.0, precision: str = "float32", number: int = 0
    ) -> EnhancedBert:
        """A task ensemble has several of one shape, each with its `number`."""
        is_new = not _has_weights(self.arrays)
        network = EnhancedBert(
            **self._arguments,
            dropout=dropout,
            dtype=precision,
            initialize=is_new,
            name=f"encoder_{number}",
        )
        network.build()
        if not is_new:
            weights.restore([network], self.arrays)
        elif "local_start" in self.arrays:
            start_local(network)
        return network

    def with_weights(self, new: Mapping[str, np.ndarray]) -> Arrays:
        fixed = "architecture", "tokens_", "emoji", PRETRAINING_TEXTS
        return {k: v for k, v in self.arrays.items() if k.startswith(fixed)} | dict(new)


def _has_weights(arrays: Mapping[str, np.ndarray]) -> bool:
    return any(name.startswith(weights.PREFIX) for name in arrays)


def _inputs(state: Arrays, kind: str, **settings: Any) -> BertInputs:
    if kind in PRETRAINED:
        return BertInputs.of_pretrained(PRETRAINED[kind](state, **settings))
    tokenizer = _tokenizer(kind, **settings)
    tokenizer.set_state(state)
    return BertInputs.of_own(tokenizer)


def starting_arrays(settings: EncoderSettings, texts: Sequence[bytes]) -> Arrays:
    """From what `pretrain` wrote, a hub checkpoint, or else a vocabulary of these texts."""
    cleaning = {}
    if settings.clean_tweets:
        clean = CleanTweets()
        cleaning["emoji"] = clean.get_state()["names"]
        if not settings.start:
            texts = [text for batch in batched(texts, len) for text in clean(batch).numpy()]
    return cleaning | _with_ngrams(_starting_arrays(settings, texts), settings.ngram_buckets)


def _starting_arrays(settings: EncoderSettings, texts: Sequence[bytes]) -> Arrays:
    start = os.path.expanduser(settings.start)
    if not start:
        return _fresh(settings, texts)
    log.info("Starting from the encoder %s", settings.start)
    if is_encoder_folder(settings):
        arrays = encoder_folder.read(start)
        _require(architecture_of(arrays)["tokenizer"]["kind"], settings)
        return arrays
    _require("subword", settings)
    arrays = read_pretrained(start)
    return _with_word_positions(arrays) if settings.word_positions else arrays


def _with_word_positions(arrays: Arrays) -> Arrays:
    """They start at zero, so the encoder gives what it gave."""
    tokenizer, network = (architecture_of(arrays)[part] for part in ("tokenizer", "network"))
    words = np.zeros((network["max_length"], network["hidden"]), np.float32)
    added = {"weights/encoder_0/words/embeddings": words}
    return arrays | described(tokenizer, network | {"word_positions": True}) | added


def _with_ngrams(arrays: Arrays, buckets: int) -> Arrays:
    """They start at zero too. An encoder that has some keeps its own."""
    tokenizer, network = (architecture_of(arrays)[part] for part in ("tokenizer", "network"))
    if not buckets or network.get("ngram_buckets"):
        return arrays
    if _has_weights(arrays):
        table = np.zeros(table_shape(buckets, network["hidden"]), np.float32)
        arrays = arrays | {"weights/encoder_0/ngrams/embeddings": table}
    return arrays | described(tokenizer, network | {"ngram_buckets": buckets})


def is_encoder_folder(settings: EncoderSettings) -> bool:
    """Whether it starts from what `pretrain` wrote."""
    start = os.path.expanduser(settings.start)
    return bool(start) and not start.startswith(SCHEME) and encoder_folder.exists(start)


def _require(tokens: str, settings: EncoderSettings) -> None:
    granularity = tokens if tokens in ("character", "byte") else "subword"
    if granularity != settings.granularity:
        raise InputError(
            f"{settings.start} is a {granularity} encoder, but 'encoder.granularity' is"
            f" {settings.granularity}; use the config for {granularity}s"
        )


def _fresh(settings: EncoderSettings, texts: Sequence[bytes]) -> Arrays:
    tokenizer = _tokenizer(settings.granularity, settings.lowercase, settings.max_tokens)
    tokenizer.adapt(texts)
    names = ("heads", "hidden", "intermediate", "max_length", "word_positions")
    sizes = {name: getattr(settings, name) for name in names}
    sizes |= {
        "num_layers": settings.layers,
        "id_count": len(BertInputs.of_own(tokenizer).begins_word),
    }
    sizes |= {"activation": "gelu_tanh", "epsilon": 1e-12, "padding_id": PADDING}
    arrays = described({"kind": settings.granularity, "lowercase": settings.lowercase}, sizes)
    arrays |= prefixed("tokens_", tokenizer.get_state())
    return arrays | ({"local_start": np.array(True)} if settings.local_start else {})


def _tokenizer(granularity: str, lowercase: bool, size: int = 1) -> Subwords | Units:
    if granularity == "subword":
        return Subwords(max_tokens=size, lowercase=lowercase)
    return Units(granularity, size, lowercase)
