"""Paired comparisons of cost, in which failures count."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from bench.analyse.estimates import ALPHA, Estimate, Integers
from bench.analyse.family import Family
from bench.analyse.paired import Differences, holm, success_test
from bench.analyse.sample import Sample, commonest
from bench.costs import Cost

Outcome = Literal[
    "faster",
    "no difference shown",
    "faster but solves fewer",
    "cap too short",
    "machine too busy",
    "tied",
    "neither reached the target",
    "too few restarts",
    "target too loose",
    "not paired",
]

BUSY = 0.05  # share of wall time spent waiting for a processor


class Comparison(NamedTuple):
    """A row of comparisons.csv, for one tested pair and cost. There, `a` comes before `b` in the plan."""

    arena: str
    a: str
    b: str
    cost: str
    speedup: Estimate  # geometric mean of b's cost over a's: above 1, `a` is cheaper. NaN if neither solved any
    p: float
    p_holm: float
    capped: bool  # some run is unsolved, so the speed-up depends on the cap
    unit: str  # "restart" or "repeat"
    n: int  # how many units were paired
    pairs: int  # how many runs were paired
    reached_a: int
    reached_b: int
    p_success: float  # for a difference in success rates
    detectable: float  # the factor found 4 times in 5; infinity if none could be; NaN if either solved under half
    cpu_speedup: float  # for seconds on a busy machine, the speed-up in CPU time; else NaN
    winner: str  # the label of `a` or `b`, or ""
    outcome: Outcome
    group: str  # as in `Summary`

    @property
    def factor(self) -> Estimate:
        """The speed-up to quote. There is none if one side solved nothing, since it would be the cap's."""
        return self.speedup if self.reached_a and self.reached_b else Estimate()

    def seen_from(self, label: str) -> Comparison:
        """The same comparison with `label` as `a`."""
        if label == self.a:
            return self
        turned = self._replace(a=self.b, b=self.a, reached_a=self.reached_b, reached_b=self.reached_a)
        return turned._replace(speedup=self.speedup.inverse(), cpu_speedup=1 / self.cpu_speedup)


class Pairing(NamedTuple):
    """The runs of two samples that began from the same weights: their places in each, and their units."""

    a: Integers
    b: Integers
    units: Integers | None


def pairing(a: Sample, b: Sample, one_cpu: bool = False) -> Pairing:
    _, in_a, in_b = np.intersect1d(a.stored["start"], b.stored["start"], assume_unique=True, return_indices=True)
    if one_cpu:
        cpu_a, cpu_b = a.stored["cpu"][in_a], b.stored["cpu"][in_b]
        same = (cpu_a == cpu_b) & (cpu_a == commonest(cpu_a[cpu_a == cpu_b].tolist()))
        in_a, in_b = in_a[same], in_b[same]
    repeats = [each.configuration.tuning.repeats for each in (a, b) if each.configuration.tuning]
    # With unequal numbers of repeats, these are the smallest sets of restarts that share no tuning on either side.
    return Pairing(in_a, in_b, a.stored["restart"][in_a] % math.gcd(*repeats) if repeats else None)


def compare(family: Family, cost: Cost, size: int | None = None) -> list[Comparison]:
    """Test the family's pairs. `size` is that of a larger family to correct for, if these are only part of it."""
    pairs = [pair for pair in family.pairs if not cost.clocked or _can_be_timed(*pair)]
    found = [_log_ratios(*pair, cost) for pair in pairs]
    raw = [each.p() for each in found]
    return [
        _comparison(*pair, cost, differences, p, p_holm, size or len(raw), family.pairs[pair])
        for pair, differences, p, p_holm in zip(pairs, found, raw, holm(raw, size), strict=True)
    ]


def _can_be_timed(a: Sample, b: Sample) -> bool:
    return a.configuration.compiled and b.configuration.compiled and len(pairing(a, b, one_cpu=True).a) > 0


