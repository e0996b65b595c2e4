import gzip
import json

import pytest

from mgel_tf.serving import uploads

TEXTS = ['café, "quoted"', "two\nlines"]
CSV = 'id;Comment\r\n1;"café, ""quoted"""\r\n2;"two\nlines"\r\n'


def opened(client, data, name, **options):
    return client.post("/v1/comments", params={"name": name, **options}, content=data).json()


@pytest.mark.parametrize(
    ("data", "name", "options"),
    [
        (CSV.encode("utf-8-sig"), "Export.CSV", {}),
        (CSV.encode("cp1252"), "a.csv", {"encoding": "cp1252"}),
        (gzip.compress(CSV.encode(), mtime=0), "a.csv.gz", {}),
        (json.dumps([{"a": {"b": t}} for t in TEXTS]).encode(), "a.json", {"text_column": "a.b"}),
    ],
    ids=range(4),
)
def test_a_file_is_read_as_predict_reads_it(client, data, name, options):
    assert opened(client, data, name, **options) == {"texts": TEXTS}


def test_a_name_opens_nothing_on_the_server(client, tmp_path):
    (tmp_path / "own.txt").write_text("the server's own\n")
    for name in (str(tmp_path / "own.txt"), "-", ""):
        assert opened(client, b"sent\n", name) == {"texts": ["sent"]}


def test_a_bad_file_or_option_is_named(client):
    packed = gzip.compress(b"\n" * (uploads.MAX_FILE_BYTES + 1))
    for data, name, options, phrase in (
        (CSV.encode("cp1252"), "a.csv", {}, "cp1252"),
        (b"a\n" * 10_001, "a.txt", {}, "10,000 comments"),
        (packed, "a.txt.gz", {}, "8,388,608 bytes"),
        (b"not packed", "a.zip", {}, "cannot read"),
        (b"a", "a.txt", {"encoding": "nonesuch"}, "nonesuch"),
        (b"a", "a.txt", {"input_format": "nonesuch"}, "nonesuch"),
    ):
        assert phrase in opened(client, data, name, **options)["error"]
    assert client.post("/v1/comments", headers={"Authorization": "Bearer no"}).status_code == 401
