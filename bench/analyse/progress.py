"""How runs got on: the share solved by each cost, median learning curves, and cost against target."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.analyse.estimates import Estimate, median, medians, quantile
from bench.analyse.sample import Sample
from bench.analyse.summary import most_spent
from bench.costs import COSTS, ITERATIONS, ByCost, Cost
from bench.store.lists import flattened
from mlp import Array

MOST_CORNERS = 100
MOST_POINTS = 100


class Solved(NamedTuple):
    """A corner of a step curve. Each curve ends at the arena's limit: the cap, or the most that any run spent."""

    arena: str
    configuration: str
    cost: str
    value: float
    share: float  # of all finished runs, solved by that cost


class RunCost(NamedTuple):
    """An evaluation run. Of very many, only some are kept, evenly spaced in the order of their costs."""

    arena: str
    configuration: str
    cost: str
    status: str
    value: float  # what it spent
    median: float  # of all its configuration's runs
    unsolved: int  # among those


class CurvePoint(NamedTuple):
    """Of the median learning curve. A finished run keeps its last error, and a diverged one is infinite."""

    arena: str
    configuration: str
    iteration: int  # from 0
    error: Estimate  # in the stop metric, between its quartiles


class CostToTarget(NamedTuple):
    median: Estimate
    ert: float


class TargetRow(NamedTuple):
    """One for each kept level, from the loosest down to the stop target."""

    arena: str
    configuration: str
    target: float
    runs: int
    reached: int
    costs: ByCost[CostToTarget]


def solved_shares(samples: list[Sample]) -> Iterator[Solved]:
    limits = {cost: samples[0].cap if cost.unsolved == "cap" else most_spent(samples, cost) for cost in COSTS.values()}
    for whole in samples:
        for cost, limit in limits.items():
            sample = whole.judged_in(cost)
            kept = sample.comparable(cost)
            if sample.target is None or not kept.any():
                continue
            values, counts = np.unique(sample.spent(cost)[kept & sample.solved], return_counts=True)
            values = np.append(values, limit)
            shares = np.cumsum(np.append(counts, 0)) / kept.sum()
            corners = np.linspace(0, len(values) - 2, min(len(values), MOST_CORNERS) - 1).round().astype(int)
            for corner in (*corners, -1):
                yield Solved(sample.arena.label, sample.label, cost.name, value=values[corner], share=shares[corner])


def run_costs(whole: Sample) -> Iterator[RunCost]:
    for name, cost in COSTS.items() if whole.target is not None else ():
        sample = whole.judged_in(cost)
        kept = sample.comparable(cost)
        spent, status = sample.spent(cost)[kept], sample.status[kept]
        needed = np.where(sample.solved[kept], spent, np.inf)
        middle, unsolved = median(needed).value, int(np.isinf(needed).sum())
        places = np.linspace(0, len(spent) - 1, min(len(spent), MOST_POINTS)).round().astype(int)
        for run in np.argsort(needed, kind="stable")[places]:
            yield RunCost(sample.arena.label, sample.label, name, status[run], spent[run], middle, unsolved)


def median_curve(sample: Sample) -> Iterator[CurvePoint]:
    if not len(sample):
        return
    iterations, lengths = flattened(sample.stored, "curve_iterations")
    errors = flattened(sample.stored, "curve_errors")[0].copy()
    ends = np.cumsum(lengths) - 1
    errors[np.isnan(errors)] = np.inf
    errors[ends[sample.stored["diverged"]]] = np.inf
    # All runs keep the same iterations, but for their last. So the longest run's points serve for all.
    longest = int(iterations[ends].argmax())
    grid = np.asarray(sample.stored["curve_iterations"][longest])
    grid = grid[grid <= sample.cap]
    places = np.minimum((ends - lengths + 1)[:, None] + np.arange(len(grid)), ends[:, None])
    ordered = np.sort(errors[places], axis=0)
    for iteration, *error in zip(grid, *(quantile(ordered, share) for share in (0.5, 0.25, 0.75)), strict=True):
        yield CurvePoint(sample.arena.label, sample.label, iteration, Estimate(*error))


def cost_by_target(sample: Sample) -> Iterator[TargetRow]:
    stop = sample.arena.stop.target
    if not len(sample):
        return
    reached = np.isfinite(_needed(sample, ITERATIONS)).sum(axis=0)
    figures = {name: _to_each_target(sample.judged_in(cost), cost) for name, cost in COSTS.items()}
    for place, target in enumerate((*sample.arena.levels, *([] if stop is None else [stop]))):
        costs = {name: each[place] for name, each in figures.items()}
        yield TargetRow(sample.arena.label, sample.label, target, runs=len(sample), reached=reached[place], costs=costs)


def _needed(sample: Sample, cost: Cost) -> Array:
    """A column for each level, and one for the stop target."""
    at_stop = np.where(sample.stored["status"] == "reached", sample.stored[cost.column], np.inf)
    return np.column_stack([sample.levels(cost), at_stop])


def _to_each_target(sample: Sample, cost: Cost) -> list[CostToTarget]:
    kept = sample.comparable(cost)
    needed, spent = _needed(sample, cost)[kept], sample.stored[cost.column][kept, None]
    total, successes = np.where(np.isfinite(needed), needed, spent).sum(axis=0), np.isfinite(needed).sum(axis=0)
    ert = np.where(successes > 0, total / np.maximum(successes, 1), np.inf if kept.any() else np.nan)
    found = medians(needed, None if sample.units is None else sample.units[kept])
    return [CostToTarget(Estimate(*middle), each) for middle, each in zip(found.T, ert, strict=True)]
