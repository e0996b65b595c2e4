"""Every route under a policy, and reloads. The toy model's labels are "insult" and "threat"."""

import dataclasses
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from prometheus_client.parser import text_string_to_metric_families

import mgel_tf
from mgel_tf.evaluation.scales import rescaled
from mgel_tf.models import loading
from mgel_tf.moderation.policy import Level, Policy
from mgel_tf.saving import model_folder
from mgel_tf.serving import reloading
from mgel_tf.serving.app import App
from mgel_tf.serving.perspective import PRODUCTION
from mgel_tf.serving.retirement import Retirement
from mgel_tf.serving.service import Service
from tests.serving.conftest import ANALYZE, asking, service_of, serving, value

POLICY = """allow = ["moron"]
block = ["zorblax"]
corrections = "kept.jsonl"
[review]
insult = 0.5
[hide]
threat = 0.5
"""
ACTIONS = {
    "we read the page": "allow",
    "we read moron": "allow",
    "moron is a stupid idiot": "review",
    "we strangle punch you": "hide",
    "the z0rbl4x story": "hide",
}


@pytest.fixture
def sources(nblr_folder, tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY)
    folder = shutil.copytree(nblr_folder, tmp_path / "ours")
    return reloading.Sources(str(folder), policy=str(tmp_path / "policy.toml"))


def started(sources, model):
    artifact, policy = sources.read()
    return serving(App(Service(model, sources.name, reloading.version_of(artifact), policy)))


@pytest.fixture
def ruled(sources, nblr):
    with started(sources, nblr) as client:
        yield client


def rows(client, *texts, **more):
    return client.post("/v1/predict", json={"texts": texts, **more}).json()["results"]


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return next((s.value for s in samples if (s.name, s.labels) == (name, labels)), None)


def test_each_result_has_an_action_and_its_reason(ruled, nblr):
    results = rows(ruled, *ACTIONS, explain=True)
    assert [row["action"] for row in results] == list(ACTIONS.values())
    assert "insult" in results[2]["reason"] and "zorblax" in results[4]["reason"]
    assert results[2]["spans"] and all(span["start"] > 5 for span in results[2]["spans"])
    with serving(App(service_of(nblr))) as plain:
        assert list(rows(plain, "moron")[0]) == ["text", "scores", "flagged"]


def test_old_clients_obey_the_policy_unchanged(ruled):
    bands = {"allow": (0, 0.79), "review": (0.91, 0.94), "hide": (0.99, 1)}
    for text, action in ACTIONS.items():
        low, high = bands[action]
        for name in ("TOXICITY", "THREAT"):
            assert low <= value(ruled.post(ANALYZE, json=asking(text, name)).json(), name) <= high
    results = ruled.post("/v1/moderations", json={"input": list(ACTIONS)}).json()["results"]
    assert [row["flagged"] for row in results] == [own != "allow" for own in ACTIONS.values()]
    assert results[3]["categories"]["violence"] and results[4]["category_scores"]["harassment"] == 1
    body = asking("We read it. The zorblax story. Thanks.", spanAnnotations=True)
    spans = ruled.post(ANALYZE, json=body).json()["attributeScores"]["TOXICITY"]["spanScores"]
    assert [span["score"]["value"] > 0.8 for span in spans] == [False, True, False]


@pytest.mark.parametrize(("action", "deleted"), [("review", False), ("hide", True)])
@pytest.mark.parametrize("beside", [(), ("TOXICITY",)])
def test_defender_deletes_only_what_is_to_be_hidden(fast, action, deleted, beside):
    levels = {name: Level(0.0) for name in ("toxicity", "severe_toxicity")[: 2 - deleted]}
    with serving(App(service_of(fast, Policy(**{action: levels})))) as client:
        asked = {name: {} for name in ("SEVERE_TOXICITY", *beside)}
        reply = client.post(ANALYZE, json=asking("Thanks", requestedAttributes=asked)).json()
    assert (value(reply, "SEVERE_TOXICITY") >= 0.8) == deleted


def test_each_attribute_is_on_its_own_stored_scale(fast):
    scales = {label: (0.5 + n / 10, n - 2.0) for n, label in enumerate(fast.labels)}
    scaled = loading.build(dataclasses.replace(fast.artifact, scales=scales))
    scaled.predict = fast.predict
    body = asking() | {"requestedAttributes": {name: {} for name in PRODUCTION}}
    with serving(App(service_of(scaled))) as client:
        reply = client.post(ANALYZE, json=body).json()
    for label, raw in zip(fast.labels, fast.predict(["You are an idiot"])[0], strict=True):
        assert value(reply, label.upper()) == pytest.approx(rescaled(raw, scales[label]), abs=1e-6)


