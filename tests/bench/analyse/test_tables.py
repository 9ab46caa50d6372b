import csv
import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bench.analyse import analyse, csv_files, to_csv
from bench.errors import BadInput
from bench.records import ReportSettings
from tests.bench import made_up
from tests.bench.made_up import Method

DEFAULT = ReportSettings()


def exact(cap=100, **iterations):
    restarts = len(next(iter(iterations.values())))
    return made_up.results([Method(k, iterations=tuple(v)) for k, v in iterations.items()], restarts=restarts, cap=cap)


def changed(results, **columns):
    return replace(results, runs=results.runs.assign(**columns))


def first(table, **where):
    return table[(table[list(where)] == pd.Series(where)).all(axis="columns")].iloc[0]


def test_summary_fixture():
    analysis = analyse(exact(a=[10, 20, 30, 40, 999, 999]), DEFAULT)
    row = analysis.summary.iloc[0]
    assert (row.reached, row.runs, row.median_iterations) == (4, 6, 30)
    assert (row.restricted_mean_iterations, row.ert_iterations) == (50, 75)
    assert row.ert_seconds == pytest.approx(analysis.runs.wall_seconds.sum() / 4)
    curve = analysis.solved.query("cost == 'iterations'")
    assert list(curve.value) == [10, 20, 30, 40, 100]
    assert list(curve.share * 6) == pytest.approx([1, 2, 3, 4, 4])
    assert analysis.runs.iterations_to_target.tolist() == [10, 20, 30, 40, pd.NA, pd.NA]


def test_a_run_that_diverges_early_is_not_cheap():
    results = made_up.results([Method("steady", median=5000), Method("wild", median=10, diverged=1)])
    analysis = analyse(results, DEFAULT)
    assert list(analysis.comparisons.winner) == ["steady"] * 3
    steady, wild = analysis.summary.itertuples()
    assert (wild.restricted_mean_iterations, wild.ert_iterations, wild.rank) == (100_000, np.inf, 2)
    assert wild.restricted_mean_seconds > steady.restricted_mean_seconds


def test_speedup_is_the_geometric_mean_with_the_cap_plus_one():
    row = analyse(exact(a=[10, 20, 999, 0], b=[40, 999, 999, 0]), DEFAULT).comparisons.iloc[0]
    assert row.speedup == pytest.approx((4 * 101 / 20) ** (1 / 4))
    assert row.capped


def test_unsolved_seconds_take_the_longest_of_the_two_configurations_only():
    results = changed(exact(a=[10, 999], b=[10, 10], c=[999, 999]), wall_seconds=[1.0, 0.5, 2, 8, 99, 99])
    assert first(analyse(results, DEFAULT).comparisons, cost="seconds").speedup == pytest.approx(2**0.5)


def test_runs_pair_by_seed_and_restart_whatever_their_order_or_gaps():
    results = made_up.results(
        [Method(label, iterations=tuple(range(10, 30))) for label in "ab"], restarts=10, seeds=(3, 1)
    )
    runs = results.runs.drop([2, 35]).sample(frac=1, random_state=0)
    analysis = analyse(replace(results, runs=runs), DEFAULT)
    assert tuple(analysis.comparisons.iloc[0][["outcome", "n", "speedup"]]) == ("tied", 18, 1)
    assert list(analysis.summary.missing) == [1, 1]
    assert list(analysis.summary.success_rate) == [1, 1]


def test_the_repeat_is_the_unit_when_either_is_tuned_and_seeds_pool():
    analysis = analyse(made_up.results([Method("a", tuning=made_up.TUNING), Method("b")], seeds=(0, 1)), DEFAULT)
    runs = analysis.runs.query("stage == 'evaluate'")
    means = np.log(runs.iterations).groupby([runs.configuration, runs.restart % 10]).mean()
    row = analysis.comparisons.iloc[0]
    assert (row.unit, row.n, row.pairs) == ("repeat", 10, 60)
    assert row.p == pytest.approx(stats.ttest_rel(means["a"], means["b"]).pvalue)


