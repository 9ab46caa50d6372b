"""The loss, compiled for the kernels."""

from mlp.compiled.activations import times_slope
from mlp.compiled.compiler import inline
from mlp.compiled.vectors import Tile, first
from mlp.loss import SQUARED_ERROR

loss_value, loss_slope = inline(SQUARED_ERROR.value), inline(SQUARED_ERROR.slope)


@inline
def loss_and_delta(activation: int, output: Tile, y: Tile, lanes: int, share: float) -> tuple[Tile, Tile]:
    """In the first `lanes`: the loss, and `share` of its derivative by the output's weighted sum. Zero in the rest."""
    slope = first(loss_slope(output, y), lanes)
    return first(loss_value(output, y), lanes), times_slope(activation, output, slope * share)
