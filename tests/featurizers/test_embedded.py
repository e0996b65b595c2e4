import gzip
import random

import numpy as np
import pytest

import mgel_tf
from mgel_tf.featurizers import Words
from tests import toy

GLOVE = b"Cat 9 9\ncat 1 2\nDOG 3 4\nDog 9 9\nother 5 6\n"
BINARY = b"2 2\ncat " + np.float32([1, 2]).tobytes() + b"dog " + np.float32([3, 4]).tobytes()
FILES = {
    "glove.txt": GLOVE,
    "windows.txt": GLOVE.replace(b"\n", b"\r\n"),
    "glove.txt.gz": gzip.compress(GLOVE),
    "word2vec.vec": b"5 2\n" + GLOVE.replace(b"\n", b" \n"),
    "word2vec.bin": BINARY,
    "word2vec.bin.gz": gzip.compress(BINARY),
}


@pytest.mark.parametrize("name", FILES)
def test_reads_glove_and_word2vec_files(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    table = Words(["dog", "emu", "cat"]).read_vectors(tmp_path / name)
    assert table.tolist() == [[0, 0], [0, 0], [3, 4], [0, 0], [1, 2]]


@pytest.mark.parametrize(
    "content",
    [b"", b"cat 1 2 3\ndog 1 2\n", b"cat a b\n", b"cat nan 1\n", b"9 2\ncat 1 2\n", b"emu 1 2\n"],
)
def test_a_wrong_file_is_named(tmp_path, content):
    (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(mgel_tf.InputError, match="vectors.txt"):
        Words(["cat", "dog"]).read_vectors(tmp_path / "vectors.txt")


def test_word2vec_is_seeded_and_brings_a_topics_words_together():
    draw, topics = random.Random(0), [[f"{t}{n}" for n in range(30)] for t in "ab"]
    texts = [" ".join(draw.choices(topics[row % 2], k=8)) for row in range(1000)]
    layer = Words(topics[0] + topics[1])
    vectors = layer.train_vectors(texts, 16)
    np.testing.assert_array_equal(vectors, layer.train_vectors(texts, 16))
    nearest = np.argsort(-np.corrcoef(vectors[2:]), axis=1)[:, 1]
    assert (nearest // 30 == np.arange(60) // 30).all()


def test_a_model_takes_the_files_width_and_then_needs_it_no_more(tmp_path):
    (tmp_path / "vectors.txt").write_text("idiot 1 0 0\nmoron 1 0 1\ngood 0 1 0\n")
    overrides = {**toy.small("cnn", epochs=1), "input.vectors": str(tmp_path / "vectors.txt")}
    mgel_tf.train("cnn_word", *toy.corpus(), overrides=overrides).save(tmp_path / "model")
    (tmp_path / "vectors.txt").unlink()
    model = mgel_tf.load(tmp_path / "model")
    assert model.scorer._network.embedding.output_dim == 3
    assert model.predict(["idiot"])[0, 0] > model.predict(["good"])[0, 0]
    with pytest.raises(mgel_tf.InputError, match="vectors.txt"):
        mgel_tf.train("cnn_word", *toy.corpus(), overrides=overrides)
