"""The bidirectional LSTM."""

from typing import Any

import keras
from keras import layers, ops

from mgel_tf.networks.base import TokenNetwork, max_over_time


@keras.saving.register_keras_serializable("mgel_tf")
class BiLSTM(TokenNetwork):
    """An LSTM of `units` cells in each direction.

    A graph that is traced beside a GPU needs one to run, unless `use_cudnn` is False.
    `TokenNetwork` has the other arguments.
    """

    def __init__(
        self, *args: int, units: int = 64, use_cudnn: bool | str = "auto", **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.units, self.use_cudnn = units, use_cudnn
        settings = {"return_sequences": True, "use_cudnn": use_cudnn, "dtype": self.dtype_policy}
        self.directions = [layers.LSTM(units, **settings, name=n) for n in ("forward", "backward")]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "use_cudnn": self.use_cudnn}

    def _build_encoder(self, shape: tuple[int | None, ...]) -> int:
        for direction in self.directions:
            direction.build(shape)
        return 2 * self.units

    def _pooled(self, vectors: Any, padding_mask: Any) -> Any:
        # Each text is reversed within its own length. Padding then comes last in both directions
        # and reaches no token's state, so the LSTMs need no mask, which would slow them.
        lengths = ops.sum(ops.cast(padding_mask, "int32"), axis=1, keepdims=True)
        mirrored = ops.maximum(
            lengths - ops.cumsum(ops.ones_like(padding_mask, "int32"), axis=1), 0
        )
        backward = ops.take_along_axis(vectors, ops.expand_dims(mirrored, -1), axis=1)
        states = [lstm(x) for lstm, x in zip(self.directions, (vectors, backward), strict=True)]
        return max_over_time(ops.concatenate(states, axis=-1), padding_mask, -1)
