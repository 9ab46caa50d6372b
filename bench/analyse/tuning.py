"""What tuning chose, and how cost depends on each hyperparameter."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bench.analyse.estimates import median
from bench.analyse.sample import Columns, Sample, final_errors
from bench.records import Range

EDGE = 0.1


class Tuned(NamedTuple):
    """One row for each tuned configuration and hyperparameter."""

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
    winner: float  # the median of the repeats' winning values
    winner_min: float
    winner_max: float
    at_low: int  # how many repeats' winners lie in the lowest tenth of the range, on its scale
    at_high: int
    edge: str  # "low" or "high" if at least half of them do, else ""


class Result(NamedTuple):
    measure: str  # "iterations": the restricted mean, up to `cap`. "error": the median, for a fixed budget
    result: float  # infinite if no run was solved, or if the median one diverged
    cap: int
    solved: float  # a share of the runs; below 1, `result` is a lower bound


class Point(NamedTuple):
    """Cost at one value of a hyperparameter."""

    arena: str
    algorithm: str
    mode: str
    hyperparameter: str
    scale: str
    value: float
    source: str  # "tuning": a trial, while the other hyperparameters vary too. "sweep": a configuration
    configuration: str
    series: str  # rows to join by a line: a name for what stays the same while the value varies
    outcome: Result
    winner: bool  # a repeat's winning trial


def winners(sample: Sample) -> Iterator[Tuned]:
    configuration, tuning = sample.configuration, sample.configuration.tuning
    if tuning is None or not configuration.tuned:
        return
    for search in tuning.ranges:
        values = [float(each[search.name]) for each in configuration.tuned[0].winners]
        places = [_place(value, search) for value in values]
        at_low, at_high = sum(each <= EDGE for each in places), sum(each >= 1 - EDGE for each in places)
        yield Tuned(
            arena=sample.arena.label,
            configuration=sample.label,
            algorithm=configuration.algorithm,
            hyperparameter=search.name,
            low=search.low,
            high=search.high,
            scale=search.scale,
            trials=tuning.trials,
            restarts=tuning.restarts,
            repeats=tuning.repeats,
            winner=median(np.array(values)).value,
            winner_min=min(values),
            winner_max=max(values),
            at_low=at_low,
            at_high=at_high,
            edge="" if 2 * max(at_low, at_high) < len(values) else "low" if at_low > at_high else "high",
        )


def points(samples: list[Sample]) -> list[Point]:
    return [*(point for sample in samples for point in _trial_points(sample)), *_swept_points(samples)]


def _point(sample: Sample, name: str, **cells: Any) -> Point:
    each = sample.configuration
    return Point(sample.arena.label, each.algorithm, each.mode, name, configuration=sample.label, **cells)


def _trial_points(sample: Sample) -> Iterator[Point]:
    configuration, trials = sample.configuration, sample.trials
    if configuration.tuning is None:
        return
    by_trial = defaultdict(list)
    for row, key in enumerate(zip(trials["repeat"].tolist(), trials["trial"].tolist(), strict=True)):
        by_trial[key].append(row)
    for (repeat, _), rows in sorted(by_trial.items()):
        values = json.loads(trials["hyperparameters"][rows[0]])
        won = bool(configuration.tuned) and configuration.tuned[0].winners[int(repeat)].items() <= values.items()
        outcome = _result(sample, {name: column[rows] for name, column in trials.items()}, sample.arena.stop.target)
        trial = {"source": "tuning", "series": sample.label, "outcome": outcome, "winner": won}
        for search in configuration.tuning.ranges:
            yield _point(sample, search.name, scale=search.scale, value=values[search.name], **trial)


def _swept_points(samples: list[Sample]) -> Iterator[Point]:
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
            line = {"source": "sweep", "series": series, "scale": scale, "winner": False}
            yield _point(sample, name, value=value, outcome=_result(sample, sample.runs, sample.target), **line)


def _result(sample: Sample, runs: Columns, target: float | None) -> Result:
    """Tuning stops a losing trial early, so its cap is its own."""
    solved, caps = runs["status"] == "reached", runs["max_iterations"]
    if target is None:
        return Result("error", median(final_errors(runs, sample.arena.stop.metric)).value, int(caps.max()), math.nan)
    caps = np.where(np.isin(runs["status"], ("diverged", "stalled")), sample.cap, caps)
    mean = float(np.where(solved, runs["iterations"], caps).mean()) if solved.any() else math.inf
    return Result("iterations", mean, int(caps.max()), float(solved.mean()))


def _place(value: float, search: Range) -> float:
    """Where a value lies in its range, from 0 to 1."""
    points = np.array([search.low, value, search.high], dtype=float)
    if search.scale != "linear":
        # A whole-number winner may have been rounded to the very end of the scale.
        with np.errstate(divide="ignore"):
            points = np.log(points if search.scale == "log" else 1 - points)
    return float((points[1] - points[0]) / (points[2] - points[0]))
