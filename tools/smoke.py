"""Checks that a running TF Serving gives a model's own scores, over REST and gRPC.

tools/python -m tools.smoke --model=NAME|DIR [--name=abuse] [--label=stable|canary]
    [--rest=HOST:PORT] [--grpc=HOST:PORT]
"""

import argparse
from collections.abc import Callable, Sequence

import grpc
import httpx
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

import mgel_tf

TEXTS = ("You are an idiot", "Thanks for the source", "", "café 🙂\n你好", "a long one " * 300)
_TOLERANCE, _SECONDS = 1e-4, 60


def over_rest(address: str, name: str, label: str) -> np.ndarray:
    url = f"http://{address}/v1/models/{name}/labels/{label}:predict"
    reply = httpx.post(url, json={"instances": TEXTS}, timeout=_SECONDS, trust_env=False)
    return np.array([row["scores"] for row in reply.raise_for_status().json()["predictions"]])


def over_grpc(address: str, name: str, label: str) -> np.ndarray:
    request = predict_pb2.PredictRequest()
    request.model_spec.name, request.model_spec.version_label = name, label
    request.inputs["text"].CopyFrom(tf.make_tensor_proto(list(TEXTS)))
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        return tf.make_ndarray(stub.Predict(request, _SECONDS).outputs["scores"])


def _verdict(ask: Callable[[], np.ndarray], expected: np.ndarray) -> str:
    try:
        scores = ask()
    except httpx.HTTPError as error:
        return f"failed: {error}"
    except grpc.RpcError as error:
        return f"failed: {error.details()}"
    same = scores.shape == expected.shape and np.allclose(scores, expected, atol=_TOLERANCE)
    return "ok" if same else "failed: the scores are not this model's"


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, help="the one that was exported")
    parser.add_argument("--name", default="abuse", help="its name in the server")
    parser.add_argument("--label", default="stable", help="its label in models.config")
    parser.add_argument("--rest", default="127.0.0.1:8501")
    parser.add_argument("--grpc", default="127.0.0.1:8500")
    arguments = parser.parse_args(words)
    try:
        expected = mgel_tf.predict(TEXTS, arguments.model)
    except mgel_tf.InputError as error:
        parser.error(str(error))
    verdicts = [
        _verdict(lambda: over_rest(arguments.rest, arguments.name, arguments.label), expected),
        _verdict(lambda: over_grpc(arguments.grpc, arguments.name, arguments.label), expected),
    ]
    print("REST {}\ngRPC {}".format(*verdicts))
    return int(verdicts != ["ok", "ok"])


if __name__ == "__main__":
    raise SystemExit(main())