def test_tuning_runs_are_listed_but_enter_no_verdict():
    results = made_up.results(2, tuned=True)
    whole = analyse(results, DEFAULT)
    without = analyse(replace(results, runs=results.runs.query("stage == 'evaluate'")), DEFAULT)
    assert whole.runs.stage.value_counts().to_dict() == {"tune": 2 * 8 * 2 * 10, "evaluate": 60}
    for table in ("comparisons", "looser", "errors", "prediction", "arenas"):
        pd.testing.assert_frame_equal(getattr(whole, table), getattr(without, table))
    pd.testing.assert_frame_equal(whole.summary, without.summary)


def test_a_pair_does_not_depend_on_the_rest_of_the_study():
    results = made_up.results(5)
    arena = results.plan.arenas[0]
    alone = replace(results.plan, arenas=(replace(arena, configurations=arena.configurations[2:4]),))
    columns = ["speedup", "speedup_low", "speedup_high", "p", "p_success"]
    among = analyse(results, DEFAULT).comparisons.query("a == 'adam' and b == 'rprop'")
    apart = analyse(replace(results, plan=alone), DEFAULT).comparisons
    assert among[columns].to_numpy().tolist() == apart[columns].to_numpy().tolist()


def test_another_process_gives_the_same_bytes_without_heavy_imports():
    code = (
        "import sys; from bench.analyse import *; from tests.bench import made_up; r = made_up.results(4);"
        "sys.stdout.buffer.write(to_csv(analyse(r, r.plan.report).comparisons));"
        "assert not {'scipy.stats', 'statsmodels', 'matplotlib', 'numba'} & set(sys.modules)"
    )
    root = made_up.__file__.rpartition("tests")[0]
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, cwd=root).stdout
    assert printed == to_csv(analyse(made_up.results(4), DEFAULT).comparisons)


@pytest.mark.parametrize(("count", "family", "pairs"), [(1, "none", 0), (50, "all pairs", 1225), (51, "baseline", 50)])
def test_beyond_50_configurations_only_the_baseline_is_tested(count, family, pairs):
    analysis = analyse(made_up.results(count, restarts=2), DEFAULT)
    assert analysis.arenas.family[0] == family
    assert (len(analysis.comparisons), len(analysis.speedups)) == (3 * pairs, 3 * count - 3)


def test_speedups_are_turned_towards_the_named_baseline():
    analysis = analyse(exact(a=[10] * 8, b=[20] * 8, c=[80] * 8), ReportSettings(baseline="b"))
    rows = analysis.speedups.query("cost == 'iterations'")
    assert dict(zip(rows.configuration, rows.speedup, strict=True)) == pytest.approx({"a": 2, "c": 0.25})


def test_match_pairs_only_those_that_agree_and_a_rule_without_the_setting_joins_each_untuned_group():
    methods = [Method(f"{a}{r}", algorithm=a, hyperparameters={"learning_rate": r}) for r in (1, 2) for a in "xy"]
    methods += [Method("free", hyperparameters={}), *(Method(a, tuning=made_up.TUNING) for a in "st")]
    rows = analyse(made_up.results(methods), ReportSettings(match=("learning_rate",))).comparisons
    assert {(row.a, row.b) for row in rows.itertuples()} == {
        *[("x1", "y1"), ("x2", "y2"), ("s", "t")],
        *((label, "free") for label in ("x1", "y1", "x2", "y2")),
    }
    assert set(rows.group) == {"learning_rate=1", "learning_rate=2", "tuned"}


def test_seconds_need_one_cpu_model_and_a_compiled_rule():
    results = made_up.results([Method("a"), Method("b"), Method("far", cpu="Other"), Method("slow", compiled=False)])
    analysis = analyse(changed(results, cpu=["Other"] * 5 + list(results.runs.cpu[5:])), DEFAULT)
    seconds = analysis.comparisons.query("cost == 'seconds'")
    assert list(zip(seconds.a, seconds.b, seconds.n, strict=True)) == [("a", "b", 25), ("a", "far", 5)]
    assert list(analysis.summary.timed) == list(analysis.summary.ert_seconds.notna()) == [True, True, False, False]


