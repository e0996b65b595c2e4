import functools
import hashlib
import http.server
import threading
import zipfile

import pytest

from mgel_tf import InputError
from mgel_tf.data.corpora import catalogue
from mgel_tf.data.corpora.corpus_files import CorpusFile, corpus_files, fetch, read_cells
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


def test_a_label_follows_the_last_separator(tmp_path):
    path = tmp_path / "dataset.txt"
    path.write_bytes(b'a|b "c|1\r\nd|0\r\n')
    file = CorpusFile(path.name, separator="|", layout="label_last")
    rows = [{"text": 'a|b "c', "label": "1"}, {"text": "d", "label": "0"}]
    assert read_cells(file, path, "id") == rows


def test_a_blank_line_keeps_its_number(tmp_path):
    path = tmp_path / "tags.txt"
    path.write_bytes(b"0\r\n\r\n1\r\n")
    file = CorpusFile(path.name, columns=["tag"], layout="numbered_lines")
    assert read_cells(file, path, "line")[2] == {"line": 3, "tag": "1"}


def test_only_the_named_members_of_a_zip_are_read(tmp_path):
    path = tmp_path / "corpus.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("en.csv", "text\nhello\n")
        archive.writestr("fr.csv", 'text\n"bon\njour"\n')
    file = CorpusFile(path.name, layout="zip", members={"fr.csv": "fr"})
    assert read_cells(file, path, "id") == [{"text": "bon\njour", "language": "fr"}]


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


@pytest.mark.parametrize(
    ("name", "rows", "abusive"),
    [
        ("offendes", [16_710, 100, 13_606], 4_840),
        ("told_br", [16_794, 2_091, 2_115], 9_255),
        ("germeval2019", [3_196, 399, 400], 1_287),
        ("gahd", [7_701, 1_649, 1_646], 4_666),
        ("mlma", [5_892, 740, 735], 5_631),
        ("cyberagression_ado", [2_345, 289, 287], 1_179),
        ("ru_toxic", [11_539, 1_435, 1_438], 4_826),
        ("offenseval_tr", [28_579, 3_177, 3_528], 6_847),
        ("poleval2019", [9_038, 1_003, 1_000], 985),
        ("lhsab", [4_690, 578, 578], 2_196),
        ("macd_hi", [20_183, 6_728, 6_728], 17_487),
        ("kmhas", [7_899, 877, 21_939], 14_009),
        ("ko_curse", [4_663, 580, 582], 2_044),
        ("jigsaw_multilingual", [8_000], 1_230),
        ("multilingual_hatecheck", [36_582], 25_511),
    ],
)
def test_a_corpus_in_another_language_is_split_whole(corpora, name, rows, abusive):
    splits = catalogue.corpora()[name].splits
    parts = [read_examples(f"{name}:{split}", corpora) for split in splits]
    assert [len(part) for part in parts] == rows
    assert sum(part.targets.sum() for part in parts) == abusive


@pytest.mark.parametrize(
    ("name", "languages"),
    [
        ("mlma", "ar fr"),
        ("jigsaw_multilingual", "es it tr"),
        ("multilingual_hatecheck", "ar de es fr hi it nl pl pt zh"),
        ("xpersona", "en"),
        ("xpersona_multilingual", "fr id it ja ko zh"),
        ("umsab_tweets", "en"),
        ("umsab_tweets_multilingual", "ar de es fr hi it pt"),
    ],
)
def test_a_row_names_its_language(corpora, name, languages):
    rows = open_source(f"{name}:test", corpora).rows
    assert {row.cells["language"] for row in rows} == set(languages.split())


# A thousand of the dialogues of xpersona open with a placeholder, which is no text.
UNLABELLED = {
    "goemotions": 54_263,
    "xpersona": 14_632 - 1_000,
    "tatoeba": 29_548,
    "umsab_tweets": 3_033,
    "xpersona_multilingual": 52_082,
    "umsab_tweets_multilingual": 7 * 3_033,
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
