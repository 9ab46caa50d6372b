"""Final errors: how well the networks predict, which is a separate question from how soon they were trained."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from bench.analyse.comparisons import inverse, pairing
from bench.analyse.estimates import ALPHA, Estimate, median
from bench.analyse.family import Family
from bench.analyse.paired import Differences, holm, signed_ranks
from bench.analyse.sample import Sample
from bench.records import Arena, Score

Rows = Literal["heldout", "training"]

# A linear network converges to the least-squares fit, and must not beat it by rounding.
_CLEARLY = 1 - 1e-6


class Prediction(NamedTuple):
    """A row of `Analysis.prediction`."""

    arena: str
    configuration: str
    runs: int
    rows: Rows
    metric: str
    error: float
    error_low: float
    error_high: float
    mean_error: float
    linear_error: float
    beats_mean: bool
    beats_linear: bool
    accuracy: float
    mean_accuracy: float
    linear_accuracy: float


class ErrorTest(NamedTuple):
    """A row of `Analysis.errors`."""

    arena: str
    a: str
    b: str
    group: str
    rows: Rows
    metric: str
    ratio: float
    ratio_low: float
    ratio_high: float
    p: float
    p_holm: float
    unit: str
    n: int
    detectable: float
    winner: str
    pairs: int
    diverged_a: int
    diverged_b: int

    def seen_from(self, label: str) -> ErrorTest:
        """The same test with `label` as `a`."""
        if label == self.a:
            return self
        ratio, low, high = map(inverse, (self.ratio, self.ratio_high, self.ratio_low))
        turned = self._replace(a=self.b, b=self.a, diverged_a=self.diverged_b, diverged_b=self.diverged_a)
        return turned._replace(ratio=ratio, ratio_low=low, ratio_high=high)


class BestRun(NamedTuple):
    best_run: str
    best_run_by: str
    best_run_configuration: str
    best_run_error: float


def metric_on(arena: Arena, rows: Rows) -> str:
    defined = getattr(arena.problem.mean, rows).get(arena.stop.metric) is not None
    return arena.stop.metric if defined else "rmse"


def column(rows: str, measure: str) -> str:
    return measure if rows == "training" else f"{rows}_{measure}"


def predict(sample: Sample) -> Prediction:
    problem = sample.arena.problem
    rows: Rows = "heldout" if problem.heldout_rows else "training"
    metric = metric_on(sample.arena, rows)
    errors = sample.errors(column(rows, metric))
    error = median(errors, sample.units)
    worst = float(errors.max()) if len(errors) and math.isnan(error.high) else error.high
    mean, linear = getattr(problem.mean, rows), getattr(problem.linear, rows)
    accuracies = sample.errors(column(rows, "accuracy"))
    accuracy = median(np.where(accuracies == math.inf, -math.inf, accuracies)).value
    return Prediction(
        sample.arena.label,
        sample.label,
        len(sample),
        rows,
        metric,
        *error,
        mean_error=_measure(mean, metric),
        linear_error=_measure(linear, metric),
        beats_mean=worst < _CLEARLY * _measure(mean, metric),
        beats_linear=worst < _CLEARLY * _measure(linear, metric),
        accuracy=accuracy if math.isfinite(accuracy) else math.nan,
        mean_accuracy=_measure(mean, "accuracy"),
        linear_accuracy=_measure(linear, "accuracy"),
    )


def compare_errors(arena: Arena, family: Family, rows: Rows) -> list[ErrorTest]:
    metric, size = metric_on(arena, rows), len(family.pairs)
    found = [_paired_errors(a, b, column(rows, metric)) for a, b in family.pairs]
    raw = [each[0].p() for each in found]
    tests = []
    for ((a, b), group), each, p, p_holm in zip(family.pairs.items(), found, raw, holm(raw), strict=True):
        differences, ranked, counts = each
        ratio = Estimate() if ranked else differences.mean().exp()
        shown = p_holm < ALPHA and (differences.enough(size) or not differences.by_repeat)
        winner = (a if differences.values.mean() > 0 else b).label if shown else ""
        detectable = math.nan if ranked and differences.enough(size) else differences.detectable(size)
        figures = (*ratio, p, p_holm, differences.unit, len(differences.values), detectable)
        tests.append(ErrorTest(arena.label, a.label, b.label, group, rows, metric, *figures, winner, *counts))
    return tests


def best_run(samples: list[Sample]) -> BestRun:
    """Held-out rows take no part in the choice, so that their error stays an honest estimate."""
    arena = samples[0].arena
    rows = "validation" if arena.problem.validation_rows else "training"
    stated = column(rows, arena.stop.metric)
    for chosen_by in (stated, column(rows, "rmse")):
        lowest = [float(each.errors(chosen_by).min(initial=math.inf)) for each in samples]
        if math.isfinite(min(lowest)):
            sample = samples[lowest.index(min(lowest))]
            run = sample.errors(chosen_by).argmin()
            return BestRun(sample.stored["run"][run], rows, sample.label, float(sample.stored[stated][run]))
    return BestRun("", rows, "", math.nan)


def _measure(score: Score, name: str) -> float:
    value = score.get(name)
    return math.nan if value is None else float(value)


def _paired_errors(a: Sample, b: Sample, name: str) -> tuple[Differences, bool, tuple[int, int, int]]:
    """Differences of log errors; whether they are ranks instead; and the pairs, with how many of each side diverged."""
    pairs = pairing(a, b)
    of_a, of_b = a.errors(name)[pairs.a], b.errors(name)[pairs.b]
    with np.errstate(divide="ignore", invalid="ignore"):
        # Errors that agree to nine digits are the same minimum.
        logs = np.where(of_a == of_b, 0, np.round(np.log(of_b) - np.log(of_a), 9))
    counts = len(logs), int(np.isinf(of_a).sum()), int(np.isinf(of_b).sum())
    # A diverged run, or an error of exactly 0, has a place in the order but gives no ratio.
    ranked = bool(any(counts[1:]) or np.isinf(logs).any())
    return Differences.of(signed_ranks(logs) if ranked else logs, pairs.units), ranked, counts
