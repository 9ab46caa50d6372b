"""One row for each configuration. No figure here describes the successes alone."""

import math
from collections import Counter

import numpy as np

from bench.analyse.analysis import COSTS, Cost
from bench.analyse.comparisons import commonest, log_iterations, log_seconds
from bench.analyse.estimates import Estimate, Flags, cost_per, median, success_rate, with_interval
from bench.analyse.family import Family
from bench.analyse.sample import Sample
from mlp import STATUSES

Row = dict[str, object]

_FIGURES = ("median", "restricted_mean", "ert")
SUMMARY = (
    *("arena", "configuration", "problem", "algorithm", "mode", "tuned", "runs", "missing", *STATUSES),
    *with_interval("success_rate"),
    *(column for cost in COSTS for figure in _FIGURES for column in with_interval(f"{figure}_{cost}")),
    *("ert_evaluations", "seconds_per_iteration", "median_error", "timed", "rank", "best", "baseline", "group"),
    "median_status",
)


def main_cpu(samples: list[Sample]) -> str:
    return commonest(np.concatenate([each.stored["cpu"] for each in samples]))


def counted(sample: Sample, cost: Cost, cpu: str) -> Flags:
    """The runs whose cost may stand beside that of the arena's other runs."""
    if cost == "iterations":
        return np.ones(len(sample), dtype=bool)
    return np.asarray((sample.stored["cpu"] == cpu) & sample.configuration.compiled)


def median_error(sample: Sample) -> float:
    return median(sample.errors(sample.arena.stop.metric)).value


def median_status(sample: Sample) -> str:
    """How the median run ended. A capped run might yet have reached the target, so it ranks before one that gave up."""
    ends = Counter(sample.status.tolist())
    if 2 * (ends["reached"] + ends["capped"]) < len(sample):
        return "diverged" if ends["diverged"] >= ends["stalled"] else "stalled"
    return "" if not len(sample) else "reached" if 2 * ends["reached"] >= len(sample) else "capped"


def ranking(samples: list[Sample], cost: Cost, cpu: str) -> list[Sample]:
    """Cheapest first, by the mean log cost that the tests use, and then by final error."""
    kept = {sample: counted(sample, cost, cpu) for sample in samples}
    longest = max(float(each.seconds[kept[each]].max(initial=0)) for each in samples)

    def key(sample: Sample) -> tuple[float, float]:
        if not kept[sample].any():
            return math.inf, math.inf
        logs = log_iterations(sample) if cost == "iterations" else log_seconds(sample, longest)
        # Rounded, so that samples of different sizes that solved nothing are told apart by their errors.
        return round(float(logs[kept[sample]].mean()), 12), median_error(sample)

    return sorted(samples, key=key)


def summarise(samples: list[Sample], family: Family, cpu: str) -> list[Row]:
    ranked = ranking(samples, "iterations", cpu)
    ranks = {sample: rank for rank, sample in enumerate(ranked, 1)}
    best = {sample.configuration.algorithm: sample for sample in reversed(ranked)}
    baselines = {group.baseline for group in family.groups}
    groups: dict[Sample, str] = {}
    for group in family.groups:
        groups |= {member: "" if member in groups else group.name for member in group.members}
    return [
        _describe(sample, cpu)
        | {
            "rank": ranks[sample],
            "best": best[sample.configuration.algorithm] is sample,
            "baseline": sample in baselines,
            "group": groups[sample],
        }
        for sample in samples
    ]


def _describe(sample: Sample, cpu: str) -> Row:
    configuration, status, timed = sample.configuration, sample.status, counted(sample, "seconds", cpu)
    done = sample.iterations[timed].sum()
    pace = float(sample.seconds[timed].sum() / done) if done else math.nan
    row: Row = {
        "arena": sample.arena.label,
        "configuration": sample.label,
        "problem": sample.arena.problem.name,
        "algorithm": configuration.algorithm,
        "mode": configuration.mode,
        "tuned": configuration.tuning is not None,
        "runs": len(sample),
        "missing": sample.missing,
        **{name: int((status == name).sum()) for name in STATUSES},
        "seconds_per_iteration": pace,
        "median_error": median_error(sample),
        "median_status": median_status(sample),
        "timed": bool(timed.any()),
    }
    if sample.target is None:
        return row
    row["ert_evaluations"] = cost_per(sample.evaluations, sample.solved).value
    estimates = {"success_rate": success_rate(sample.solved, sample.units)}
    # A run that gave up early is charged the time that its whole budget would have taken.
    at_cap = np.where(status == "capped", sample.seconds, np.fmax(sample.seconds, sample.cap * pace))
    for cost, spent, limit in zip(
        COSTS, (sample.iterations, sample.seconds), (np.array(sample.cap), at_cap), strict=True
    ):
        kept = counted(sample, cost, cpu)
        units = None if sample.units is None else sample.units[kept]
        restricted = cost_per(np.where(sample.solved, spent, limit)[kept], kept[kept], units)
        if cost == "iterations":
            restricted = Estimate(*np.minimum(restricted, sample.cap).tolist())
        estimates[f"median_{cost}"] = median(np.where(sample.solved, spent, np.inf)[kept], units)
        estimates[f"restricted_mean_{cost}"] = restricted
        estimates[f"ert_{cost}"] = cost_per(spent[kept], sample.solved[kept], units)
    for name, estimate in estimates.items():
        row.update(zip(with_interval(name), estimate, strict=True))
    return row
