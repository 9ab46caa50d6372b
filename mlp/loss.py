"""What training minimises: E, the mean over rows of the sum over outputs of a loss, times its scale."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Loss:
    """Both functions take an output and its target, and are plain arithmetic, so that every kernel can compile them."""

    value: Callable[[Any, Any], Any]
    slope: Callable[[Any, Any], Any]  # of `scale` times `value`, by the output
    scale: float


SQUARED_ERROR = Loss(lambda output, y: (output - y) * (output - y), lambda output, y: output - y, scale=0.5)
