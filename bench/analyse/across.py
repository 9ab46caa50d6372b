"""Across arenas: performance profiles and ranks, from each configuration's expected running time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.analyse.estimates import ALPHA
from bench.analyse.findings import Findings
from bench.analyse.paired import fewest_restarts, holm, sign_flip_test, signed_ranks
from bench.costs import COSTS, Cost

FEWEST_PROBLEMS = 10


class ProfilePoint(NamedTuple):
    """A corner of a performance profile. Each starts at ratio 1, and ends at the largest finite ratio of its cost."""

    configuration: str
    cost: str
    ratio: float
    share: float  # of the arenas, where its ERT is within `ratio` of the arena's best


class Rank(NamedTuple):
    """By ERT over two or more arenas, for a configuration that is in all of them. The best comes first."""

    configuration: str
    cost: str
    arenas: int
    problems: int
    mean_rank: float
    wins: int  # arenas where it is cheapest
    solved: int  # arenas with a success
    p_friedman: float  # the same in each row of a cost; NaN below ten problems, where ranks only describe
    against: str  # the first row, or the baseline if the problems are too few to correct for all pairs
    p_holm: float  # Wilcoxon's test against that one; NaN unless Friedman's test is significant


def problems_for_all_pairs(configurations: int) -> int:
    return fewest_restarts(math.comb(configurations, 2))


def profiles(findings: list[Findings]) -> Iterator[ProfilePoint]:
    for cost, ratios in _ratios_to_best(findings):
        values = ratios.to_numpy(dtype=float)
        largest = values[np.isfinite(values)].max(initial=1)
        for label, own in zip(ratios.columns, values.T, strict=True):
            for ratio in np.unique([1, *own[np.isfinite(own)], largest]):
                yield ProfilePoint(label, cost.name, ratio=float(ratio), share=float((own <= ratio).mean()))


def ranks(findings: list[Findings]) -> Iterator[Rank]:
    for cost, ratios in _ratios_to_best(findings):
        # Arenas on one problem are not independent evidence, so each problem counts once.
        by_problem = ratios.rank(axis="columns").groupby(level=0).mean()
        order = by_problem.mean().sort_values(kind="stable")
        # The data choose the leader, so its tests are corrected for every pair. The plan chooses the baseline.
        against, size = order.index[0], math.comb(len(order), 2)
        if len(by_problem) < problems_for_all_pairs(len(order)):
            baseline = findings[0].family.groups[0].baseline.label
            against, size = baseline if baseline in ratios else ratios.columns[0], len(order) - 1
        p_friedman, p_holm = _tests(by_problem, against, size)
        for label, mean_rank in order.items():
            yield Rank(
                configuration=label,
                cost=cost.name,
                arenas=len(ratios),
                problems=len(by_problem),
                mean_rank=mean_rank,
                wins=int((ratios[label] == 1).sum()),
                solved=int((ratios[label] < math.inf).sum()),
                p_friedman=p_friedman,
                against=against,
                p_holm=p_holm.get(label, math.nan),
            )


def _ratios_to_best(findings: list[Findings]) -> Iterator[tuple[Cost, pd.DataFrame]]:
    """ERT over the arena's best: a row for each arena, under its problem, and a column for each configuration."""
    telling = [found for found in findings if not found.too_loose]
    for name, cost in COSTS.items():
        rows = [{label: row.costs[name].ert.value for label, row in found.summary.items()} for found in telling]
        ert = pd.DataFrame(rows, index=[found.arena.problem.name for found in telling])
        ert = ert.dropna(how="all").dropna(axis="columns").clip(lower=cost.least)
        if min(ert.shape) > 1:
            yield cost, ert.div(ert.min(axis="columns").to_numpy(), axis="index").fillna(math.inf)


def _tests(by_problem: pd.DataFrame, against: str, size: int) -> tuple[float, dict[str, float]]:
    """Friedman's test, and then one column against each of the others."""
    if len(by_problem) < FEWEST_PROBLEMS:
        return math.nan, {}
    gaps = by_problem.drop(columns=against).sub(by_problem[against], axis="index")
    if not gaps.to_numpy().any():
        return 1.0, {}

    from scipy import stats

    # Wilcoxon's test. SciPy's exact one ignores ties, which ranks are full of.
    raw = [sign_flip_test(signed_ranks(each)) for each in gaps.to_numpy().T]
    overall = float(stats.friedmanchisquare(*by_problem.to_numpy().T).pvalue) if len(raw) > 1 else raw[0]
    return overall, dict(zip(gaps.columns, holm(raw, size), strict=True)) if overall < ALPHA else {}
