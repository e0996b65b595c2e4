import dataclasses

import numpy as np
import pytest

from mgel_tf import InputError
from mgel_tf.config.loading import packaged_configs
from mgel_tf.config.settings import parse_override
from mgel_tf.experiments.rows import load_rows
from mgel_tf.models.registry import config_from, load_config


@pytest.mark.parametrize("name", packaged_configs())
def test_every_packaged_config_loads(name):
    assert load_rows([name], {})[0].config.kind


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


def test_python_values_and_a_lone_item_become_plain_ones(tmp_path):
    given = {"seed": np.int64(3), "input.vectors": tmp_path, "cnn.widths": 2, "input.scale": 1}
    config = load_config("cnn_word", given)
    found = config.seed, config.input.vectors, config.cnn.widths, config.input.scale
    assert repr(found) == repr((3, str(tmp_path), (2,), 1.0))


def test_a_file_extends_a_packaged_config_and_overrides_win(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "fast"\nseed = 3\n[members.nblr.nblr]\nc = 9\n')
    config = load_config(tmp_path / "mine.toml", {"seed": 4})
    nblr = config.members["nblr"]
    assert (config.seed, nblr.nblr.c, nblr.ngrams.min_texts) == (4, 9.0, 3)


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
        ({"ngrams.word_sizes": [1, 2, 3]}, "a list of 2, not '.1, 2, 3.'"),
        ({"ngrams.word_sizes": [1, 17]}, "'ngrams.word_sizes' must be from 0 to 16, not '17'"),
        ({"normalise": 1}, "true or false"),
        ({"threshold": "best"}, "one of 'half' or 'macro_f1'"),
        ({"kind": "svm"}, "must be one of"),
    ],
)
def test_a_wrong_key_or_value_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        load_config("nblr", overrides)


@pytest.mark.parametrize(
    ("text", "names"),
    [("de,en", ("de", "en")), ("de, en", ("de", "en")), ('["de,en"]', ("de,en",)), ("", ())],
)
def test_every_list_of_names_may_be_typed_with_commas(text, names):
    keys = "keep_out", "languages", "tasks.hate.positive", "tasks.hate.label_columns"
    config = load_config("task_ensemble", dict(parse_override(f"{key}={text}") for key in keys))
    hate = config.tasks["hate"]
    assert {config.keep_out, config.languages, hate.positive, hate.label_columns} == {names}
