"""What the paired runs of two configurations show in one cost: over all runs, and over the starts that both solved."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from bench.analyse.estimates import ALPHA, Estimate, Flags, Integers, student
from bench.analyse.paired import Differences, success_test
from bench.analyse.sample import Sample, commonest
from bench.costs import Cost
from mlp import Array

Basis = Literal["all runs", "solved runs"]

WAITED = 0.05  # the share of wall time spent waiting for a processor, beyond which CPU time is consulted
UNSEEN = -math.log(ALPHA)  # so many failures may be expected of runs among which none was seen


class Pairing(NamedTuple):
    """The runs of two samples that began from the same weights: their places in each, and their units."""

    a: Integers
    b: Integers
    units: Integers | None


def pairing(a: Sample, b: Sample, one_cpu: bool = False) -> Pairing:
    _, in_a, in_b = np.intersect1d(a.stored["start"], b.stored["start"], assume_unique=True, return_indices=True)
    if one_cpu and len(a.cpus | b.cpus) > 1:
        cpu_a, cpu_b = a.stored["cpu"][in_a], b.stored["cpu"][in_b]
        same = (cpu_a == cpu_b) & (cpu_a == commonest(cpu_a[cpu_a == cpu_b].tolist()))
        in_a, in_b = in_a[same], in_b[same]
    repeats = [each.configuration.tuning.repeats for each in (a, b) if each.configuration.tuning]
    # With unequal numbers of repeats, these are the smallest sets of restarts that share no tuning on either side.
    return Pairing(in_a, in_b, a.stored["restart"][in_a] % math.gcd(*repeats) if repeats else None)


class Test(NamedTuple):
    """Of log costs, positive where `a` is cheaper."""

    basis: Basis
    differences: Differences
    p: float
    mean: Estimate

    def is_within(self, margin: float) -> bool:
        return -math.log(margin) < self.mean.low and self.mean.high < math.log(margin)


@dataclass(frozen=True)
class Evidence:
    a: Sample  # with the runs at the values tuned for the cost
    b: Sample
    cost: Cost
    pairs: Pairing
    size: int  # of the family of tests

    @cached_property
    def successes(self) -> tuple[Flags, Flags]:
        return self.a.solved[self.pairs.a], self.b.solved[self.pairs.b]

    @cached_property
    def reached(self) -> tuple[int, int]:
        return int(self.successes[0].sum()), int(self.successes[1].sum())

    @property
    def both(self) -> Flags:
        return self.successes[0] & self.successes[1]

    @cached_property
    def capped(self) -> bool:
        return not self.both.all()

    @cached_property
    def p_success(self) -> float:
        return success_test(*self.successes, self.pairs.units) if self.capped else 1.0

    @cached_property
    def charged(self) -> Test:
        """Over all runs. To fail can never help a configuration here, but a few failures can drown any factor."""
        return _test("all runs", Differences.of(self.log_ratios(), self.pairs.units))

    @cached_property
    def solved(self) -> Test:
        if not self.capped:
            return self.charged
        units = None if self.pairs.units is None else self.pairs.units[self.both]
        return _test("solved runs", Differences.of(self.log_ratios()[self.both], units))

    @cached_property
    def tests(self) -> list[tuple[Test, float]]:
        """Those that could show a difference, each with its share of the error rate.

        The shares do not depend on which side is ahead, so Bonferroni's inequality holds for them.
        """
        if not (self.capped and self.solved.differences.enough(self.size)):
            return [(self.charged, 1.0)]
        share = min(0.5, float(self.both.mean()))
        return [(self.charged, 1 - share), (self.solved, share)]

    @property
    def p(self) -> float:
        """For any difference."""
        return min(1.0, *(test.p / share for test, share in self.tests))

    def log_ratios(self, spared: Sample | None = None) -> Array:
        """The capped runs of `spared` are charged only what they spent, where the other solved that start."""
        sides = [(self.a, self.pairs.a, self.successes[1]), (self.b, self.pairs.b, self.successes[0])]
        most = max(sample.at_least(self.cost)[rows].max(initial=0) for sample, rows, _ in sides)
        logs = [sample.log_costs(self.cost, most)[rows] for sample, rows, _ in sides]
        for own, (sample, rows, rival_solved) in zip(logs, sides, strict=True):
            if sample is spared:
                cut = (sample.status[rows] == "capped") & rival_solved
                own[cut] = np.log(np.maximum(sample.at_least(self.cost)[rows[cut]], self.cost.least))
        return np.asarray(logs[1] - logs[0])

    def success_gap(self, more: float | Array = 1) -> Array:
        """An upper 95% bound on the difference in success rates, as a share of the higher. With `more` times the runs.

        The spread of a sample says nothing of failures that it has not met, so the bound has a term for those.
        """
        runs = len(self.pairs.a)
        gaps = Differences.of(self.successes[0].astype(float) - self.successes[1], self.pairs.units)
        seen = student(len(gaps.values), 1 - ALPHA) * gaps.standard_error() / np.sqrt(more)
        return np.asarray((abs(gaps.values.mean()) + np.hypot(seen, UNSEEN / runs / more)) * runs / max(self.reached))

    @cached_property
    def in_cpu_time(self) -> Evidence | None:
        """The same without the time spent waiting for a processor, if there was much."""
        cost, sides = self.cost, (self.a, self.b)
        if not cost.clocked or all(each.waited <= WAITED for each in sides):
            return None
        a, b = (replace(each, runs=each.runs | {cost.column: each.spent(cost) * each.working}) for each in sides)
        return replace(self, a=a, b=b)


def _test(basis: Basis, differences: Differences) -> Test:
    return Test(basis, differences, differences.p(), differences.mean())
