from hypothesis import given
from hypothesis import strategies as st

from mgel_tf.data.augmentation import spliced

WORDS = st.lists(st.sampled_from([b"a", b"b", b"\xff", b"@c"]), min_size=1, max_size=6)


@given(st.lists(WORDS, min_size=1, max_size=5), st.integers(0, 9))
def test_a_splice_is_seeded_and_has_whole_words_of_the_texts(worded, seed):
    texts = [b" ".join(words) for words in worded]
    found = spliced(texts, 20, seed)
    assert len(found) == 20 and all(found) and found == spliced(texts, 20, seed)
    assert set(b" ".join(found).split()) <= set(b" ".join(texts).split())
