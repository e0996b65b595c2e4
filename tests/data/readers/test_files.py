import csv
import gzip
import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf import InputError
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source, read_examples

ROWS = [("fine, thanks", 0), ('a "quote"\nand é🙂', 1), ("", 1), ("NULL", 0)]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def delimited(separator=",", header=("text", "label"), rows=ROWS, end="\n"):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator=end).writerows([header, *rows])
    return stream.getvalue()


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    examples = read_examples(str(path), ReadOptions(**options))
    return [(t.decode(), y) for t, y in zip(examples.texts, examples.targets[:, 0], strict=True)]


SAVED = {
    "clean.csv": delimited(),
    "semicolons.csv": delimited(";"),
    "tabs.csv": delimited("\t"),
    "clean.tsv": delimited("\t"),
    "windows.CSV": "\ufeff" + delimited(end="\r\n"),
    "capitals.csv": delimited(header=(" Comment Text", "LABEL ")),
    "empty_rows.csv": "\n" + delimited(rows=[ROWS[0], (), ("", ""), *ROWS[1:], ("", "")]),
    "title.csv": "Comments\nExported on Monday, by Ann\n\n" + delimited(";"),
    "no_extension": delimited(),
    "clean.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "packed.csv.gz": gzip.compress(delimited().encode(), mtime=0),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name):
    assert read(tmp_path / name, SAVED[name]) == ROWS


def test_parquet(tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), tmp_path / "rows.parquet")
    assert read(tmp_path / "rows.parquet") == ROWS


def test_a_workbook_with_a_cover_sheet_a_title_and_a_formula(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Posts")
    for row in [["Our posts"], [], ["Text", "Label"], *ROWS, [], ["=D you fool", True], [12, 0]]:
        sheet.append(row)
    book.save(tmp_path / "rows.xlsx")
    assert read(tmp_path / "rows.xlsx") == [*ROWS, ("=D you fool", 1), ("12", 0)]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "rows.xlsx")
    with pytest.raises(InputError, match="--sheet"):
        read(tmp_path / "rows.xlsx")
    assert len(read(tmp_path / "rows.xlsx", sheet="posts")) == 6


def test_a_sheet_of_notes_is_not_taken_for_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Review", "label"])
    book.create_sheet("Notes").append(["Comments"])
    book.save(tmp_path / "rows.xlsx")
    with pytest.raises(InputError, match="--sheet"):
        read(tmp_path / "rows.xlsx")


def test_a_quote_in_an_unquoted_tsv_swallows_no_row(tmp_path):
    content = 'text\tlabel\n"open\t1\n\nnext\t0\n"so" he said\t1\n'
    assert read(tmp_path / "a.tsv", content) == [('"open', 1), ("next", 0), ('"so" he said', 1)]


def test_a_file_without_a_header(tmp_path):
    options = {"header": False, "text_column": "2", "label_columns": ["1"]}
    assert read(tmp_path / "a.csv", "1,bad\n0,good\n", **options) == [("bad", 1), ("good", 0)]


def test_plain_lines_keep_their_commas_and_empty_texts(tmp_path):
    (tmp_path / "a.txt").write_bytes('Great, post\nwell, "yes\r\n\r\nlast\u2028one\r\n'.encode())
    table = open_source(str(tmp_path / "a.txt"), ReadOptions())
    assert [row.cells["text"] for row in table.rows] == [
        "Great, post",
        'well, "yes',
        "",
        "last\u2028one",
    ]


@given(
    texts=st.lists(st.text('a ,;\t"\n\0=é', max_size=8), min_size=1, max_size=5),
    separator=st.sampled_from(",;|"),
)
def test_any_text_survives_a_csv_file(tmp_path_factory, texts, separator):
    rows = [(text, 1) for text in texts]
    assert read(tmp_path_factory.getbasetemp() / "any.csv", delimited(separator, rows=rows)) == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\nok,0\nwell, no,1\n", "row 3: 3 cells where 2"),
        ("a.csv", "text,label\nok\n", "row 2: 1 cells where 2"),
        ("a.csv", 'text,label\n"open,0\nnext,1\n', "row 2: broken quoting"),
        ("a.csv", "words,label\nok,0\n", "--text_column"),
        ("a.csv", "body_text,post,label\nhi,991,0\n", "which of 'post', 'body_text'"),
        ("a.csv", "you fool\nyou moron\ncomment\nthanks\n", "--text_column"),
        ("a.csv", "text,Text,label\na,b,0\n", "2 columns named 'text'"),
        ("a.csv", "text\nok\n", "no label column"),
        ("a.csv", "text,label\n", "has no rows"),
        ("a.csv", "", "is empty"),
        ("a.csv", b"text,label\ncaf\xe9,0\n", "line 2: not UTF-8"),
        ("a.csv", "text,label\nok,0\nok,maybe\n", "row 3: label 'label' is 'maybe'"),
        ("a.csv", f"text,label\n{'x' * 2**21},0\n", "row 2: the text has 2,097,152 bytes"),
        ("a.jsonl", '{"text": "a", "label": 0}\n{"label": 1}\n', "line 2 has no column 'text'"),
        ("a.jsonl", '{"text": "a", "label": 0}\n{"text"\n', "line 2: not JSON"),
        ("a.jsonl", '{"text": ["a"], "label": 0}\n', "not text"),
        ("a.csv.gz", gzip.compress(delimited().encode())[:-12], "cannot read"),
        ("a.xlsx", "not a workbook", "cannot read"),
        ("a.parquet", "not parquet", "cannot read"),
        ("absent.csv", None, "no such file"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, content)


def test_remarks_above_a_single_column_are_a_title(tmp_path):
    (tmp_path / "a.csv").write_text("# Exported: Monday\n# Source: forum\ntext\n#one\ntwo\n")
    table = open_source(str(tmp_path / "a.csv"), ReadOptions())
    assert [table.text(row) for row in table.rows] == [b"#one", b"two"]


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_what_a_failed_export_leaves_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="is empty"):
        read(tmp_path / name, "\n")
