"""Paired comparisons of cost, in which failures count."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.analyse.analysis import Cost
from bench.analyse.estimates import ALPHA, Estimate, Flags, Integers
from bench.analyse.family import Family
from bench.analyse.paired import Differences, holm, success_test
from bench.analyse.sample import Sample
from mlp import Array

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

CLOCK_TICK = 1e-9
BUSY = 0.05  # share of wall time spent waiting for a processor


class Comparison(NamedTuple):
    """A row of `Analysis.comparisons`."""

    arena: str
    a: str
    b: str
    cost: Cost
    speedup: float
    speedup_low: float
    speedup_high: float
    p: float
    p_holm: float
    capped: bool
    unit: str
    n: int
    pairs: int
    reached_a: int
    reached_b: int
    p_success: float
    detectable: float
    cpu_speedup: float
    winner: str
    outcome: Outcome
    group: str

    @property
    def has_factor(self) -> bool:
        """If one side solved nothing, `speedup` tells of the cap and not of the methods, and is not to be quoted."""
        return bool(self.reached_a and self.reached_b)

    def seen_from(self, label: str) -> Comparison:
        """The same comparison with `label` as `a`."""
        if label == self.a:
            return self
        return self._replace(
            a=self.b,
            b=self.a,
            speedup=inverse(self.speedup),
            speedup_low=inverse(self.speedup_high),
            speedup_high=inverse(self.speedup_low),
            cpu_speedup=inverse(self.cpu_speedup),
            reached_a=self.reached_b,
            reached_b=self.reached_a,
        )


class Pairing(NamedTuple):
    """The runs of two samples that began from the same weights: their places in each, and their units."""

    a: Integers
    b: Integers
    units: Integers | None

    def only(self, keep: Flags) -> Pairing:
        return Pairing(self.a[keep], self.b[keep], None if self.units is None else self.units[keep])


class Contest(NamedTuple):
    """What two samples spent from the same starts."""

    differences: Differences  # of log cost: positive where `a` is cheaper
    solved_a: Flags
    solved_b: Flags
    units: Integers | None


def inverse(ratio: float) -> float:
    return 1 / ratio if ratio else math.inf


def pairing(a: Sample, b: Sample) -> Pairing:
    _, in_a, in_b = np.intersect1d(a.stored["start"], b.stored["start"], assume_unique=True, return_indices=True)
    repeats = [each.configuration.tuning.repeats for each in (a, b) if each.configuration.tuning]
    # With unequal numbers of repeats, these are the smallest sets of restarts that share no tuning on either side.
    return Pairing(in_a, in_b, a.stored["restart"][in_a] % math.gcd(*repeats) if repeats else None)


def commonest(cpus: NDArray[Any]) -> str:
    counts = Counter(cpus.tolist())
    return str(max(sorted(counts), key=counts.__getitem__, default=""))


def log_iterations(sample: Sample) -> Array:
    # Zero has no logarithm. A start that meets the target meets it for every configuration, so that pair is a tie.
    return np.log(np.where(sample.solved, np.maximum(sample.iterations, 1), sample.cap + 1))


def log_seconds(sample: Sample, longest: float) -> Array:
    """A diverged run ends early, so an unsolved one takes the `longest` time that any run took."""
    seconds = np.where(sample.solved, np.where(sample.iterations > 0, sample.seconds, 0), longest)
    return np.log(np.maximum(seconds, CLOCK_TICK))


def contest(a: Sample, b: Sample, cost: Cost, lenient: bool = False) -> Contest | None:
    """None if their seconds may not be compared. `lenient` charges b's capped runs only the time that they took."""
    pairs = pairing(a, b)
    if cost == "iterations":
        of_a, of_b = log_iterations(a), log_iterations(b)
    else:
        cpu_a, cpu_b = a.stored["cpu"][pairs.a], b.stored["cpu"][pairs.b]
        cpu = commonest(cpu_a[cpu_a == cpu_b])
        pairs = pairs.only((cpu_a == cpu) & (cpu_b == cpu))
        if not (a.configuration.compiled and b.configuration.compiled and len(pairs.a)):
            return None
        longest = max(a.seconds[pairs.a].max(), b.seconds[pairs.b].max())
        of_a, of_b = log_seconds(a, longest), log_seconds(b, longest)
        if lenient:
            cut = pairs.b[(b.status[pairs.b] == "capped") & a.solved[pairs.a]]
            of_b[cut] = np.log(np.maximum(b.seconds[cut], CLOCK_TICK))
    differences = Differences.of(of_b[pairs.b] - of_a[pairs.a], pairs.units)
    return Contest(differences, a.solved[pairs.a], b.solved[pairs.b], pairs.units)


