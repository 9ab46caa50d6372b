"""The one run that is worth exporting, and how it predicts."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from bench.analyse.references import Rival, always_defined, beats, plain_metrics, reference_errors, sign
from bench.analyse.sample import Sample
from bench.records import error_column


class BestRun(NamedTuple):
    best_run: str  # the id of the run to export, or "" if none has a finite error
    best_run_by: str  # the rows that chose it: "validation" or "training"
    best_run_configuration: str
    best_run_error: float  # in the stop metric, on those rows


class RunError(NamedTuple):
    metric: str
    error: float
    rival: Rival  # the best reference in this measure


class Offered(NamedTuple):
    run: str
    configuration: str
    chosen_by: str
    errors: list[RunError]  # on the held-out rows, if there are any
    lost: list[RunError]  # those in which the reference wins


class Confused(NamedTuple):
    """A cell of the confusion matrix of an arena's best run, on the held-out rows or else the training rows."""

    arena: str
    actual: str
    predicted: str
    rows: int


def best_run(samples: list[Sample]) -> BestRun:
    """Held-out rows take no part in the choice, so that their error stays an honest estimate."""
    arena = samples[0].arena
    rows = "validation" if arena.problem.validation_rows else "training"
    stated = error_column(rows, arena.stop.metric)
    for chosen_by in (stated, error_column(rows, always_defined())):
        lowest = [float(each.errors(chosen_by).min(initial=math.inf)) for each in samples]
        if math.isfinite(min(lowest)):
            sample = samples[lowest.index(min(lowest))]
            run = sample.errors(chosen_by).argmin()
            return BestRun(sample.stored["run"][run], rows, sample.label, float(sample.stored[stated][run]))
    return BestRun("", rows, "", math.nan)


def offered(samples: list[Sample]) -> Offered | None:
    """The best run beside the best reference. None if no run has a finite error."""
    arena, best = samples[0].arena, best_run(samples)
    if not best.best_run:
        return None
    sample, place = _located(samples, best)
    errors = []
    for metric in plain_metrics(arena) if arena.problem.heldout_rows else ():
        own = float(sample.errors(error_column("heldout", metric))[place])
        for rival in reference_errors(arena.problem, "heldout", metric)[:1]:
            errors.append(RunError(metric, own if math.isfinite(own) else sign(metric) * math.inf, rival))
    lost = [each for each in errors if beats(each.rival.error, each.error, each.metric)]
    return Offered(best.best_run, sample.label, best.best_run_by, errors, lost)


def confusion(samples: list[Sample]) -> Iterator[Confused]:
    arena = samples[0].arena
    if arena.problem.classes and (best := best_run(samples)).best_run:
        sample, place = _located(samples, best)
        if (counts := sample.stored["confusion"][place]) is not None:
            for (actual, predicted), rows in zip(product(arena.problem.classes, repeat=2), counts, strict=True):
                yield Confused(arena.label, actual, predicted, int(rows))


def _located(samples: list[Sample], best: BestRun) -> tuple[Sample, int]:
    [sample] = (each for each in samples if each.label == best.best_run_configuration)
    return sample, list(sample.stored["run"]).index(best.best_run)
