"""The forward and backward pass for a single row, whose vectors run along the units.

Vectors overrun a neuron's weights into the next neuron's. The zeros that follow each layer's outputs cancel what is
read there, and the gradient is written from first to last, so that each neuron overwrites the overrun before it.
"""

from __future__ import annotations

from mlp.compiled.activations import activate, times_slope
from mlp.compiled.compiler import Pointer, inline, shared
from mlp.compiled.layout import Net, layer_at
from mlp.compiled.loss import LOSS_SCALE, loss_and_delta
from mlp.compiled.vectors import LANES, WIDE, Tile, first, load, spread, store, sums, total, zeros
from mlp.shape import Shape


def overrun(network: Shape) -> int:
    """How far past the last weight this pass may read, and write in the gradient."""
    return LANES * (max(network.sizes[:-1]) + 1 + WIDE)


@inline
def _weigh(z: Tile, weights: Pointer, inputs: int, below: Pointer) -> Tile:
    """One vector of the weighted sums of as many units as `z` is tall."""
    z = first(load(z, weights, 1 + inputs, 0), 1)
    for k in range(0, inputs, LANES):
        z += load(z, weights + (1 + k), 1 + inputs, 0) * load(z, below + k, 0, 0)
    return sums(z)


@shared
def evaluate_row(net: Net, weights: Pointer, x: Pointer, y: Pointer, gradient: Pointer) -> float:
    """Return E for one row, and write its gradient."""
    one, wide = zeros(1, 1), zeros(1, WIDE)
    for k in range(0, net.inputs, LANES):
        store(first(load(one, x + k, 0, 0), net.inputs - k), net.row + k, 0, 0)

    below = net.row
    for index in range(net.depth):
        layer = layer_at(net.layers, index)
        inputs, units, out = layer.inputs, layer.units, layer.row
        for unit in range(0, units, LANES):
            own = weights + (layer.offset + unit * (1 + inputs))
            few = units - unit <= 2
            z = _weigh(zeros(2, 1), own, inputs, below) if few else _weigh(zeros(LANES, 1), own, inputs, below)
            store(first(activate(layer.activation, z), units - unit), out + unit, 0, 0)
        below = out

    top, losses = layer_at(net.layers, net.depth - 1), one
    for unit in range(0, top.units, LANES):
        output, target = load(one, top.row + unit, 0, 0), load(one, y + unit, 0, 0)
        loss, delta = loss_and_delta(top.activation, output, target, top.units - unit, 1.0)
        losses += loss
        store(delta, top.deltas + unit, 0, 0)

    for index in range(net.depth - 1, 0, -1):
        layer, lower = layer_at(net.layers, index), layer_at(net.layers, index - 1)
        for k in range(0, layer.inputs, WIDE * LANES):
            back, own = wide, weights + (layer.offset + 1 + k)
            for unit in range(layer.units):
                back += spread(wide, layer.deltas + unit, 0, 0) * load(wide, own + unit * (1 + layer.inputs), 0, LANES)
            store(times_slope(lower.activation, load(wide, lower.row + k, 0, LANES), back), lower.deltas + k, 0, LANES)

    below = net.row
    for index in range(net.depth):
        layer = layer_at(net.layers, index)
        inputs, units, deltas, out = layer.inputs, layer.units, layer.deltas, gradient + layer.offset
        for unit in range(units):
            out[0] = deltas[unit]
            delta = spread(one, deltas + unit, 0, 0)
            for k in range(0, inputs, LANES):
                store(delta * load(one, below + k, 0, 0), out + (1 + k), 0, 0)
            out = out + (1 + inputs)
        below = layer.row
    return LOSS_SCALE * float(total(losses))
