"""A model's languages, and what becomes of a text in another."""

import dataclasses
import json
import threading

import numpy as np
import pytest

import mgel_tf
from mgel_tf.config.settings import values_of
from mgel_tf.models import loading
from mgel_tf.models.registry import load_config
from mgel_tf.moderation import languages, levels
from mgel_tf.moderation.policy import Policy
from mgel_tf.serving import reloading
from mgel_tf.serving.app import App
from tests import toy
from tests.serving.conftest import ANALYZE, SUGGEST, asking, service_of, serving, value
from tests.serving.test_policies import metric, rows

GERMAN, RUSSIAN = "Ich habe die Datei gestern hochgeladen.", "Спасибо, это было очень полезно"
ENGLISH = "Thank you for the detailed answer, it was helpful."
UNSURE = "ok", "😂😂🔥", "yuo aer a stpuid idoit", "u r sooo stoopid lmaooo"


def serving_only(model, *codes):
    config = dataclasses.replace(model.artifact.config, languages=codes)
    return loading.build(dataclasses.replace(model.artifact, config=config))


@pytest.fixture(scope="module")
def english(nblr):
    return serving_only(nblr, "en")


@pytest.fixture(scope="module")
def folder(english, tmp_path_factory):
    english.save(folder := tmp_path_factory.mktemp("english") / "model")
    return folder


def test_a_model_without_languages_is_stored_and_hashed_as_before(nblr):
    assert nblr.languages == () and "languages" not in values_of(nblr.artifact.config)


def test_the_built_in_models_configs_name_english():
    assert [load_config(name).languages for name in ("fast", "accurate")] == [("en",)] * 2


def test_languages_are_stored_and_fine_tuning_keeps_them_unless_told(cli, folder, tmp_path):
    posts = toy.write_csv(tmp_path / "posts.csv", 20)
    words = "train", f"--init={folder}", f"--train={posts}", f"--output={tmp_path / 'new'}"
    for given, codes in (([], ("en",)), (["en,de"], ("en", "de")), (["[]"], ())):
        assert cli(*words, "--overwrite", *(f"--set=languages={own}" for own in given)).status == 0
        assert mgel_tf.load(tmp_path / "new").languages == codes
    assert cli(*words, "--overwrite", "--set=languages=jp").refused("unknown language 'jp'")
    with pytest.raises(mgel_tf.InputError, match="unknown language 'english'"):
        mgel_tf.train("nblr", *toy.corpus(), overrides={"languages": ["english"]})


def test_predict_and_bulk_count_the_texts_in_another_language(cli, folder, nblr_folder, tmp_path):
    texts, posts = [GERMAN, RUSSIAN, ENGLISH, *UNSURE], tmp_path / "posts.jsonl"
    posts.write_text("\n".join(json.dumps({"text": text}) for text in texts))
    for command in (["predict"], ["bulk", f"--output={tmp_path / 'out'}"]):
        ran = cli(*command, f"--model={folder}", f"--input={posts}")
        assert ran.status == 0 and "surely" not in ran.out
        assert ran.err.count("2 of 7 texts") == ran.err.count("(it serves 'en')") == 1
    assert "surely" not in cli("predict", f"--model={nblr_folder}", *texts).err


def test_plain_english_does_not_load_the_identifier(cli, folder, monkeypatch):
    monkeypatch.setattr(languages, "_identifier", lambda: pytest.fail("it was loaded"))
    ran = cli("predict", f"--model={folder}", ENGLISH, "You are an idiot", "gg wp", "😂")
    assert ran.status == 0 and "surely" not in ran.err


@pytest.mark.parametrize(
    ("key", "actions"),
    [
        ("", ["review", "hide", "review", "allow"]),
        ("languages = []", ["allow", "hide", "allow", "allow"]),
        ('languages = ["en"]', ["review", "review", "review", "allow"]),
        ('languages = ["de"]', ["allow", "hide", "review", "review"]),
    ],
)
def test_a_policy_takes_the_models_languages_unless_it_has_its_own(english, tmp_path, key, actions):
    (path := tmp_path / "p.toml").write_text(f"{key}\nhide.insult = 0.9")
    texts, scores = [GERMAN, GERMAN, RUSSIAN, ENGLISH], np.array([[0, 0], [1, 0], [0, 0], [0, 0]])
    for model in (english, english.artifact):
        assert [own.action for own in Policy.load(path).judge(model, texts, scores)] == actions


