"""The predictors that need no network, as one list, and the measures in which a network is weighed against them."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from bench.records import Arena, ProblemFacts, Reference
from bench.records.facts import ReferenceKind
from mlp import MEASURES

Rows = Literal["heldout", "validation", "training"]

# A linear network converges to the least-squares fit, and must not beat it by rounding.
_CLEARLY = 1 - 1e-6


class Rival(NamedTuple):
    name: str  # as in a sentence
    kind: ReferenceKind
    error: float


class ReferenceRow(NamedTuple):
    """A reference of an arena, on the rows and in the measures of `Prediction`. The lowest error comes first."""

    arena: str
    reference: str
    kind: ReferenceKind
    rows: Rows
    metric: str
    error: float
    plain_metric: str
    plain_error: float


def reference_errors(problem: ProblemFacts, rows: Rows, metric: str) -> list[Rival]:
    """Of those that have one, the best first."""
    found = (Rival(name, kind, score(each, rows, metric)) for name, kind, each in problem.references)
    return sorted((each for each in found if math.isfinite(each.error)), key=lambda each: sign(metric) * each.error)


def reference_rows(arena: Arena) -> Iterator[ReferenceRow]:
    rows = judged_rows(arena)
    metric, plain = metric_on(arena, rows), plain_metrics(arena)[0]
    in_plain = {each.name: each.error for each in reference_errors(arena.problem, rows, plain)}
    for name, kind, error in reference_errors(arena.problem, rows, metric):
        yield ReferenceRow(arena.label, name, kind, rows, metric, error, plain, in_plain.get(name, math.nan))


def score(reference: Reference, rows: Rows, metric: str) -> float:
    value = getattr(reference, rows).get(metric)
    return math.nan if value is None else float(value)


def beats(error: float, rival: float, metric: str) -> bool:
    return bool(error < _CLEARLY * rival if sign(metric) > 0 else rival < _CLEARLY * error)


@cache
def sign(metric: str) -> int:
    """1 if less is better, else -1. That shows in how the measure scores right outputs and wrong ones."""
    classes = np.eye(2)
    right, wrong = MEASURES[metric].function(np.array([0.1 + 0.8 * classes, 0.9 - 0.8 * classes]), classes)
    return -1 if wrong < right else 1


def judged_rows(arena: Arena) -> Rows:
    return "heldout" if arena.problem.heldout_rows else "training"


def metric_on(arena: Arena, rows: Rows) -> str:
    """The stop metric, unless that is undefined on those rows."""
    return arena.stop.metric if math.isfinite(score(arena.problem.mean, rows, arena.stop.metric)) else always_defined()


def plain_metrics(arena: Arena) -> list[str]:
    """The measures that need no explaining: one in the data's own units, or those for classes. The first decides."""
    if arena.problem.classification:
        # The first release stored accuracy alone, and only probabilities have a log loss.
        names = [each for each in class_measures() if math.isfinite(score(arena.problem.linear, "training", each))]
        names = [each for each in names if each != "log_loss" or arena.network.output == "softmax"]
        if names:
            return [each for each in names if sign(each) > 0] or names
    return [always_defined() if MEASURES[arena.stop.metric].unit else arena.stop.metric]


def class_measures() -> list[str]:
    return [name for name, each in MEASURES.items() if each.classes_only]


def always_defined() -> str:
    return next(name for name, each in MEASURES.items() if each.metric and not each.undefined)
