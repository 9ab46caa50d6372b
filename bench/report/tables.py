"""The tables of a report, each a choice of columns from one of the analysis's tidy tables."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from bench.analyse.paired import fewest_restarts
from bench.report.columns import (
    CONFIGURATION,
    HOLM,
    OUTCOME,
    SOLVED,
    SPEEDUP,
    diverged,
    estimate,
    median,
    plain,
    table_of,
    text,
    time_unit,
    unsolved,
)
from bench.report.paper_tables import claims, paper, rates
from bench.report.table import Column, Table
from bench.report.wording import (
    CAPPED,
    error_name,
    error_names,
    goal,
    median_interval,
    metric_name,
    number,
    p_value,
    pairing,
    percent,
    runs_each,
    setting,
    whole,
    with_interval,
)

if TYPE_CHECKING:
    import pandas as pd

    from bench.analyse.analysis import Analysis

_SCALES = {"linear": "linear", "log": "log", "log1m": "log of 1 − value"}


def _unsolved(rows: pd.DataFrame) -> str:
    """What a caption must say of them, if there are any."""
    counted = " Unsolved runs are counted throughout." * bool((rows["reached"] < rows["runs"]).any())
    few = " Where fewer than half reached the target, the median says what became of the others."
    return counted + few * bool((2 * rows["reached"] < rows["runs"]).any())


def _with_target(analysis: Analysis, rows: pd.DataFrame, has: bool = True) -> pd.DataFrame:
    arenas = analysis.arenas
    return rows[rows["arena"].isin(arenas.loc[arenas["target"].notna() == has, "arena"])]


def summary(analysis: Analysis) -> Table:
    rows = _with_target(analysis, analysis.summary)
    unit, show = time_unit(rows["median_seconds"])
    columns = [
        CONFIGURATION,
        SOLVED,
        estimate("Median\niterations", "median_iterations", whole, unsolved),
        median(f"Median\n{unit}", "median_seconds", show),
    ]
    intervals = median_interval(rows["median_iterations_low"])
    caption = f"Cost of reaching {goal(analysis.arenas)}, with {intervals}.{_unsolved(rows)}"
    return table_of(analysis, "summary", rows, columns, caption)


def _costs(analysis: Analysis, cost: str) -> Table:
    rows = _with_target(analysis, analysis.summary)
    unit, show = time_unit(rows["median_seconds"]) if cost == "seconds" else (cost, whole)
    restricted = estimate(f"Restricted mean\n{unit}", f"restricted_mean_{cost}", show)
    columns = [
        CONFIGURATION,
        estimate("Success rate", "success_rate", percent),
        estimate(f"Median\n{unit}", f"median_{cost}", show, unsolved),
        Column(restricted.title, lambda row: restricted.cell(row) if row.reached else unsolved(row)),
        estimate(f"ERT\n{unit}", f"ert_{cost}", show),
    ]
    caption = (
        f"{'Time' if cost == 'seconds' else 'Iterations'} to reach {goal(analysis.arenas)}; {runs_each(rows)}. "
        "The restricted mean counts an unsolved run at the cap; the expected running time (ERT) is all cost spent "
        "over the successes. In brackets, 95% intervals: Wilson's for the rate, from order statistics for the median, "
        f"by the delta method for the others.{_unsolved(rows)}"
    )
    return table_of(analysis, cost, rows.dropna(subset=f"median_{cost}"), columns, caption)


def budget(analysis: Analysis) -> Table:
    rows = _with_target(analysis, analysis.summary, has=False)
    metrics = analysis.arenas.set_index("arena")["metric"]
    unit, show = time_unit(rows["seconds_per_iteration"])
    columns = [
        CONFIGURATION,
        plain("Runs", "runs", whole),
        plain("Diverged", "diverged", whole),
        Column("Measure", lambda row: metric_name(metrics[row.arena]), numeric=False),
        median("Median\nerror", "median_error", number, diverged),
        plain(f"{unit} per\niteration", "seconds_per_iteration", show),
    ]
    caption = "Training error after a fixed budget of iterations. A diverged run counts as an infinite error."
    return table_of(analysis, "budget", rows, columns, caption)


def _comparisons(analysis: Analysis, cost: str) -> Table:
    def speedup(row: Any) -> str:
        if bool(row.reached_a) == bool(row.reached_b):
            return SPEEDUP.cell(row)
        return f"{'B' if row.reached_a else 'A'} solved none"

    rows = analysis.comparisons[analysis.comparisons["cost"] == cost]
    columns = [text("A", "a"), text("B", "b"), Column(SPEEDUP.title, speedup), HOLM, OUTCOME]
    caption = (
        f"Paired comparisons in {cost}. The speed-up is the geometric mean of B's cost over A's, with its 95% interval "
        f"({pairing(rows)}): above 1, A is cheaper. Only p is corrected for the number of tests. "
        + CAPPED
        * bool(rows["capped"].any())
    )
    return table_of(analysis, f"comparisons-{cost}", rows, columns, caption.strip())


def _prediction(analysis: Analysis) -> Table:
    rows = analysis.prediction[analysis.prediction["runs"] > 0]
    columns = [
        CONFIGURATION,
        estimate("Network", "error", number, diverged),
        plain("Linear fit", "linear_error"),
        plain("Mean", "mean_error"),
    ]
    if len(rows.drop_duplicates(["rows", "metric"])) > 1:
        columns.insert(1, Column("Measure", lambda row: error_name(row.rows, row.metric), numeric=False))
    if rows["accuracy"].notna().any():
        columns += [
            plain("Network's\naccuracy", "accuracy", percent),
            plain("Linear\naccuracy", "linear_accuracy", percent),
        ]
    caption = (
        f"{error_names(rows)} of the trained networks: the median over runs "
        f"({runs_each(rows)}) with {median_interval(rows['error_low'])}, beside the errors of a least-squares fit "
        "and of predicting the training mean. A diverged run counts as an infinite error."
    )
    if (_with_target(analysis, rows)["rows"] == "training").any():
        caption += " The training error of a solved run only echoes its target."
    return table_of(analysis, "prediction", rows, columns, caption)


def _errors(analysis: Analysis) -> Table:
    def better(row: Any) -> str:
        return {row.a: "A is lower", row.b: "B is lower"}.get(row.winner, "no difference shown")

    def ratio(row: Any) -> str:
        sides = [f"{side} in {runs:,}" for side, runs in [("A", row.diverged_a), ("B", row.diverged_b)] if runs]
        return f"diverged: {', '.join(sides)} of {row.pairs:,}" if sides else estimate("", "ratio").cell(row)

    rows = analysis.errors
    columns = [
        text("A", "a"),
        text("B", "b"),
        Column("Rows", lambda row: "held-out" if row.rows == "heldout" else row.rows, numeric=False),
        Column("Ratio", ratio),
        HOLM,
        Column("Outcome", better, numeric=False),
    ]
    caption = (
        "Paired comparisons of final errors. The ratio is the geometric mean of B's error over A's, with its 95% "
        f"interval ({pairing(rows)}): above 1, A's is lower."
        + " Where there is no ratio, the test is on ranks, with a diverged run last."
        * bool(rows["ratio"].isna().any())
    )
    return table_of(analysis, "comparisons-errors", rows, columns, caption)


def _tuning(analysis: Analysis) -> Table:
    def tuned(value: float) -> str:
        # What matters about a momentum is how far it is from 1.
        return f"{1 - float(f'{1 - value:.2g}'):.12g}" if 0.99 < value < 1 else setting(float(f"{value:.3g}"))

    def winner(row: Any) -> str:
        return with_interval(tuned(row.winner) + "‡" * bool(row.edge), row.winner_min, row.winner_max, tuned)

    rows = analysis.tuning
    columns = [
        CONFIGURATION,
        text("Hyperparameter", "hyperparameter"),
        Column("Range", lambda row: f"{setting(row.low)} to {setting(row.high)}"),
        Column("Scale", lambda row: _SCALES[row.scale], numeric=False),
        Column("Winning value", winner),
    ]
    budgets = rows[["repeats", "trials", "restarts"]].drop_duplicates().itertuples(index=False)
    spent = "; ".join(f"{repeats} × {trials} × {restarts}" for repeats, trials, restarts in budgets)
    caption = (
        f"Tuning ranges and winning values. Each configuration had {spent} tuning runs (repeats × trials × restarts). "
        "The winning value is the median over the repeats, with the lowest and highest in brackets."
        + " ‡ At least half of the winners lie at one edge of the range."
        * bool((rows["edge"] != "").any())
    )
    return table_of(analysis, "tuning", rows, columns, caption)


def ranks(analysis: Analysis) -> Table:
    rows = analysis.ranks
    columns = [
        text("Cost", "cost"),
        CONFIGURATION,
        plain("Mean\nrank", "mean_rank", "{:.1f}".format),
        Column("Cheapest\nin", lambda row: f"{row.wins}/{row.arenas}"),
        Column("Solved\nin", lambda row: f"{row.solved}/{row.arenas}"),
    ]
    tests = rows.dropna(subset="p_friedman").drop_duplicates("cost")
    caption = "Ranks by expected running time across arenas; 1 is the cheapest. "
    if tests.empty:
        caption += "With fewer than ten problems they only describe, and are not tested."
    else:
        columns.append(HOLM)
        found = ", ".join(f"{p_value(row.p_friedman)} in {row.cost}" for row in tests.itertuples())
        caption += f"Friedman's p: {found}. Where it is significant, each gets Wilcoxon's test against "
        if tests["problems"].iloc[0] < fewest_restarts(math.comb(rows["configuration"].nunique(), 2)):
            caption += f"the baseline, {tests['against'].iloc[0]}."
        else:
            caption += "the first, corrected for all pairs, since the data chose the first."
    return table_of(analysis, "ranks", rows, columns, caption)


def tables(analysis: Analysis) -> list[Table]:
    """Those that the study supports, in reading order."""
    every = [
        paper(analysis),
        rates(analysis),
        claims(analysis),
        ranks(analysis),
        summary(analysis),
        budget(analysis),
        _costs(analysis, "iterations"),
        _costs(analysis, "seconds"),
        _comparisons(analysis, "iterations"),
        _comparisons(analysis, "seconds"),
        _prediction(analysis),
        _errors(analysis),
        _tuning(analysis),
    ]
    return [table for table in every if not table.data.empty]
