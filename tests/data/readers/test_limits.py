"""Past a limit, a row is one fault, and the rows after it are still read."""

import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from mgel_tf import InputError
from mgel_tf.data.readers import delimited, limits, lines, workbooks
from mgel_tf.data.readers.files import open_file
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.text import batched
from tests.data.readers.test_exports import opened, wordpress


def nested(depth):
    return '{"text": "a", "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def faults(path, content):
    return [row.fault for row in opened(path, content, keep_bad_rows=True).rows]


GOOD, WIDE = nested(limits.MAX_DEPTH), json.dumps({"text": "a", "x": [0] * limits.MAX_ROW_VALUES})
LONG = '"a\n",' * limits.MAX_ROW_LINES


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("a.jsonl", f"{GOOD}\n{nested(101)}\n{GOOD}", "100 levels"),
        ("a.jsonl", f"{GOOD}\n{nested(9000)}\n{GOOD}", "100 levels"),
        ("a.json", f"[{GOOD}, {nested(9000)}, {GOOD}]", "100 levels"),
        ("a.jsonl", f"{GOOD}\n{WIDE}\n{GOOD}", "100,000 values"),
        ("a.json", f"[{GOOD}, {WIDE}, {GOOD}]", "100,000 values"),
        ("a.csv", f"id,text\n1,a\n{LONG * 2}z\n3,c\n", "100,000 lines"),
        ("a.xml", wordpress(["a", "b" * limits.MAX_ROW_CHARACTERS, "c"]), "characters a row"),
    ],
)
def test_a_row_past_a_limit_costs_no_other(tmp_path, name, content, limit):
    before, fault, after = faults(tmp_path / name, content)
    assert (before, after) == ("", "") and limit in fault
    with pytest.raises(InputError, match=limit):
        list(open_file(str(tmp_path / name), ReadOptions()).rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps([{"text": "a" * 300_000}])),
        ("a.json", '{"a":' * 200 + "[1]" + "}" * 200),
        ("a.xml", wordpress().replace("<item>", f'<item a="{"b" * 300_000}">')),
        ("a.xml", wordpress().replace("<item>", "<a>" * 200)),
    ],
)
def test_a_parser_is_stopped_at_a_limit(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 100_000)
    with pytest.raises(InputError, match="past the limit"):
        list(opened(tmp_path / name, content).rows)


def test_a_document_may_be_far_larger_than_a_row(tmp_path, monkeypatch):
    for module in (limits, lines):
        monkeypatch.setattr(module, "MAX_ROW_CHARACTERS", 100_000)
    texts = ["é" * 999] * 400
    document = json.dumps(
        {"users": [{"name": t} for t in texts], "posts": [{"text": t} for t in texts]}
    )
    assert faults(tmp_path / "a.json", document) == [""] * 400
    assert faults(tmp_path / "a.xml", wordpress(texts).replace("\n", "")) == [""] * 400


@pytest.mark.parametrize("row", ['1,a","b\n', '1,"b\n'])
@pytest.mark.parametrize("most_lines", [50, 5000])
def test_broken_quotes_cost_a_few_readings_of_each_line(tmp_path, monkeypatch, row, most_lines):
    read, reader = [], delimited.csv.reader

    def counting(feed, **dialect):
        return reader((read.append(line) or line for line in feed), **dialect)

    monkeypatch.setattr(delimited.csv, "reader", counting)
    monkeypatch.setattr(limits, "MAX_ROW_LINES", most_lines)
    assert sum(map(bool, faults(tmp_path / "a.csv", "id,text\n" + row * 500))) == 500
    assert len(read) < 4 * 500


def test_an_open_quote_far_from_the_end_costs_one_row(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_LINES", 50)
    found = faults(tmp_path / "a.csv", 'id,text\n1,"open\n' + "2,fine\n" * 200)
    assert "broken quoting" in found[0] and found[1:] == [""] * 200


@pytest.mark.parametrize(("expansion", "message"), [(5, "times its size"), (9999, "a row")])
def test_a_workbook_that_expands_is_refused_unopened(tmp_path, monkeypatch, expansion, message):
    book = openpyxl.Workbook()
    book.active.append(["text", "a" * 32_000])
    book.save(tmp_path / "a.xlsx")
    monkeypatch.setattr(workbooks, "MAX_ROW_CHARACTERS", 15_000)
    monkeypatch.setattr(workbooks, "MAX_EXPANSION", expansion)
    monkeypatch.delattr(openpyxl, "load_workbook")
    with pytest.raises(InputError, match=message):
        open_file(str(tmp_path / "a.xlsx"), ReadOptions())


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["a" * 999_999] + ["b"] * 99, "times its size"),
        ([[None] * 200_000], "100,000 values"),
        ([json.loads('{"a":' * 101 + "1" + "}" * 101)], "100 levels"),
    ],
    ids=["packed", "values", "depth"],
)
def test_parquet_is_measured_by_its_footer(tmp_path, monkeypatch, cells, message):
    table = pa.table({"text": ["a"] * len(cells), "x": cells})
    pyarrow.parquet.write_table(table, tmp_path / "a.pq", compression="zstd", store_schema=False)
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 100_000)
    with pytest.raises(InputError, match=message):
        open_file(str(tmp_path / "a.pq"), ReadOptions())


def test_a_batch_counts_the_cells_beside_its_texts():
    posts = [({"meta": {"image": ["x" * 1_000_000]}}, "hi")] * 100
    assert max(map(len, batched(posts, limits.batch_weight))) < 20
