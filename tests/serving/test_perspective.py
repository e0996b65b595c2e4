import json

import pytest
from googleapiclient import errors

from mgel_tf.serving.perspective import label_for
from tests.serving.conftest import ANALYZE, asking, google, value


def test_googles_client_calls_singly_and_in_a_batch(client):
    api, replies = google(client), {}
    texts = {"a" * 90: "You are an idiot", "kind": "Thanks for the source, José", "none": ""}
    batch = api.new_batch_http_request(lambda name, *reply: replies.update({name: reply}))
    for name, text in texts.items():
        batch.add(api.comments().analyze(body=asking(text, clientToken=text)), request_id=name)
    batch.execute()
    rude, kind, (_, error) = map(replies.get, texts)
    assert value(kind[0]) < 0.2 and kind[0]["clientToken"] == texts["kind"]
    assert (
        0.8
        < value(rude[0])
        == pytest.approx(value(api.comments().analyze(body=asking()).execute()))
    )
    assert error.error_details[0]["errorType"] == "COMMENT_EMPTY"


def test_a_bad_key_is_refused_as_google_does(client):
    with pytest.raises(errors.HttpError) as raised:
        google(client, "wrong").comments().analyze(body=asking()).execute()
    assert raised.value.status_code == 400
    assert raised.value.error_details[0]["reason"] == "API_KEY_INVALID"


def test_sentences_count_utf16_units_and_a_threshold_hides_low_scores(client):
    body = asking("Thanks 🙂 \ud83d for it. You are an idiot!", "INSULT@6", span_annotations=True)

    def spans():
        reply = client.post(ANALYZE, content=json.dumps(body)).json()
        return [(s["begin"], s["end"]) for s in reply["attributeScores"]["INSULT@6"]["spanScores"]]

    assert spans() == [(0, 20), (20, 37)]
    body["requestedAttributes"]["INSULT@6"] = {"scoreThreshold": 0.7}
    assert spans() == [(20, 37)]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (asking("é" * 10_241), "COMMENT_TOO_LONG"),
        ({"comment": None}, "COMMENT_EMPTY"),
        ({"comment": {"text": "a"}}, "NO_REQUESTED_ATTRIBUTES"),
        (asking(languages=["de"]), "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"),
        (asking(attribute="TOXICTY"), "INVALID_REQUEST"),
        (asking(wanted={"scoreType": "RAW"}), "INVALID_REQUEST"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_errors_have_perspectives_names(client, body, cause):
    reply = client.post(ANALYZE, json=body)
    assert (reply.status_code, reply.json()["error"]["details"][0]["errorType"]) == (400, cause)


def test_what_perspective_accepts_is_accepted(client):
    for body in (
        asking("é" * 10_240),
        asking("🙂", languages=["en-GB"], context={}, sessionId=None),
    ):
        assert 0 <= value(client.post(f"{ANALYZE}?alt=json&$.xgafv=2", json=body).json()) <= 1
    for body in (
        asking(attribute="TOXICTY", dropUnsupportedAttributes=True),
        asking(attribute="AFFINITY_EXPERIMENTAL"),
    ):
        assert client.post(ANALYZE, json=body).json()["attributeScores"] == {}


def test_a_users_own_labels_answer():
    names = "TOXICITY@6", "PROFANITY_EXPERIMENTAL", "RUDE", "THREAT"
    assert [label_for(n, ["rude", "Obscene"]) for n in names] == ["rude", "Obscene", "rude", None]


def test_a_suggestion_is_kept_unless_told_otherwise(client, kept):
    scores = {"TOXICITY": {"summaryScore": {}}, "THREAT": {"summaryScore": {"value": 1}}}
    for text, private in (("public", False), ("private", True)):
        body = {"comment": {"text": text}, "attributeScores": scores, "doNotStore": private}
        assert "detectedLanguages" in google(client).comments().suggestscore(body=body).execute()
    assert json.loads(kept.read_text()) | {"time": 0} == {
        "text": "public",
        "time": 0,
        "toxicity": 0,
        "threat": 1,
    }


@pytest.mark.parametrize(("calls", "status"), [(0, 400), (100, 200), (101, 400)])
def test_a_batch_has_up_to_100_calls(client, calls, status):
    part = f"--b\r\n\r\nPOST {ANALYZE} HTTP/1.1\r\n\r\n{json.dumps(asking())}\r\n"
    headers = {"Content-Type": "multipart/mixed; boundary=b"}
    reply = client.post("/batch", content=part * calls + "--b--", headers=headers)
    assert (reply.status_code, reply.text.count("200 OK")) == (status, calls * (status == 200))
