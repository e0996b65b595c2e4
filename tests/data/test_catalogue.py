import functools
import hashlib
import http.server
import threading

import pytest

from mgel_tf import InputError
from mgel_tf.data.corpora import catalogue
from mgel_tf.data.corpora.corpus_files import CorpusFile, corpus_files, fetch
from mgel_tf.data.describe import describe
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import open_source, read_examples


@pytest.fixture
def served(tmp_path):
    (tmp_path / "upstream.csv").write_bytes(b"content")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/upstream.csv"
        server.shutdown()


def test_a_download_is_kept_only_if_it_matches_its_hash(served, tmp_path):
    with pytest.raises(InputError, match="pinned hash"):
        fetch(CorpusFile("corpus/a.csv", "0" * 64, served), tmp_path, "")
    with pytest.raises(InputError, match="cannot download"):
        fetch(CorpusFile("corpus/a.csv", "0" * 64, served + ".gone"), tmp_path, "")
    assert not list((tmp_path / "corpus").iterdir())
    file = CorpusFile("corpus/a.csv", hashlib.sha256(b"content").hexdigest(), served)
    assert fetch(file, tmp_path, "").read_bytes() == b"content"
    (tmp_path / file.path).write_bytes(b"changed")
    with pytest.raises(InputError, match="does not match its hash"):
        fetch(file, tmp_path, "")


def test_every_download_is_pinned():
    assert all(file.sha256 for file in corpus_files().values() if file.url)


def test_a_corpus_that_forbids_it_is_not_downloaded(tmp_path):
    with pytest.raises(InputError, match="terms forbid a download"):
        read_examples("waseem_twitter", ReadOptions(data_dir=str(tmp_path)))


def test_wikipedia_takes_the_majority_of_raters(tmp_path):
    folder = tmp_path / "wikipedia_attacks"
    folder.mkdir()
    votes = [(1, 1, 0), (0, 0, 1), (1, 0), (0,)] * 10
    comments = [f"{n}\tpost {n}NEWLINE_TOKEN`hi`TAB_TOKEN\t2015\ttrain\n" for n in range(40)]
    ratings = [f"{n}\t{w}\t0.0\t{v}.0\n" for n in range(40) for w, v in enumerate(votes[n])]
    (folder / "attack_annotated_comments.tsv").write_text(
        "rev_id\tcomment\tyear\tsplit\n" + "".join(comments)
    )
    (folder / "attack_annotations.tsv").write_text(
        "rev_id\tworker_id\tquoting_attack\tattack\n" + "".join(ratings)
    )
    options = ReadOptions(data_dir=str(tmp_path))
    examples = read_examples("wikipedia_attacks", options)
    assert examples.texts[0] == b"post 0\n`hi`\t"
    assert examples.targets[:, 0].tolist() == [1, 0, 0, 0] * 10
    assert len(read_examples("wikipedia_attacks:test", options)) == 8


def test_waseem_twitter_gives_the_papers_table_1(corpora):
    found = describe(read_examples("waseem_twitter", corpora))
    label = found["labels"]["abusive"]
    assert (found["rows"], label["abusive"]) == (16_090, 5_054)
    shares = found["irregular_share"], label["abusive_share_of_irregular"]
    assert shares == pytest.approx((0.102, 0.379), abs=5e-4)


@pytest.mark.parametrize(
    ("source", "rows", "abusive"),
    [
        ("olid", 14_100, 4_640),
        ("abuseval", 14_100, 2_749 + 178),
        ("hateval", 13_000, 5_470),
        ("dynahate:validation", 500, 264),
        ("germeval2018", 8_541, 2_890),
        ("conda:test", 8_974, 1_183),
        ("toxicr", 19_651, 3_757),
    ],
)
def test_a_corpus_is_read_whole(corpora, source, rows, abusive):
    examples = read_examples(source, corpora)
    assert (len(examples), examples.targets.sum()) == (rows, abusive)


# A thousand of the dialogues of xpersona open with a placeholder, which is no text.
UNLABELLED = {
    "goemotions": 54_263,
    "xpersona": 14_632 - 1_000,
    "tatoeba": 29_548,
    "umsab_tweets": 3_033,
}


@pytest.mark.parametrize("name", UNLABELLED)
def test_an_unlabelled_corpus_is_split_whole(corpora, name):
    parts = [open_source(f"{name}:{split}", corpora).rows for split in catalogue.SPLITS]
    assert sum(len(list(rows)) for rows in parts) == UNLABELLED[name]


@pytest.mark.parametrize(
    "name", sorted(set(catalogue.corpora()) - {"wikipedia_attacks", *UNLABELLED})
)
def test_every_corpus_opens_with_its_labels(corpora, name):
    assert read_examples(name, corpora).labels == tuple(catalogue.corpora()[name].labels)
