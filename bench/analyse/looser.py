"""What the same runs say at looser targets."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.analyse.comparisons import Comparison, compare
from bench.analyse.family import Family
from bench.analyse.sample import Sample
from bench.analyse.standings import Standing
from bench.costs import ITERATIONS, Cost

LOOSER_BY = (2, 5, 10)


class LooserTest(NamedTuple):
    """A leader's win, tested again. `a` is the leader, and the tightest target comes first."""

    target: float
    test: Comparison


def looser_tests(standings: list[Standing], cost: Cost, size: int, margin: float) -> Iterator[LooserTest]:
    """Whether the leaders' wins hold. No new win is looked for: each further look would add false verdicts."""
    wins = [
        (each.leader, next(rival for rival in each.contenders if rival.label == test.b), each.group.name)
        for each in standings
        for test in each.tests
        if each.cost is cost and test.winner == test.a
    ]
    for level in _levels(wins[0][0]) if wins else ():
        at = {sample: sample.judged_in(cost).at(level) for sample in {each for a, b, _ in wins for each in (a, b)}}
        if any(each.too_loose for each in at.values()):
            return
        again = Family((), {(at[a], at[b]): group for a, b, group in wins}, complete=False, margin=margin)
        yield from (LooserTest(level, test) for test in compare(again, cost, size))


def reachable_target(samples: list[Sample]) -> float | None:
    """The tightest level that most runs of some configuration crossed, unless it is too loose to tell anything."""
    crossed = [2 * np.isfinite(each.levels(ITERATIONS)).sum(axis=0) > len(each) for each in samples]
    levels = [level for level, most in zip(samples[0].arena.levels, np.any(crossed, axis=0), strict=True) if most]
    return levels[-1] if levels and not any(each.at(levels[-1]).too_loose for each in samples) else None


def _levels(sample: Sample) -> list[float]:
    """The kept levels nearest to a few multiples of the target, tightest first."""
    looser = [level for level in sample.arena.levels if sample.target is not None and level > sample.target]
    if not looser:
        return []
    base = sample.target or min(looser)
    # On noisy data twice the target can be worse than predicting the mean, so the steps shrink to stay short of that.
    room = (sample.mean_error or math.inf) / base
    wanted = [base * min(times, room ** (step / (len(LOOSER_BY) + 1))) for step, times in enumerate(LOOSER_BY, 1)]
    return sorted({min(looser, key=lambda level: abs(math.log(level / each))) for each in wanted})
