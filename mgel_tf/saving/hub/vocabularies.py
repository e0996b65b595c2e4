"""A checkpoint's tokenizer files, as the settings and the state of one of our tokenizers.

The files say which tokenizer it is, not the model's type: the multilingual MiniLM is a BERT with
XLM-R's tokens.
"""

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.saving.hub.checkpoint import Checkpoint, require_settings

_ROLES = "pad_token", "unk_token", "cls_token", "sep_token", "mask_token"
_BERT = "[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"
_ROBERTA = "<pad>", "<unk>", "<s>", "</s>", "<mask>"
_CLASSES = "Bert", "DistilBert", "Roberta", "XLMRoberta", "PreTrained"
_HONOURED_CONFIG: dict[str, Sequence[Any]] = {
    "tokenizer_class": (
        *(f"{name}Tokenizer{fast}" for name in _CLASSES for fast in ("", "Fast")),
        "TokenizersBackend",
    ),
    "do_basic_tokenize": (True,),
    "never_split": ([],),
    "sp_model_kwargs": ({},),
    "truncation_side": ("right",),
    "auto_map": (),
}
# For each kind of model in a tokenizer.json: its own settings, and those of the steps before it.
_HONOURED: dict[str, dict[str, Mapping[str, Sequence[Any]]]] = {
    "WordPiece": {
        "model": {"continuing_subword_prefix": ("##",), "max_input_chars_per_word": (100,)},
        "normalizer": {"type": ("BertNormalizer",), "clean_text": (True,)},
        "pre_tokenizer": {"type": ("BertPreTokenizer",)},
    },
    "BPE": {
        "model": {
            **dict.fromkeys(("continuing_subword_prefix", "end_of_word_suffix"), ("",)),
            **dict.fromkeys(("dropout", "byte_fallback", "ignore_merges"), (False,)),
        },
        "normalizer": {"type": ()},
        "pre_tokenizer": {"type": ("ByteLevel",), "use_regex": (True,)},
    },
    "Unigram": {
        "model": {"byte_fallback": (False,)},
        "normalizer": {
            "type": ("Precompiled", "Strip", "Replace"),
            "pattern": ({"Regex": " {2,}"},),
        },
        "pre_tokenizer": {
            "type": ("WhitespaceSplit", "Metaspace"),
            "replacement": ("▁",),
            "add_prefix_space": (True,),
            "prepend_scheme": ("always",),
        },
    },
}
_SCORE_STEP = 2.0**-16  # float32 sums of such scores are exact up to 256, as the reference's are


class Vocabulary(NamedTuple):
    settings: dict[str, Any]  # the `kind` of tokenizer, and its arguments
    state: dict[str, np.ndarray]
    pieces: Sequence[str]

    @property
    def special(self) -> Sequence[str]:
        return _BERT if self.settings["kind"] == "wordpiece" else _ROBERTA

    @property
    def padding_id(self) -> int:
        return self.pieces.index(self.special[0])


def read_vocabulary(checkpoint: Checkpoint) -> Vocabulary:
    config, whole = checkpoint.json("tokenizer_config.json"), checkpoint.json("tokenizer.json")
    require_settings(config, _HONOURED_CONFIG, "tokenizer_config.json")
    vocabulary = _of_json(whole, config) if whole else _of_older_files(checkpoint, config)
    named = {role: _content(config.get(role)) for role in _ROLES}
    ours = {role: (name,) for role, name in zip(_ROLES, vocabulary.special, strict=True)}
    require_settings(named, ours, "tokenizer_config.json")
    added = [*whole.get("added_tokens", []), *config.get("added_tokens_decoder", {}).values()]
    added = added or list(checkpoint.json("added_tokens.json"))
    if extra := sorted(set(map(_content, added)) - set(vocabulary.special)):
        raise InputError(
            f"its tokenizer has the added_tokens {listed(extra, 5)}, which are not supported"
        )
    if missing := set(vocabulary.special) - set(vocabulary.pieces):
        raise InputError(f"its vocabulary lacks {listed(sorted(missing))}")
    return vocabulary


def word_pieces(pieces: Sequence[str], **settings: Any) -> Vocabulary:
    return Vocabulary({"kind": "wordpiece", **settings}, {"pieces": _as_json(pieces)}, pieces)


