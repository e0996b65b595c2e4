"""The temporal CNN."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from mgel_tf.networks.base import TokenNetwork, max_over_time


@keras.saving.register_keras_serializable("mgel_tf")
class CNN(TokenNetwork):
    """Convolutions side by side, one for each of `widths`, with `filters` filters each.

    `TokenNetwork` has the other arguments.
    """

    def __init__(
        self, *args: int, filters: int = 128, widths: Sequence[int] = (1, 2, 3), **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.filters, self.widths = filters, tuple(widths)
        settings = {"padding": "same", "dtype": self.dtype_policy}
        self.convolutions = [
            layers.Conv1D(filters, width, **settings, name=f"convolution_{number}")
            for number, width in enumerate(widths)
        ]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "filters": self.filters, "widths": self.widths}

    def _build_encoder(self, shape: tuple[int | None, ...]) -> int:
        for convolution in self.convolutions:
            convolution.build(shape)
        return self.filters * len(self.widths)

    def _pooled(self, vectors: Any, padding_mask: Any) -> Any:
        found = [max_over_time(each(vectors), padding_mask, 0) for each in self.convolutions]
        return ops.relu(ops.concatenate(found, axis=-1))  # the same as before pooling, for less
