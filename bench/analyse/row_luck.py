"""A model's error on some rows, with an interval for the error that it would have on others like them."""

import math

import numpy as np
from scipy.special import gammaincinv, ndtr

from bench.analyse.estimates import ALPHA, Estimate, student, wilson
from bench.analyse.paired import t_test
from mlp import MEASURES, Array

_FEWEST_UNITS = 5  # rows, or blocks of them
_LOG_FLOOR = np.finfo(float).tiny


def error_with_interval(metric: str, predicted: Array, actual: Array, in_time: bool = False) -> Estimate:
    """For `rmse`, `mae`, `log_loss` or `error_rate`. Rows `in_time` are in order, and neighbours may err alike."""
    with np.errstate(all="ignore"):
        value = float(MEASURES[metric].function(predicted, actual))
    if not math.isfinite(value):
        return Estimate()
    losses, power = _losses(metric, predicted, actual), 2 if metric == "rmse" else 1
    if len(losses) < _FEWEST_UNITS:
        return Estimate(value)
    means = _of_units(losses, in_time)
    if MEASURES[metric].share:
        return Estimate(value, *_of_a_share(losses, means))
    low, high = _factors(means, losses.max() / (losses.sum() or 1))
    return Estimate(value, value * low ** (1 / power), value * high ** (1 / power))


def differ_beyond_luck(metric: str, one: Array, other: Array, actual: Array, in_time: bool = False) -> bool:
    """Whether two predictors' errors differ by more than the luck of these rows, which hits both much alike."""
    with np.errstate(all="ignore"):
        first, second = _losses(metric, np.concatenate([one, other]), np.concatenate([actual, actual])).reshape(2, -1)
    return len(actual) >= _FEWEST_UNITS and t_test(_of_units(first - second, in_time)) < ALPHA


def _of_units(values: Array, in_time: bool) -> Array:
    """A value for each row, or in time for each block of rows."""
    blocks = max(round(math.sqrt(len(values))), _FEWEST_UNITS)
    return np.array([each.mean() for each in np.array_split(values, blocks)]) if in_time else values


def _losses(metric: str, predicted: Array, actual: Array) -> Array:
    """Each row's, up to a factor."""
    if metric == "log_loss":
        return np.asarray(-(actual * np.log(np.maximum(predicted, _LOG_FLOOR))).sum(axis=1))
    if metric == "error_rate":
        return np.asarray(1 - actual[np.arange(len(actual)), predicted.argmax(axis=1)])
    residuals = np.abs(predicted - actual)
    return np.asarray(((residuals / (residuals.max() or 1)) ** (2 if metric == "rmse" else 1)).mean(axis=1))


def _factors(means: Array, worst_row: float) -> tuple[float, float]:
    """The ends of the interval over the mean. Losses are skewed, so their mean is taken to have a gamma law.

    The upper end allows for what a sample is most likely to lack: one more unit that is as bad as the worst, and has
    the `worst_row`'s share of the loss on top.
    """
    if not means.std() > 0:
        return math.nan, math.nan
    shares = means / means.sum()
    variance, worst = len(means) * shares.var(ddof=1), shares.max() + worst_row - shares.mean()
    tail = ndtr(student(len(means), ALPHA / 2))  # smaller, since the variance is itself an estimate

    def quantile(mean: float, variance: float, share: float) -> float:
        return float(gammaincinv(mean**2 / variance, share) * variance / mean)

    return quantile(1, variance, tail), quantile(1 + worst, variance + worst**2, 1 - tail)


def _of_a_share(losses: Array, means: Array) -> tuple[float, float]:
    """Wilson's interval, for as many independent rows as the spread of the `means` is worth."""
    share, spread = float(losses.mean()), float(means.var(ddof=1)) / len(means)
    rows = min(len(losses), share * (1 - share) / spread) if spread else len(losses)
    _, low, high = wilson(share, student(len(means)) ** 2 / rows)
    return low, high
