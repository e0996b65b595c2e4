import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf.featurizers import Characters, MultiHotBytes

EVERY_BYTE = MultiHotBytes(range(256))
EVERY_PLACE = MultiHotBytes(range(1024), positions=True)


def test_the_papers_example():
    layer = MultiHotBytes(vocabulary=[0x4B, 0x44, 0xF4, 0x8F, 0xB0, 0x82, 0xCE, 0xA9, 0x20])
    assert layer(["KDD \U0010fc02\u03a9"]).numpy()[0].tolist() == [
        [1, 0, 0, 0, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0, 0, 0, 1],
        [0, 0, 1, 1, 1, 1, 0, 0, 0],
        [0, 0, 0, 0, 0, 0, 1, 1, 0],
    ]


def test_a_repeated_byte_counts_twice_and_an_unknown_one_never():
    assert MultiHotBytes([0x80])(["\u3000x"]).numpy().tolist() == [[[2], [0]]]  # E3 80 80


@given(st.lists(st.text(st.characters(max_codepoint=127)), min_size=1, max_size=3))
def test_equals_the_character_layer_on_ascii(texts):
    characters = Characters(map(chr, range(256)))
    np.testing.assert_array_equal(EVERY_BYTE(texts), characters(texts))


def test_learns_the_character_layers_columns_from_ascii():
    texts, layers = ["The quick\0 fox", "jumps, too"], (MultiHotBytes(), Characters())
    for layer in layers:
        layer.adapt(texts)
    np.testing.assert_array_equal(*(layer(texts) for layer in layers))


@given(st.text(min_size=1))
def test_a_row_sums_to_its_characters_width(text):
    for layer in (EVERY_BYTE, EVERY_PLACE):
        assert layer([text]).numpy()[0].sum(axis=1).tolist() == [len(c.encode()) for c in text]


def test_counts_confuse_characters_that_positions_tell_apart():
    assert len(np.unique(EVERY_BYTE(["你䠽"])[0], axis=0)) == 1
    assert np.nonzero(EVERY_PLACE(["你"])[0, 0])[0].tolist() == [0xE4, 256 + 0xBD, 512 + 0xA0]


@given(st.text(min_size=1))
def test_with_positions_no_two_characters_share_a_row(text):
    assert len(np.unique(EVERY_PLACE([text])[0], axis=0)) == len(set(text))


def test_invalid_utf8_is_the_replacement_character():
    np.testing.assert_array_equal(EVERY_BYTE([b"a\xff"]), EVERY_BYTE(["a\ufffd"]))