def test_a_looser_target_takes_the_stored_crossings():
    results = made_up.results([Method("a", unsolved=0.4, tuning=made_up.TUNING)])
    original, analysis = analyse(results, DEFAULT), analyse(results, ReportSettings(target=5))
    place = results.plan.arenas[0].levels.index(5)
    stored, runs = results.runs.query("stage == 'evaluate'"), analysis.runs.query("stage == 'evaluate'")
    assert list(runs.iterations_to_target) == [each[place] for each in stored.level_iterations]
    assert list(runs.wall_seconds) == [each[place] for each in stored.level_seconds]
    assert original.summary.reached[0] < analysis.summary.reached[0] == 30
    pd.testing.assert_frame_equal(analysis.runs.query("stage == 'tune'"), original.runs.query("stage == 'tune'"))
    for each, target in [(analysis, 5), (original, 1)]:
        columns = ["reached", "median_iterations", "median_seconds_high", "ert_iterations", "ert_seconds"]
        assert list(first(original.targets, target=target)[columns]) == pytest.approx(
            list(each.summary.iloc[0][columns])
        )


@pytest.mark.parametrize(("target", "nearest"), [(4, "are 3 and 5"), (0.1, "is 1"), (1e6, "is 100")])
def test_a_level_that_was_not_kept_is_refused(target, nearest):
    with pytest.raises(BadInput, match=rf"The nearest {nearest}\."):
        analyse(made_up.results(1), ReportSettings(target=target))


def test_median_curves_hold_finished_runs_and_count_diverged_ones():
    results = changed(
        exact(a=[1, 2, 3]),
        status=["reached", "diverged", "capped"],
        curve_iterations=[np.array(each) for each in ([0, 1], [0, 1, 2], [0, 1, 2, 3])],
        curve_errors=[np.array(each) for each in ([9.0, 1], [8, 7, np.nan], [7.0, 6, 5, 4])],
    )
    curves = analyse(results, DEFAULT).curves[["iteration", "error_low", "error", "error_high"]]
    assert curves.to_numpy().tolist() == [[0, 7, 8, 9], [1, 1, 6, 7], [2, 1, 5, np.inf], [3, 1, 4, np.inf]]


@pytest.mark.parametrize(("validation_rows", "by", "place"), [(0, "training", 1), (9, "validation", 2)])
def test_the_best_run_is_never_chosen_by_heldout_error(validation_rows, by, place):
    results = made_up.results(1, restarts=3, problem=replace(made_up.PROBLEM, validation_rows=validation_rows))
    errors = {
        "heldout_pooled_rmspe": [0.1, 2, 2],
        "pooled_rmspe": [np.nan, 1, 2],
        "validation_pooled_rmspe": [3, 2, 1.0],
    }
    row = analyse(changed(results, **errors), DEFAULT).arenas.iloc[0]
    assert (row.best_run, row.best_run_by, row.best_run_error) == (results.runs.run[place], by, 1)


def test_winners_beyond_their_range_are_counted():
    results = made_up.results(1, tuned=True)
    arena = results.plan.arenas[0]
    winners = tuple({"learning_rate": 0.01, "momentum": 0.995 if repeat < 6 else 0.96} for repeat in range(10))
    tuned = (replace(arena.configurations[0].tuned[0], winners=winners),)
    arena = replace(arena, configurations=(replace(arena.configurations[0], tuned=tuned),))
    table = analyse(replace(results, plan=replace(results.plan, arenas=(arena,))), DEFAULT).tuning
    assert table[["below", "above", "winner"]].to_numpy().tolist() == [[0, 0, 0.01], [0, 6, 0.995]]