def test_a_share_to_hide_counts_the_texts_in_another_language(english):
    texts = [text.encode() for text in (GERMAN, RUSSIAN, ENGLISH, ENGLISH)]
    scores = np.array([[0.9, 0], [0.8, 0], [0.7, 0], [0.6, 0]], np.float32)
    start = {"insult": 0.5, "threat": 1}
    found = levels.for_share(Policy(), english, "hide", texts, scores, start, 0.25)
    assert 0.8 < found["insult"] <= scores[0, 0]


def test_the_server_counts_them_and_only_a_policy_acts(english, folder, tmp_path):
    (path := tmp_path / "p.toml").write_text("")
    for policy, action in ((None, "allow"), (str(path), "review")):
        sources = reloading.Sources(str(folder), policy=policy, feedback=str(tmp_path / "c.jsonl"))
        with serving(App(service_of(english, sources.read()[1]))) as client:
            assert rows(client, RUSSIAN, *UNSURE)[0]["action"] == action
            body = asking(f"{GERMAN} {GERMAN}", spanAnnotations=True)
            assert (value(client.post(ANALYZE, json=body).json()) > 0.9) == bool(policy)
            counts = [metric(client, "mgel_unserved_total", language=c) for c in ("ru", "de", "en")]
            assert (
                counts == [1, 1, None] and client.get("/metrics").text.count("unserved_total{") == 2
            )


def test_perspective_tells_the_language_and_never_refuses_on_a_guess(english):
    cases = [(RUSSIAN, [], ["ru"]), (GERMAN, ["en"], ["de"]), (ENGLISH, ["en-GB"], ["en"])]
    cases += [(text, asked, asked or ["en"]) for text in UNSURE for asked in ([], ["en-GB"])]
    with serving(App(service_of(english))) as client:
        for text, asked, detected in cases:
            reply = client.post(ANALYZE, json=asking(text, languages=asked)).json()
            assert (reply["detectedLanguages"], reply["languages"]) == (detected, asked or detected)
            assert 0 <= value(reply) <= 1
        body = {"comment": {"text": RUSSIAN}, "attributeScores": {"THREAT": {"summaryScore": {}}}}
        assert client.post(SUGGEST, json=body).json()["detectedLanguages"] == ["ru"]
        error = client.post(ANALYZE, json=asking(RUSSIAN, languages=["de"])).json()["error"]
        facts = error["details"][0]["languageNotSupportedByAttributeError"]
        assert (facts["detectedLanguages"], facts["requestedLanguages"]) == (["ru"], ["de"])


def test_an_expected_language_wins_only_a_close_call():
    text = "Tom perlu mengubah gaya hidupnya."
    assert (languages.detect(text), languages.detect(text, ["id"])) == ("ms", "id")
    assert languages.detect(GERMAN, ["nl", "en"]) == "de"


def test_the_accepted_languages_follow_the_model_unless_given(english, nblr):
    service = service_of(english)
    assert dataclasses.replace(service, model=serving_only(nblr, "de", "nb")).accepted == [
        "de",
        "no",
    ]
    for given, accepted in ((None, ["en"]), ([], []), (["FR"], ["fr"])):
        assert service_of(english, languages=given).accepted == accepted


def test_no_language_is_told_in_the_event_loop(english, monkeypatch):
    threads, real = set(), languages.foreign

    def foreign(*given):
        threads.add(threading.current_thread())
        return real(*given)

    monkeypatch.setattr(languages, "foreign", foreign)
    with serving(App(service_of(english, Policy()))) as client:
        rows(client, GERMAN)
        client.post(ANALYZE, json=asking(GERMAN))
        assert threads and not any(thread.name.endswith("(run)") for thread in threads)
