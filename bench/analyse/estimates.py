"""Estimates with 95% intervals, for the runs of one configuration.

Runs that share a tuning are not independent. `units` gives each run's repeat, and is None where runs are independent.
Importing scipy.stats would take longer than a whole analysis, so these stand on scipy.special, and tests hold them
to the functions of scipy.stats.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from mlp import Array

Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]

ALPHA = 0.05
Z = float(special.ndtri(1 - ALPHA / 2))


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def exp(self) -> "Estimate":
        with np.errstate(over="ignore"):
            return Estimate(*np.exp(self).tolist())

    def inverse(self) -> "Estimate":
        return Estimate(*(1 / each if each else math.inf for each in (self.value, self.high, self.low)))


def student(n: int, level: float = 1 - ALPHA / 2) -> float:
    """A quantile of Student's t for the mean of n values."""
    return float(special.stdtrit(n - 1, level))


def totals(values: NDArray[Any], units: Integers | None) -> Array:
    """The sum within each unit that has any runs, along the first axis."""
    if units is None:
        return values.astype(float)
    present = np.bincount(units) > 0
    if values.ndim == 1:
        return np.bincount(units, values)[present].astype(float)
    sums = np.zeros((len(present), *values.shape[1:]))
    np.add.at(sums, units, values.astype(float))
    return sums[present]


def quantile(ordered: Array, share: float) -> Array:
    """The inverted-CDF quantile of sorted columns: always one of the values, so infinities do no harm."""
    return np.asarray(ordered[math.ceil(share * len(ordered)) - 1])


def success_rate(solved: Flags, units: Integers | None = None) -> Estimate:
    """The share of true values, with Wilson's interval."""
    if not len(solved):
        return Estimate()
    return wilson(float(solved.mean()), Z**2 * float(_inflation(solved, units)) / len(solved))


def wilson(rate: float, slack: float) -> Estimate:
    """`slack` is the square of the critical value, over the number of independent trials."""
    centre, half = rate + slack / 2, math.sqrt(slack * rate * (1 - rate) + slack**2 / 4)
    low, high = (centre - half) / (1 + slack), (centre + half) / (1 + slack)
    return Estimate(rate, low if rate > 0 else 0.0, high if rate < 1 else 1.0)


def medians(values: Array, units: Integers | None = None) -> Array:
    """Each column's median and the ends of its interval from order statistics, as three rows. Six values are needed."""
    n, columns = values.shape
    found = np.full((3, columns), np.nan)
    if n:
        ordered = np.sort(values, axis=0)
        found[0] = quantile(ordered, 0.5)
        if rank := _lowest_rank(n):
            reach = (n / 2 - rank) * np.sqrt(_inflation(values <= found[0], units))
            ranks = np.maximum(np.floor(n / 2 - reach), 1).astype(int)
            found[1:] = ordered[[ranks - 1, n - ranks], np.arange(columns)]
    return found


def median(values: Array, units: Integers | None = None) -> Estimate:
    return Estimate(*medians(values[:, None], units)[:, 0].tolist())


def cost_per(spent: Array, counted: Flags, units: Integers | None = None) -> Estimate:
    """All that was spent, over the number of runs that count. The interval is the delta method's, on the log scale."""
    if not len(spent):
        return Estimate()
    if not counted.any():
        return Estimate(math.inf)
    value = float(spent.sum() / counted.sum())
    costs, counts = totals(spent, units), totals(counted, units)
    if len(costs) < 2:
        return Estimate(value)
    if value == 0:
        return Estimate(0.0, 0.0, 0.0)
    influence = costs / costs.mean() - counts / counts.mean()
    factor = math.exp(student(len(costs)) * influence.std(ddof=1) / math.sqrt(len(costs)))
    return Estimate(value, value / factor, value * factor)


@lru_cache(maxsize=64)
def _lowest_rank(n: int) -> int:
    """The rank, from 1, of the order statistic that starts the median's interval. 0 if none is low enough."""
    return int(np.searchsorted(special.bdtr(np.arange(n // 2 + 1), n, 0.5), ALPHA / 2))


def _inflation(flags: Flags, units: Integers | None) -> Array:
    """The design effect: how many runs that share tunings are worth one independent run, for the share of `flags`."""
    plain = np.ones(flags.shape[1:])
    if units is None:
        return plain
    residuals = flags - flags.mean(axis=0)
    between, within = totals(residuals, units), (residuals**2).sum(axis=0)
    if (n := len(between)) < 2:
        return plain
    clustered = (between**2).sum(axis=0) * n / (n - 1) * (student(n) / Z) ** 2
    return np.asarray(np.maximum(plain, clustered / np.where(within > 0, within, 1)))
