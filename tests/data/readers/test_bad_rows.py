"""Reading on past a bad row, as `bulk` does."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mgel_tf.data.readers import lines
from mgel_tf.data.readers.files import open_file
from mgel_tf.data.readers.table import ReadOptions

FORMS = {
    "a.csv": (b"id,text\n", b"1,fine", [b'2,"open', b"3,a,b", b"4", b"5,caf\xe9", b'6,"a"b']),
    "a.jsonl": (b"", b'{"text": "fine"}', [b'{"text": ', b"[1]", b'{"text": "caf\xe9"}']),
    "a.txt": (b"", b"fine", [b"caf\xe9"]),
}


def faults(path):
    return [row.fault for row in open_file(str(path), ReadOptions(keep_bad_rows=True)).rows]


@pytest.mark.parametrize("name", FORMS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_each_bad_line_is_one_fault_and_costs_no_other_row(name, tmp_path, data):
    header, good, bad = FORMS[name]
    drawn = [*data.draw(st.lists(st.sampled_from([good, *bad]), max_size=8)), good]
    (tmp_path / name).write_bytes(header + b"\n".join(drawn))
    assert list(map(bool, faults(tmp_path / name))) == [line != good for line in drawn]


def test_a_line_past_the_limit_is_one_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_ROW_CHARACTERS", 20)
    (tmp_path / "a.txt").write_text(f"fine\n{'x' * 70}\nfine\n")
    assert ["past the limit" in fault for fault in faults(tmp_path / "a.txt")] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("name", FORMS)
def test_a_stray_byte_is_spelled_out(name, tmp_path):
    header, good, bad = FORMS[name]
    stray = next(line for line in bad if b"\xe9" in line)
    (tmp_path / name).write_bytes(header + b"\n".join([good, stray, good]))
    _, row, _ = open_file(str(tmp_path / name), ReadOptions(keep_bad_rows=True)).rows
    assert "caf\\xe9" in "".join(row.cells.values())


def test_bad_json_is_placed_in_its_line(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "fine"}\n{"text": "a\tb"}\n')
    assert "(Invalid control character at column 12)" in faults(tmp_path / "a.jsonl")[1]
