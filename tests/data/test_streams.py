import gzip

import pytest
import tensorflow as tf

from mgel_tf import InputError
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.streams import RawText


def opened(*sources):
    return RawText.open([str(source) for source in sources], ReadOptions())


def texts(corpus, **options):
    return list(corpus.stream(0, repeat=False, **options).as_numpy_iterator())


def write_records(path, rows, feature="text"):
    with tf.io.TFRecordWriter(str(path)) as writer:
        for row in rows:
            example = tf.train.Example()
            example.features.feature[feature].bytes_list.value.append(row)
            writer.write(example.SerializeToString())


def test_reads_text_gzip_and_tfrecord_shards(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbfone\r\n\r\n  \ntwo")
    (tmp_path / "b.TXT.gz").write_bytes(gzip.compress(b"three\n"))
    write_records(tmp_path / "c.tfrecord-00000-of-00001", [b"four\nlines"])
    assert sorted(texts(opened(tmp_path / "*"))) == [b"four\nlines", b"one", b"three", b"two"]


@pytest.mark.parametrize(("files", "suffix"), [(1, "txt"), (3, "txt"), (2, "lines")])
def test_workers_share_out_every_text_once(tmp_path, files, suffix):
    for number in range(files):
        (tmp_path / f"{number}.{suffix}").write_text("".join(f"{number} {n}\n" for n in range(9)))
    corpus = opened(tmp_path / "*")
    first, second = (texts(corpus, shard=shard, shards=2) for shard in (0, 1))
    assert first and second and sorted(first + second) == sorted(texts(corpus))


def test_any_other_source_or_encoding_is_read_whole(tmp_path):
    (tmp_path / "a.txt").write_bytes("café".encode("cp1252"))
    (tmp_path / "b.json").write_text('{"posts": [{"text": "tea"}]}')
    corpus = RawText.open([f"{tmp_path}/*"], ReadOptions(encoding="cp1252"))
    assert corpus.texts == ["café".encode(), b"tea"]


def test_a_sample_is_bounded_and_seeded():
    corpus = RawText(texts=[b"%d" % number for number in range(999)])
    assert corpus.sample(9, 0) == corpus.sample(9, 0) != corpus.sample(9, 1)
    assert len(corpus.sample(9, 0)) == 9


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"caf\xe9", "a.txt.*not UTF-8"),
        ("a.txt", b"\n\n", "no text"),
        ("a.txt.gz", b"plain words", "cannot read"),
        ("a.tfrecord", b"not records at all", "cannot read"),
        ("a.txt", None, "no such file"),
        ("*.txt", None, "no file matches"),
    ],
)
def test_a_bad_shard_is_named(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        opened(tmp_path / name).sample(9, 0)


def test_a_text_file_is_a_table_where_a_column_is_named(tmp_path):
    (tmp_path / "a.txt").write_text("mail\tpost\na@example.org\thello\n")
    corpus = RawText.open([str(tmp_path / "a.txt")], ReadOptions(text_column="post"))
    assert corpus.sample(5, 0) == [b"hello"]