def _of_json(whole: Mapping[str, Any], config: Mapping[str, Any]) -> Vocabulary:
    model = whole["model"]
    # Older files do not name the kind.
    implied = "BPE" if "merges" in model else "Unigram" if "unk_id" in model else "WordPiece"
    kind = model.get("type", implied)
    require_settings(
        {"the model's type": kind}, {"the model's type": tuple(_HONOURED)}, "tokenizer.json"
    )
    found: dict[str, Any] = {}
    for part, honoured in _HONOURED[kind].items():
        for step in _steps(whole.get(part)):
            require_settings(step, honoured, f"tokenizer.json's {part}")
            found |= step if part != "model" else {}
    if kind == "Unigram":
        return _unigram(model["vocab"], base64.b64decode(found.get("precompiled_charsmap") or ""))
    added = {token["content"]: token["id"] for token in whole.get("added_tokens", [])}
    pieces = _by_id(model["vocab"] | added)
    if kind == "BPE":
        return _byte_pairs(pieces, model["merges"], {**found, **config})
    names = {"do_lower_case": "lowercase", "tokenize_chinese_chars": "handle_chinese_chars"}
    stated = {ours: found.get(theirs, False) for ours, theirs in names.items()}
    return _bert_pieces(pieces, {**stated, "strip_accents": found.get("strip_accents"), **config})


def _of_older_files(checkpoint: Checkpoint, config: Mapping[str, Any]) -> Vocabulary:
    if path := checkpoint.path("vocab.txt"):
        return _bert_pieces(_lines(path), config)
    if path := checkpoint.path("merges.txt"):
        merges = [line for line in _lines(path) if line and not line.startswith("#version")]
        return _byte_pairs(_by_id(checkpoint.json("vocab.json", required=True)), merges, config)
    if path := checkpoint.path("sentencepiece.bpe.model"):
        return _fairseq_pieces(path.read_bytes())
    raise InputError("it has no tokenizer.json, vocab.txt, merges.txt or sentencepiece.bpe.model")


def _bert_pieces(pieces: Sequence[str], config: Mapping[str, Any]) -> Vocabulary:
    return word_pieces(
        pieces,
        lowercase=config.get("do_lower_case", True),
        strip_accents=config.get("strip_accents"),
        split_chinese=config.get("tokenize_chinese_chars", True),
    )


def _byte_pairs(
    pieces: Sequence[str], merges: Iterable[Any], config: Mapping[str, Any]
) -> Vocabulary:
    ids = {piece: number for number, piece in enumerate(pieces)}
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in merges)
    table = np.array([(ids[a], ids[b], ids[a + b]) for a, b in pairs], np.int32)
    settings = {"kind": "byte_pairs", "add_prefix_space": bool(config.get("add_prefix_space"))}
    return Vocabulary(settings, {"pieces": _as_json(pieces), "merges": table}, pieces)


def _fairseq_pieces(content: bytes) -> Vocabulary:
    """XLM-R puts four special tokens in place of SentencePiece's three, and the mask last."""
    from google.protobuf.message import DecodeError
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    try:
        model = ModelProto.FromString(content)
    except DecodeError as error:
        raise InputError("its sentencepiece.bpe.model is damaged") from error
    kind = {"model_type": model.trainer_spec.ModelType.Name(model.trainer_spec.model_type)}
    require_settings(kind, {"model_type": ("UNIGRAM",)}, "sentencepiece.bpe.model")
    first = [(name, 0.0) for name in ("<s>", "<pad>", "</s>", "<unk>")]
    scored = [*first, *((own.piece, own.score) for own in model.pieces[3:]), ("<mask>", 0.0)]
    return _unigram(scored, model.normalizer_spec.precompiled_charsmap)


def _unigram(scored: Sequence[Sequence[Any]], character_map: bytes) -> Vocabulary:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model, types = ModelProto(), ModelProto.SentencePiece
    special = dict.fromkeys(_ROBERTA, types.CONTROL) | {"<unk>": types.UNKNOWN}
    for piece, score in scored:
        rounded = round(score / _SCORE_STEP) * _SCORE_STEP
        model.pieces.add(piece=piece, score=rounded, type=special.get(piece, types.NORMAL))
    model.normalizer_spec.precompiled_charsmap = character_map
    state = {"model": np.frombuffer(model.SerializeToString(), np.uint8)}
    return Vocabulary({"kind": "unigram"}, state, [piece for piece, _ in scored])


def _steps(part: Mapping[str, Any] | None) -> list[Mapping[str, Any]]:
    if part and part.get("type") == "Sequence":
        return part.get("normalizers") or part.get("pretokenizers") or []
    return [part] if part else []


def _content(token: Any) -> Any:
    return token["content"] if isinstance(token, dict) else token


def _by_id(ids: Mapping[str, int]) -> list[str]:
    pieces = sorted(ids, key=ids.__getitem__)
    if gap := next((piece for n, piece in enumerate(pieces) if ids[piece] != n), None):
        raise InputError(f"its vocabulary's ids skip or repeat a number at {quoted(gap)}")
    return pieces


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8-sig").removesuffix("\n").split("\n")


def _as_json(pieces: Sequence[str]) -> np.ndarray:
    return np.frombuffer(json.dumps(list(pieces)).encode(), np.uint8)
