"""`python -m tools.hub.fixtures` made the tiny checkpoints, and PyTorch their outputs.json."""

import json

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import load_file, save_file

from mgel_tf import InputError
from mgel_tf.models.bert.encoders import Encoder
from mgel_tf.models.registry import load_config
from mgel_tf.networks import weights
from mgel_tf.networks.heads import MaskedTokenHead
from mgel_tf.saving.hub.encoders import read_pretrained
from tests.toy import FAMILIES, HUB


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_gives_pytorchs_tokens_vectors_and_guesses(name):
    theirs = json.loads((HUB / name / "outputs.json").read_text())
    encoder = Encoder(read_pretrained(str(HUB / name)))
    inputs, network = encoder.inputs(tf.constant(theirs["texts"]), 64), encoder.network()
    present = np.array(network.padding_mask(inputs))
    assert tf.ragged.boolean_mask(inputs["token_ids"], present).to_list() == theirs["ids"]
    tokens = network(inputs)["sequence_output"].numpy()
    np.testing.assert_allclose(
        tokens.mean(1, where=present[..., None]), theirs["vector"], atol=1e-5
    )
    if name != "multilingual_minilm":
        head = MaskedTokenHead(network)
        weights.restore([head.dense, head.norm, head.bias], encoder.arrays)
        logits = head({**inputs, "positions": tf.ones((len(present), 1), tf.int32)})
        np.testing.assert_allclose(logits[:, 0, :16], theirs["logits"], atol=1e-5)


@pytest.mark.parametrize(
    ("source", "request_"),
    [
        ("tiny/bert", ("tiny/bert", None)),
        ("hf://tiny/bert@refs/pr/1", ("tiny/bert", "refs/pr/1")),
        ("tiny/bert@0a1b2c", ("tiny/bert", "0a1b2c")),
    ],
)
def test_every_file_comes_from_the_named_revision(hub, source, request_):
    assert same(read_pretrained(source), read_pretrained(str(HUB / "bert")))
    assert set(hub) == {request_}
    assert load_config("bert", {"encoder.start": source}).files() == []


def test_an_old_model_needs_no_owner_and_a_mistyped_folder_stays_off_the_hub(hub):
    for source, message in (
        ("bert-base-uncased", "the hub did not"),
        ("encoder", "no such folder"),
    ):
        with pytest.raises(InputError, match=message):
            read_pretrained(source)
    assert hub == [("google-bert/bert-base-uncased", None)]


@pytest.mark.parametrize(
    ("name", "file", "key", "value"),
    [
        ("bert", "config.json", "model_type", "mpnet"),
        ("bert", "config.json", "hidden_act", "mish"),
        ("distilbert", "config.json", "activation", "mish"),
        ("bert", "config.json", "position_embedding_type", "relative_key"),
        ("roberta", "config.json", "is_decoder", True),
        ("roberta", "config.json", "tie_word_embeddings", False),
        ("bert", "tokenizer_config.json", "do_basic_tokenize", False),
        ("bert", "tokenizer_config.json", "tokenizer_class", "BertJapaneseTokenizer"),
        ("bert", "tokenizer_config.json", "cls_token", "[unused1]"),
        ("roberta", "tokenizer.json", "normalizer", {"type": "Lowercase"}),
        ("xlm_roberta", "tokenizer.json", "pre_tokenizer", {"type": "Digits"}),
        ("xlm_roberta", "tokenizer.json", "added_tokens", [{"id": 99, "content": "@user"}]),
    ],
)
def test_a_setting_that_is_not_honoured_is_refused_by_name(edited, name, file, key, value):
    with pytest.raises(InputError, match=f"cannot load .*{key}"):
        read_pretrained(str(edited(name, file, **{key: value})))


@pytest.mark.parametrize(
    ("settings", "text", "same_as"),
    [
        ({}, "CAFÉ", "cafe"),
        ({"strip_accents": False}, "CAFÉ", "你"),  # unknown
        ({"do_lower_case": False, "strip_accents": True}, "café Cafe", "cafe 你"),
        ({"tokenize_chinese_chars": False}, "你好", "你"),
    ],
)
def test_older_files_give_the_tokenizer_its_settings(edited, settings, text, same_as):
    folder = edited("bert")
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)) + "\n")
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    ids = Encoder(read_pretrained(str(folder))).inputs.ragged_ids(tf.constant([text, same_as]))
    assert ids[0].numpy().tolist() == ids[1].numpy().tolist()


def test_robertas_older_files_give_the_same_tokenizer(edited):
    folder = edited("roberta")
    model = json.loads((folder / "tokenizer.json").read_text())["model"]
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.json").write_text(json.dumps(model["vocab"]))
    merges = "".join(f"{left} {right}\n" for left, right in model["merges"])
    (folder / "merges.txt").write_text(f"#version: 0.2\n{merges}", "utf-8")
    assert same(read_pretrained(str(folder)), read_pretrained(str(HUB / "roberta")))


def test_shards_old_names_and_half_precision_are_read(edited):
    folder = edited("bert")
    tensors = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    shards = {}
    for number, (name, tensor) in enumerate(tensors.items()):
        old = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        save_file({old: tensor.astype(ml_dtypes.bfloat16)}, folder / f"{number}.safetensors")
        shards[old] = f"{number}.safetensors"
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    found = read_pretrained(str(folder))
    for name, array in read_pretrained(str(HUB / "bert")).items():
        assert found[name].dtype == array.dtype
        np.testing.assert_allclose(found[name], array, atol=0.01)


@pytest.mark.parametrize("file", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_cut_or_missing_file_is_named(edited, file):
    path = edited("bert") / file
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=f"{file} is damaged"):
        read_pretrained(str(path.parent))
    path.unlink()
    with pytest.raises(InputError, match=f"no {file}"):
        read_pretrained(str(path.parent))


@pytest.mark.parametrize("sizes", [{"num_hidden_layers": 3}, {"intermediate_size": 7}])
def test_weights_that_do_not_fit_the_config_are_refused(edited, sizes):
    with pytest.raises(InputError, match="its weights"):
        read_pretrained(str(edited("bert", **sizes)))
