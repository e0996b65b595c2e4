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


def test_csv_refuses_keys_without_end(predict, tmp_path):
    (tmp_path / "in.json").write_text(json.dumps([{"text": "", n: 0} for n in range(1000)]))
    assert predict(f"--input={tmp_path}/in.json", "--format=csv").refused("1,000 columns")


def test_null_texts_are_counted(predict, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": null}\n{"text": ""}\n{"text": NaN}\n')
    ran = predict(f"--input={tmp_path}/in.jsonl", "--format=jsonl")
    assert len(ran.out.splitlines()) == 3 and "2 rows have a null text" in ran.err


def test_only_the_kept_columns_are_copied(predict, tmp_path):
    rows = [{"text": "a", "by": {"id": 1, "mail": "@"}}, {"text": "b", "n": 2, "mail": "@"}]
    (tmp_path / "in.json").write_text(json.dumps(rows))
    (tmp_path / "in.csv").write_text("ID,mail,text\n1,@,a\n")
    ran = predict(f"--input={tmp_path}/in.json", "--keep_columns=n,by.id", "--format=jsonl")
    kept = [list(json.loads(line).items())[:-2] for line in ran.out.splitlines()]
    assert kept == [[("n", None), ("by.id", 1)], [("n", 2), ("by.id", None)]]
    for names, first in (("id", '"ID","insult_score"'), ("", '"insult_score"')):
        out = predict(f"--input={tmp_path}/in.csv", f"--keep_columns={names}", "--format=csv").out
        assert out.startswith(first) and "@" not in out
    for name in ("in.json", "in.csv"):
        assert predict(f"--input={tmp_path}/{name}", "--keep_columns=di").refused("no column 'di'")


@pytest.mark.parametrize(("own", "expected"), [(0o600, 0o600), (0o440, 0o640), (0o666, 0o644)])
@pytest.mark.parametrize("piped", [False, True])
def test_the_output_is_no_wider_than_the_input(
    predict, tmp_path, monkeypatch, own, expected, piped
):
    source, output = tmp_path / "in.txt", tmp_path / "out.csv"
    source.write_text("hi\n")
    source.chmod(own)
    output.touch()
    output.chmod(0o644)
    with source.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert predict(f"--input={'-' if piped else source}", f"--output={output}").status == 0
    assert output.stat().st_mode & 0o777 == expected


def test_the_output_destroys_no_input_and_no_model(predict, nblr_folder, tmp_path, monkeypatch):
    source = tmp_path / "in.txt"
    source.write_text("hi\n")
    (tmp_path / "link.json").symlink_to(nblr_folder / "model.json")
    for output in (
        nblr_folder / "model.json",
        nblr_folder / "new" / "a.csv",
        tmp_path / "link.json",
    ):
        assert predict("hi", f"--output={output}").refused("inside the model")
    with source.open() as stdin, source.open("a") as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        assert predict(f"--output={source}").refused("input too")
        patch.setattr(sys, "stdout", stdout)
        assert predict(f"--input={source}").refused("input too")
    assert source.read_text() == "hi\n"


def test_a_file_that_the_shell_opened_is_added_to(predict, tmp_path):
    (tmp_path / "all.txt").write_text("earlier\n")
    with (tmp_path / "all.txt").open("a") as appended:
        predict("hi", f"--output=/dev/fd/{appended.fileno()}")
    lines = (tmp_path / "all.txt").read_text().splitlines()
    assert lines[0] == "earlier" and lines[2].endswith("hi")


def test_an_unknown_encoding_is_a_flag_error(predict):
    for name in ("klingon", "zip"):
        assert predict("hi", f"--encoding={name}").refused("no such encoding")