def test_a_correction_takes_at_once_and_after_a_restart_and_can_be_undone(ruled, sources, nblr):
    text, other = "we punch the idiot", "we punch the idiot today"

    def answer(**labels):
        assert ruled.post("/v1/feedback", json={"text": text, "labels": labels}).json()["stored"]

    def actions(client):
        return [row["action"] for row in rows(client, text, other)]

    answer(threat=1)
    answer(insult=0, threat=0)
    assert actions(ruled) == ["allow", "hide"]
    assert rows(ruled, text)[0]["correction"] == {"insult": 0, "threat": 0}
    assert value(ruled.post(ANALYZE, json=asking(text)).json()) == 0
    assert not ruled.post("/v1/moderations", json={"input": text}).json()["results"][0]["flagged"]
    with started(sources, nblr) as again:
        assert actions(again) == ["allow", "hide"]
    undone = [ruled.post("/v1/feedback/undo", json={"text": text}).json()["undone"] for _ in "abc"]
    assert undone == [True, True, False] and "correction" not in rows(ruled, text)[0]
    assert ruled.app.service.policy.corrections.path.read_text().strip() == ""


def test_metrics_count_each_comment_once(ruled):
    rows(ruled, *ACTIONS)
    ruled.post(ANALYZE, json=asking("We read. We edit. Thanks.", spanAnnotations=True))
    counts = [metric(ruled, "mgel_actions_total", action=a) for a in ("allow", "review", "hide")]
    assert counts == [3, 1, 2]
    assert metric(ruled, "mgel_score_count", label="insult") == 6
    assert metric(ruled, "mgel_score_bucket", label="threat", le="0.5") == 5


def test_replies_and_metrics_name_the_model_and_its_version(ruled):
    version = ruled.app.service.version
    for path in ("/v1/predict", "/v1/moderations", ANALYZE, "/batch"):
        headers = ruled.post(path, json={}).headers
        assert (headers["X-Model"], headers["X-Model-Version"]) == ("ours", version)
    reply = ruled.post("/v1/predict", json={"texts": []}).json()
    assert (reply["model"], reply["version"]) == ("ours", version)
    assert ruled.post("/v1/moderations", json={"input": "a"}).json()["model"] == f"ours@{version}"
    assert metric(ruled, "mgel_model_info", model="ours", version=version) == 1


def test_a_version_follows_the_weights_and_the_thresholds(nblr, nblr_folder):
    own = nblr.artifact
    others = (
        loading.read(nblr_folder),
        dataclasses.replace(own, thresholds=(0.1, 0.2)),
        dataclasses.replace(own, arrays={**own.arrays, "biases": own.arrays["biases"] + 1}),
    )
    same = [reloading.version_of(other) == reloading.version_of(own) for other in others]
    assert same == [True, False, False]


def test_reloads_fail_no_request_and_free_the_old_model(ruled, sources, nblr, tmp_path):
    expected, tables, going, retirement = {}, [], True, Retirement()

    def keep_asking():
        replies = []
        while going:
            replies.append(ruled.post("/v1/predict", json={"texts": ["we read"]}).json())
            time.sleep(0.02)
        return replies

    expected[ruled.app.service.version] = nblr.predict(["we read"])[0]
    with ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for shift in (1, 2):
                arrays = {**nblr.artifact.arrays, "biases": nblr.artifact.arrays["biases"] + shift}
                new = dataclasses.replace(nblr.artifact, arrays=arrays)
                model_folder.write(new, tmp_path / "ours", overwrite=True)
                assert reloading.reload(ruled.app, sources)
                expected[reloading.version_of(new)] = loading.build(new).predict(["we read"])[0]
                retirement.watch(ruled.app.service.model)
                tables += ruled.app.service.model.resources()
        finally:
            going = False
    replies = [reply for client in clients for reply in client.result()]
    assert {reply["version"] for reply in replies} == expected.keys()
    scores = [[*reply["results"][0]["scores"].values()] for reply in replies]
    np.testing.assert_allclose(scores, [expected[own["version"]] for own in replies], atol=1e-6)
    retirement.free_unused()
    assert tables[-1].size() > 0 and rows(ruled, "we read")
    with pytest.raises(tf.errors.OpError, match="does not exist|not initialized"):
        tables[0].size()


def test_a_wrong_policy_or_a_damaged_model_leaves_the_old(ruled, sources, nblr, tmp_path, caplog):
    def action():
        return rows(ruled, "the quuxle story")[0]["action"]

    policy, stricter = tmp_path / "policy.toml", POLICY.replace("zorblax", "quuxle")
    policy.write_text(stricter.replace("threat", "thraet"))
    assert not reloading.reload(ruled.app, sources) and action() == "allow"
    assert "policy.toml, line 7" in caplog.text
    policy.write_text(stricter)
    arrays = next((tmp_path / "ours").glob("arrays-*"))
    whole = arrays.read_bytes()
    arrays.write_bytes(whole[:-9])
    assert not reloading.reload(ruled.app, sources) and action() == "allow"
    arrays.write_bytes(whole)
    assert reloading.reload(ruled.app, sources) and action() == "hide"
    assert ruled.app.service.model is nblr  # it had not changed, so it was not built again
    assert [metric(ruled, "mgel_reloads_total", result=r) for r in ("done", "failed")] == [1, 2]


def test_two_files_of_corrections_are_refused(sources, tmp_path):
    dataclasses.replace(sources, feedback=str(tmp_path / "kept.jsonl")).read()
    with pytest.raises(mgel_tf.InputError, match="leave --feedback out"):
        dataclasses.replace(sources, feedback=str(tmp_path / "other.jsonl")).read()
