from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bench.analyse import analyse
from bench.errors import BadInput
from bench.plan import compose
from bench.records import ReportSettings
from tests.bench import made_up
from tests.bench.made_up import TUNING, Method

pytestmark = pytest.mark.filterwarnings("error")

STUCK = 10**9


def analysed(cap=100_000, settings=ReportSettings(), **iterations):  # noqa: B008
    methods = [Method(label, iterations=tuple(each)) for label, each in iterations.items()]
    return analyse(made_up.results(methods, restarts=len(methods[0].iterations), cap=cap), settings)


def drawn(median, seed, n=60):
    return np.ceil(np.random.default_rng(seed).lognormal(np.log(median), 0.5, n))


@pytest.mark.parametrize(("margin", "outcome"), [(1.2, "equivalent"), (1.05, "faster"), (1, "faster")])
def test_a_real_difference_inside_the_margin_is_equivalent(margin, outcome):
    a = drawn(1000, 0)
    row = analysed(a=a, b=np.ceil(1.1 * a), settings=ReportSettings(margin=margin)).comparisons.iloc[0]
    assert (row.outcome, row.winner, row.p_holm < 0.001) == (outcome, "a" * (outcome == "faster"), True)


def test_equal_speed_is_not_equivalence_if_one_fails_more():
    a = drawn(1000, 0)
    row = analysed(a=a, b=[STUCK] * 4 + list(a[4:])).comparisons.iloc[0]
    assert (row.solved_speedup, row.reached_both, row.outcome) == (1, 56, "no difference shown")


def test_a_factor_that_stuck_runs_hide_is_found_on_the_starts_that_both_solved():
    a, b = drawn(500, 0), drawn(1000, 1)
    a[:8], b[8:16] = STUCK, STUCK
    row = analysed(a=a, b=b).comparisons.iloc[0]
    assert row.p_all > 0.05
    assert (row.winner, row.basis, row.p) == ("a", "solved runs", 2 * row.p_solved)
    assert row.solved_speedup == pytest.approx(stats.gmean(b[16:] / a[16:]))
    assert row.speedup == pytest.approx(stats.gmean(b.clip(max=100_001) / a.clip(max=100_001)))


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("status", ["capped", "diverged"])
def test_failing_on_the_hard_starts_wins_nothing(share, status):
    a, b = drawn(1000, 0, 400), drawn(1000, 1, 400)
    results = made_up.results([Method("a", iterations=tuple(a)), Method("b", iterations=tuple(b))], restarts=400)
    hard = np.append(a > np.quantile(a, 1 - share), np.zeros(400, bool))
    results.runs.loc[hard, "status"] = status
    rows = analyse(results, ReportSettings()).comparisons
    assert (rows.solved_speedup > 1).all()
    assert "a" not in set(rows.winner)


def test_solving_far_more_wins_even_if_a_near_cap_keeps_the_factor_small():
    row = analysed(a=[95] * 20 + [STUCK] * 10, b=[STUCK] * 30, cap=100).comparisons.iloc[0]
    assert (row.winner, row.speedup < 1.1) == ("a", True)


def test_an_early_failure_is_charged_the_cap_in_evaluations_too():
    results = made_up.results([Method("a", median=100, diverged=0.3), Method("b", median=100)])
    iterations, evaluations, _ = analyse(results, ReportSettings()).comparisons.speedup
    assert evaluations == iterations < 0.5


def test_ranks_range_over_what_the_tests_leave_open():
    summary = analysed(a=[100] * 20, b=[105] * 20, c=[200] * 20, d=[400] * 20, e=[410] * 20).summary
    assert list(summary.rank_low_iterations) == [1, 1, 3, 4, 4]
    assert list(summary.rank_high_iterations) == [2, 2, 3, 5, 5]


def test_each_cost_is_judged_at_the_values_tuned_for_it():
    cheap = Method("", median=400, seconds_per_iteration=1e-6, unsolved=0.1, heldout=99)
    two = Method("two", median=100, seconds_per_iteration=1e-3, tuning=TUNING, for_seconds=cheap)
    results = made_up.results([two, Method("one", tuning=TUNING)], restarts=100)
    analysis = analyse(results, ReportSettings())
    runs = analysis.runs.query("stage == 'evaluate'")
    assert runs.tuned_for.value_counts().to_dict() == dict.fromkeys(
        ("iterations,evaluations", "seconds", "iterations,evaluations,seconds"), 100
    )
    own, row = runs[runs.tuned_for == "seconds"], analysis.summary.iloc[0]
    solved = own.status == "reached"
    assert (row.runs, row.missing, row.success_rate, row.success_rate_seconds) == (100, 0, 1, solved.mean())
    assert row.ert_seconds == pytest.approx(own.wall_seconds.sum() / solved.sum())
    assert row.median_iterations < 200
    assert analysis.prediction.error[0] < 50
    assert list(analysis.comparisons.winner) == ["two"] * 3
    assert set(analysis.looser.winner) == {"two"}
    assert list(analysis.tuning.tuned_for.unique()[:2]) == ["iterations,evaluations", "seconds"]
    for table, column in [(analysis.spread, "median"), (analysis.solved, "value")]:
        assert table.query("configuration == 'two' and cost == 'seconds'")[column].min() < 1e-3
    assert analysis.targets.query("target == 1").median_seconds.iloc[0] == row.median_seconds
    assert analyse(replace(results, runs=results.runs.drop(own.index[:3])), ReportSettings()).summary.missing[0] == 3


def test_a_cap_that_the_runs_cannot_stand_for_is_refused():
    with pytest.raises(BadInput, match=r"report\.max_iterations=101 is above 100"):
        analysed(a=[10], cap=100, settings=ReportSettings(max_iterations=101))
    with pytest.raises(BadInput, match="needs a target"):
        analyse(made_up.results(1, target=None), ReportSettings(max_iterations=10))
    with pytest.raises(BadInput, match="is above 50"):
        compose(["stop.max_iterations=50", "report.max_iterations=60"])
