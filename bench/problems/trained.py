"""A problem's coding and trained weights as a predictor, in memory or as the JSON that an exported model holds."""

from collections.abc import Sequence
from dataclasses import asdict

import msgspec
import numpy as np

from bench.problems.encoding import Feature, steady_part
from bench.problems.predictor import Predictor, from_json
from bench.problems.problem import Coding
from mlp import Array, Network


def predictor(coding: Coding, network: Network, weights: Array) -> Predictor:
    """`weights` is one vector, or has a row for each of several networks whose outputs are averaged."""
    return from_json(to_json(coding, network, weights))


def without_chance_drift(coding: Coding, network: Network, weights: Array) -> Array:
    """Networks, a row each, that measure changes from the steady part of their training mean, not from all of it."""
    if not any(each.drift_span for each in (*coding.inputs, *coding.outputs)):
        return weights

    def chance(features: Sequence[Feature]) -> Array:
        means = np.array([each.offset / each.scale if each.drift_span else 0 for each in features], np.float64)
        return means - steady_part(means, means**2 + 1)

    inputs, outputs, moved = chance(coding.inputs), chance(coding.outputs), weights.copy()
    for layers in map(network.layers, moved):
        layers[0][:, 0] += layers[0][:, 1:] @ inputs
        layers[-1][:, 0] -= outputs
    return moved


def to_json(coding: Coding, network: Network, weights: Array) -> bytes:
    activations = [network.hidden] * (len(network.sizes) - 2) + [network.output]
    networks = [
        [(matrix.tolist(), activation) for matrix, activation in zip(network.layers(each), activations, strict=True)]
        for each in np.atleast_2d(weights)
    ]
    return msgspec.json.encode({**asdict(coding), "networks": networks})
