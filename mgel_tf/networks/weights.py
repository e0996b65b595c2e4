"""A network's weights by name, as models and encoders store them.

A name is the path of layer names down to the variable: `weights/encoder_0/pooler/kernel`.
"""

import contextlib
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence

import keras
import numpy as np

PREFIX = "weights/"
OUTPUT_LAYER = "weights/head/kernel", "weights/head/bias"  # of every network that gives labels


def named_variables(layer: keras.Layer, prefix: str = PREFIX) -> dict[str, keras.Variable]:
    """Keras's own `path` will not do: it depends on who was calling when a layer was built."""
    held = (value if isinstance(value, list) else [value] for value in vars(layer).values())
    named: dict[str, keras.Variable] = {}
    for child in {each: None for some in held for each in some if isinstance(each, keras.Layer)}:
        named |= named_variables(child, f"{prefix}{child.name}/")
    below = set(map(id, named.values()))
    return named | {prefix + own.name: own for own in layer.weights if id(own) not in below}


def by_name(network: keras.Layer, values: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """`values` stand in the order of `network.weights`."""
    of_variable = dict(zip(map(id, network.weights), values, strict=True))
    return {name: of_variable[id(own)] for name, own in named_variables(network).items()}


def restore(parts: Iterable[keras.Layer], arrays: Mapping[str, np.ndarray]) -> None:
    """Sets every weight of some of a network's own layers. Other arrays are passed over."""
    for part in parts:
        for name, variable in named_variables(part, f"{PREFIX}{part.name}/").items():
            variable.assign(arrays[name])


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Keras seeds its initializers from `random`. The caller's own state is put back."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
