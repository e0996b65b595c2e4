import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from mgel_tf import InputError
from mgel_tf.moderation.corrections import Corrections
from tests import toy


@pytest.fixture
def path(tmp_path):
    return tmp_path / "f.jsonl"


def texts_in(path):
    return [json.loads(line)["text"] for line in path.read_bytes().splitlines()]


def test_a_file_of_the_last_release_is_read():
    found = Corrections(toy.FIXTURES / "corrections.jsonl").look_up(["mind the dog", "a\nb \ud83d"])
    assert found == [{"toxicity": 0}, {"insult": 0.75, "threat": 1}]


def test_the_last_answer_counts_at_once_in_every_reader(path):
    one, other = Corrections(path), Corrections(path)
    assert one.look_up(["a"]) == [None] and not path.exists()
    steps = [
        ({"toxicity": 1}, {"toxicity": 1}),
        ({"threat": 1}, {"toxicity": 1, "threat": 1}),
        ({"toxicity": 0}, {"toxicity": 0}),
    ]
    for given, standing in steps:
        one.add("a", given)
        assert all(s.look_up(["a"]) == [standing] for s in (one, other, Corrections(path)))


def test_only_that_text_is_corrected(path):
    (store := Corrections(path)).add("the rapist :)", {"toxicity": 1})
    others = ["therapist :)", "the rapist :(", "the rapist", "the rapist :) too"]
    assert store.look_up([" The  rapist :)\n", *others]) == [{"toxicity": 1}, *[None] * 4]


def test_a_withdrawn_answer_leaves_the_file_and_the_one_before_stands(path):
    store, other = Corrections(path), Corrections(path)
    for text, answer in (("a", 1), ("a", 0), ("b", 1)):
        store.add(text, {"toxicity": answer})
    assert other.look_up(["a"]) == [{"toxicity": 0}]
    assert store.withdraw("a") and other.look_up(["a"]) == [{"toxicity": 1}]
    assert store.withdraw("a") and not store.withdraw("a")
    assert other.look_up(["a"]) == [None] and texts_in(path) == ["b"]
    assert path.stat().st_mode & 0o077 == 0


def test_writers_that_add_and_withdraw_at_once_lose_nothing(path):
    def work(number):
        store = Corrections(path)
        for text in (f"gone {number}", f"kept {number}"):
            store.add(text, {"toxicity": 1})
        return store.withdraw(f"gone {number}")

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(20)))
    assert sorted(texts_in(path)) == sorted(f"kept {number}" for number in range(20))


def test_an_edited_or_moved_file_is_followed(path):
    (store := Corrections(path)).add("a", {"toxicity": 1})
    path.write_text(path.read_text().replace(": 1}", ": 0}") + "oops\n" + '{"text": "b", "x": 1}')
    assert store.look_up(["a", "b"]) == [{"toxicity": 0}, {"x": 1}]
    with pytest.raises(InputError, match="f.jsonl, line 2: not a correction"):
        Corrections(path)
    path.unlink()
    assert store.look_up(["a"]) == [None]


@pytest.mark.parametrize(("end", "kept"), [('{"text": "b", "x": 1}', "abc"), ('{"text": "b', "ac")])
def test_a_file_without_its_last_newline_loses_nothing(path, end, kept):
    path.write_text('{"text": "a", "x": 1}\n' + end)
    (store := Corrections(path)).add("c", {"x": 1})
    assert texts_in(path) == list(kept) and len(store) == len(kept)
    assert "b" in kept or path.with_suffix(".torn").read_text() == end + "\n"


def test_a_full_disk_leaves_the_file_whole(path, monkeypatch):
    def full(_):
        raise OSError("no space")

    (store := Corrections(path)).add("a", {"x": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        store.add("b", {"x": 1})
    assert texts_in(path) == ["a"] and store.look_up(["b"]) == [None]
