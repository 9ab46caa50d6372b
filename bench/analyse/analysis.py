"""What analysis hands to reports and to tracking: tidy tables, and sentences drawn from the same numbers.

In every table:

- `arena` and `configuration` are labels, and rows follow the plan's order unless the table says otherwise.
- A table that the study does not support is empty, and still has its columns.
- `x_low` and `x_high` are the ends of a 95% interval of `x`, unless they are called quartiles.
- NaN is "undefined". Infinity means that too many runs were unsolved, or diverged, for a finite figure.
- `cost` is "iterations" or "seconds". Seconds are NaN or absent where they may not be compared.
- Only `runs` and `sensitivity` draw on tuning runs.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from bench.records import Plan, ReportSettings

if TYPE_CHECKING:
    import pandas as pd

Cost = Literal["iterations", "seconds"]
COSTS: tuple[Cost, ...] = ("iterations", "seconds")

Topic = Literal["paper", "claim", "overall", "speed", "prediction", "caveat"]


class Detail(str):
    """A sentence that the short verdict leaves out. The others must be true, and read well, without it."""


@dataclass(frozen=True)
class Paragraph:
    """Plain sentences on one topic. They hold users' names as typed, so a page must escape them."""

    topic: Topic
    arena: str | None  # None: about the whole study
    sentences: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


