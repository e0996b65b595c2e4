"""Whether pretraining's input pipeline keeps ahead of its training step."""

import tempfile
import time
from pathlib import Path

import tensorflow as tf

from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import read_examples
from mgel_tf.data.streams import RawText
from mgel_tf.formatting import aligned
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.bert.encoders import Encoder, starting_arrays
from mgel_tf.models.registry import load_config
from mgel_tf.networks.heads import MaskedTokenHead
from mgel_tf.training.input_pipeline import InputShard
from mgel_tf.training.masked_lm import MaskedBatches, masked_lm_task
from mgel_tf.training.train_step import TrainStep

_STEPPED = ("enhanced_bert_subword", "enhanced_bert_byte", "enhanced_bert_mini")
_FOR_TPUS = "enhanced_bert_base"  # its shapes are static, and its step is too slow to time here
_EXAMPLES, _STEPPED_EXAMPLES = 15_000, 400


def compare() -> None:
    texts = read_examples("jigsaw_toxic_part:train", ReadOptions()).texts[:20_000]
    table = [["examples a second", "pipeline", "per core", "training step", "ratio"]]
    with tempfile.TemporaryDirectory() as folder:
        shard = Path(folder, "comments.txt")
        shard.write_bytes(b"\n".join(b" ".join(text.split()) for text in texts))
        table += [[name, *_figures(name, RawText([str(shard)]))] for name in (*_STEPPED, _FOR_TPUS)]
    print(aligned(table))


def _figures(name: str, corpus: RawText) -> list[str]:
    config = load_config(name)
    assert isinstance(config, BertConfig)
    encoder = Encoder(starting_arrays(config.encoder, corpus.sample(3000, 0)))
    batches = MaskedBatches(config, encoder.inputs, encoder.max_length, name == _FOR_TPUS)
    size = config.pretraining.batch_size
    stream = batches.training(corpus, [], InputShard(size))
    alone, per_core = (size * rate for rate in _drained(stream, _EXAMPLES // size))
    if name == _FOR_TPUS:
        return [f"{alone:,.0f}", f"{per_core:,.0f}", "", ""]
    task = masked_lm_task(MaskedTokenHead(encoder.network()), batches, corpus, [])
    step = TrainStep(task.network, task.loss, config.pretraining, task.steps, 0)
    stepped = size * _stepped(step, stream, _STEPPED_EXAMPLES // size)
    return [*(f"{rate:,.0f}" for rate in (alone, per_core, stepped)), f"{alone / stepped:.1f}"]


def _drained(stream: tf.data.Dataset, count: int) -> tuple[float, float]:
    """Batches a second, and batches for each second of one core."""
    running = iter(stream)

    def take(number: tf.Tensor) -> list[tf.Tensor]:
        return [number + tf.minimum(tf.size(next(running)["token_ids"]), 1)]

    drain = tf.function(lambda: tf.while_loop(lambda n: n < count, take, [0]), autograph=False)
    drain()  # fills the shuffle buffer
    began, used = time.perf_counter(), time.process_time()
    drain()
    return count / (time.perf_counter() - began), count / (time.process_time() - used)


def _stepped(step: TrainStep, stream: tf.data.Dataset, count: int) -> float:
    """Steps a second, on batches that are ready. Short ones fill first, and are passed over."""
    ready = iter(stream.skip(count).take(count).cache().repeat())
    step(ready, 0, count)
    began = time.perf_counter()
    step(ready, count, count)
    return count / (time.perf_counter() - began)
