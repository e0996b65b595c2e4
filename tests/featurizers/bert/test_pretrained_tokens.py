"""Each family's tokens, beside those of the `tokenizers` library."""

import functools
import json
from pathlib import Path

import pytest
import tensorflow as tf
from huggingface_hub import try_to_load_from_cache
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import BertWordPieceTokenizer, Tokenizer

from mgel_tf.featurizers.base import traced
from mgel_tf.featurizers.bert.inputs import PRETRAINED, token_windows
from mgel_tf.featurizers.bert.word_pieces import SPECIAL
from mgel_tf.saving.hub.checkpoint import Checkpoint
from mgel_tf.saving.hub.vocabularies import read_vocabulary, word_pieces
from tests.toy import HUB

LETTERS = "aeinsußσςı你好한🙂…™ﬁ１$'-¿"
SMALL = [*SPECIAL, "uni", "##code", "É", "A", *LETTERS, *(f"##{letter}" for letter in LETTERS)]
HARD = [
    *("Ünïcode É", "Straße ΣΣ İ", "a\0e\u200bi\u00a0n\u2028s\x0bu", "a" * 100, "a" * 101, ""),
    *("  it's  we'll 's \n\n the\t ", "!" * 37 + " hahahahaha .......", "\ufeea\u064f\ufeea\u064f"),
]
REAL = [
    "google-bert/bert-base-uncased",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]


def compare(vocabulary, theirs):
    settings = dict(vocabulary.settings)
    ours = traced(PRETRAINED[settings.pop("kind")](vocabulary.state, **settings).ragged_ids)
    theirs.no_padding()
    theirs.no_truncation()

    def differing(texts):
        found = ours(tf.constant(texts)).to_list()
        wanted = (each.ids for each in theirs.encode_batch(texts, add_special_tokens=False))
        return [text for text, a, b in zip(texts, found, wanted, strict=True) if a != b]

    return differing


def compare_folder(folder):
    theirs = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return compare(read_vocabulary(Checkpoint(str(folder))), theirs)


@pytest.fixture(
    scope="module",
    params=[(True, None), (False, None), (True, False), (False, True), "roberta"],
    ids=str,
)
def differing(request):
    if request.param == "roberta":
        return compare_folder(HUB / "roberta")
    settings = dict(zip(("lowercase", "strip_accents"), request.param, strict=True))
    theirs = BertWordPieceTokenizer({piece: n for n, piece in enumerate(SMALL)}, **settings)
    return compare(word_pieces(SMALL, **settings), theirs)


def test_equals_the_reference_on_hard_cases(differing):
    assert differing(HARD) == []


@given(text=st.text(LETTERS + "ÜÉAΣİ\u0301\u200d\ufe0f\ue000\ufffd \t\n\x7f\x85"))
def test_equals_the_reference_on_any_mix(differing, text):
    assert differing([text]) == []


def test_robertas_tokenizer_prints_nothing(capfd):
    differing = compare_folder(HUB / "roberta")
    capfd.readouterr()
    assert differing([*HARD, "word " * 3000, "e" + "\u0301" * 500, "没有空格 café 🙂" * 50]) == []
    assert "DFA" not in capfd.readouterr().err


@pytest.mark.parametrize("add_prefix_space", [False, True])
def test_repeated_pairs_merge_as_in_the_reference(tmp_path, add_prefix_space):
    whole = json.loads((HUB / "roberta" / "tokenizer.json").read_text())
    model, whole["pre_tokenizer"]["add_prefix_space"] = whole["model"], add_prefix_space
    for left, right in [("z", "z"), ("q", "z"), ("zz", "zz"), ("zz", "q"), ("zz", "z")]:
        model["merges"].append([left, right])
        model["vocab"][left + right] = len(model["vocab"])
    (tmp_path / "tokenizer.json").write_text(json.dumps(whole))
    (tmp_path / "config.json").write_text("{}")
    texts = [f"{n:b}".translate({48: "q", 49: "z"}) for n in range(512)]
    assert compare_folder(tmp_path)([*texts, *HARD]) == []


@functools.cache
def real_texts(corpora):
    """1,200 sentences in 30 languages, and 1,200 tweets in 8."""
    files = {"tatoeba/*": 40, "umsab_tweets/data/sentiment/*/train_text.txt": 150}
    paths = [(path, n) for name, n in files.items() for path in sorted(Path(corpora).glob(name))]
    return [line for path, n in paths for line in path.read_text("utf-8").split("\n")[:n]]


def cached(name):
    path = try_to_load_from_cache(name, "tokenizer.json")
    if not isinstance(path, str):
        pytest.skip(f"needs {name} in the hub's cache")
    return Path(path).parent


@pytest.mark.parametrize("name", REAL)
def test_equals_the_reference_on_real_text_in_many_scripts(corpora, name):
    if len(texts := real_texts(corpora.data_dir)) < 2400:
        pytest.skip("needs tatoeba and umsab_tweets")
    assert compare_folder(cached(name))([*texts, *HARD]) == []


def test_xlm_rs_sentencepiece_model_alone_gives_the_same_tokens(tmp_path):
    folder = cached("FacebookAI/xlm-roberta-base")
    if not (folder / "sentencepiece.bpe.model").exists():
        pytest.skip("needs its sentencepiece.bpe.model in the hub's cache")
    for name in ("config.json", "sentencepiece.bpe.model"):
        (tmp_path / name).symlink_to(folder / name)
    theirs = Tokenizer.from_file(str(folder / "tokenizer.json"))
    assert compare(read_vocabulary(Checkpoint(str(tmp_path))), theirs)(HARD) == []


@given(lengths=st.lists(st.integers(0, 40), min_size=1, max_size=4), size=st.integers(6, 17))
def test_token_windows_leave_no_token_out(lengths, size):
    windows, rows = token_windows(tf.ragged.range(lengths), size)
    for row, length in enumerate(lengths):
        own = [w for w, at in zip(windows.to_list(), rows.numpy(), strict=True) if at == row]
        assert own[0] == list(range(min(length, size))) and max(map(len, own)) <= size
        assert set().union(*own) == set(range(length)) and (len(own) == 1) == (length <= size)
