import weakref

import keras
import keras_hub
import numpy as np
import pytest
import tensorflow as tf

import mgel_tf
from mgel_tf.data.examples import Examples
from mgel_tf.models.bert import learning
from mgel_tf.models.bert.config import EncoderSettings
from mgel_tf.models.bert.encoders import Encoder, starting_arrays
from mgel_tf.models.registry import load_config
from mgel_tf.networks import EnhancedBert
from mgel_tf.networks.weights import seeded
from mgel_tf.saving import encoder_folder
from mgel_tf.workflows import training
from tests import toy

TEXTS = tf.constant(["You stupid café", "a", "unheard of words here"])


@pytest.fixture(scope="module")
def preset(tmp_path_factory):
    """The folder of a made-up keras-hub BERT."""
    letters = "abcdefghijklmnopqrstuvwxyz"
    words = [w for w in (*toy.PLAIN, *toy.INSULTS, *toy.THREATS) if len(w) > 1 and w.isascii()]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters]
    vocabulary += [f"##{letter}" for letter in letters]
    folder = tmp_path_factory.mktemp("preset")
    with seeded(0):  # a global seed would stay, and change how tf.data shuffles in other tests
        keras_hub.models.BertBackbone(len(vocabulary), 1, 2, 32, 32).save_to_preset(folder)
    keras_hub.tokenizers.BertTokenizer(vocabulary, lowercase=True).save_to_preset(folder)
    return folder


@pytest.mark.parametrize("word_positions", [False, True])
def test_a_warm_start_gives_the_presets_outputs(preset, word_positions):
    settings = EncoderSettings(str(preset), word_positions=word_positions)
    encoder = Encoder(starting_arrays(settings, []))
    inputs = encoder.inputs(TEXTS, 32)
    ids = inputs["token_ids"]
    backbone = keras_hub.models.BertBackbone.from_preset(str(preset))
    theirs = backbone({"token_ids": ids, "segment_ids": 0 * ids, "padding_mask": tf.sign(ids)})
    for name, ours in encoder.network()(inputs).items():
        tokens = ids > 0 if name == "sequence_output" else ...
        np.testing.assert_allclose(ours[tokens], theirs[name][tokens], atol=1e-5)


def test_word_positions_count_once_trained_and_survive_keras_saving(tmp_path):
    network = EnhancedBert(9, num_layers=1, hidden=8, intermediate=8, max_length=8)
    one, two = (
        {"token_ids": np.array([[2, 3, 4]]), "word_ids": np.array([w])}
        for w in ([1, 1, 1], [1, 2, 2])
    )
    np.testing.assert_array_equal(*(network(x)["pooled_output"] for x in (one, two)))
    network.words.set_weights([np.random.RandomState(0).randn(8, 8)])
    assert not np.allclose(*(network(x)["sequence_output"] for x in (one, two)))
    network.save(tmp_path / "bert.keras")
    loaded = keras.models.load_model(tmp_path / "bert.keras")
    np.testing.assert_allclose(loaded(two)["sequence_output"], network(two)["sequence_output"])


def test_without_the_hub_the_error_says_how_to_supply_a_folder(monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(mgel_tf.InputError, match="no route.*model.safetensors.*in a folder"):
        mgel_tf.train("bert", *toy.corpus())


@pytest.mark.parametrize(
    ("config", "start", "message"),
    [
        ("bert", "./absent", "no such folder"),
        ("bert", ".", "cannot load"),
        ("enhanced_bert_byte", ".", "granularity"),
    ],
)
def test_a_wrong_start_is_named(config, start, message):
    with pytest.raises(mgel_tf.InputError, match=message):
        mgel_tf.train(config, *toy.corpus(), overrides={"encoder.start": start})


@pytest.mark.parametrize("place", [None, "ram://encoders/one"])
def test_an_encoder_folder_is_replaced_whole_and_only_when_told(tmp_path, place):
    folder = place or str(tmp_path / "encoder")
    for value in (1, 2):
        encoder_folder.require_vacant(folder, overwrite=value == 2)
        encoder_folder.write(folder, {"a": np.array([value])}, {})
    assert encoder_folder.read(folder)["a"] == [2]
    names = sorted(tf.io.gfile.listdir(folder))
    assert len(names) == 2
    with pytest.raises(mgel_tf.InputError, match="--overwrite"):
        encoder_folder.require_vacant(folder, overwrite=False)
    tf.io.gfile.remove(f"{folder}/{names[0]}")
    with pytest.raises(mgel_tf.InputError, match="damaged"):
        encoder_folder.read(folder)


def test_what_lies_below_the_tuned_layers_keeps_its_weights():
    start = {"encoder.start": toy.HUB / "bert", "encoder.word_positions": True}
    config = load_config("bert", start | {"encoder.tuned_layers": 1, "training.epochs": 1})
    rows, before = Examples.of(*toy.corpus()), starting_arrays(config.encoder, [])
    after = training.train(config, rows, Examples.none(rows.labels)).artifact.arrays
    names = [name for name in after if name.startswith("weights/encoder_0/")]
    moved = {name.split("/")[2] for name in names if (before[name] != after[name]).any()}
    assert "weights/encoder_0/words/embeddings" in names and moved - {"pooler"} == {"block_1"}


@pytest.mark.parametrize("seed", range(3))
def test_leaving_the_padding_out_changes_no_token(seed):
    draw = np.random.RandomState(seed)
    present = np.arange(8) < draw.randint(1, 9, (7, 1))
    ids = (draw.randint(1, 9, present.shape) * present).astype("int32")
    network = EnhancedBert(9, hidden=8, intermediate=8, max_length=8)

    def encode(ids):
        return network({"token_ids": ids, "word_ids": ids // 2})["sequence_output"]

    padded = encode(ids)
    packed = tf.function(encode, input_signature=[tf.TensorSpec([None, None], tf.int32)])(ids)
    np.testing.assert_allclose(packed[present], padded[present], atol=1e-5)


def test_a_finished_network_is_freed_before_the_next_large_one_is_built(shallow_hub, monkeypatch):
    networks, alive = [], []

    def watched(*arguments, real=learning.network_of):
        alive.append(sum(own() is not None for own in networks))
        networks.append(weakref.ref(network := real(*arguments)))
        return network

    monkeypatch.setattr(learning, "network_of", watched)
    monkeypatch.setattr(learning, "_LARGE_BYTES", 0)
    settings = {"encoder.start": shallow_hub / "bert", "training.epochs": 1}
    config, rows = load_config("bert", settings), Examples.of(*toy.corpus())
    for _ in range(2):
        training.train(config, rows, Examples.none(rows.labels))
    assert alive == [0, 0]
