import csv
import io
import json
import sys

import pytest


@pytest.fixture
def predict(cli, nblr_folder):
    return lambda *words: cli("predict", f"--model={nblr_folder}", *words)


def test_the_default_model_is_the_built_in(cli):
    header, row = cli("predict", "you are an idiot").out.splitlines()
    assert header.startswith("toxicity") and row.split()[6:8] == ["yes", "you"]


def test_jsonl_is_the_input_row_with_scores(predict, nblr, tmp_path):
    rows = [{"id": 7, "text": "stupid\nidiot\0"}, {"text": "", "tags": ["é"]}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert predict(f"--input={tmp_path}/in.jsonl", f"--output={tmp_path}/out.jsonl").out == ""
    results = map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines())
    for row, result in zip(rows, results, strict=True):
        scores = dict(zip(nblr.labels, nblr.predict([row["text"]])[0], strict=True))
        flagged = max(scores.values()) >= 0.5
        assert result == {**row, "scores": pytest.approx(scores, abs=1e-6), "flagged": flagged}


def test_standard_input_keeps_its_order_across_batches(predict, monkeypatch):
    texts = [f"post {number}" for number in range(2500)]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(texts).encode())))
    lines = predict("--input=-", "--format=jsonl").out.splitlines()
    assert [json.loads(line)["text"] for line in lines] == texts


@pytest.mark.parametrize("piped", [b"hi", b"text,id\nhi,1\n", b'{"text": "hi"}\n'])
def test_a_short_input_can_be_piped(predict, monkeypatch, piped):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    assert json.loads(predict("--format=jsonl").out)["text"] == "hi"


def test_a_file_name_given_as_a_text_is_pointed_out(predict):
    assert "--input scores that file" in predict(__file__).err


def test_csv_stays_text_in_a_spreadsheet(predict):
    texts = ["=1+1", " @SUM(A1)", "+cmd", "-5", "a;=1"]
    header, *rows = csv.reader(io.StringIO(predict("--format=csv", "--", *texts).out))
    assert header == ["text", "insult_score", "threat_score", "flagged"]
    assert [row[0] for row in rows] == ["'=1+1", "' @SUM(A1)", "'+cmd", "-5", "a;=1"]


def test_csv_keeps_keys_that_only_later_rows_have(predict, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "a"}\n{"text": "b", "flagged": "by Ann"}\n')
    rows = csv.DictReader(io.StringIO(predict(f"--input={tmp_path}/in.jsonl", "--format=csv").out))
    assert [row["input_flagged"] for row in rows] == ["", "by Ann"]


@pytest.mark.parametrize("form", ["table", "jsonl"])
def test_a_text_cannot_drive_the_terminal(predict, form):
    out = predict(f"--format={form}", "\x1b[2J\x9b\u202e\nnext").out
    assert all(line.isprintable() for line in out.splitlines())
    assert len(out.splitlines()) == (2 if form == "table" else 1)


def test_a_late_fault_leaves_the_old_output(predict, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n" + "1,fine\n" * 2000 + "ragged\n")
    (tmp_path / "out.csv").write_text("earlier results")
    assert predict(f"--input={tmp_path}/in.csv", f"--output={tmp_path}/out.csv").refused("row 2002")
    assert (tmp_path / "out.csv").read_text() == "earlier results"
    assert predict(f"--input={tmp_path}/in.csv", f"--output={tmp_path}/in.csv").refused("input too")
