"""The loss, compiled for the kernels."""

from mlp.compiled.activations import times_slope
from mlp.compiled.compiler import inline
from mlp.compiled.vectors import Tile, first
from mlp.loss import SQUARED_ERROR

loss_value, loss_slope = inline(SQUARED_ERROR.value), inline(SQUARED_ERROR.slope)
LOSS_SCALE = SQUARED_ERROR.scale


@inline
def loss_and_delta(activation: int, output: Tile, y: Tile, lanes: int, share: float) -> tuple[Tile, Tile]:
    """The unscaled loss, and `share` of its derivative by the output's weighted sum. Zero past the first `lanes`."""
    output, y = first(output, lanes), first(y, lanes)
    return loss_value(output, y), times_slope(activation, output, loss_slope(output, y) * share)
