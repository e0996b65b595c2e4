"""An encoder as plain arrays, and the three places that one starts from."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mgel_tf.errors import InputError
from mgel_tf.featurizers import CleanTweets, Subwords
from mgel_tf.featurizers.bert_inputs import BertInputs
from mgel_tf.featurizers.units import Units
from mgel_tf.featurizers.word_pieces import WordPieces
from mgel_tf.models.bert.config import EncoderSettings
from mgel_tf.networks import EnhancedBert
from mgel_tf.networks.local_start import start_local
from mgel_tf.saving import encoder_folder
from mgel_tf.saving.hub import read_stock
from mgel_tf.text import batched
from mgel_tf.training.checkpoints import Arrays
from mgel_tf.training.fitting import in_order, numbered

log = logging.getLogger(__name__)


class Encoder:
    """Arrays: `architecture` (JSON), `tokens_*`, and perhaps `emoji`, `weights_N` and `head_N`."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = arrays
        self.architecture = json.loads(arrays["architecture"].tobytes())
        self.max_length: int = self.architecture["sizes"]["max_length"]
        kind, lowercase = self.architecture["tokens"], self.architecture["lowercase"]
        state = {k.removeprefix("tokens_"): v for k, v in arrays.items() if k.startswith("tokens_")}
        if kind == "wordpiece":
            self.inputs = BertInputs.of_stock(WordPieces(state, lowercase))
        else:
            tokenizer = _tokenizer(kind, lowercase)
            tokenizer.set_state(state)
            self.inputs = BertInputs.of_own(tokenizer)
        if "emoji" in arrays:
            self.inputs = self.inputs.after(CleanTweets(state={"names": arrays["emoji"]}))

    def network(self, dropout: float = 0.0, precision: str = "float32") -> EnhancedBert:
        return self.networks(1, dropout, precision)[0]

    def networks(
        self, count: int, dropout: float = 0.0, precision: str = "float32"
    ) -> list[EnhancedBert]:
        """Networks of one shape, whose weights stand one after another in the arrays."""
        weights, sizes = in_order("weights", self.arrays), self.architecture["sizes"]
        networks = [EnhancedBert(**sizes, dropout=dropout, dtype=precision) for _ in range(count)]
        share = len(weights) // count
        for number, network in enumerate(networks):
            network.build()
            if weights:
                network.set_weights(weights[number * share : (number + 1) * share])
            elif "local_start" in self.arrays:
                start_local(network)
        return networks

    def trained(self, weights: Sequence[np.ndarray], head: int) -> Arrays:
        """Its arrays with new weights, of which the last `head` are a head's."""
        fixed = "architecture", "tokens_", "emoji"
        kept = {k: v for k, v in self.arrays.items() if k.startswith(fixed)}
        return kept | numbered("weights", weights[:-head]) | numbered("head", weights[-head:])


def starting_arrays(settings: EncoderSettings, texts: Sequence[bytes]) -> Arrays:
    """From a folder that `pretrain` wrote, a stock BERT, or else a vocabulary of these texts."""
    if not settings.clean_tweets:
        return _starting_arrays(settings, texts)
    clean = CleanTweets()
    if not settings.start:
        texts = [text for batch in batched(texts, len) for text in clean(batch).numpy()]
    return {"emoji": clean.get_state()["names"]} | _starting_arrays(settings, texts)


def _starting_arrays(settings: EncoderSettings, texts: Sequence[bytes]) -> Arrays:
    start = os.path.expanduser(settings.start)
    if not start:
        return _fresh(settings, texts)
    log.info("Starting from the encoder %s", settings.start)
    if is_pretrained(settings):
        arrays = encoder_folder.read(start)
        _require(json.loads(arrays["architecture"].tobytes())["tokens"], settings)
        return arrays
    _require("wordpiece", settings)
    sizes, lowercase, tokens, weights = read_stock(start)
    if settings.word_positions:
        weights.append(np.zeros_like(weights[1]))
    shape = {**sizes, "word_positions": settings.word_positions}
    return _arrays("wordpiece", lowercase, shape, tokens) | numbered("weights", weights)


def is_pretrained(settings: EncoderSettings) -> bool:
    return bool(settings.start) and encoder_folder.exists(os.path.expanduser(settings.start))


def _require(tokens: str, settings: EncoderSettings) -> None:
    granularity = "subword" if tokens == "wordpiece" else tokens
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
    arrays = _arrays(settings.granularity, settings.lowercase, sizes, tokenizer.get_state())
    return arrays | ({"local_start": np.array(True)} if settings.local_start else {})


def _tokenizer(granularity: str, lowercase: bool, size: int = 1) -> Subwords | Units:
    if granularity == "subword":
        return Subwords(max_tokens=size, lowercase=lowercase)
    return Units(granularity, size, lowercase)


def _arrays(kind: str, lowercase: bool, sizes: Mapping[str, Any], tokens: Arrays) -> Arrays:
    facts = json.dumps({"tokens": kind, "lowercase": lowercase, "sizes": sizes}).encode()
    named = {f"tokens_{name}": array for name, array in tokens.items()}
    return {"architecture": np.frombuffer(facts, np.uint8), **named}
