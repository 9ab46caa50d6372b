import numpy as np
import pandas as pd
import pytest

import bench
from bench.analyse import analyse
from bench.records import ReportSettings
from tests.bench.analyse.tuned_twice import false_verdicts, tuned_samples


@pytest.fixture(scope="module")
def runs_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def studies(runs_dir):
    sweep = ["algorithm=momentum,cosine_momentum", "algorithm.learning_rate=0.1", "stop.max_iterations=900"]
    sweep += ["restarts=12", f"runs_dir={runs_dir}", "report.enabled=false"]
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


def test_one_algorithm_tuned_several_times_seldom_differs_from_itself(runs_dir):
    tuned = tuned_samples(5, runs_dir, "tune.trials=4", "tune.restarts=1", "stop.target=10", "stop.max_iterations=2000")
    assert len({str(each.configuration.winners) for each in tuned}) == 5
    assert false_verdicts(tuned)["iterations"] <= 0.2
