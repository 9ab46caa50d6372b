"""Across arenas: performance profiles and ranks, from each configuration's expected running time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.analyse.analysis import Cost
from bench.analyse.estimates import ALPHA
from bench.analyse.paired import fewest_restarts, holm, sign_flip_test, signed_ranks

FEWEST_PROBLEMS = 10
PROFILES = ("configuration", "cost", "ratio", "share")


class Rank(NamedTuple):
    """A row of `Analysis.ranks`."""

    configuration: str
    cost: Cost
    arenas: int
    problems: int
    mean_rank: float
    wins: int
    solved: int
    p_friedman: float
    against: str
    p_holm: float


def ratios_to_best(summary: pd.DataFrame, cost: Cost) -> pd.DataFrame:
    """ERT over the arena's best: a row for each problem and arena, a column for each configuration found in all."""
    known = summary[summary[f"ert_{cost}"].notna()]
    if known["arena"].nunique() < 2:
        return pd.DataFrame()
    ert = known.pivot(index=["problem", "arena"], columns="configuration", values=f"ert_{cost}")
    ert = ert[known["configuration"].unique()].dropna(axis="columns")
    if ert.shape[1] < 2:
        return pd.DataFrame()
    ert = ert.clip(lower=1 if cost == "iterations" else 1e-9)
    return ert.div(ert.min(axis="columns"), axis="index").fillna(math.inf)


def profiles(ratios: pd.DataFrame, cost: Cost) -> Iterator[tuple[str, Cost, float, float]]:
    values = ratios.to_numpy(dtype=float)
    largest = values[np.isfinite(values)].max(initial=1)
    for label, own in zip(ratios.columns, values.T, strict=True):
        for ratio in np.unique([1, *own[np.isfinite(own)], largest]):
            yield label, cost, float(ratio), float((own <= ratio).mean())


def ranks(ratios: pd.DataFrame, cost: Cost, baseline: str) -> list[Rank]:
    if ratios.empty:
        return []
    # Arenas on one problem are not independent evidence, so each problem counts once.
    by_problem = ratios.rank(axis="columns").groupby(level="problem").mean()
    order = by_problem.mean().sort_values(kind="stable")
    # The data choose the leader, so its tests are corrected for every pair. The plan chooses the baseline.
    against, size = order.index[0], math.comb(len(order), 2)
    if len(by_problem) < fewest_restarts(size):
        against, size = baseline if baseline in ratios else ratios.columns[0], len(order) - 1
    p_friedman, p_holm = _tests(by_problem, against, size)
    wins, solved = (ratios == 1).sum(), (ratios < math.inf).sum()
    return [
        Rank(
            *(label, cost, len(ratios), len(by_problem), mean_rank, int(wins[label]), int(solved[label])),
            *(p_friedman, against, p_holm.get(label, math.nan)),
        )
        for label, mean_rank in order.items()
    ]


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
