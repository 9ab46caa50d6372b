"""How a run ends."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mlp.names import Array, Status


@dataclass(frozen=True)
class Result:
    status: Status
    iterations: int
    evaluations: int  # passes over the training rows that the algorithm asked for, rejected trials included
    wall_seconds: float
    cpu_seconds: float
    error: float  # the stop metric at `weights`
    weights: Array
    best_weights: Array  # those that did best on the validation rows; without any, the last
    curve: Array  # (points, 2): iteration and stop metric, at 0, 1, 2, 3, 4, 6, 8, 12, ... and at the end
    # When the stop metric was first at or below each level. -1 and NaN where it never was.
    level_iterations: NDArray[np.int64]
    level_evaluations: NDArray[np.int64]
    level_seconds: Array
    trace: dict[str, Array] | None = None  # by iteration: error, gradient norm, cosine, and the rule's notes


@dataclass(frozen=True)
class Race:
    """When a run may be ended early: once it has spent `slack` times as much as the `keep`-th best of its heat."""

    cost: str  # one of SPENDING
    keep: int
    slack: float = 1.0
