import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from bench.analyse import analyse, csv_files
from bench.analyse.paired import holm, wilcoxon_test
from bench.records import ReportSettings
from bench.report.answering import whole_verdict
from tests.bench import made_up
from tests.bench.analyse.overall_simulation import rates
from tests.bench.made_up import Method
from tests.bench.report.studies import printed_answer

pytestmark = pytest.mark.filterwarnings("error")


def exact(label, *iterations, **truth):
    return Method(label, iterations=iterations, **truth)


def over(problems, tags=None, **settings):
    studies = [made_up.results(each, restarts=len(each[0].iterations), cap=999) for each in problems]
    return analyse(made_up.joined(studies, tags), ReportSettings(**settings))


def rows(analysis, cost="iterations"):
    return analysis.overall[analysis.overall.cost == cost].set_index("configuration")


def test_the_numbers_agree_with_scipy():
    costs = np.random.default_rng(1).integers(10, 300, (10, 3)) * [3, 1, 2]
    analysis = over([list(map(exact, "abc", each)) for each in costs], tags=("even", "odd"), baseline="c")
    logs, row = np.log(costs[:, 2] / costs[:, 1]), rows(analysis).loc["b"]
    t = stats.ttest_1samp(logs, 0)
    expected = np.exp([logs.mean(), *t.confidence_interval()])
    assert [row.speedup, row.speedup_low, row.speedup_high] == pytest.approx(expected)
    assert row.mean_rank == pytest.approx(stats.rankdata(costs, axis=1)[:, 1].mean())
    assert analysis.ranks.p_friedman[0] == pytest.approx(stats.friedmanchisquare(*costs.T).pvalue)
    logs = np.log(costs[:, 0] / costs[:, 1])
    simes = min(stats.false_discovery_control([stats.wilcoxon(logs)[1], stats.ttest_1samp(logs, 0)[1]]))
    assert analysis.overall_pairs.p[0] == pytest.approx(simes)
    by_tag = pd.read_csv(io.BytesIO(csv_files(analysis)["overall_by_tag.csv"]), index_col=[0, 1, 2])
    assert by_tag.speedup["odd", "b", "iterations"] == pytest.approx(stats.gmean(costs[1::2, 2] / costs[1::2, 1]))


def test_wilcoxon_with_ties_and_weighted_holm():
    tied = np.array([0, 1, -1, 2, 2, 2, 3, -3, 5.0])
    assert wilcoxon_test(tied) == pytest.approx(stats.wilcoxon(tied, method=stats.PermutationMethod()).pvalue)
    p = [0.03, 0.001, 0.02]
    assert holm(p, weights=[0.2] * 3) == pytest.approx(multipletests(p, method="holm")[1])
    assert holm(p, weights=[0.5, 0.25, 0.25]) == pytest.approx([0.045, 0.004, 0.045])


def test_nine_wins_in_ten_over_adam_are_told():
    def problem(n):
        rivals = [exact(name, 20 + 7 * place + n) for place, name in enumerate(made_up.ALGORITHMS) if name != "adam"]
        return [*rivals, exact("adam", 400), exact("mine", 200 + 9 * n if n else 420)]

    analysis = over(map(problem, range(10)), baseline="adam")
    assert tuple(rows(analysis).loc["mine", ["ahead_on", "winner"]]) == (9, "mine")
    assert "mine is ahead of Adam on 9 of 10 problems" in whole_verdict(analysis)


def test_neither_failing_nor_being_skipped_gains():
    def problem(n):
        mode = "minibatch" if n > 2 else "batch"
        return [
            exact(f"adam ({mode})", *[100 + n] * 10, algorithm="adam", mode=mode),
            exact("dear", *[900] * 10, seconds_per_iteration=1e-3),
            exact("cheap", 990, *[5000] * 9, seconds_per_iteration=1e-7),
            *[exact("lbfgs", *[100 + n] * 10)] * (mode == "batch"),
        ]

    analysis = over(map(problem, range(12)))
    table = rows(analysis)
    assert dict(table.success_rate) == pytest.approx({"adam": 1, "dear": 1, "cheap": 0.1, "lbfgs": 0.25})
    assert table.speedup["lbfgs"] == pytest.approx(np.prod((100 + np.arange(3, 12)) / 1000) ** (1 / 12))
    assert (table.outcome["lbfgs"], table.solved_speedup["lbfgs"]) == ("rival skipped", 1)
    # Its failures cost the cap at adam's price, however little they took.
    seconds = rows(analysis, "seconds").speedup
    assert seconds["cheap"] < 0.25
    assert rows(analysis, "seconds").outcome["cheap"] == "cap too short"
    assert table.winner["cheap"] == "adam"


def test_a_dear_rule_changes_no_other_speedup_and_gains_nothing_by_its_price():
    def problem(n):
        price = {"seconds_per_iteration": 1e-5}
        pair = [exact("base", 5000, 5000, **price), exact("quick", 100 + n, 100 + n, **price)]
        dear = {"seconds_per_iteration": 1e-3}
        return [*pair, exact("dear", 20, 20, **dear), exact("erratic", 20, 5000, **dear)]

    alone, crowded = (rows(over(problem(n)[:size] for n in range(6)), "seconds") for size in (2, 4))
    assert crowded.speedup["quick"] == alone.speedup["quick"]
    assert alone.speedup["quick"] == pytest.approx(stats.gmean(1000 / np.arange(100, 106)), rel=0.1)
    assert list(crowded.index) == ["quick", "dear", "erratic", "base"]
    assert (crowded.speedup["dear"], crowded.ahead_on["dear"], crowded.winner["dear"]) == (1, 6, "")


def test_rules_that_fail_together_are_not_equivalent():
    analysis = over([exact("a", 5000 if n else 100), exact("b", 5000 if n else 150)] for n in range(20))
    assert set(analysis.overall_pairs.outcome) == {"no difference shown"}
    alike = over([exact("a", 100), exact("b", 101 + n)] for n in range(6))
    assert rows(alike).outcome["b"] == "equivalent"


def test_arenas_on_one_problem_count_once():
    results = made_up.results(2, arenas=7, restarts=2)
    arenas = tuple(replace(each, problem=made_up.PROBLEM) for each in results.plan.arenas)
    analysis = analyse(replace(results, plan=replace(results.plan, arenas=arenas)), ReportSettings())
    assert set(analysis.overall.problems) == {1}
    assert set(analysis.overall_pairs.outcome) == {"too few problems"}
    assert "nan" not in printed_answer(analysis)


def test_false_verdicts_and_coverage():
    false, _, covered = rates(rules=3, problems=12, failing=0.3, studies=150)
    assert false <= 0.05
    assert covered >= 0.92