def met_by_mean(sample: Sample) -> bool:
    """Whether predicting the mean of the training rows already meets the target."""
    error = sample.arena.problem.mean.training.get(sample.arena.stop.metric)
    return error is not None and sample.target is not None and bool(error <= sample.target)


def met_at_start(sample: Sample) -> int:
    """How many runs met the target before any training."""
    return int((sample.solved & (sample.iterations == 0)).sum())


def too_loose(sample: Sample) -> bool:
    return met_by_mean(sample) or 2 * met_at_start(sample) > len(sample)


def compare(family: Family, cost: Cost, size: int | None = None) -> list[Comparison]:
    """Test the family's pairs. `size` is that of a larger family to correct for, if these are only part of it."""
    contests = {pair: found for pair in family.pairs if (found := contest(*pair, cost)) is not None}
    raw = [each.differences.p() for each in contests.values()]
    size = size or len(raw)
    return [
        _comparison(*pair, cost, contests[pair], p, p_holm, size, family.pairs[pair])
        for pair, p, p_holm in zip(contests, raw, holm(raw, size), strict=True)
    ]


def _in_cpu_time(a: Sample, b: Sample) -> Differences | None:
    """A busy machine holds up long runs more than short ones. None unless it was busy."""
    if all(each.waiting.sum() <= BUSY * each.seconds.sum() for each in (a, b)):
        return None
    a, b = (replace(each, seconds=each.seconds - each.waiting) for each in (a, b))
    quiet = contest(a, b, "seconds")
    return None if quiet is None else quiet.differences


def _cut_short(faster: Sample, slower: Sample) -> bool:
    """The cap counts iterations, so it can stop a cheap method before it has had as much time as its rival needed."""
    found = contest(faster, slower, "seconds", lenient=True) if (slower.status == "capped").any() else None
    return found is not None and (found.differences.values.mean() <= 0 or found.differences.p() >= ALPHA)


def _comparison(
    a: Sample, b: Sample, cost: Cost, found: Contest, p: float, p_holm: float, size: int, group: str
) -> Comparison:
    differences = found.differences
    reached_a, reached_b = int(found.solved_a.sum()), int(found.solved_b.sum())
    speedup = differences.mean().exp() if reached_a + reached_b else Estimate()
    p_success = success_test(found.solved_a, found.solved_b, found.units)
    faster, slower, lead = (a, b, reached_a - reached_b) if speedup.value > 1 else (b, a, reached_b - reached_a)
    quiet = _in_cpu_time(a, b) if cost == "seconds" and reached_a + reached_b else None
    cpu_speedup = math.nan if quiet is None else math.exp(quiet.values.mean())
    outcome: Outcome
    if not len(differences.values):
        outcome = "not paired"
    elif not reached_a + reached_b:
        outcome = "neither reached the target"
    elif too_loose(a) or too_loose(b):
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
    elif cost == "seconds" and _cut_short(faster, slower):
        outcome = "cap too short"
    elif quiet is not None and (quiet.p() >= ALPHA or (cpu_speedup > 1) != (speedup.value > 1)):
        outcome = "machine too busy"
    else:
        outcome = "faster"
    mostly_unsolved = 2 * min(reached_a, reached_b) < len(found.solved_a)
    return Comparison(
        a.arena.label,
        a.label,
        b.label,
        cost,
        *speedup,
        p,
        p_holm,
        capped=min(reached_a, reached_b) < len(found.solved_a),
        unit=differences.unit,
        n=len(differences.values),
        pairs=len(found.solved_a),
        reached_a=reached_a,
        reached_b=reached_b,
        p_success=p_success,
        detectable=math.nan if mostly_unsolved and differences.enough(size) else differences.detectable(size),
        cpu_speedup=cpu_speedup,
        winner=faster.label if outcome == "faster" else "",
        outcome=outcome,
        group=group,
    )
