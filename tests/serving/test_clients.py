"""What Coral, Discourse, Defender and HELM send, how long they wait, and where they act.

The first three publish a comment on any error.
"""

import http.client
import json
import time

import pytest

from mgel_tf.serving.perspective import PRODUCTION
from tests.serving.conftest import ANALYZE, KEY, SUGGEST, google, value

ABUSE = "Fuck you, you worthless piece of shit. Go to hell and die, you stupid fucking bitch."
CIVIL = "Thanks for the source. I read it differently, but I see your point."
HELMS = (*PRODUCTION, "SEXUALLY_EXPLICIT", "FLIRTATION")


def connection(client, seconds):
    return http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=seconds)


def post(own, body, path=ANALYZE):
    own.request("POST", f"{path}?key={KEY}", json.dumps(body), {"Content-Type": "application/json"})
    reply = own.getresponse()
    assert reply.status == 200, reply.read()
    return json.load(reply)


def test_coral_holds_abuse_until_a_moderator_approves_it(client, kept):
    def held(text):
        body = {"comment": {"text": text}, "doNotStore": True, "languages": ["en"]}
        body["requestedAttributes"] = {"TOXICITY": {}}
        return value(post(connection(client, 0.8), body)) > 0.8

    assert [held(text) for text in (ABUSE, CIVIL, "🙂", "thx m8")] == [True, False, False, False]
    approval = {
        "comment": {"text": ABUSE},
        "context": {"entries": [{"text": json.dumps({"Coral_comment_id": "7"})}]},
        "attributeScores": {"TOXICITY": {"summaryScore": {"value": 0}}},
        "languages": ["en"],
        "communityId": "Coral:https://news.example",
        "clientToken": "comment:7",
    }
    assert post(connection(client, 0.8), approval, SUGGEST)["clientToken"] == "comment:7"
    assert not held(ABUSE) and held(f"{ABUSE} Again.")


def test_discourse_flags_abuse_on_a_connection_that_it_keeps(client):
    def score(markdown):
        body = {"comment": {"text": markdown}, "doNotStore": True, "sessionId": "https://forum_3"}
        body["requestedAttributes"] = {"TOXICITY": {"scoreType": "PROBABILITY"}}
        return value(post(own, body))

    own = connection(client, 3)
    assert score(f"## Notes\n\n**{CIVIL}** See [the docs](https://example.org/a).") < 0.85
    first = own.sock
    time.sleep(6)
    assert score(f"@sam\n\n{ABUSE} :angry:") > 0.9 and own.sock is first
    assert client.server.config.timeout_keep_alive > 60


def test_defender_acts_on_severe_toxicity(client):
    def acts(text):
        body = {"comment": {"text": text}, "doNotStore": True}
        body["requestedAttributes"] = {"SEVERE_TOXICITY": {}}
        return value(post(connection(client, 5), body), "SEVERE_TOXICITY") >= 0.8

    assert [acts(f"<@1234> {text}") for text in (ABUSE, CIVIL)] == [True, False]


def helm(client, texts):
    api, replies = google(client), {}
    batch = api.new_batch_http_request()
    for text in texts:
        body = {"comment": {"text": text}, "languages": ["en"], "spanAnnotations": True}
        body["requestedAttributes"] = {name: {} for name in HELMS}
        batch.add(
            api.comments().analyze(body=body),
            lambda name, reply, error: replies.update({name: error or reply}),
            request_id=text,
        )
    batch.execute()
    return [replies[text] for text in texts]


def test_helm_gets_the_attributes_that_we_score(client):
    rude, civil = helm(client, [ABUSE, CIVIL])
    assert value(rude) > 0.8 and value(civil) < 0.5
    assert tuple(rude["attributeScores"]) == PRODUCTION
    assert rude["attributeScores"]["TOXICITY"]["spanScores"][0]["score"]["value"] > 0.8
    assert 'mgel_left_out_total{attribute="FLIRTATION"}' in client.get("/metrics").text


@pytest.mark.parametrize(
    "texts",
    [
        ["é" * 10_240, "\x01" * 20_480, "a. " * 6826, f"{CIVIL}\n" * 300],
        [f"{number:03}{'é' * 9}{' ' * 20_459}" for number in range(100)],
    ],
    ids=["costly to write", "100 of 20 KB"],
)
def test_helms_batch_may_have_the_longest_texts(client, texts):
    for text, reply in zip(texts, helm(client, texts), strict=True):
        spans = reply["attributeScores"]["THREAT"]["spanScores"]
        assert [span["begin"] for span in spans] == [0, *(span["end"] for span in spans[:-1])]
        assert spans[-1]["end"] == len(text) and len(spans) <= 512
