"""The values that a tuning can try, as points: 0 and 1 are the ends of a range, and a point may lie beyond them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

import mlp
from bench.records import WEIGHT_DECAY, Range, Values
from mlp import Array

# How far past an end a value can lie: as a factor, or in widths of a linear range whose values can be negative.
_FURTHEST_FACTOR, _FURTHEST_WIDTHS = 1000, 100
_SCOUT_FACTOR, _SCOUT_WIDTHS = 6, 2  # and how far past it a scout lies
# Past an end, steps grow at this rate, so that a search soon gets far. Scouts, or a wide log scale, need less help.
_GROWTH, _SCOUTED_GROWTH, _LEAST_GROWTH = 5.0, 3.0, 0.1
_OFF_A_BOUND = 0.001  # of the way from a bound that is not valid itself to the range
# More momentum takes a lower rate, so their good values lie along a diagonal, too narrow to be learnt from a few runs.
_RATE_WITH_MOMENTUM = -0.7


class Space:
    """The last axis of an array of values or points has an entry for each range."""

    def __init__(self, rule: type[mlp.Algorithm], ranges: Sequence[Range]) -> None:
        by_name = {each.name: each for each in rule.hyperparameters()}
        by_name |= {each.name: _decay(each) for each in ranges if each.name == WEIGHT_DECAY}
        declared = {each.name: by_name[each.name].for_tuning(each) for each in ranges}
        self.is_rate = np.array([each.name == "learning_rate" for each in ranges])
        # The size of a step depends most on the problem, so its range is the likeliest to be wrong.
        self.scouted = int(self.is_rate.argmax())  # or else the first
        self._axes = [
            _Axis(each, declared[each.name], _SCOUTED_GROWTH if index == self.scouted else _GROWTH)
            for index, each in enumerate(ranges)
        ]
        self._reach = np.array([each.reach for each in self._axes]).T
        self.dimensions = len(ranges)
        self.defaults = np.array([declared[each.name].default for each in ranges], dtype=float)
        self.correlation = _correlation(ranges)
        self.scouts = np.full((2, self.dimensions), 0.5)  # past each end of the scouted range, amid the others
        self.scouts[:, self.scouted] = self._axes[self.scouted].scouts

    def within_reach(self, points: Array) -> Array:
        """The nearest points whose values are valid, and not absurdly far from the ranges."""
        return np.asarray(points.clip(*self._reach))

    def values(self, points: Array) -> Array:
        """Valid, and rounded to three digits."""
        points = self.within_reach(points)
        return np.stack([each.value(points[..., index]) for index, each in enumerate(self._axes)], axis=-1)

    def points(self, values: Array) -> Array:
        """A value that its scale has no place for, such as 0 on a log scale, counts as the nearer end."""
        found = np.stack([each.point(values[..., index]) for index, each in enumerate(self._axes)], axis=-1)
        return self.within_reach(np.where(np.isinf(found), found > 0, found))

    def is_outside(self, values: Array) -> Array:
        """Whether any value is outside its range."""
        low, high = np.array([(each.range.low, each.range.high) for each in self._axes]).T
        return np.asarray(((values < low) | (values > high)).any(axis=-1))

    def named(self, values: Array) -> list[Values]:
        """A row of values at a time."""
        names = [each.range.name for each in self._axes]
        columns = (column.astype(each.kind).tolist() for column, each in zip(values.T, self._axes, strict=True))
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _decay(searched: Range) -> mlp.Hyperparameter:
    """A weight decay is tuned as one more hyperparameter of the rule, with the middle of its range as its default."""
    low, high = searched.low, searched.high
    middle = math.sqrt(low * high) if searched.scale == "log" else (low + high) / 2
    return mlp.Hyperparameter(WEIGHT_DECAY, float, float(f"{middle:.3g}"), at_least=0)


def _correlation(ranges: Sequence[Range]) -> Array:
    """That which good points are expected to have. The momentum is the first range on the scale that suits one."""
    found = np.eye(len(ranges))
    rate = [index for index, each in enumerate(ranges) if (each.name, each.scale) == ("learning_rate", "log")]
    momentum = [index for index, each in enumerate(ranges) if each.scale == "log1m"][:1]
    found[rate, momentum] = found[momentum, rate] = _RATE_WITH_MOMENTUM
    return found


class _Axis:
    def __init__(self, searched: Range, declared: mlp.Hyperparameter, growth: float) -> None:
        self.range, self.kind = searched, declared.kind
        self._valid = _valid(searched, declared)
        low, high = searched.low, searched.high
        # Half a step of room at each end gives whole numbers there their full share of the trials.
        if self.kind is int and math.ceil(low) <= high:
            low, high = math.ceil(low) - 0.5, math.floor(high) + 0.5
        self._ends, self._start = (low, high), self._scaled(low)
        self._width = self._scaled(high) - self._start
        # Past its ends, a linear range of positive values goes on as a log range would: a guess is off by a factor.
        self._by_ratios = searched.scale == "linear" and min(low, self._valid[0]) >= 0
        if searched.scale == "linear" and not self._by_ratios:
            self._growth, beyond = growth, np.array([_FURTHEST_WIDTHS, _SCOUT_WIDTHS], float)
        else:
            ratio = high / max(low, high / 100) if self._by_ratios else None
            self._log_width = math.log(ratio) if ratio else abs(float(self._width))
            self._growth = max(growth - self._log_width, _LEAST_GROWTH)
            beyond = np.log([_FURTHEST_FACTOR, _SCOUT_FACTOR]) / self._log_width
        limits, self.scouts = self._point_at(np.stack([-beyond, 1 + beyond], axis=1))
        self.reach = self.point(np.array(self._valid)).clip(*limits)

    def _scaled(self, value: Array | float) -> Array:
        if self.range.scale == "linear":
            return np.asarray(value)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(np.maximum(value if self.range.scale == "log" else 1 - value, 0)))

    def _point_at(self, share: Array) -> Array:
        inside = share.clip(0, 1)
        return np.asarray(inside + np.arcsinh(self._growth * (share - inside)) / self._growth)

    def point(self, value: Array) -> Array:
        if not self._by_ratios:
            return self._point_at((self._scaled(value) - self._start) / self._width)
        inside = value.clip(*self._ends)
        with np.errstate(divide="ignore", invalid="ignore"):
            beyond = np.where(value == inside, 0, np.log(value / inside)) / self._log_width
        return self._point_at((inside - self._start) / self._width + beyond)

    def value(self, point: Array) -> Array:
        inside, scale = point.clip(0, 1), self.range.scale
        beyond = np.sinh(self._growth * (point - inside)) / self._growth
        # Three digits are enough to tell trials apart, counted from where the range's values start to differ.
        if self._by_ratios:
            value = (self._start + inside * self._width) * np.exp(beyond * self._log_width)
            size = np.where(value > 0, value, np.inf)
        elif scale == "linear":
            value, size = self._start + (inside + beyond) * self._width, np.asarray(np.inf)
        else:
            size = np.exp(self._start + (inside + beyond) * self._width)
            value = size if scale == "log" else 1 - size
        size = np.minimum(size, self.range.high - self.range.low)
        decimals = 0 if self.kind is int else 2 - np.floor(np.log10(size))
        up, down = 10.0 ** np.maximum(decimals, 0), 10.0 ** np.maximum(-decimals, 0)  # whole powers, which are exact
        return np.asarray((np.round(value * up / down) * down / up).clip(*self._valid) + 0.0)  # never -0.0


def _valid(searched: Range, declared: mlp.Hyperparameter) -> tuple[float, float]:
    """The least and the greatest value that may be tried."""
    is_whole, low, high = declared.kind is int, searched.low, searched.high
    above, at_least, below = declared.above, declared.at_least, declared.below
    # A count stays a count, and a coefficient keeps its sign, whether or not its author said so.
    if above is None and at_least is None and min(low, declared.default) >= 0:
        at_least = min(low, declared.default, int(is_whole))
    least = -math.inf if at_least is None else at_least
    most = 0 if below is None and max(high, declared.default) <= 0 else math.inf
    if is_whole:
        least = max(np.ceil(least), -math.inf if above is None else math.floor(above) + 1)
        return float(least), most if below is None else math.ceil(below) - 1
    room = (math.inf if below is None else below) - max(least, -math.inf if above is None else above)
    if above is not None:
        gap = _OFF_A_BOUND * min(room, low - above if low > above else high - low)
        least = max(least, above + gap, math.nextafter(above, math.inf))
    if below is not None:
        gap = _OFF_A_BOUND * min(room, below - high if high < below else high - low)
        most = min(below - gap, math.nextafter(below, -math.inf))
    return least, most
