"""`Network.predict` and `Network.gradient`, on checked arrays."""

import threading

import numpy as np

from mlp.compiled import blocks, derived
from mlp.compiled.layout import Net, Rows, Score, Workspace, address_of
from mlp.names import Array
from mlp.shape import Shape

_last = threading.local()


def _net(network: Shape) -> Net:
    """Setting up takes longer than a small network's pass, so each thread keeps its last workspace."""
    if getattr(_last, "network", None) != network:
        _last.workspace, _last.network = Workspace(network), network
    workspace: Workspace = _last.workspace
    return workspace.net


def predict(network: Shape, weights: Array, x: Array) -> Array:
    outputs = np.empty((*weights.shape[:-1], len(x), network.sizes[-1]))
    sets = weights.size // weights.shape[-1]
    derived.predict(_net(network), address_of(weights), sets, Rows(len(x), address_of(x)), address_of(outputs))
    return outputs


def gradient(network: Shape, weights: Array, x: Array, y: Array) -> tuple[float, Array]:
    rows, found, score = Rows(len(x), address_of(x), address_of(y)), np.empty_like(weights), Score()
    blocks.evaluate(_net(network), address_of(weights), rows, None, 0, len(x), address_of(found), score)
    return score.error, found
