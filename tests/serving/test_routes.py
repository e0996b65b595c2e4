import base64
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgel_tf.serving import app, requests
from tests.serving.conftest import KEY, serving

TEXTS = ["You are an idiot", "Thanks for the source", "I will kill you"]
FIELDS = ["texts", "text", "labels", "input", "inputs", "instances", "b64", "type", "comment"]
FIELDS += ["requestedAttributes", "attributeScores", "summaryScore", "TOXICITY", "languages"]
LEAVES = (
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["", "a", "\ud800"])
)
JSON = st.recursive(
    LEAVES, lambda j: st.lists(j, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), j)
)


def test_concurrent_requests_each_get_their_own_scores(client, fast):
    texts = [f"{TEXTS[n % 3]} {n}" * (1 + 200 * (n % 7 == 0)) for n in range(60)]
    with ThreadPoolExecutor(12) as pool:
        replies = pool.map(lambda t: client.post("/v1/predict", json={"texts": [t]}).json(), texts)
    scores = [list(reply["results"][0]["scores"].values()) for reply in replies]
    np.testing.assert_allclose(scores, fast.predict(texts), atol=1e-5)
    assert 'route="/v1/predict",status="200"' in client.get("/metrics").text


def test_predict_explains(client, fast):
    results = client.post("/v1/predict", json={"texts": TEXTS, "explain": True}).json()["results"]
    assert [row["spans"] for row in results] == fast.explain(TEXTS)
    assert [row["flagged"] for row in results] == [True, False, True]
    assert client.post("/v1/predict", json={"texts": [], "explain": True}).json()["results"] == []
    refused = client.post("/v1/predict", json={"texts": ["x" * 300] * 1000, "explain": True})
    assert refused.status_code == 400 and "limit of 262,144 to explain" in refused.text


def test_openais_client(client):
    def create(given, key=KEY):
        api = openai.OpenAI(
            base_url=str(client.base_url.join("/v1")),
            api_key=key,
            http_client=openai.DefaultHttpxClient(trust_env=False),
            _strict_response_validation=True,
        )
        return api.moderations.create(input=given).results

    rude, kind, threat = create(TEXTS)
    assert (rude.flagged, rude.categories.harassment, rude.categories.violence) == (
        True,
        True,
        False,
    )
    assert not kind.flagged and threat.categories.harassment_threatening
    assert rude.category_applied_input_types.sexual == []
    assert [r.flagged for r in create([{"type": "text", "text": t} for t in TEXTS])] == [True]
    with pytest.raises(openai.AuthenticationError):
        create("a", "wrong")
    with pytest.raises(openai.BadRequestError, match="only text"):
        create([{"type": "image_url", "image_url": {"url": "data:,"}}])


def test_tf_servings_two_forms(client, fast):
    items = [TEXTS[0], {"text": TEXTS[1]}, {"b64": base64.b64encode(TEXTS[2].encode()).decode()}]
    rows = client.post("/v1/models/any:predict", json={"instances": items}).json()["predictions"]
    np.testing.assert_allclose([row["scores"] for row in rows], fast.predict(TEXTS), atol=1e-6)
    columns = client.post("/v1/models/any/versions/1:predict", json={"inputs": {"text": TEXTS}})
    assert columns.json()["outputs"]["flagged"] == [True, False, True]
    mixed = {"instances": ["x" * 1_100_000, TEXTS[1]]}
    rows = client.post("/v1/models/any/labels/stable:predict", json=mixed).json()["predictions"]
    assert [(row["refused"], row["flagged"]) for row in rows] == [(True, True), (False, False)]
    assert client.get("/v1/models/any").json()["model_version_status"][0]["state"] == "AVAILABLE"


@given(st.dictionaries(st.sampled_from(FIELDS), JSON, max_size=3) | JSON)
def test_no_body_is_the_servers_fault(client, body):
    for path in (*app._ENDPOINTS, "/batch", "/v1/comments"):
        assert client.post(path, content=json.dumps(body)).status_code in (200, 400)


def test_bodies_past_the_limits_are_refused(client):
    def post(content):
        reply = client.post("/v1/predict", content=content)
        return reply.status_code, reply.text

    assert post(b" " * (requests.MAX_BODY_BYTES + 1))[0] == 413
    assert post(b" " * 65536 for _ in range(33))[0] == 413
    assert "nested" in post(b"[" * 100_000)[1] and "UTF-8" in post(b"\xff")[1]
    assert post(json.dumps({"texts": ['"\\' + "[" * 99]}))[0] == 200
    for values in ([0] * 10_001, [[]] * 10_001, [""] * 400_000):
        assert "10,000 values" in post(json.dumps({"texts": [], "more": values}))[1]
    assert post(json.dumps({"texts": [',"[{\\' * 20] * 1000}))[0] == 200
    assert "split it" in post(json.dumps({"texts": ["x" * 1_100_000]}))[1]


def test_only_scoring_and_corrections_need_a_key(client):
    bare = {"Authorization": "Bearer é".encode()}
    assert client.post("/v1/predict", json={"texts": []}, headers=bare).status_code == 401
    for path in ("/healthz", "/readyz", "/openapi.json", *app._FILES):
        assert client.get(path, headers=bare).status_code == 200


def test_a_page_of_another_origin_writes_nothing(service, kept):
    with serving(app.App(service)) as client:

        def status(**headers):
            body = {"text": "a", "labels": {"threat": 0}}
            return client.post("/v1/feedback", json=body, headers=headers).status_code

        assert status(origin="http://127.0.0.1:1") == status(origin="null") == 403
        assert status(origin="http://rebound.example", host="rebound.example") == 403
        assert not kept.exists()
        assert status(origin=str(client.base_url).rstrip("/")) == status() == 200