def _log_ratios(a: Sample, b: Sample, cost: Cost, lenient: bool = False) -> Differences:
    """Positive where `a` is cheaper. `lenient` charges b's capped runs only what they spent."""
    pairs = pairing(a, b, cost.clocked)
    most = max(a.spent(cost)[pairs.a].max(initial=0), b.spent(cost)[pairs.b].max(initial=0))
    of_a, of_b = a.log_costs(cost, most), b.log_costs(cost, most)
    if lenient:
        cut = pairs.b[(b.status[pairs.b] == "capped") & a.solved[pairs.a]]
        of_b[cut] = np.log(np.maximum(b.spent(cost)[cut], cost.least))
    return Differences.of(of_b[pairs.b] - of_a[pairs.a], pairs.units)


def _in_cpu_time(a: Sample, b: Sample, cost: Cost) -> Differences | None:
    """A busy machine holds up long runs more than short ones. None unless it was busy."""
    if all(each.waiting(cost).sum() <= BUSY * each.spent(cost).sum() for each in (a, b)):
        return None
    a, b = (replace(each, runs=each.runs | {cost.column: each.spent(cost) - each.waiting(cost)}) for each in (a, b))
    return _log_ratios(a, b, cost)


def _cut_short(faster: Sample, slower: Sample, cost: Cost) -> bool:
    """The cap counts iterations, so it can stop a cheap method before it has spent as much as its rival needed."""
    if cost.unsolved == "cap" or not (slower.status == "capped").any():
        return False
    differences = _log_ratios(faster, slower, cost, lenient=True)
    return differences.values.mean() <= 0 or differences.p() >= ALPHA


def _comparison(
    a: Sample, b: Sample, cost: Cost, differences: Differences, p: float, p_holm: float, size: int, group: str
) -> Comparison:
    pairs = pairing(a, b, cost.clocked)
    solved_a, solved_b = a.solved[pairs.a], b.solved[pairs.b]
    reached_a, reached_b = int(solved_a.sum()), int(solved_b.sum())
    speedup = differences.mean().exp() if reached_a + reached_b else Estimate()
    p_success = success_test(solved_a, solved_b, pairs.units)
    faster, slower, lead = (a, b, reached_a - reached_b) if speedup.value > 1 else (b, a, reached_b - reached_a)
    quiet = _in_cpu_time(a, b, cost) if cost.clocked and reached_a + reached_b else None
    cpu_speedup = math.nan if quiet is None else math.exp(quiet.values.mean())
    outcome: Outcome
    if not len(differences.values):
        outcome = "not paired"
    elif not reached_a + reached_b:
        outcome = "neither reached the target"
    elif a.too_loose or b.too_loose:
        outcome = "target too loose"
    elif not differences.values.any() and reached_a == reached_b:
        outcome = "tied"
    elif not differences.enough(size) and (differences.by_repeat or p_holm >= ALPHA):
        outcome = "too few restarts"
    elif p_holm >= ALPHA:
        outcome = "no difference shown"
    elif lead < 0 and p_success < ALPHA:
        # Another cap could reverse this one. p_success is left uncorrected, which errs towards naming no winner.
        outcome = "faster but solves fewer"
    elif _cut_short(faster, slower, cost):
        outcome = "cap too short"
    elif quiet is not None and (quiet.p() >= ALPHA or (cpu_speedup > 1) != (speedup.value > 1)):
        outcome = "machine too busy"
    else:
        outcome = "faster"
    mostly_unsolved = 2 * min(reached_a, reached_b) < len(solved_a)
    return Comparison(
        arena=a.arena.label,
        a=a.label,
        b=b.label,
        cost=cost.name,
        speedup=speedup,
        p=p,
        p_holm=p_holm,
        capped=min(reached_a, reached_b) < len(solved_a),
        unit=differences.unit,
        n=len(differences.values),
        pairs=len(solved_a),
        reached_a=reached_a,
        reached_b=reached_b,
        p_success=p_success,
        detectable=math.nan if mostly_unsolved and differences.enough(size) else differences.detectable(size),
        cpu_speedup=cpu_speedup,
        winner=faster.label if outcome == "faster" else "",
        outcome=outcome,
        group=group,
    )
