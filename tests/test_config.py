import dataclasses

import pytest

from mgel_tf import InputError
from mgel_tf.config.loading import packaged_configs
from mgel_tf.config.settings import parse_override
from mgel_tf.models.registry import config_from, load_config


@pytest.mark.parametrize("name", packaged_configs())
def test_every_packaged_config_loads(name):
    assert load_config(name).kind


@pytest.mark.parametrize(("name", "kind"), [("nblr", "nblr"), ("cnn_word", "cnn")])
def test_the_documented_values_are_the_defaults(name, kind):
    assert load_config(name) == config_from({"kind": kind})


@pytest.mark.parametrize(
    "family", [f"{c}{n}" for c in ("", "twitter_", "wikipedia_") for n in ("cnn", "bilstm")]
)
@pytest.mark.parametrize("pair", [("word", "subword"), ("character", "byte")])
def test_granularities_share_their_settings_in_pairs(family, pair):
    first, second = (dataclasses.asdict(load_config(f"{family}_{g}")) for g in pair)
    assert (first["input"].pop("granularity"), second["input"].pop("granularity")) == pair
    del first["input"]["max_tokens"], second["input"]["max_tokens"]
    assert first == second


def test_a_file_extends_a_packaged_config_and_overrides_win(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "fast"\nseed = 3\n[nblr]\nc = 9\n')
    config = load_config(tmp_path / "mine.toml", {"seed": 4})
    assert (config.seed, config.nblr.c, config.ngrams.min_texts) == (4, 9.0, 2)


@pytest.mark.parametrize(
    ("text", "value"),
    [("2", 2), (".5", 0.5), ("1e-3", 0.001), ("True", True), ("1,3", [1, 3]), ("a/b=c", "a/b=c")],
)
def test_an_override_is_typed(text, value):
    assert parse_override(f"key={text}") == ("key", value)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"nblr.smothing": 1}, "did you mean 'nblr.smoothing'"),
        ({"c": 1}, "did you mean 'nblr.c'"),
        ({"nblr": 1}, "is a section"),
        ({"nblr.c": "high"}, "must be a number"),
        ({"nblr.c": float("nan")}, "must be from"),
        ({"seed": True}, "whole number"),
        ({"ngrams.word_sizes": [1]}, "a list of 2"),
        ({"windows.overlap": 999}, "at most half"),
        ({"kind": "svm"}, "must be one of"),
    ],
)
def test_a_wrong_key_or_value_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        load_config("nblr", overrides)
