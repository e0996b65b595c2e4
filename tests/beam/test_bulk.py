import contextlib
import gzip
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import apache_beam as beam
import pyarrow
import pyarrow.parquet
import pytest
from apache_beam.io.filesystems import FileSystems
from apache_beam.io.localfilesystem import LocalFileSystem
from apache_beam.ml.inference.base import RunInference
from apache_beam.testing.util import assert_that, equal_to

from mgel_tf.beam import MgelModelHandler, handler
from mgel_tf.models import loading
from tests import toy
from tests.loopback import in_own_network

# As /proc/net/tcp spells them: 127.0.0.1, the same within IPv6, and ::1.
LOOPBACK = {"0100007F", "0" * 16 + "FFFF00000100007F", "0" * 24 + "01000000"}
LISTENING = "0A"


def rows_in(folder, name):
    files = sorted(folder.glob(f"{name}-*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


def run_and_watch(command):
    """Its output, and every address that is listened on in its network while it runs."""
    addresses, ours = set(), os.readlink("/proc/self/ns/net")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        own = Path(f"/proc/{process.pid}")
        while process.poll() is None:
            time.sleep(0.1)
            with contextlib.suppress(OSError):
                for table in own.glob("net/tcp*") if os.readlink(own / "ns/net") != ours else ():
                    sockets = (line.split() for line in table.read_text().splitlines())
                    addresses |= {s[1].partition(":")[0] for s in sockets if s[3] == LISTENING}
        return process.stdout.read(), addresses


@pytest.mark.slow
def test_worker_processes_give_predicts_rows_and_reject_the_bad_ones(cli, nblr_folder, tmp_path):
    texts, shards = toy.corpus(90)[0], tmp_path / "shards"
    rows = [{"id": str(n), "text": text} for n, text in enumerate([*texts, "\ud83d half"])]
    lines = [json.dumps(row) + "\n" for row in rows]
    shards.mkdir()
    (tmp_path / "all.jsonl").write_text("".join(lines))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows[:30]), shards / "a.parquet")
    cells = "".join(f"{row['id']};{row['text']}\n" for row in rows[30:60])
    (shards / "b.csv").write_text(f'id;text\n98;"open\n99;too;many\n{cells}', "utf-8")
    bad = '{"text": \n{"id": 1}\n{"text": [1]}\n{"text": null}\n'
    (shards / "c.jsonl.gz").write_bytes(gzip.compress((bad + "".join(lines[60:])).encode()))
    words = ["bulk", f"--input={shards}/*", f"--output={tmp_path}/out", f"--model={nblr_folder}"]
    words += ["--", "--direct_num_workers=2", "--direct_running_mode=multi_processing"]
    command = in_own_network("exec " + shlex.join([sys.executable, "-m", "mgel_tf", *words]))
    out, addresses = run_and_watch(command)
    assert out == "97 rows: 91 scored, 6 rejected\n"
    assert addresses and addresses <= LOOPBACK
    ran = cli("predict", f"--input={tmp_path}/all.jsonl", words[3], "--format=jsonl")
    expected = [json.loads(line) for line in ran.out.splitlines()]
    for row in expected:
        row["scores"] = pytest.approx(row["scores"], abs=1e-6)
    assert sorted(rows_in(tmp_path / "out", "scores"), key=lambda row: int(row["id"])) == expected
    reasons = " ".join(row["reason"] for row in rows_in(tmp_path / "out", "rejects"))
    for cause in (
        "broken quoting",
        "3 cells",
        "line 1: not JSON",
        "no column",
        "list or object",
        "is null",
    ):
        assert cause in reasons


def test_an_unreadable_file_is_named_and_the_others_are_scored(cli, nblr_folder, tmp_path):
    toy.write_csv(tmp_path / "good.csv", 5)
    (tmp_path / "cut.csv.gz").write_bytes(b"not gzip")
    words = "bulk", f"--input={tmp_path}/*.csv*", f"--output={tmp_path}/o", f"--model={nblr_folder}"
    ran = cli(*words)
    assert ran.status == 2 and "1 of the files" in ran.err
    assert len(rows_in(tmp_path / "o", "scores")) == 5
    assert [row["file"] for row in rows_in(tmp_path / "o", "rejects")] == [f"{tmp_path}/cut.csv.gz"]
    assert cli(*words).refused("already holds")
    assert cli(*words, "--input=nothing*").refused("no file matches nothing*")
    assert cli(*words, "second.csv").refused("in quotes")


def test_results_hold_no_more_than_asked_and_are_private(cli, nblr_folder, tmp_path):
    deep = "[" * 600 + "]" * 600
    rows = '{"id": 1, "text": "a", "mail": "@"}', '{"id": 2, "mail": "@"}', f'{{"@": {deep}}}'
    (tmp_path / "a.jsonl").write_text("\n".join(rows))
    (tmp_path / "a.jsonl").chmod(0o600)
    words = "bulk", f"--input={tmp_path}/a.jsonl", f"--model={nblr_folder}", "--keep_columns=id"
    assert cli(*words, f"--output={tmp_path}/o").out == "3 rows: 1 scored, 2 rejected\n"
    assert [list(row) for row in rows_in(tmp_path / "o", "scores")] == [["id", "scores", "flagged"]]
    assert [row["row"] for row in rows_in(tmp_path / "o", "rejects")] == [{"id": 2}, {"id": None}]
    assert [file.stat().st_mode & 0o777 for file in (tmp_path / "o").iterdir()] == [0o600] * 2
    assert cli(*words, f"--output={nblr_folder}").refused("inside the model")


def test_a_file_system_has_beams_flags_before_files_are_matched(cli, monkeypatch):
    given = []

    class Mock(LocalFileSystem):
        def __init__(self, pipeline_options):
            given.append(pipeline_options and pipeline_options.get_all_options()["job_name"])

        @classmethod
        def scheme(cls):
            return "mock"

        def _list(self, _):
            return []

    monkeypatch.setattr(FileSystems, "_pipeline_options", None)
    ran = cli("bulk", "--input=mock://a/*", "--output=mock://b", "--", "--job_name=ours")
    assert ran.refused("no file matches") and set(given) == {"ours"}


def test_the_handler_works_in_a_users_own_pipeline(nblr_folder):
    with beam.Pipeline("FnApiRunner") as pipeline:
        texts = pipeline | beam.Create(["you idiot", "thanks good source"])
        results = texts | RunInference(MgelModelHandler(nblr_folder))
        flags = results | beam.Map(lambda result: (result.example, result.inference["flagged"]))
        assert_that(flags, equal_to([("you idiot", True), ("thanks good source", False)]))


def test_a_model_is_copied_with_its_members(tmp_path):
    handler._copy(f"{toy.FIXTURES}/format_2/cascade/", tmp_path)
    assert list(loading.read(tmp_path).members) == ["words", "letters"]
