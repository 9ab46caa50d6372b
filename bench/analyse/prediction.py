"""Final errors: how well the networks predict, which is a separate question from how soon they were trained."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from bench.analyse.comparisons import inverse, pairing
from bench.analyse.estimates import ALPHA, median
from bench.analyse.family import Family
from bench.analyse.paired import Differences, holm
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

    def seen_from(self, label: str) -> ErrorTest:
        """The same test with `label` as `a`."""
        if label == self.a:
            return self
        ratio, low, high = map(inverse, (self.ratio, self.ratio_high, self.ratio_low))
        return self._replace(a=self.b, b=self.a, ratio=ratio, ratio_low=low, ratio_high=high)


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
    accuracies = np.nan_to_num(sample.errors(column(rows, "accuracy")), posinf=0)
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
        accuracy=median(accuracies).value if problem.classification else math.nan,
        mean_accuracy=_measure(mean, "accuracy"),
        linear_accuracy=_measure(linear, "accuracy"),
    )


def compare_errors(arena: Arena, family: Family, rows: Rows) -> list[ErrorTest]:
    metric, size = metric_on(arena, rows), len(family.pairs)
    found = [_log_ratios(a, b, column(rows, metric)) for a, b in family.pairs]
    raw = [each.p() for each in found]
    tests = []
    for ((a, b), group), differences, p, p_holm in zip(family.pairs.items(), found, raw, holm(raw), strict=True):
        ratio = differences.mean().exp()
        shown = p_holm < ALPHA and (differences.enough(size) or not differences.by_repeat)
        winner = (a if ratio.value > 1 else b).label if shown else ""
        figures = (*ratio, p, p_holm, differences.unit, len(differences.values), differences.detectable(size))
        tests.append(ErrorTest(arena.label, a.label, b.label, group, rows, metric, *figures, winner))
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


def _log_ratios(a: Sample, b: Sample, name: str) -> Differences:
    pairs = pairing(a, b)
    errors = np.array([a.errors(name)[pairs.a], b.errors(name)[pairs.b]])
    finite = errors[np.isfinite(errors) & (errors > 0)]
    # As with seconds, a diverged run takes the worst that was seen, and here a little more, so that it never ties.
    worst, least = (2 * finite.max(), finite.min() / 2) if len(finite) else (2.0, 1.0)
    of_a, of_b = np.log(np.clip(errors, least, worst))
    # Errors that agree to nine digits are the same minimum.
    return Differences.of(np.round(of_b - of_a, 9), pairs.units)
