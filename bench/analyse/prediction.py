"""Final errors: how well the networks predict, which is a separate question from how soon they were trained."""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np

from bench.analyse.estimates import ALPHA, Estimate, median
from bench.analyse.evidence import pairing
from bench.analyse.family import Family
from bench.analyse.paired import Differences, holm, signed_ranks
from bench.analyse.references import (
    Rival,
    beats,
    class_measures,
    judged_rows,
    metric_on,
    plain_metrics,
    reference_errors,
    score,
    sign,
)
from bench.analyse.references import Rows as Rows
from bench.analyse.sample import Sample
from bench.records import error_column

MEMORISED = 5  # held-out error over training error, each as a share of the error of predicting the mean


class ClassScore(NamedTuple):
    value: float  # the networks' median; NaN for a regression, or if most diverged
    mean: float
    linear: float


class Prediction(NamedTuple):
    """How well a configuration's networks predict, beside the references."""

    arena: str
    configuration: str
    runs: int
    rows: Rows  # "training" where the problem holds none out
    metric: str  # the stop metric, unless that is undefined on those rows
    error: Estimate  # the median over runs, where a diverged one counts as infinity
    mean_error: float  # of predicting the training mean
    linear_error: float  # of a least-squares fit, or of logistic regression
    beats_mean: bool  # the whole interval, or with too few runs for one every run, is below that error
    beats_linear: bool
    classes: Annotated[dict[str, ClassScore], class_measures]
    logistic: bool
    beats_references: bool  # the same holds of every reference, the naive forecasts too
    plain_metric: str  # in the data's own units, or for classes
    plain_error: Estimate
    reference: str  # the best one in `plain_metric`
    reference_error: float


class BestPrediction(NamedTuple):
    row: Prediction  # the one with the lowest median held-out error
    rivals: list[Rival]  # the references, the best first
    unbeaten: list[Rival]  # those that no configuration is shown to beat
    lowest_run: float  # the lowest held-out error of any single run
    memorised_error: float | None  # its error on the training rows, if that is far lower


class ErrorTest(NamedTuple):
    """A paired test of final errors, for the same pairs as `Comparison`, which explains the other columns."""

    arena: str
    a: str
    b: str
    group: str
    rows: Rows  # "heldout"; and for a fixed budget those of `stop.rows`
    metric: str
    ratio: Estimate  # geometric mean of b's error over a's. NaN if any run diverged, or had an error of 0 alone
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
        turned = self._replace(a=self.b, b=self.a, diverged_a=self.diverged_b, diverged_b=self.diverged_a)
        return self if label == self.a else turned._replace(ratio=self.ratio.inverse())


def predict(sample: Sample) -> Prediction:
    arena, problem, rows = sample.arena, sample.arena.problem, judged_rows(sample.arena)
    metric, plain = metric_on(arena, rows), plain_metrics(arena)[0]
    errors = sample.errors(error_column(rows, metric))
    error, worst = median(errors, sample.units), worst_score(sample, rows, metric)
    mean, linear = score(problem.mean, rows, metric), score(problem.linear, rows, metric)
    rival = next(iter(reference_errors(problem, rows, plain)), Rival("", "constant", math.nan))
    return Prediction(
        arena=arena.label,
        configuration=sample.label,
        runs=len(sample),
        rows=rows,
        metric=metric,
        error=error,
        mean_error=mean,
        linear_error=linear,
        beats_mean=beats(worst, mean, metric),
        beats_linear=beats(worst, linear, metric),
        classes={
            name: ClassScore(
                value if math.isfinite(value := median_score(sample, rows, name).value) else math.nan,
                score(problem.mean, rows, name),
                score(problem.linear, rows, name),
            )
            for name in class_measures()
        },
        logistic=problem.logistic,
        beats_references=all(beats(worst, each.error, metric) for each in reference_errors(problem, rows, metric)),
        plain_metric=plain,
        plain_error=median_score(sample, rows, plain),
        reference=rival.name,
        reference_error=rival.error,
    )


