"""Initial weights. Each initialiser gives one layer as a row per neuron, bias first."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from mlp.names import Array, require
from mlp.shape import Shape


def uniform(rng: np.random.Generator, inputs: int, units: int, hidden: bool) -> Array:
    """Weights and biases uniform in ±0.5."""
    return rng.uniform(-0.5, 0.5, (units, 1 + inputs))


def glorot(rng: np.random.Generator, inputs: int, units: int, hidden: bool) -> Array:
    """Weights uniform in ±√(6 / (inputs + units)), and no biases."""
    limit = np.sqrt(6 / (inputs + units))
    return np.column_stack([np.zeros(units), rng.uniform(-limit, limit, (units, inputs))])


def he(rng: np.random.Generator, inputs: int, units: int, hidden: bool) -> Array:
    """Weights normal with variance 2 / inputs, and no biases."""
    return np.column_stack([np.zeros(units), rng.normal(0, np.sqrt(2 / inputs), (units, inputs))])


def nguyen_widrow(rng: np.random.Generator, inputs: int, units: int, hidden: bool) -> Array:
    """A hidden unit's weights have length 0.7·units^(1/inputs), and its bias is uniform within that length."""
    layer = uniform(rng, inputs, units, hidden)
    if hidden:
        length = 0.7 * units ** (1 / inputs)
        layer[:, 0] *= 2 * length
        layer[:, 1:] *= length / np.linalg.norm(layer[:, 1:], axis=1, keepdims=True)
    return layer


INITIALISERS: dict[str, Callable[[np.random.Generator, int, int, bool], Array]] = {
    each.__name__: each for each in (uniform, glorot, he, nguyen_widrow)
}


def initial_weights(network: Shape, init: str = "uniform", seed: Any = 0) -> Array:
    """`seed` is anything that `np.random.default_rng` takes."""
    require("init", init, tuple(INITIALISERS))
    rng = np.random.default_rng(seed)
    last = len(network.sizes) - 2
    layers = enumerate(pairwise(network.sizes))
    return np.concatenate([INITIALISERS[init](rng, *shape, index < last).ravel() for index, shape in layers])
