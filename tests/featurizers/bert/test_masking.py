import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf.featurizers import Subwords
from mgel_tf.featurizers.bert.inputs import BertInputs
from mgel_tf.featurizers.bert.masking import mask
from mgel_tf.featurizers.units import Units
from tests import toy

TEXTS = toy.corpus()[0]


def inputs_of(tokenizer, texts):
    tokenizer.adapt(texts)
    return BertInputs.of_own(tokenizer)


BYTES = inputs_of(Units("byte", 999, True), TEXTS)


def masked(texts, seed=0, scheme="bigram", rate=0.15):
    inputs = BYTES(tf.constant(texts), 128)
    batch = {k: v.numpy() for k, v in mask(inputs, BYTES, scheme, rate, [seed, 0]).items()}
    chosen = np.zeros(batch["token_ids"].shape, bool)
    np.put_along_axis(chosen, batch["positions"], batch["weights"] > 0, axis=1)
    return inputs["token_ids"].numpy(), batch, chosen


@pytest.mark.parametrize(
    ("unit", "word_ids"),
    [("character", [0, 1, 1, 2, 3, 4, 0]), ("byte", [0, 1, 1, 1, 2, 3, 3, 3, 4, 4, 4, 0])],
)
def test_a_words_tokens_share_its_position(unit, word_ids):
    tokens = inputs_of(Units(unit, 99, True), ["aé a 你好"])
    found = tokens(tf.constant(["AÉ \n a你好", ""]), 99)
    assert found["word_ids"].numpy()[0].tolist() == word_ids
    first, empty = found["token_ids"].numpy().tolist()
    assert first[1] == first[word_ids.index(2)] and [first[0], first[-1]] == empty[:2]
    assert not any(empty[2:])


def test_subwords_share_their_words_position_and_a_cut_text_keeps_its_end_mark():
    tokens = inputs_of(Subwords(max_tokens=40), TEXTS)
    whole = tokens(tf.constant(["stupidriver a"]), 99)["word_ids"].numpy()[0].tolist()
    assert whole.count(1) > 1 and whole[1:-1] == sorted(whole[1:-1]) and whole[-2:] == [2, 0]
    cut = tokens(tf.constant(["a " * 50]), 8, static=True)["token_ids"]
    assert (cut.shape, cut.numpy()[0, -1]) == ((1, 8), tokens.special[1])


@given(
    st.lists(st.lists(st.sampled_from(toy.PLAIN), max_size=16), min_size=1, max_size=4),
    st.integers(0, 99),
)
def test_whole_pairs_of_neighbouring_words_are_masked(posts, seed):
    original, batch, chosen = masked([" ".join(post) for post in posts], seed, rate=0.4)
    assert (batch["token_ids"][~chosen] == original[~chosen]).all()
    assert (np.take_along_axis(original, batch["positions"], 1) == batch["targets"]).all()
    for post, words, hidden in zip(posts, batch["word_ids"], chosen, strict=True):
        taken = sorted(set(words[hidden]))
        assert 0 not in taken and not set(taken) & set(words[~hidden])
        if len(post) > 1:
            assert [word + 1 for word in taken[::2]] == taken[1::2]


@pytest.mark.parametrize("scheme", ["bigram", "word", "token"])
def test_fifteen_per_cent_are_chosen_and_hidden_80_10_10(scheme):
    original, batch, chosen = masked(TEXTS * 20, scheme=scheme)
    assert chosen.sum() / (batch["word_ids"] > 0).sum() == pytest.approx(0.15, abs=0.01)
    shown = batch["token_ids"][chosen]
    assert (shown == BYTES.special[2]).mean() == pytest.approx(0.8, abs=0.03)
    assert (shown == original[chosen]).mean() == pytest.approx(0.1, abs=0.02)


def test_a_seed_gives_one_mask():
    first, again, other = (masked(TEXTS, seed)[1]["token_ids"] for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize("seed", range(2))
def test_free_shapes_give_the_same_mask_with_no_spare_place(seed):
    inputs = BYTES(tf.constant(TEXTS[:20]), 128)
    free = {name: tf.TensorSpec([None, None], tensor.dtype) for name, tensor in inputs.items()}

    def draw(inputs):
        return mask(inputs, BYTES, "bigram", 0.15, [seed, 0])

    fixed, tight = draw(inputs), tf.function(draw, [free], autograph=False)(inputs)
    width = int(fixed["weights"].numpy().sum(axis=1).max())
    for name in ("positions", "targets", "weights"):
        np.testing.assert_array_equal(tight[name], fixed[name][:, :width])
    np.testing.assert_array_equal(tight["token_ids"], fixed["token_ids"])
