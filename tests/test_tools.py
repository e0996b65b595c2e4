import pytest

from mgel_tf.data.sources import open_source
from mgel_tf.text import fingerprint
from tests import toy
from tools import disguises, pretraining_text


@pytest.mark.slow
def test_pretraining_text_has_no_row_that_is_measured_on(corpora, tmp_path):
    """AbusEval and OLID share their tweets, and Twitter's parts share some texts."""
    pretraining_text.write_shards(["waseem_twitter", "olid"], corpora, tmp_path)
    lines = [line for path in tmp_path.iterdir() for line in path.read_bytes().splitlines()]
    written = set(map(fingerprint, lines))
    assert len(written) == len(lines) > 19_000
    for source in ("waseem_twitter:validation", "waseem_twitter:test", "abuseval:validation"):
        table = open_source(source, corpora)
        assert written.isdisjoint(fingerprint(table.text(row)) for row in table.rows)


def test_disguises_are_reported_member_by_member(tmp_path):
    model = toy.FIXTURES / "format_1" / "mgel"
    header, *rows = disguises.report([str(model)], str(toy.write_csv(tmp_path / "rows.csv")))
    assert header == ("ROC AUC", "byte", "character", "subword", "nblr", "whole")
    by_nblr = {row[0]: row[4] for row in rows}
    assert float(by_nblr["spaced"]) < float(by_nblr["as written"])
