import numpy as np
import pandas as pd
import pytest

import bench
from bench.analyse import analyse
from bench.costs import ITERATIONS
from bench.records import ReportSettings
from tests.bench.analyse.error_rates import dealt, error_rates, trained

SWEEP = "algorithm=momentum,cosine_momentum", "algorithm.learning_rate=0.1", "restarts=12", "report.enabled=false"


@pytest.fixture(scope="module")
def runs_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def studies(runs_dir):
    sweep = [*SWEEP, "stop.max_iterations=900", f"runs_dir={runs_dir}"]
    return {target: bench.run_study(*sweep, f"stop.target={target}", f"name=to{target}") for target in (1, 5)}


def test_a_looser_target_afterwards_gives_the_costs_of_a_sweep_to_it(studies):
    afterwards = analyse(studies[1].results, ReportSettings(target=5))
    columns = ["configuration", "restart", "status", "iterations", "iterations_to_target", "evaluations"]
    pd.testing.assert_frame_equal(afterwards.runs[columns], studies[5].runs[columns])
    pd.testing.assert_series_equal(afterwards.comparisons.iloc[0], studies[5].comparisons.iloc[0])
    assert afterwards.summary.reached.sum() > studies[1].summary.reached.sum()


def test_the_median_curve_is_the_median_of_the_stored_curves(studies):
    runs, curve = studies[5].results.runs[:12], studies[5].analysis.curves.query("configuration == 'momentum'")
    held = [
        errors[np.searchsorted(iterations, curve.iteration, side="right") - 1]
        for iterations, errors in zip(runs.curve_iterations, runs.curve_errors, strict=True)
    ]
    assert list(curve.error) == list(np.quantile(held, 0.5, axis=0, method="inverted_cdf"))


def test_sweden_is_found_to_be_memorised(studies):
    assert studies[5].analysis.findings[0].best_prediction.memorised_error < 10


def test_a_smaller_cap_afterwards_gives_the_figures_of_a_sweep_with_it_and_invents_none(studies, runs_dir):
    cap = int(studies[5].runs.iterations.median())
    options = f"stop.max_iterations={cap}", "stop.target=5", "name=short", f"runs_dir={runs_dir}"
    swept = bench.run_study(*SWEEP, *options).analysis
    afterwards = analyse(studies[1].results, ReportSettings(target=5, max_iterations=cap))
    columns = ["configuration", "restart", "status", "iterations", "iterations_to_target", "max_iterations"]
    pd.testing.assert_frame_equal(afterwards.runs[columns], swept.runs[columns])
    pd.testing.assert_series_equal(afterwards.comparisons.iloc[0], swept.comparisons.iloc[0])
    pd.testing.assert_frame_equal(*(each.summary.filter(like="iterations") for each in (afterwards, swept)))
    cut = afterwards.runs.status == "capped"
    assert 0 < cut.sum() < 24
    assert list(afterwards.runs.wall_seconds.isna()) == list(afterwards.runs.evaluations.isna()) == list(cut)
    assert list(afterwards.summary.ert_seconds.isna()) == list(afterwards.summary.capped > 0)
    assert list(afterwards.comparisons.speedup.isna()) == [False, True, True]


def test_one_algorithm_tuned_many_times_seldom_differs_from_itself(runs_dir):
    small = "tune.trials=4", "tune.restarts=1", "stop.target=10", "stop.max_iterations=2000"
    pool = trained(runs_dir, 30, "algorithm=momentum", *small)
    copies = dealt(pool, 3, np.random.default_rng(0))
    assert len({run for each in copies for run in each.stored["run"]}) == 300
    assert all(len(set(zip(each.units, each.stored["repeat"], strict=True))) == 10 for each in copies)
    rates = error_rates(pool, ITERATIONS, copies=3, studies=100)
    assert max(rates["false verdicts"], rates["equivalent at 1.2"]) <= 0.1
