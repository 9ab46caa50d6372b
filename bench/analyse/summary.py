"""One row for each configuration. No figure here describes the successes alone."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.analyse.estimates import Estimate, cost_per, median, success_rate
from bench.analyse.family import Family
from bench.analyse.sample import Sample
from bench.costs import COSTS, ITERATIONS, SECONDS, ByCost, Cost
from mlp import STATUSES


class CostSummary(NamedTuple):
    median: Estimate = Estimate()  # unsolved runs count as infinity
    restricted_mean: Estimate = Estimate()  # they count as the cap
    ert: Estimate = Estimate()  # all cost spent, over the successes


class Summary(NamedTuple):
    """A row of summary.csv. For a fixed budget, the success rate and the costs are NaN."""

    arena: str
    configuration: str
    problem: str
    algorithm: str
    mode: str
    tuned: bool
    runs: int  # those that finished
    missing: int
    reached: int
    capped: int
    diverged: int
    stalled: int
    success_rate: Estimate
    costs: ByCost[CostSummary]
    ert_evaluations: float
    seconds_per_iteration: float
    median_error: float  # the stop metric on the training rows, at the runs' ends
    timed: bool  # its seconds may be compared: the rule is compiled, and its runs are from the arena's main CPU model
    rank: int  # 1 is the arena's best: lowest geometric mean of iterations, then lowest error. Only describes
    best: bool  # it has the best rank among the arena's configurations of its algorithm
    baseline: bool  # of its arena, or of its group under `report.match`
    group: str  # the values of the settings in `report.match`, such as "learning_rate=0.01"; else ""
    median_status: str  # how the median run ended


def ranking(samples: list[Sample], cost: Cost) -> list[Sample]:
    """Cheapest first, by the mean log cost that the tests use, and then by final error."""
    most = most_spent(samples, cost)

    def key(sample: Sample) -> tuple[float, float]:
        logs = sample.log_costs(cost, most)[sample.comparable(cost)]
        # Rounded, so that samples of different sizes that solved nothing are told apart by their errors.
        return (round(float(logs.mean()), 12), sample.median_error) if len(logs) else (math.inf, math.inf)

    return sorted(samples, key=key)


def most_spent(samples: list[Sample], cost: Cost) -> float:
    return max(float(each.spent(cost)[each.comparable(cost)].max(initial=0)) for each in samples)


def summarise(samples: list[Sample], family: Family) -> Iterator[Summary]:
    ranked = ranking(samples, ITERATIONS)
    best = {sample.configuration.algorithm: sample for sample in reversed(ranked)}
    for sample in samples:
        each, ends, has_target = sample.configuration, Counter(sample.status.tolist()), sample.target is not None
        groups = [group.name for group in family.groups if sample in group.members]
        yield Summary(
            arena=sample.arena.label,
            configuration=sample.label,
            problem=sample.arena.problem.name,
            algorithm=each.algorithm,
            mode=each.mode,
            tuned=each.tuning is not None,
            runs=len(sample),
            missing=len(each.seeds) * each.restarts - len(sample),
            **{status: ends[status] for status in STATUSES},
            success_rate=success_rate(sample.solved, sample.units) if has_target else Estimate(),
            costs={name: _in_cost(sample, cost) if has_target else CostSummary() for name, cost in COSTS.items()},
            ert_evaluations=cost_per(sample.runs["evaluations"], sample.solved).value if has_target else math.nan,
            seconds_per_iteration=_per_iteration(sample, SECONDS),
            median_error=sample.median_error,
            timed=bool(sample.comparable(SECONDS).any()),
            rank=ranked.index(sample) + 1,
            best=best[each.algorithm] is sample,
            baseline=any(group.baseline is sample for group in family.groups),
            group=groups[0] if len(groups) == 1 else "",
            median_status=_median_status(ends),
        )


def _median_status(ends: Counter[str]) -> str:
    """A capped run might yet have reached the target, so it ranks before one that gave up."""
    if 2 * (ends["reached"] + ends["capped"]) < ends.total():
        return "diverged" if ends["diverged"] >= ends["stalled"] else "stalled"
    return "" if not ends else "reached" if 2 * ends["reached"] >= ends.total() else "capped"


def _per_iteration(sample: Sample, cost: Cost) -> float:
    kept = sample.comparable(cost)
    done = sample.spent(ITERATIONS)[kept].sum()
    return float(sample.spent(cost)[kept].sum() / done) if done else math.nan


def _in_cost(sample: Sample, cost: Cost) -> CostSummary:
    kept = sample.comparable(cost)
    spent, solved = sample.spent(cost)[kept], sample.solved[kept]
    units = None if sample.units is None else sample.units[kept]
    if cost.unsolved == "cap":
        mean = cost_per(np.where(solved, spent, sample.cap), kept[kept], units)
        mean = Estimate(*np.minimum(mean, sample.cap).tolist())
    else:
        # A run that gave up early is charged what its whole budget would have taken.
        whole = np.fmax(spent, sample.cap * _per_iteration(sample, cost))
        mean = cost_per(np.where(solved | (sample.status[kept] == "capped"), spent, whole), kept[kept], units)
    return CostSummary(median(np.where(solved, spent, np.inf), units), mean, cost_per(spent, solved, units))
