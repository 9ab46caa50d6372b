"""What tuning chose, and how cost depends on each hyperparameter."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bench.analyse.estimates import median
from bench.analyse.sample import Columns, Sample, final_errors
from bench.records import Range

EDGE = 0.1


class Tuned(NamedTuple):
    """A row of `Analysis.tuning`."""

    arena: str
    configuration: str
    algorithm: str
    hyperparameter: str
    low: float
    high: float
    scale: str
    trials: int
    restarts: int
    repeats: int
    winner: float
    winner_min: float
    winner_max: float
    at_low: int
    at_high: int
    edge: str


class Point(NamedTuple):
    """A row of `Analysis.sensitivity`."""

    arena: str
    algorithm: str
    mode: str
    hyperparameter: str
    scale: str
    value: float
    source: str
    configuration: str
    series: str
    measure: str
    result: float
    cap: int
    solved: float
    winner: bool


def winners(sample: Sample) -> Iterator[Tuned]:
    configuration, tuning = sample.configuration, sample.configuration.tuning
    if tuning is None or not configuration.winners:
        return
    for search in tuning.ranges:
        values = [float(each[search.name]) for each in configuration.winners]
        places = [_place(value, search) for value in values]
        at_low, at_high = sum(each <= EDGE for each in places), sum(each >= 1 - EDGE for each in places)
        edge = "" if 2 * max(at_low, at_high) < len(values) else "low" if at_low > at_high else "high"
        names = sample.arena.label, sample.label, configuration.algorithm, search.name
        budget = tuning.trials, tuning.restarts, tuning.repeats
        chosen = median(np.array(values)).value, min(values), max(values)
        yield Tuned(*names, search.low, search.high, search.scale, *budget, *chosen, at_low, at_high, edge)


def trial_points(sample: Sample) -> Iterator[Point]:
    configuration, trials = sample.configuration, sample.trials
    if configuration.tuning is None:
        return
    by_trial = defaultdict(list)
    for row, key in enumerate(zip(trials["repeat"].tolist(), trials["trial"].tolist(), strict=True)):
        by_trial[key].append(row)
    for (repeat, _), rows in sorted(by_trial.items()):
        values = json.loads(trials["hyperparameters"][rows[0]])
        won = bool(configuration.winners) and configuration.winners[int(repeat)].items() <= values.items()
        outcome = _trial_outcome(sample, trials, rows)
        for search in configuration.tuning.ranges:
            names = sample.arena.label, configuration.algorithm, configuration.mode, search.name
            yield Point(*names, search.scale, values[search.name], "tuning", sample.label, sample.label, *outcome, won)


def swept_points(samples: list[Sample]) -> Iterator[Point]:
    """A line for each set of configurations that differ in one hyperparameter alone."""
    lines = defaultdict(list)
    for sample in filter(len, samples):
        each = sample.configuration
        for name in each.hyperparameters:
            others = tuple((key, value) for key, value in sorted(each.hyperparameters.items()) if key != name)
            settings = (("batch_size", each.batch_size), ("shuffle", each.shuffle), ("tuning", each.tuning))
            lines[name, each.algorithm, each.mode, settings + others].append(sample)
    kept = {key: members for key, members in lines.items() if len(members) > 1}
    seen: dict[tuple[str, str, str], set[object]] = defaultdict(set)
    for name, algorithm, mode, fixed in kept:
        seen[name, algorithm, ""].add(mode)
        for key, value in fixed:
            seen[name, algorithm, key].add(value)
    for (name, algorithm, mode, fixed), members in kept.items():
        differing: list[str] = [mode] if len(seen[name, algorithm, ""]) > 1 else []
        for key, value in fixed:
            if len(seen[name, algorithm, key]) > 1 and value is not None:
                differing.append("tuned" if key == "tuning" else f"{key}={value}")
        series = f"{algorithm} ({', '.join(differing)})" if differing else algorithm
        values = [each.configuration.hyperparameters[name] for each in members]
        scale = "log" if min(values) > 0 and max(values) >= 10 * min(values) else "linear"
        for value, sample in sorted(zip(values, members, strict=True), key=lambda pair: pair[0]):
            place = (sample.arena.label, algorithm, mode, name, scale, value, "sweep", sample.label, series)
            yield Point(*place, *_sample_outcome(sample), False)


def _trial_outcome(sample: Sample, trials: Columns, rows: list[int]) -> tuple[str, float, int, float]:
    """Tuning stops a losing trial early, so its cap is its own."""
    stop, caps = sample.arena.stop, trials["max_iterations"][rows]
    if stop.target is None:
        errors = final_errors({name: trials[name][rows] for name in (stop.metric, "status")}, stop.metric)
        return "error", median(errors).value, int(caps.max()), math.nan
    status = trials["status"][rows]
    caps = np.where((status == "diverged") | (status == "stalled"), stop.max_iterations, caps)
    costs = np.where(status == "reached", trials["iterations"][rows], caps)
    return (
        "iterations",
        float(costs.mean()) if "reached" in status else math.inf,
        int(caps.max()),
        float((status == "reached").mean()),
    )


def _sample_outcome(sample: Sample) -> tuple[str, float, int, float]:
    if sample.target is None:
        return "error", median(sample.errors(sample.arena.stop.metric)).value, sample.cap, math.nan
    costs = np.where(sample.solved, sample.iterations, sample.cap)
    return (
        "iterations",
        float(costs.mean()) if sample.solved.any() else math.inf,
        sample.cap,
        float(sample.solved.mean()),
    )


def _place(value: float, search: Range) -> float:
    """Where a value lies in its range, from 0 to 1."""
    points = np.array([search.low, value, search.high], dtype=float)
    if search.scale != "linear":
        # A whole-number winner may have been rounded to the very end of the scale.
        with np.errstate(divide="ignore"):
            points = np.log(points if search.scale == "log" else 1 - points)
    return float((points[1] - points[0]) / (points[2] - points[0]))