def test_sensitivity_has_the_first_tuning_runs_every_winner_and_each_swept_value():
    results = made_up.results(1, tuned=True)
    points = analyse(results, DEFAULT).sensitivity.query("hyperparameter == 'learning_rate'")
    trial = results.runs.query("stage == 'tune' and repeat == 0 and trial == 0").iloc[0]
    assert list(points.winner) == [False] * 6 * 16 + [True] * 10
    assert points.iloc[0].value == json.loads(trial.hyperparameters)["learning_rate"]
    assert points.iloc[0].result == trial.iterations
    swept = analyse(made_up.paper(), DEFAULT).sensitivity.query("source == 'sweep'")
    assert swept.series.value_counts().to_dict() == {
        "momentum (batch)": 5,
        "momentum (incremental)": 5,
        "cosine_momentum": 5,
    }


def test_profiles_and_ranks_by_hand():
    results = made_up.results([Method("a"), Method("b")], arenas=3, restarts=1)
    status = ["reached"] * 5 + ["capped"]
    analysis = analyse(changed(results, iterations=[10, 20, 40, 10, 10, 100], status=status), DEFAULT)
    profiles = analysis.profiles.query("cost == 'iterations'")
    assert list(zip(profiles.configuration, profiles.ratio, (profiles.share * 3).round(), strict=True)) == [
        *[("a", 1, 2), ("a", 4, 3)],
        *[("b", 1, 1), ("b", 2, 2), ("b", 4, 2)],
    ]
    ranks = analysis.ranks.query("cost == 'iterations'")
    assert ranks[["wins", "solved"]].to_numpy().tolist() == [[2, 3], [1, 2]]
    assert list(ranks.mean_rank) == pytest.approx([4 / 3, 5 / 3])
    assert ranks.p_friedman.isna().all()


TABLES = "arenas summary comparisons speedups looser solved spread curves targets prediction errors tuning sensitivity "
TABLES += "overall overall_pairs overall_by_tag medians profiles ranks paper rates claims"


@pytest.mark.parametrize("table", TABLES.split())
def test_a_table_keeps_its_columns_in_a_study_that_does_not_support_it(table):
    paper, bare = made_up.paper(arenas=2, restarts=10), made_up.results(1, restarts=1)
    full, empty = analyse(paper, paper.plan.report), analyse(replace(bare, runs=bare.runs[:0]), DEFAULT)
    assert list(getattr(empty, table)) == list(getattr(full, table)) != []


def test_the_files_have_the_documented_columns(tmp_path):
    results = made_up.results([Method("=cmd|x", hyperparameters={"seed": 3, "decay": -1}), Method("b")])
    runs, summary, comparisons = (
        pd.read_csv(io.BytesIO(each)) for each in csv_files(analyse(results, DEFAULT)).values()
    )
    names = "run arena configuration problem algorithm mode learning_rate stage seed restart status iterations "
    names += "iterations_to_target evaluations wall_seconds cpu_seconds rmse rmspe pooled_rmspe heldout_pooled_rmspe"
    assert set(names.split()) <= set(runs)
    assert list(runs.iloc[0][["configuration", "seed", "algorithm.seed", "decay"]]) == ["'=cmd|x", 0, 3, -1]
    assert {"runs", "reached", "median_iterations", "ert_iterations", "ert_seconds", "ert_seconds_low"} <= set(summary)
    assert {"arena", "a", "b", "cost", "speedup", "speedup_low", "speedup_high", "p", "p_holm"} <= set(comparisons)


@given(st.text("=+-@;,\t\r\n \"'aé", min_size=1))
def test_no_text_becomes_a_formula_whatever_separator_a_spreadsheet_assumes(text):
    written = to_csv(pd.DataFrame({"name": [text], "number": [1]})).decode()
    for separator in ",;\t":
        cells = [cell for row in csv.reader(written.splitlines(keepends=True), delimiter=separator) for cell in row]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert list(csv.reader(written.splitlines(keepends=True)))[1][0].replace("'", "") == text.replace("'", "").replace(
        "\r", "\n"
    )


@given(st.lists(st.floats(allow_nan=False) | st.floats(-1e-3, 1e-3) | st.floats(1e9, 1e17), min_size=1))
def test_numbers_are_written_as_python_writes_them(numbers):
    table = pd.DataFrame({"x": numbers, "positive": [each > 0 for each in numbers]})
    assert to_csv(table).decode().splitlines()[1:] == [f"{each},{each > 0}" for each in numbers]
