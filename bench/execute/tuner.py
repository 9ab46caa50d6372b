"""The search for a rule's best values. It works on all the repeats at once, and each is independent of the others.

It is an evolution strategy. A normal law over the points of a `Space` moves towards the leaders of each heat, and its
centre is the result: unlike the best run, that owes little to luck, and stands back from the edge of divergence.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from bench.execute.space import Space
from mlp import Array

# In a round of one heat, and at most. To tell stuck runs from slow ones is dear, and pays only on many starts.
_SLACK, _MOST_SLACK = 2.5, 6.0
_HEAT, _LARGEST_HEAT = 8, 64
_LEADERS = 3 / 8  # of a heat
_LAG_POWER = 1.5  # a leader's weight falls with this power of its cost, so that a clear winner is followed
_CENTRE_RATE, _COVARIANCE_RATE = 0.9, 0.45  # the shares of the way that the law moves in a round
_NARROWING = 0.4  # how fast the law takes the shape of a valley
_LEAST_SPREAD = 0.01
_EDGE = 0.3  # of a range: a centre so near an end presses on it
_TRUST_IN_RANKS = 0.75  # their share of the centre's step, in a round of one heat
# As logarithms of cost: what a lost run is charged beyond the slack, and the least that duels are taken to vary.
_PENALTY, _LEAST_NOISE = 1.5, 0.05
_HEAD_START = 0.4  # in standard errors, since the centres that met the defaults were not yet the last
_CAUTION = 2.0  # likewise, but against a rate above the default: it brings failures that a few starts do not show
_SURE = 0.9


class Round(NamedTuple):
    """Runs to train. Those of a heat share a new start, and race."""

    values: Array  # as (repeats, heats, runs, hyperparameters)
    slack: float  # a run is lost once it has cost so many times the best of its heat
    guess: Array  # for each repeat, at the cost of a heat's best. It only saves time


class Outcome(NamedTuple):
    """As (repeats, heats, runs)."""

    cost: Array  # infinite if unsolved or lost
    error: Array  # at the run's end; infinite if it diverged, crashed or was lost


def tune(space: Space, budget: int, generators: Sequence[np.random.Generator]) -> Generator[Round, Outcome, Array]:
    """Spend `budget` runs for each repeat, and return each repeat's values."""
    law, duels, guess = _Law(space, len(generators)), _Duels(len(generators)), np.zeros(len(generators))
    for number, (heats, size) in enumerate(_rounds(budget)):
        draws = np.array([each.random((2, heats, size, space.dimensions)) for each in generators])
        if number:
            draws[:, 1] = 0.5  # the middle of each slice, so that a few points have the law's own mean
        # A duel takes two places: the first, whose run sets the heat's pace, and the last.
        shares, duelling, free = _latin_hypercubes(draws), ~duels.is_conceded, slice(1 if number else 0, -1)
        shares[duelling, :, 0] = 0.5
        if number == 0 and size >= _HEAT:
            # Within a wrong range, the other values make up for it, and the law would settle on that makeshift.
            shares[:, :, -3:-1], free = space.scouts, slice(-3)
        shares[duelling, :, free] = _latin_hypercubes(draws[duelling, :, :, free])
        values = space.values(law.points(shares) if number else shares)
        values[duelling, :, -1] = space.defaults

        slack = min(_SLACK * math.sqrt(heats), _MOST_SLACK)
        outcome = yield Round(values, slack, guess)
        # Runs begin in turn, so a high guess wastes only one, where a low one has the whole heat trained again.
        guess = 2 * np.sort(outcome.cost.min(axis=2))[:, heats // 2]
        ranks = np.lexsort((outcome.error, outcome.cost)).argsort(axis=2)
        losses, is_drawn = _losses(outcome, slack), np.ones(ranks.shape, bool)
        is_drawn[duelling, :, -1] = False
        weights = np.maximum(max(1, round(_LEADERS * size)) - ranks, 0) * np.isfinite(outcome.error)
        law.move(space.points(values), weights * np.exp(-_LAG_POWER * losses), _advantages(losses, is_drawn))
        if number == 0:
            law.press_on()
        duels.add(number, outcome.cost, losses, ranks)

    way = space.points(space.defaults) - law.centre
    head_starts = np.where(space.is_rate & (way < 0), -_CAUTION, _HEAD_START)
    share = np.where(law.is_blind[:, None], 1, duels.share_of_defaults(head_starts))
    point = law.centre + share * way
    return np.where(share > _SURE, space.defaults, space.values(point))


def _rounds(budget: int) -> list[tuple[int, int]]:
    """Heats, and runs in each. A larger budget goes mostly on more starts a round, which is what tells risk."""
    heats = max(0, (budget - min(max(budget // 3, 4), _LARGEST_HEAT - _HEAT + 1)) // _HEAT)
    rounds = min(heats, 2 + math.ceil(math.log2(max(heats, 1))))
    return [(1, budget - _HEAT * heats), *(((heats + each) // rounds, _HEAT) for each in range(rounds))]


def _latin_hypercubes(draws: Array) -> Array:
    """One for each heat, from two uniform draws for each number: which slice it is in, and where in that slice."""
    return np.asarray((draws[:, 0].argsort(axis=2) + draws[:, 1]) / draws.shape[3])


def _losses(outcome: Outcome, slack: float) -> Array:
    """The logarithm of each run's cost over its heat's best, or of its error if none of the heat was solved."""
    scores = np.where(np.isfinite(outcome.cost).any(axis=2, keepdims=True), outcome.cost, outcome.error)
    logarithms = np.log(scores.clip(1e-300, 1e300))
    return np.asarray(np.minimum(logarithms - logarithms.min(axis=2, keepdims=True), math.log(slack) + _PENALTY))


def _advantages(losses: Array, is_drawn: Array) -> Array:
    """How far each run drawn from the law did better than its heat, in standard deviations of its round."""
    mean = (losses * is_drawn).sum(axis=2, keepdims=True) / np.maximum(is_drawn.sum(axis=2, keepdims=True), 1)
    gains = (mean - losses) * is_drawn
    return np.asarray(gains / np.maximum(gains.std(axis=(1, 2), keepdims=True), 1e-9))


def _narrowed(covariance: Array, deviations: Array, advantages: Array) -> Array:
    """Narrower across a valley and longer along it, at the same volume. Its walls are where the worst runs lie."""
    root, dimensions = np.linalg.cholesky(covariance), covariance.shape[-1]
    directions = np.linalg.solve(root, deviations.mT).mT
    directions /= np.maximum(np.linalg.norm(directions, axis=2, keepdims=True), 1e-9)
    lags = np.maximum(-advantages, 0)
    lags /= np.maximum(lags.sum(axis=1, keepdims=True), 1e-9)
    # Bad runs on one side alone show a slope, which the law must stay wide enough to go down.
    directions -= (lags * directions).sum(axis=1, keepdims=True)
    walls, axes = np.linalg.eigh((lags * directions).mT @ directions)
    factors = np.exp(_NARROWING * dimensions * (walls.mean(axis=1, keepdims=True) - walls))
    return np.asarray(root @ (axes * factors[:, None]) @ (root @ axes).mT)


class _Law:
    """Where each repeat looks next."""

    def __init__(self, space: Space, repeats: int) -> None:
        self._space, self._identity = space, np.eye(space.dimensions)
        self.centre = np.full((repeats, space.dimensions), 0.5)
        self.is_blind = np.ones(repeats, bool)  # all its runs have diverged or crashed
        self._aim = self.centre  # the mean of the law, which for one round can be ahead of the centre
        self._opening = space.correlation / 12  # as wide as the ranges
        self._covariance = np.tile(self._opening, (repeats, 1, 1))

    def points(self, shares: Array) -> Array:
        """At these quantiles, as (repeats, heats, runs, hyperparameters)."""
        return np.asarray(self._aim[:, None, None] + ndtri(shares) @ np.linalg.cholesky(self._covariance).mT[:, None])

    def move(self, points: Array, weights: Array, advantages: Array) -> None:
        repeats, heats, _, dimensions = points.shape
        points, weights = points.reshape(repeats, -1, dimensions), weights.reshape(repeats, -1, 1)
        advantages, total = advantages.reshape(repeats, -1, 1), weights.sum(axis=1, keepdims=True)
        weights, has_leaders, is_first = weights / np.maximum(total, 1e-9), total > 0, self.is_blind[:, None]
        leaders = (weights * points).sum(axis=1)

        # Spread is measured from where the law was, so that it does not shrink while there is still a way to go.
        deviations = points - np.where(is_first, leaders, self._aim)[:, None]
        spread = (weights * deviations).mT @ deviations + _LEAST_SPREAD**2 * self._identity
        before = np.where(is_first[..., None], self._opening, self._covariance)
        covariance = _narrowed(before + _COVARIANCE_RATE * (spread - before), deviations, advantages)
        self._covariance = np.where(has_leaders, covariance, np.where(is_first[..., None], 4, 1) * self._covariance)

        # Ranks are steady on few starts, but ignore what a failure costs. With more, the slope of the losses leads.
        downhill = self._aim + (advantages * deviations).mean(axis=1)
        goal = downhill + _TRUST_IN_RANKS / heats * (leaders - downhill)
        centre = np.where(is_first, leaders, self.centre + _CENTRE_RATE * (goal - self.centre))
        self._aim = self.centre = self._space.within_reach(np.where(has_leaders[:, 0], centre, self.centre))
        self.is_blind = self.is_blind & ~has_leaders.ravel()

    def press_on(self) -> None:
        """Look further and wider past any end that the centre is near. It follows only if the leaders are there."""
        lead = np.sign(self.centre - 0.5) * (np.abs(self.centre - 0.5) - (0.5 - _EDGE)).clip(0, _EDGE)
        lead[:, self._space.scouted] = 0  # the scouts have been there
        self._aim = self._space.within_reach(self.centre + lead)
        self._covariance = self._covariance + self._identity * lead[:, None] ** 2


class _Duels:
    """The defaults, last in each heat, against the law's mean, which is first in each heat after the opening one."""

    def __init__(self, repeats: int) -> None:
        self.is_conceded = np.zeros(repeats, bool)  # the defaults are so far behind that they are run no more
        self._routs, self._heats = np.zeros(repeats), 0
        self._won_opening = np.zeros(repeats)
        self._margins: list[Array] = []  # by which the defaults lost, as (repeats, heats)
        self._weights: list[float] = []  # of each heat. A later mean is more like the result

    def add(self, number: int, costs: Array, losses: Array, ranks: NDArray[np.intp]) -> None:
        _, heats, size = ranks.shape
        if number:
            self._margins.append(losses[..., -1] - losses[..., 0])
            self._weights += [math.sqrt(number)] * heats
        else:
            self._won_opening = 1.0 * (ranks[:, 0, -1] == 0)
        is_rout = np.isinf(costs[..., -1]) & (2 * ranks[..., -1] >= size)
        self._routs += is_rout.sum(axis=1)
        self._heats += heats
        self.is_conceded |= (self._routs >= 2) & (3 * self._routs > 2 * self._heats)

    def share_of_defaults(self, head_starts: Array) -> Array:
        """About the chance that they are the better. To go so far towards them varies less than to pick one."""
        if not self._margins:
            return self._won_opening[:, None]
        margins, weights = np.hstack(self._margins), np.array(self._weights) / sum(self._weights)
        mean = (weights * margins).sum(axis=1)
        variance = (weights * (margins - mean[:, None]) ** 2).sum(axis=1) + _LEAST_NOISE**2
        lead = mean / np.sqrt(variance / max(len(weights) - 1, 1))
        return np.where(self.is_conceded[:, None], 0, ndtr(-lead[:, None] - head_starts))
