"""The search for a rule's best values. It works on all the repeats at once, and each is independent of the others."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bench.execute.space import Space
from mlp import Array


class Round(NamedTuple):
    """Runs to train, as (repeats, heats, runs, hyperparameters). The runs of a heat share a new start, and race."""

    values: Array
    keep: int  # costs are needed only up to `slack` times that of the heat's `keep`-th best
    slack: float = 1.0
    guess: Array | None = None  # at that cost, for each repeat. It only saves time


class Outcome(NamedTuple):
    """As (repeats, heats, runs). A run beyond what its heat needed has infinite cost and error, and no iterations."""

    cost: Array  # infinite if unsolved
    error: Array  # at the run's end; infinite if it diverged or crashed
    iterations: Array


def tune(space: Space, budget: int, generators: Sequence[np.random.Generator]) -> Generator[Round, Outcome, Array]:
    """Spend `budget` runs for each repeat, and return each repeat's values. This is the cross-entropy method."""
    repeats, sizes = len(generators), [len(each) for each in np.array_split(range(budget), -(-budget // 16))]
    mean, spread, guess = (
        np.full((repeats, space.dimensions), 0.5),
        np.full((repeats, space.dimensions), 12**-0.5),
        None,
    )
    for number, size in enumerate(sizes):
        points = np.array([each.random((size, space.dimensions)) for each in generators])
        if number:
            points = mean[:, None] + spread[:, None] * ndtri(points)
        values, keep = space.values(points), max(1, size // 4)
        if not number:
            values[:, 0] = space.defaults
        outcome = yield Round(values[:, None], keep, guess=guess)
        best = np.lexsort((outcome.error[:, 0], outcome.cost[:, 0]))[:, :keep]
        elite = np.take_along_axis(space.points(values), best[..., None], axis=1)
        mean += (0.7 if number else 1) * (elite.mean(axis=1) - mean)
        spread = np.sqrt((spread**2 + elite.var(axis=1)) / 2)
        guess = np.take_along_axis(outcome.cost[:, 0], best[:, -1:], axis=1)[:, 0]
    return space.values(mean)
