"""Files as other programs export them: documents, nested rows, archives and encodings."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import pyarrow as pa
import pyarrow.parquet
import pytest
from backports import zstd
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf import InputError
from mgel_tf.data.readers.files import open_file
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples

TEXTS = ["naïve – “so”", "you <b>fool</b> & co", "a, b"]
JSONL = "".join(json.dumps({"body": text}) + "\n" for text in TEXTS).encode()
CSV = "id,text\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate(TEXTS))


def posts(key, **others):
    return [{"id": number, key: text, **others} for number, text in enumerate(TEXTS)]


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def wordpress(texts=TEXTS, head='<?xml version="1.0"?>'):
    meta = "<wp:commentmeta><wp:meta_value>x</wp:meta_value></wp:commentmeta>"
    comments = "".join(
        f"<wp:comment><wp:comment_id>{number}</wp:comment_id>\n"
        f"<wp:comment_content><![CDATA[{text}]]></wp:comment_content>{meta}</wp:comment>\n"
        for number, text in enumerate(texts)
    )
    item = f"<item><title>A post</title><wp:post_id>7</wp:post_id>{comments}</item>"
    root = '<rss xmlns:wp="http://wordpress.org/export/1.1/">'
    return f"{head}\n{root}<channel>{item}</channel></rss>"


def opened(path, content, **options):
    content = json.dumps(content, indent=1) if isinstance(content, dict | list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return open_file(str(path), ReadOptions(**options))


def texts_of(path, content, **options):
    table = opened(path, content, **options)
    return [table.text(row).decode() for row in table.rows]


THREADS = {"items": [{"snippet": {"top": {"textOriginal": text}}} for text in TEXTS]}
EXPORTS = {
    "array.json": posts("text", score=0.5, big=2**70),
    "strings.json": TEXTS,
    "chat.json": {"roles": [{"id": 1}], "messages": posts("content", embeds=[]), "count": 3},
    "topic.json": {"post_stream": {"posts": posts("cooked", raw="*"), "stream": [1, 2]}},
    "status.json": json.dumps({"message": "ok", "data": posts("text")}),
    "lines.json": JSONL,
    "replies.json": "\n".join(map(json.dumps, posts("text", replies=[{"text": "re"}]))),
    "indented.json": "\n".join(json.dumps(post, indent=1) for post in posts("text")),
    "marked.json": "\ufeff\r\n" + json.dumps(posts("Text")),
    "piped": json.dumps({"comments": posts("body")}),
    "piped_after_a_blank": "\n" + json.dumps(posts("body"), indent=1),
    "piped_under_a_title": "Our posts, for May\n\n" + CSV,
    "site.xml": "\n" + wordpress(),
    "site": wordpress(),
    "site.csv": CSV.replace("text", "comment_content"),
    "flairs.jsonl": "\n".join(map(json.dumps, posts("body", author_flair_text=None))),
    "a.jsonl.bz2": bz2.compress(JSONL),
    "a.jsonl.XZ": lzma.compress(JSONL),
    "RC_2026-01.zst": zstd.compress(JSONL[:30]) + zstd.compress(JSONL[30:]),
    "a.zip": zipped({"x/": "", "x/a.CSV": CSV, "__MACOSX/x/._a.CSV": "", "README.txt": "hi"}),
    "b.zip": zipped({"a.xml.gz": gzip.compress(wordpress().encode())}),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_as_it_comes(tmp_path, name):
    assert texts_of(tmp_path / name, EXPORTS[name]) == TEXTS


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.json", THREADS, {"text_column": "snippet.top.textOriginal"}),
        ("a.json", THREADS, {"text_column": "items.Snippet.TOP.textoriginal"}),
        ("a.json", {"old": [{"text": "x"}], "new": posts("text")}, {"text_column": "new.text"}),
        ("a.json", "".join(json.dumps({"a": [p]}) for p in posts("b")), {"text_column": "b"}),
        ("a.csv", CSV.replace("text", "a.b"), {"text_column": "a.b"}),
        ("a.txt", CSV, {"text_column": "text"}),
        ("a.csv", CSV.encode("cp1252"), {"encoding": "cp1252"}),
        ("a.csv", CSV.encode("utf-8-sig"), {"encoding": "utf-8"}),
        (
            "a.tsv",
            CSV.replace("d,t", "d\tt").replace(',"', '\t"').encode("utf-16"),
            {"encoding": "utf-16"},
        ),
        ("a.json", json.dumps(TEXTS, ensure_ascii=False).encode("utf-16"), {"encoding": "utf-16"}),
        ("a.xml", wordpress().encode("cp1252"), {"encoding": "cp1252"}),
    ],
)
def test_flags_say_what_is_not_guessed(tmp_path, name, content, options):
    assert texts_of(tmp_path / name, content, **options) == TEXTS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", THREADS, "'snippet.top.textOriginal' is the text column.*--text_column"),
        ("a.json", {"a": posts("text"), "b": posts("text")}, "both 'a' and 'b'.*=a.text"),
        ("a.json", {"text": {"0": "by column"}}, "--text_column"),
        ("a.json", {"data": [[1, "by position"]]}, "no list of posts"),
        ("a.json", [{"text": "a"}, 5], "item 2: not a JSON object"),
        ("a.json", json.dumps(posts("text"))[:-9], "not JSON"),
        ("a.json", "some words", "not JSON"),
        ("a.json", '[{"text": "a"},\n{"text": "b"}\n{"text": "c"}]', "line 3: not JSON"),
        ("piped", "id,review\n1,hi\n", "--text_column"),
        ("a.json", '{"full_text": "a", "tags": [{"text": "b"}]}\n' * 2, "'full_text'"),
        ("a.jsonl", posts("text"), "--input_format=json"),
        ("a.xml", "<posts><post>hi</post></posts>", "other XML is not read"),
        ("a.xml", "<rss><channel><item><title>hi</title></item></channel></rss>", "other XML"),
        ("a.xml", wordpress(head='<!DOCTYPE rss [<!ENTITY a "b">]>'), "other XML"),
        ("a.xml", wordpress()[:-20], "not well-formed"),
        ("page", "<!DOCTYPE html>\n<p>hi</p>", "other XML"),
        ("dump.sql", "INSERT INTO a VALUES ('hi');", ".sql files are not read"),
        ("a.zip", zipped({"a.csv": CSV, "b.txt": "hi"}), "'a.csv', 'b.txt'.*unpack"),
        (
            "a.zip.gz.gz.gz",
            gzip.compress(gzip.compress(gzip.compress(zipped({"a": "b"})))),
            "limit",
        ),
        ("a.jsonl.zst", zstd.compress(JSONL)[:-5], "cannot read"),
        ("a.jsonl.bz2", bz2.compress(JSONL)[:-5], "cannot read"),
        ("a.csv", CSV.encode("cp1252"), "line 2: not UTF-8.*--encoding=cp1252"),
        ("a.json", json.dumps(TEXTS, ensure_ascii=False).encode("cp1252"), "--encoding=cp1252"),
        ("a.tsv", CSV.encode("utf-16"), "--encoding=utf-16"),
        ("a.txt", "hello".encode("utf-16-le"), "--encoding=utf-16"),
        ("piped", "Good thread,comment\nfool,really\n", "--input_format=lines"),
        ("a.tsv", 'text\n"fool\nhi\nhe is 5"\nbye\n', "row 2: a quote opens"),
        ("a.tsv", 'id\ttext\n1\tok\n2\t"fool\n3\the is 5"\n', "row 3: a quote opens"),
        ("a.csv", "comment\nfool\nhi\npost;now\n", "row 1 or row 4 could be the header"),
    ],
)
def test_what_is_not_understood_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        texts_of(tmp_path / name, content)


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("a.csv", "text\nfool\nhi\nbody;now\na;b\n", {}, ["fool", "hi", "body;now", "a;b"]),
        ("a.csv", "Comments\nAuthor;Message\nAnn;hi\n", {}, ["hi"]),
        ("a.csv", "Comments, May\nid,text\n1,hi\n", {}, ["hi"]),
        ("a.csv", "Comments, May\nauthor,message\nAnn,hi\n", {}, ["hi"]),
        ("a.csv", "Comments, May\nauthor;text\nAnn;hi\n", {}, ["hi"]),
        ("a.csv", "type,body\n\ncomment,hi\npost,ho\n", {}, ["hi", "ho"]),
        ("a.csv", 'type, body\ncomment, "hi, you"\n', {}, ["hi, you"]),
        ("a.csv", "author,comment\nAnn,text\nBo,hi\n", {}, ["text", "hi"]),
        ("a.csv", "Comments\n\ntext\nhi\n", {}, ["hi"]),
        ("a.txt", "id,text\n1,hi\n", {}, ["id,text", "1,hi"]),
        ("piped", "[deleted]\n<3\n", {}, ["[deleted]", "<3"]),
        ("a.tsv", 'text\n"a\nb"\n', {"input_format": "tsv"}, ['"a', 'b"']),
        ("a.tsv", 'text\n"a\nb"\n', {"input_format": "csv"}, ["a\nb"]),
        ("a.json", "[]", {}, []),
        (
            "a.json",
            '[{"text": "cut \\ud83d off"}, {"text": "\\ude00\\ud83d\\ude00"}]',
            {},
            ["cut \ufffd off", "\ufffd😀"],
        ),
    ],
)
def test_no_post_is_taken_for_something_else(tmp_path, name, content, options, expected):
    assert texts_of(tmp_path / name, content, **options) == expected


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("a"), inner),
    max_leaves=6,
)


@given(
    rows=st.lists(st.fixed_dictionaries({"text": st.text(), "x": VALUES}), min_size=1, max_size=3)
)
def test_any_rows_survive_a_document(tmp_path_factory, rows):
    table = opened(tmp_path_factory.getbasetemp() / "any.json", {"page": {"posts": rows}})
    assert [row.cells for row in table.rows] == rows


def test_a_wordpress_comment_has_its_fields_and_its_post(tmp_path):
    row = next(opened(tmp_path / "a.xml", wordpress()).rows)
    assert row.cells == {"post_id": "7", "comment_id": "0", "comment_content": TEXTS[0]}


def test_replies_inside_a_row_are_pointed_out(tmp_path, caplog):
    texts_of(tmp_path / "a.json", posts("text", replies={"all": [{"text": "re"}]}))
    assert caplog.text.count("'replies.all' are not read") == 1


def test_columns_may_share_a_name_unless_it_is_read(tmp_path):
    table = opened(tmp_path / "a.csv", "tag,text,Tag,tag_2\n1,hi,0,x\n")
    assert next(table.rows).cells == {"tag": "1", "text": "hi", "Tag_3": "0", "tag_2": "x"}
    with pytest.raises(InputError, match="2 columns named 'tag'"):
        read_examples(str(tmp_path / "a.csv"), ReadOptions(label_columns=["tag"]))


def test_a_packed_parquet_file(tmp_path):
    pyarrow.parquet.write_table(pa.table({"text": TEXTS}), stream := io.BytesIO())
    assert texts_of(tmp_path / "a.parquet.zst", zstd.compress(stream.getvalue())) == TEXTS


def test_parquet_with_nanoseconds_and_nested_columns(tmp_path):
    stamp = pa.array([1_000_000_001], pa.timestamp("ns"))
    inner = pa.StructArray.from_arrays([pa.array(["hi"]), stamp, pa.array([1])], ["b", "at", "bad"])
    columns = [
        inner,
        stamp.cast(pa.timestamp("ns", "UTC")),
        pa.ListArray.from_arrays([0, 1], stamp),
    ]
    columns += [pa.array([1], pa.duration("ns")), pa.array([1], pa.time64("ns"))]
    pyarrow.parquet.write_table(pa.table(columns, ["a", "t", "t", "d", "e"]), tmp_path / "a.pq")
    options = ReadOptions(text_column="a.b", label_columns=["a.bad"])
    cells = next(open_file(str(tmp_path / "a.pq"), options).rows).cells
    assert cells["a"]["at"] == cells["t_2"][0] == cells["t"][:-1] == "1970-01-01 00:00:01.000000001"
    examples = read_examples(str(tmp_path / "a.pq"), options)
    assert (examples.texts, examples.targets.tolist()) == ([b"hi"], [[1]])


def test_a_replys_status_is_not_taken_for_its_posts(tmp_path):
    reply = json.dumps({"message": "ok", "items": [{"words": "a"}, {"words": "b"}]})
    with pytest.raises(InputError, match=r"list 'items'.*'words'"):
        opened(tmp_path / "a.json", reply)
    for column, texts in (("words", [b"a", b"b"]), ("message", [b"ok"])):
        table = opened(tmp_path / "a.json", reply, text_column=column)
        assert [table.text(row) for row in table.rows] == texts


def test_an_export_with_an_empty_list_says_so(tmp_path):
    with pytest.raises(InputError, match="has no list of posts"):
        opened(tmp_path / "a.json", '{"channel": "a", "messages": []}')