@dataclass(frozen=True)
class Analysis:
    plan: Plan
    settings: ReportSettings

    verdict: tuple[Paragraph, ...]
    """In reading order. Those of one arena stand together, but for a prediction paragraph that opens the report."""

    methods: str
    """A paragraph on the data, the training, the tuning and the statistics, for a paper's methods section."""

    hyperparameters: tuple[str, ...]
    """The columns of `runs` that hold hyperparameters. One named like another column is `algorithm.<name>`."""

    arenas: pd.DataFrame
    """One row per arena.

    arena, problem, metric, cap
    target          the report's target; NaN for a fixed budget, where only errors are compared
    retargeted      the report's target is not the one that the runs were trained to
    baseline        a configuration's label (with `settings.match`, that of the first group)
    family          "all pairs", "baseline" (each against the baseline only), or "none" (nothing to compare)
    winner_iterations, winner_seconds, winner_prediction
                    the configuration shown to beat every other, or ""
    best_run        id of the run to export, or "" if none has a finite error; chosen by `best_run_by`
    best_run_by     "validation" or "training"
    best_run_configuration, best_run_error (in `metric`, on those rows)
    cpus            the processor models of the evaluation runs, joined by "; "
    """

    runs: pd.DataFrame
    """One row per run, as in runs.csv. Evaluation runs have their status and costs at the report's target.

    run, arena, configuration, problem, algorithm, mode, batch_size, each of `hyperparameters`
    stage ("tune" or "evaluate"), seed, restart, repeat, trial
    target, max_iterations, status, iterations, iterations_to_target (missing unless reached)
    evaluations, wall_seconds, cpu_seconds (NaN if the run was cut back to a looser target)
    rmse, rmspe, pooled_rmspe, accuracy, and the same as validation_* and heldout_*: always at the run's real end
    cpu
    """

    summary: pd.DataFrame
    """One row per configuration, as in summary.csv.

    arena, configuration, problem, algorithm, mode, tuned
    runs, missing, reached, capped, diverged, stalled       counts; `runs` are those finished
    success_rate (_low, _high)                              NaN for a fixed budget, like the three below
    median_iterations, median_seconds (_low, _high)         unsolved runs count as infinity
    restricted_mean_iterations, restricted_mean_seconds (_low, _high)
    ert_iterations, ert_seconds (_low, _high)               all cost spent, over the successes
    ert_evaluations, seconds_per_iteration
    median_error                                            the stop metric on the training rows, at the runs' ends
    median_status                                           how the median run ended
    timed       its seconds may be compared: the rule is compiled, and its runs are from the arena's main CPU model
    rank        1 is the arena's best: lowest geometric mean of iterations, then lowest error. Only describes
    best        it has the best rank among the arena's configurations of its algorithm
    baseline    it is the baseline of its arena, or of its group under `settings.match`
    group       the values of the settings in `settings.match`, such as "learning_rate=0.01"; else ""
    """

    comparisons: pd.DataFrame
    """One row per tested pair and cost, as in comparisons.csv. `a` comes before `b` in the plan.

    arena, a, b, cost
    speedup (_low, _high)   geometric mean of b's cost over a's: above 1, `a` is cheaper. NaN if neither solved any
    p, p_holm
    capped                  some run is unsolved, so the speed-up depends on the cap
    unit, n                 "restart" or "repeat", and how many were paired; n = 0 if they could not be
    pairs, reached_a, reached_b      paired runs, and how many of them each solved
    p_success               for a difference in success rates
    detectable              the factor that this test would find 4 times in 5; infinity if it could find none;
                            NaN if either solved under half, since the spread is then that of the cap
    cpu_speedup             for seconds on a busy machine, the speed-up in CPU time; else NaN
    winner                  the label of `a` or `b`, or ""
    outcome                 "faster", "no difference shown", "faster but solves fewer", "cap too short",
                            "machine too busy", "tied", "neither reached the target", "too few restarts",
                            "target too loose" or "not paired"
    group                   as in `summary`
    """

    speedups: pd.DataFrame
    """`comparisons` that involve a baseline, turned so that above 1 the configuration is cheaper than its baseline.

    arena, configuration, baseline, group, cost, speedup (_low, _high), p_holm, capped, unit, n, winner, outcome
    reached     how many of its paired runs the configuration solved
    """

    solved: pd.DataFrame
    """The share of all finished runs solved by each cost: the corners of a step curve, at most 200 of them.

    arena, configuration, cost, value, share
    Each curve ends with a row at the arena's limit (the cap, or the longest time), so it need not be extended.
    """

    curves: pd.DataFrame
    """Median learning curves of the stop metric. A finished run keeps its last error; a diverged one is infinite.

    arena, configuration, iteration (from 0), error, error_low, error_high (quartiles)
    """

    targets: pd.DataFrame
    """Cost against target: one row per configuration and kept level, from the loosest down to the stop target.

    arena, configuration, target, runs, reached
    median_iterations, median_seconds (_low, _high), ert_iterations, ert_seconds
    """

    prediction: pd.DataFrame
    """How well each configuration's networks predict, beside the two references. Diverged runs count as infinity.

    arena, configuration, runs
    rows        "heldout", or "training" where the problem holds none out
    metric      the stop metric, or "rmse" where that is undefined on those rows
    error (_low, _high)         the median over runs
    mean_error, linear_error    of predicting the training mean, and of a least-squares fit
    beats_mean, beats_linear    the whole interval, or with too few runs for one every run, is below that error
    accuracy, mean_accuracy, linear_accuracy      median share of rows classed right; NaN for a regression
    """

    errors: pd.DataFrame
    """Paired tests of final errors, for the same pairs as `comparisons`.

    arena, a, b, group
    rows        "heldout"; and "training" for a fixed budget
    metric, ratio (_low, _high)      geometric mean of b's error over a's: above 1, `a` is better
    p, p_holm, unit, n, detectable, winner ("" if none)
    pairs, diverged_a, diverged_b    if any run diverged, or only one of a pair has no error, there is no ratio
    """

    tuning: pd.DataFrame
    """One row per tuned configuration and hyperparameter.

    arena, configuration, algorithm, hyperparameter, low, high, scale, trials, restarts, repeats
    winner, winner_min, winner_max      the median and the extremes of the repeats' winning values
    at_low, at_high                     how many repeats' winners lie in the outer tenth of the range, on its scale
    edge                                "low" or "high" if at least half of them do, else ""
    """

    sensitivity: pd.DataFrame
    """Cost against a hyperparameter's value.

    arena, algorithm, mode, hyperparameter, scale, value
    source          "tuning": a row per trial, while the other hyperparameters vary too.
                    "sweep": a row per configuration, for a hyperparameter given several values
    configuration   for a sweep, the one with this value
    series          rows to join by a line: a name for what stays the same while the value varies
    measure         "iterations": restricted mean, up to `cap`. "error": median final error, for a fixed budget
    result, cap, solved (share of its runs; below 1, `result` is a lower bound), winner (a repeat's winning trial)
    """

    profiles: pd.DataFrame
    """Performance profiles over two or more arenas: the corners of a step curve for each configuration.

    configuration, cost, ratio, share      share of arenas where its ERT is within `ratio` of the arena's best
    Each curve starts at ratio 1 and ends at the largest finite ratio of that cost.
    """

    ranks: pd.DataFrame
    """Ranks by ERT over two or more arenas, for the configurations that are in all of them. Best first.

    configuration, cost, arenas, problems, mean_rank, wins (arenas where it is cheapest), solved (arenas with a success)
    p_friedman      the same in each row of a cost; NaN below ten problems, where ranks only describe
    against         the first row, or the baseline if the problems are too few to correct for all pairs
    p_holm          Wilcoxon's test against that one; NaN unless Friedman's test is significant
    """

    paper: pd.DataFrame
    """For the `paper` preset: our figures beside the paper's, a row per method and setting.

    arena, configuration, method ("Momentum, batch"), setting ("α = 0.01" or "tuned"), runs, reached
    median_iterations, median_seconds, seconds_per_iteration, median_error
    paper_iterations, paper_seconds, paper_seconds_per_iteration, paper_error
    """

    rates: pd.DataFrame
    """For the `paper` preset: the cosine rule's speed-up in iterations over each rival, at each common rate.

    arena, rival (a method, as in `paper`), learning_rate (NaN where both are tuned), tuned
    speedup (_low, _high), p_holm, capped, outcome, paper_speedup
    rival_failed    it solved no run, so there is no speed-up to give
    """

    claims: pd.DataFrame
    """For the `claims` preset: one row per part of each of the paper's five claims.

    arena, claim (1 to 5), statement, outcome ("holds", "does not hold", "undecided" or "not tested"), evidence
    """

    @property
    def short_verdict(self) -> tuple[Paragraph, ...]:
        """The sentences of `verdict` that a reader can quote, and the caveats that must go with them."""
        kept: list[Paragraph] = []
        for each in self.verdict:
            sentences = tuple(sentence for sentence in each.sentences if not isinstance(sentence, Detail))
            if kept and kept[-1].topic == each.topic == "claim":
                sentences = kept.pop().sentences + sentences
            if sentences:
                kept.append(replace(each, sentences=sentences))
        return tuple(kept)
