"""No figure that a reader sees may rest on a value that was put in for a diverged or unsolved run."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bench.analyse import analyse
from bench.records import ReportSettings
from bench.report.answering import whole_verdict
from bench.report.gallery import charts
from bench.report.tables import tables
from tests.bench import made_up
from tests.bench.made_up import PROBLEM, Method
from tests.bench.report.studies import printed_answer

TAME, WILD = Method("tame"), Method("wild", diverged=1)


def analysed(results, **columns):
    return analyse(replace(results, runs=results.runs.assign(**columns)), ReportSettings())


def cells(analysis, name):
    (table,) = (each for each in tables(analysis) if each.name == name)
    return [row for _, section in table.sections for row in section]


def test_diverged_errors_give_a_winner_but_no_ratio():
    analysis = analysed(made_up.results([TAME, WILD], target=None, cap=500, restarts=20))
    assert list(analysis.errors.winner) == ["tame", "tame"]
    assert analysis.errors[["ratio", "ratio_low", "ratio_high", "detectable"]].isna().all(axis=None)
    said = whole_verdict(analysis)
    assert "wild diverged in 20 of 20 runs" in said
    assert "times as large" not in said
    assert cells(analysis, "comparisons-errors")[0][3] == "diverged: B in 20 of 20"
    assert cells(analysis, "budget")[1][4] == cells(analysis, "prediction")[1][1] == "diverged"


@pytest.mark.parametrize("extreme", [math.nan, 0.0])
def test_one_run_without_a_ratio_makes_it_wilcoxons_test(extreme):
    a, b = np.random.default_rng(0).lognormal([[0], [0.5]], 1, (2, 12))
    b[0] = extreme
    results = made_up.results([TAME, Method("b")], restarts=12)
    (test,) = analysed(results, heldout_pooled_rmspe=[*a, *b]).errors.itertuples()
    b[0] = 1e-99 if extreme == 0 else 1e99
    assert test.p == pytest.approx(stats.wilcoxon(np.log(b / a)).pvalue)
    assert math.isnan(test.ratio)


@pytest.mark.parametrize(
    ("ends", "word"),
    [
        (["diverged"] * 6, "diverged"),
        (["reached", "capped", *["stalled"] * 4], "stalled"),
        (["reached", "capped", "capped", *["diverged"] * 3], "> cap"),
    ],
)
def test_a_median_that_was_not_reached_says_why(ends, word):
    analysis = analysed(made_up.results([TAME], restarts=6), status=ends)
    assert cells(analysis, "summary")[0][2:] == (word,) * 3
    assert ("beyond the cap" in " ".join(printed_answer(analysis).split())) == (word == "> cap")
    assert (cells(analysis, "seconds")[0][4] == word) == ("reached" not in ends)


def test_diverged_networks_have_no_accuracy():
    analysis = analysed(made_up.results([TAME, WILD], problem=replace(PROBLEM, classification=True)))
    assert list(analysis.prediction.accuracy.isna()) == [False, True]


@pytest.mark.parametrize("restarts", [3, 30])
def test_a_baseline_that_solved_nothing_gives_no_factor(restarts):
    analysis = analysed(made_up.results([WILD, TAME], restarts=restarts))
    assert analysis.speedups.speedup.isna().all()
    assert "speedups-iterations" not in charts(analysis)
    assert "times as fast" not in " ".join(printed_answer(analysis).split())


def test_a_value_at_which_nothing_was_solved_is_not_drawn_at_the_cap():
    methods = [
        Method(f"m{rate}", algorithm="momentum", diverged=rate > 0.2, hyperparameters={"learning_rate": rate})
        for rate in (0.01, 0.1, 0.5)
    ]
    chart = charts(analysed(made_up.results(methods)))["sensitivity"]
    assert list(chart.data.result == math.inf) == [False, False, True]
    (crosses,) = (line for line in chart.draw().axes[0].lines if line.get_marker() == "x")
    assert list(crosses.get_xdata()) == [0.5]
