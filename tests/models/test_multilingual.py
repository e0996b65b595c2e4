import json

import numpy as np
import pytest
import tensorflow as tf
from huggingface_hub import try_to_load_from_cache

import mgel_tf
from mgel_tf.models.registry import load_config
from mgel_tf.presets import packing
from mgel_tf.saving import model_folder
from tools.built_in.label_maps import JIGSAW, LABELS
from tools.built_in.reserved import reserved_fingerprints

PAIRS = {  # abusive, and harmless
    "en": ("You are a worthless idiot", "Thanks, that was very helpful"),
    "ar": ("اخرس يا حمار يا غبي", "شكرا على المساعدة يا صديقي"),
    "de": ("Halt die Fresse, du Vollidiot", "Die Kinder spielen im Garten"),
    "es": ("Cállate, eres un imbécil de mierda", "Mañana vamos a la playa con mi abuela"),
    "fr": ("Ferme ta gueule, espèce de connard", "Désolé pour le retard, le train est bloqué"),
    "hi": ("चुप कर कमीने कुत्ते", "आज मौसम बहुत अच्छा है"),
    "id": ("Dasar goblok, diam kau anjing", "Terima kasih atas bantuannya"),
    "it": ("Stai zitto, sei un coglione", "Stasera cuciniamo la pasta insieme"),
    "ja": ("黙れ、このクズ野郎", "今日はいい天気ですね"),
    "ko": ("닥쳐 이 병신아", "오늘 도와줘서 고마워요"),
    "nl": ("Hou je bek, vuile klootzak", "Mijn dochter kan al goed fietsen"),
    "pl": ("Zamknij się, ty debilu", "Jutro jedziemy nad morze"),
    "pt": ("Cala a boca, seu idiota inútil", "O bolo da minha mãe ficou ótimo"),
    "ru": ("Заткнись, тупой урод", "Спасибо за подробный ответ"),
    "tr": ("Kes sesini geri zekalı", "Yarın birlikte kahvaltı yapalım"),
    "zh": ("闭嘴，你这个白痴", "谢谢你的帮助"),
}


@pytest.fixture(scope="module")
def model():
    name, revision = load_config("multilingual").members["subword"].encoder.start.split("@")
    if not isinstance(try_to_load_from_cache(name, "model.safetensors", revision=revision), str):
        pytest.skip(f"needs {name} in the hub's cache")
    return mgel_tf.load("multilingual")


def test_the_package_carries_at_most_25_mb_of_it():
    files = (path for path in packing.PRESETS["multilingual"].rglob("*") if path.is_file())
    assert 1e6 < sum(path.stat().st_size for path in files) <= 25e6


@pytest.mark.parametrize("name", packing.PRESETS)
def test_every_label_is_on_perspectives_scale(name):
    assert set(model_folder.read(packing.PRESETS[name]).scales) == set(LABELS)


def test_without_the_hub_the_error_names_the_way_round_it(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert cli("predict", "--model=multilingual", "hola").refused("hub", "MGEL_ENCODER_DIR")


def test_an_english_model_points_to_it(cli):
    assert "--model=multilingual" in cli("predict", "--model=fast", PAIRS["ru"][1]).err


@pytest.mark.slow
def test_saw_no_validation_test_or_audit_text(corpora):
    seen = model_folder.read(packing.PRESETS["multilingual"]).seen
    reserved = reserved_fingerprints(corpora, JIGSAW, multilingual=True)
    assert len(seen) and not np.isin(seen, reserved).any()


def test_tells_abuse_from_everyday_talk_in_each_language(model):
    assert model.labels == LABELS and set(model.languages) == set(PAIRS)
    texts = [text for pair in PAIRS.values() for text in pair]
    flagged = (model.predict(texts) >= model.thresholds).any(axis=1)
    assert [text for text, own in zip(texts, flagged, strict=True) if own] == texts[::2]


def test_explains_a_script_without_spaces(model):
    text = "今天天气很好你这个白痴我们明天见"
    marked = [text[span["start"] : span["end"]] for span in model.explain([text])[0]]
    assert any("痴" in own for own in marked) and not any("明天" in own for own in marked)


@pytest.mark.slow
def test_exports_whole(cli, model, tmp_path):
    texts = [*PAIRS["ru"], *PAIRS["ja"]]
    cli("export", "--model=multilingual", f"--output={tmp_path}/served")
    loaded = tf.saved_model.load(tmp_path / "served" / "1")  # its tables last as long as it does
    served = loaded.signatures["serving_default"]
    np.testing.assert_allclose(
        served(tf.constant(texts))["scores"], model.predict(texts), atol=1e-5
    )


@pytest.mark.slow
def test_adapts_to_a_correction(cli, model, tmp_path):
    text = "vete a freír espárragos"
    (tmp_path / "rows.jsonl").write_text(json.dumps({"text": text, "toxicity": 1}))
    cli("train", "--init=multilingual", f"--train={tmp_path}/rows.jsonl", f"--output={tmp_path}/m")
    new, texts = mgel_tf.load(tmp_path / "m"), [text, PAIRS["es"][1]]
    assert (new.predict(texts) >= new.thresholds).any(axis=1).tolist() == [True, False]
