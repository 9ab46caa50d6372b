"""The error measures. The store's columns, the values of `stop.metric` and a report's wording follow from MEASURES."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mlp.names import Array


@dataclass(frozen=True)
class Norm:
    """(mean |residual / divisor|^power)^(1/power): the form in which the compiled loop checks a target."""

    divisor: Callable[[Array], Array]  # from the targets, and broadcastable to them
    power: Literal[1, 2] = 2

    def weights(self, y: Array) -> Array | None:
        """What each residual is multiplied by before the powers are summed. None if that would divide by 0."""
        divisor = self.divisor(y)
        return 1 / (divisor * float(y.size ** (1 / self.power))) if divisor.all() else None

    def __call__(self, outputs: Array, y: Array) -> Array:
        if (weights := self.weights(y)) is None:
            return np.full(outputs.shape[:-2], np.nan)
        return np.asarray((np.abs(weights * (outputs - y)) ** self.power).sum(axis=(-2, -1)) ** (1 / self.power))


@dataclass(frozen=True)
class Measure:
    name: str  # in settings and columns
    label: str  # in sentences and on axes
    unit: str  # follows a value; empty for the data's own units, and for a share
    # From outputs as (..., rows, outputs) and targets as (rows, outputs), in the data's own units. NaN if undefined.
    function: Callable[[Array, Array], Array]
    undefined: str = ""  # when it has no value, to follow "is undefined where"
    classes_only: bool = False
    share: bool = False  # from 0 to 1, and printed as a percentage

    @property
    def norm(self) -> Norm | None:
        """Only a measure that has one can stop a run."""
        return self.function if isinstance(self.function, Norm) else None


def _one_percent_of_each_output(y: Array) -> Array:
    return np.asarray(np.hypot.reduce(y, axis=0, initial=0.0) / (100 * len(y) ** 0.5))


def _accuracy(outputs: Array, y: Array) -> Array:
    share = y[np.arange(len(y)), outputs.argmax(axis=-1)].mean(axis=-1)
    return np.where(np.isfinite(outputs).all(axis=(-2, -1)), share, np.nan)


MEASURES = {
    each.name: each
    for each in (
        Measure("rmse", "RMSE", "", Norm(lambda y: np.ones(1))),
        Measure("rmspe", "RMSPE", "%", Norm(lambda y: np.abs(y) / 100), "a target is 0"),
        Measure("pooled_rmspe", "pooled RMSPE", "%", Norm(_one_percent_of_each_output), "an output is always 0"),
        Measure("accuracy", "accuracy", "", _accuracy, classes_only=True, share=True),
    )
}
METRICS = tuple(name for name, each in MEASURES.items() if each.norm)  # those that can stop a run


def measure(outputs: Array, y: Array, classes: bool = False) -> dict[str, Array]:
    """Each measure that suits the targets, for each set of outputs. NaN where it is undefined or not finite."""
    with np.errstate(all="ignore"):
        found = {name: each.function(outputs, y) for name, each in MEASURES.items() if classes or not each.classes_only}
    return {name: np.where(np.isfinite(value), value, np.nan) for name, value in found.items()}
