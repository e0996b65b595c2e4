"""What can be shown of TF Serving without its binary."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_text
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config import model_server_config_pb2

from mgel_tf.serving import bundle
from mgel_tf.serving.app import App
from mgel_tf.serving.export import export
from tests.serving.conftest import serving
from tools import smoke


@pytest.fixture(scope="module")
def version(fast, tmp_path_factory):
    return Path(export(fast, tmp_path_factory.mktemp("served")))


@pytest.fixture
def grpc_address(version):
    """A stand-in for TF Serving's gRPC side, over the real bundle."""
    loaded = tf.saved_model.load(str(version))

    class StandIn(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            assert request.model_spec.version_label == "stable"
            texts = tf.constant(tf.make_ndarray(request.inputs["text"]))
            outputs = loaded.signatures["serving_default"](text=texts)
            return predict_pb2.PredictResponse(
                outputs={name: tf.make_tensor_proto(value) for name, value in outputs.items()}
            )

    server = grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(StandIn(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{port}"
    server.stop(None)


def test_the_smoke_test_tells_the_right_model_from_another(
    service, grpc_address, nblr_folder, capsys
):
    with serving(App(service, [])) as client:
        flags = [f"--rest=127.0.0.1:{client.base_url.port}", f"--grpc={grpc_address}"]
        assert smoke.main(["--model=fast", *flags]) == 0
        assert capsys.readouterr().out == "REST ok\ngRPC ok\n"
        assert smoke.main([f"--model={nblr_folder}", *flags]) == 1
        assert capsys.readouterr().out.count("not this model's") == 2


def test_the_model_config_is_one_that_the_server_can_read():
    text = Path(smoke.__file__).with_name("tf_serving").joinpath("models.config").read_text()
    config = text_format.Parse(text, model_server_config_pb2.ModelServerConfig())
    (model,) = config.model_config_list.config
    assert model.base_path == "/models/abuse" and set(model.version_labels) == {"stable", "canary"}
    assert set(model.version_labels.values()) <= set(model.model_version_policy.specific.versions)


def test_the_batch_threads_are_set_where_the_server_reads_them(version):
    folder = Path(smoke.__file__).with_name("tf_serving")
    compose = (folder / "compose.yaml").read_text()
    assert "--batching_parameters_file=/config/batching.config" in compose
    assert "--allow_version_labels_for_unavailable_models" in compose
    assert "\nnum_batch_threads" in (folder / "batching.config").read_text()
    assert "num_batch_threads" not in (version / bundle.BATCHING).read_text()


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("gcc"), reason="needs gcc on Linux")
@pytest.mark.parametrize("name", ["fast", pytest.param("accurate", marks=pytest.mark.slow)])
def test_the_c_api_gives_the_same_scores(name, request, version, tmp_path):
    model = request.getfixturevalue(name)
    version = version if name == "fast" else Path(export(model, tmp_path / "served"))
    libraries, program = Path(tf.sysconfig.get_lib()), tmp_path / "score"
    build = ["gcc", Path(__file__).with_name("score.c"), f"-I{tf.sysconfig.get_include()}"]
    build += [libraries / f"libtensorflow_{name}.so.2" for name in ("cc", "framework")]
    subprocess.run([*build, f"-Wl,-rpath,{libraries}", "-o", program], check=True)
    saved = saved_model_pb2.SavedModel.FromString((version / bundle.GRAPH).read_bytes())
    signature = saved.meta_graphs[0].signature_def["serving_default"]
    ends = signature.inputs["text"].name.split(":")[0], *signature.outputs["scores"].name.split(":")
    ops = Path(tensorflow_text.__file__).parent.glob("python/ops/_*.so")
    text = "Ünï, you are an idiot 🙂"
    printed = subprocess.check_output([program, version, *ends, text, *sorted(ops)], text=True)
    np.testing.assert_allclose(np.float32(printed.split()), model.predict([text])[0], atol=1e-5)
