"""The values that a tuning can try, as points: 0 and 1 are the ends of a range, and a point may lie beyond them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import mlp
from bench.records import Range, Values
from mlp import Array

# A point can lie this many widths of its range beyond an end, or on a log scale a factor of a thousand if that is more.
_FURTHEST = 2.0
_OFF_A_BOUND = 0.01  # of the way from a value that is not valid to the end of the range


class Space:
    """The last axis of an array of values or points has an entry for each range."""

    def __init__(self, rule: type[mlp.Algorithm], ranges: Sequence[Range]) -> None:
        declared = {each.name: each for each in rule.hyperparameters()}
        self._axes = [_Axis(each, declared[each.name]) for each in ranges]
        self.dimensions = len(ranges)
        self.defaults = np.array([declared[each.name].default for each in ranges], dtype=float)
        self.lowest, self.highest = np.array([each.reach for each in self._axes]).T  # points, with valid values

    def values(self, points: Array) -> Array:
        """Valid, and rounded to three digits."""
        return np.stack([each.value(points[..., index]) for index, each in enumerate(self._axes)], axis=-1)

    def points(self, values: Array) -> Array:
        found = np.stack([each.point(values[..., index]) for index, each in enumerate(self._axes)], axis=-1)
        return np.asarray(found.clip(self.lowest, self.highest))

    def is_outside(self, values: Array) -> Array:
        """Whether any value is outside its range."""
        low, high = np.array([(each.range.low, each.range.high) for each in self._axes]).T
        return np.asarray(((values < low) | (values > high)).any(axis=-1))

    def named(self, values: Array) -> list[Values]:
        """A row of values at a time."""
        names = [each.range.name for each in self._axes]
        columns = (column.astype(each.kind).tolist() for column, each in zip(values.T, self._axes, strict=True))
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


class _Axis:
    def __init__(self, searched: Range, declared: mlp.Hyperparameter) -> None:
        self.range, self.kind = searched, declared.kind
        low, high, whole = searched.low, searched.high, declared.kind is int
        # Half a step of room at each end gives whole numbers there their full share of the trials.
        self._start, self._end = (self._scaled(each) for each in (low - whole / 2, high + whole / 2))
        least, most = -np.inf if declared.at_least is None else declared.at_least, np.inf
        if (bound := declared.above) is not None and not (bound == 0 and searched.scale == "log" and not whole):
            least = max(least, np.floor(bound) + 1 if whole else bound + _OFF_A_BOUND * (low - bound))
        if (bound := declared.below) is not None and not (bound == 1 and searched.scale == "log1m"):
            most = np.ceil(bound) - 1 if whole else bound - _OFF_A_BOUND * (bound - high)
        # A count stays a count, and a coefficient keeps its sign, whether or not its author said so.
        self._valid = max(least, min(low, int(whole)) if low >= 0 else -np.inf), most
        furthest = max(_FURTHEST, np.log(1000) / abs(self._end - self._start) * (searched.scale != "linear"))
        self.reach = np.clip(self.point(np.array(self._valid)), -furthest, 1 + furthest)

    def _scaled(self, value: Array | float) -> Array:
        if self.range.scale == "linear":
            return np.asarray(value)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(np.maximum(value if self.range.scale == "log" else 1 - value, 0)))

    def point(self, value: Array) -> Array:
        return (self._scaled(value) - self._start) / (self._end - self._start)

    def value(self, point: Array) -> Array:
        scaled, scale = self._start + point.clip(*self.reach) * (self._end - self._start), self.range.scale
        value = scaled if scale == "linear" else np.exp(scaled) if scale == "log" else 1 - np.exp(scaled)
        # Three digits are enough to tell trials apart, counted from where the range's values start to differ.
        size = np.minimum(np.inf if scale == "linear" else np.exp(scaled), self.range.high - self.range.low)
        unit = 1 if self.kind is int else 10.0 ** (2 - np.floor(np.log10(size)))
        return np.asarray((np.round(value * unit) / unit).clip(*self._valid))