def median_score(sample: Sample, rows: Rows, metric: str) -> Estimate:
    """A diverged run ranks worst, at whichever end of the measure that is."""
    scores = sample.errors(error_column(rows, metric))
    return median(np.where(scores == math.inf, sign(metric) * math.inf, scores), sample.units)


def worst_score(sample: Sample, rows: Rows, metric: str) -> float:
    """The top of the median's interval, or with too few runs for one, the worst run."""
    errors = sample.errors(error_column(rows, metric))
    high = median(errors, sample.units).high
    return float(errors.max()) if len(errors) and math.isnan(high) else high


def best_prediction(samples: list[Sample], rows: list[Prediction]) -> BestPrediction | None:
    """None if no rows are held out, or if most runs of every configuration diverged."""
    problem = samples[0].arena.problem
    scored = [row for row in rows if math.isfinite(row.error.value)]
    if not (scored and problem.heldout_rows):
        return None
    best = min(scored, key=lambda row: row.error.value)
    fitted = median(samples[rows.index(best)].errors(best.metric)).value
    # With validation rows the held-out error is not that of the weights that gave the training error.
    poor = not (problem.validation_rows or best.error.value <= best.linear_error)
    scaled = best.error.value * score(problem.mean, "training", best.metric)
    errors = np.concatenate([each.errors(error_column("heldout", best.metric)) for each in samples])
    worst = [worst_score(each, "heldout", best.metric) for each in samples]
    rivals = reference_errors(problem, "heldout", best.metric)
    return BestPrediction(
        row=best,
        rivals=rivals,
        unbeaten=[each for each in rivals if not any(beats(own, each.error, best.metric) for own in worst)],
        lowest_run=float(errors.min()),
        memorised_error=fitted if poor and scaled > MEMORISED * fitted * best.mean_error else None,
    )


def median_errors(samples: list[Sample], rows: Rows) -> dict[str, float]:
    return {each.label: median(each.errors(error_column(rows, metric_on(each.arena, rows)))).value for each in samples}


def compare_errors(family: Family, rows: Rows) -> list[ErrorTest]:
    size = len(family.pairs)
    tests = [
        error_test(a, b, rows, metric_on(a.arena, rows), size, (a.label, b.label), group)
        for (a, b), group in family.pairs.items()
    ]
    return [
        test._replace(p_holm=p_holm, winner=test.winner if p_holm < ALPHA else "")
        for test, p_holm in zip(tests, holm([test.p for test in tests]), strict=True)
    ]


def error_test(
    a: Sample, b: Sample, rows: Rows, metric: str, size: int, names: tuple[str, str], group: str = ""
) -> ErrorTest:
    """One of `size` tests, before Holm's correction: its `winner` is that of the two `names` which would win."""
    pairs = pairing(a, b)
    of_a, of_b = a.errors(error_column(rows, metric))[pairs.a], b.errors(error_column(rows, metric))[pairs.b]
    with np.errstate(divide="ignore", invalid="ignore"):
        # Errors that agree to nine digits are the same minimum.
        logs = np.where(of_a == of_b, 0, np.round(np.log(of_b) - np.log(of_a), 9))
    # A diverged run, or an error of exactly 0, has a place in the order but gives no ratio.
    ranked = np.isinf([of_a, of_b, logs]).any()
    differences = Differences.of(signed_ranks(logs) if ranked else logs, pairs.units)
    enough, crashed = differences.enough(size), a.configuration.crashed or b.configuration.crashed
    return ErrorTest(
        arena=a.arena.label,
        a=names[0],
        b=names[1],
        group=group,
        rows=rows,
        metric=metric,
        ratio=Estimate() if ranked else differences.mean().exp(),
        p=differences.p(),
        p_holm=math.nan,
        unit=differences.unit,
        n=len(differences.values),
        detectable=math.nan if ranked and enough else differences.detectable(size),
        winner=names[0 if differences.values.sum() > 0 else 1]
        if (enough or not differences.by_repeat) and not crashed
        else "",
        pairs=len(logs),
        diverged_a=int(np.isinf(of_a).sum()),
        diverged_b=int(np.isinf(of_b).sum()),
    )
