"""Which costs can share a tuning, found by trying a rule at values spread over its ranges.

If a step costs the same whatever the values, those that need the fewest iterations are the cheapest in that cost too.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bench.costs import COSTS, ITERATIONS, Cost
from bench.execute.space import Space
from bench.execute.work import STALLED, Setup, Steps, Table, Work

PROBES = 9
# A probe is long enough to be timed, and has no target, so that it cannot end sooner.
_WORK, _FEWEST_ITERATIONS, _MOST_ITERATIONS = 5_000_000, 12, 2_000
# Steps whose times differ by more than this factor, at the best of so many timings, do not cost the same.
_SAME_TIME, _TIMINGS = 1.25, 12


def shared_costs(setup: Setup, space: Space, compiled: bool) -> Steps[list[tuple[Cost, ...]]]:
    """Groups of costs, each to be tuned for its first."""
    iterations = min(max(_WORK // setup.work, _FEWEST_ITERATIONS), _MOST_ITERATIONS if compiled else 50)
    probe = replace(setup, stop=replace(setup.stop, target=None, max_iterations=iterations))
    texts = list(map(setup.hyperparameters, space.named(np.vstack([space.defaults, space.values(_spread(space))]))))

    def timing(number: int) -> Work:
        runs = probe.runs("pilot", PROBES, "probe", hyperparameters=texts, repeat=number, trial=np.arange(PROBES))
        runs["may_crash"] = True  # the tuning will tell
        return Work("pilot", {0: probe}, runs, timed=True)

    endings = yield timing(0)
    own = [each for each in COSTS.values() if not each.clocked and not _is_proportional(endings, each)]
    for cost in (each for each in COSTS.values() if each.clocked and compiled):
        usable = endings["iterations"] >= iterations / 2  # the time of a run that soon diverged is that of its start
        paces = endings[cost.column][usable] / endings["iterations"][usable]
        for number in range(1, _TIMINGS):
            if not own and _differ(paces):
                again = yield timing(number)
                paces = np.fmin(paces, again[cost.column][usable] / again["iterations"][usable])
        if own or _differ(paces):
            own.append(cost)
    return [(ITERATIONS, *(each for each in COSTS.values() if each not in (ITERATIONS, *own))), *zip(own)]


def _spread(space: Space) -> Table:
    """Both corners, and points between them at which each range is covered in another order."""
    shares = np.tile(np.linspace(0.01, 0.99, PROBES - 1), (space.dimensions, 1))
    shares[:, 1:-1] = np.random.default_rng(0).permuted(shares[:, 1:-1], axis=1)
    return shares.T


def _is_proportional(endings: Table, cost: Cost) -> bool:
    """To the iterations, but for the step at which a run ends."""
    ran = endings[endings["iterations"] > 1]
    spent, iterations = ran[cost.column], ran["iterations"]
    lowest, highest = (spent - 1) / (iterations + (ran["status"] == STALLED)), (spent + 1) / iterations
    return bool(lowest.max(initial=0) <= highest.min(initial=np.inf))


def _differ(paces: Table) -> bool:
    return bool(len(paces) and paces.max() > _SAME_TIME * paces.min())
