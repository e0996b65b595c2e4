import pytest
import tensorflow as tf
from huggingface_hub import try_to_load_from_cache
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import BertWordPieceTokenizer

from mgel_tf.data.sources import read_examples
from mgel_tf.featurizers.bert.word_pieces import SPECIAL, WordPieces
from mgel_tf.saving.hub.vocabularies import word_pieces

LETTERS = "aeinsußσςı你好한🙂…™ﬁ１$'-¿"
SMALL = [*SPECIAL, "uni", "##code", "É", "A", *LETTERS, *(f"##{letter}" for letter in LETTERS)]
HARD = ["Ünïcode É", "Straße ΣΣ İ", "a\0e\u200bi\u00a0n\u2028s\x0bu", "a" * 100, "a" * 101, ""]


def compare(vocabulary, lowercase):
    ours = WordPieces(word_pieces(vocabulary).state, lowercase)
    theirs = BertWordPieceTokenizer({p: n for n, p in enumerate(vocabulary)}, lowercase=lowercase)

    def differing(texts):
        found = ours.ragged_ids(tf.constant(texts)).to_list()
        wanted = (each.ids for each in theirs.encode_batch(texts, add_special_tokens=False))
        return [text for text, a, b in zip(texts, found, wanted, strict=True) if a != b]

    return differing


@pytest.fixture(scope="module", params=[True, False])
def differing(request):
    return compare(SMALL, request.param)


def test_equals_the_reference_on_hard_cases(differing):
    assert differing(HARD) == []


@given(text=st.text(LETTERS + "ÜÉAΣİ\u0301\u200d\ufe0f\ue000\ufffd \t\n\x7f\x85"))
def test_equals_the_reference_on_any_mix(differing, text):
    assert differing([text]) == []


@pytest.mark.parametrize("corpus", ["waseem_twitter", "germeval2018", "cold_zh", "hatemoji"])
def test_equals_the_reference_on_real_text(corpora, corpus):
    path = try_to_load_from_cache("sentence-transformers/all-MiniLM-L6-v2", "vocab.txt")
    if not isinstance(path, str):
        pytest.skip("needs the vocabulary that `train --config=bert` downloads from the hub")
    with open(path, encoding="utf-8") as lines:
        vocabulary = [line.rstrip("\n") for line in lines]
    texts = [text.decode() for text in read_examples(f"{corpus}:train", corpora).texts]
    assert compare(vocabulary, True)(texts) == []
