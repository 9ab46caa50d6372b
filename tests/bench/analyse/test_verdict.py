import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.analyse import analyse
from bench.records import ReportSettings
from tests.bench import made_up
from tests.bench.made_up import PROBLEM, TUNING, Method

pytestmark = pytest.mark.filterwarnings("error")

FAST, SLOW = Method("fast", median=100), Method("slow", median=1000)


def said(results, **settings):
    analysis = analyse(results, replace(results.plan.report, **settings))
    return " ".join(paragraph.text for paragraph in analysis.verdict), analysis


def same(iterations):
    return [Method(label, iterations=(iterations,) * 30) for label in "ab"]


def test_a_clear_winner_gets_both_costs_and_its_caveats():
    methods = [Method("a", iterations=(100,) * 30, seconds_per_iteration=1), Method("b", iterations=(400,) * 30)]
    text, analysis = said(made_up.results(methods, notes=("A note of the preset.",)))
    assert text.startswith(
        "In iterations, a is 4.0 times as fast as b (95% interval 4.0 to 4.0, p < 0.001). That lead also"
    )
    assert "In seconds, b is" in text
    assert "untuned" in text
    assert "A note of the preset." in text
    assert tuple(analysis.arenas.iloc[0][["winner_iterations", "winner_seconds"]]) == ("a", "b")


@pytest.mark.parametrize(
    ("methods", "options", "words"),
    [
        ([FAST], {}, "nothing to compare"),
        (
            [Method("a", iterations=(10, 101) * 15), Method("b", iterations=(32,) * 30)],
            {"cap": 100},
            "a solved 15 of 30 runs and b 30, a significant difference",
        ),
        ([FAST, SLOW], {"restarts": 1}, "1 restart cannot tell that from chance"),
        ([FAST, SLOW], {"restarts": 5}, "too few restarts for any verdict: it needs restarts=6"),
        ([replace(each, tuning=replace(TUNING, repeats=2)) for each in (FAST, SLOW)], {}, "too few repeats"),
        ([FAST, SLOW], {"cap": 5}, "neither reached the target of 1% within 5 iterations"),
        ([replace(each, diverged=1) for each in (FAST, SLOW)], {}, "Every run diverged"),
        (same(7), {}, "a and b tied exactly"),
        (same(0), {}, "before any training in 30 of 30 restarts"),
        ([FAST, SLOW], {"target": 70}, "Predicting the mean already meets the target"),
        ([FAST, replace(SLOW, missing=30)], {}, "30 of 60 planned runs did not finish"),
        ([replace(FAST, missing=30)], {}, "No run has finished"),
        ([FAST, SLOW], {"target": None, "cap": 50}, "fast fits best"),
        (
            [FAST, replace(FAST, label="twin")],
            {},
            "does not make them equal: this study could miss a factor below 1.",
        ),
        ([replace(FAST, median=5, unsolved=0.4), replace(SLOW, median=9000)], {}, "reached the target in fewer runs"),
    ],
)
def test_studies_without_a_winner_get_true_words(methods, options, words):
    text, analysis = said(made_up.results(methods, **options))
    assert words in text
    assert not analysis.comparisons.query("cost == 'iterations'").winner.any()
    assert analysis.arenas.winner_iterations[0] == ""


def test_two_that_never_reach_the_target_get_p_one_and_a_target_within_reach():
    results = made_up.results([FAST, SLOW], cap=10)
    text, analysis = said(results)
    assert analysis.comparisons[["p", "outcome"]].to_numpy().tolist() == [[1, "neither reached the target"]] * 2
    level = float(re.search(r"report\.target=(\d+)", text)[1])
    assert said(results, target=level)[1].summary.success_rate.max() > 0.5


def test_a_baseline_family_claims_no_overall_winner():
    text, analysis = said(made_up.results([SLOW, FAST, *(replace(SLOW, label=f"c{n}") for n in range(18))]))
    assert "each was tested only against the baseline, slow" in text
    assert "not shown to be the fastest" in text
    assert analysis.arenas.winner_iterations[0] == ""


def test_a_reversal_at_a_looser_target_is_told():
    results = made_up.results([FAST, SLOW])
    crossings = list(results.runs.level_iterations)
    text, _ = said(replace(results, runs=results.runs.assign(level_iterations=crossings[30:] + crossings[:30])))
    assert "At the looser target of 2% the order in iterations changes: slow is" in text


@pytest.mark.parametrize(("second", "winner"), [(FAST, ""), (SLOW, "fast")])
def test_waiting_for_a_busy_machine_makes_no_winner_in_seconds(second, winner):
    results = made_up.results([FAST, replace(second, label="held up")])
    held_up = results.runs.wall_seconds * ([1] * 30 + [4] * 30)
    text, analysis = said(replace(results, runs=results.runs.assign(wall_seconds=held_up)))
    assert analysis.arenas.winner_seconds[0] == winner
    assert "The machine was busy" in text
    test = analysis.comparisons.iloc[1]
    assert test.cpu_speedup == pytest.approx(test.speedup / 4)
    assert "busy" not in said(results)[0]


def test_the_huge_error_of_a_diverged_run_is_not_quoted():
    results = made_up.results([replace(FAST, diverged=1)], target=None)
    text, analysis = said(replace(results, runs=results.runs.assign(pooled_rmspe=1e154, heldout_pooled_rmspe=1e154)))
    assert "Every run diverged" in text
    assert "no verdict on prediction" in text
    assert analysis.arenas.best_run[0] == ""


def test_ten_problems_test_13_configurations_against_the_baseline():
    methods = [Method(f"m{n}", iterations=(100 - n,)) for n in range(13)]
    text, analysis = said(made_up.results(methods, arenas=10, restarts=1))
    assert "only against the baseline, m0" in text
    assert "To test all pairs of 13 configurations takes 12 problems." in text
    assert "m0 ranks significantly worse than m12, m11, m10 and 9 more" in text
    assert list(analysis.ranks.query("cost == 'iterations'").p_holm[:-1]) == pytest.approx([12 * 2 / 2**10] * 12)


@pytest.mark.parametrize(("pace", "diverged", "winner"), [(1e-6, 0, ""), (1e-3, 0, "dear"), (1e-6, 1, "dear")])
def test_a_cap_that_stops_a_cheap_method_early_makes_no_winner_in_seconds(pace, diverged, winner):
    dear = Method("dear", median=20, seconds_per_iteration=1e-3)
    cheap = Method("cheap", iterations=(600,) * 30, seconds_per_iteration=pace, diverged=diverged)
    text, analysis = said(made_up.results([dear, cheap], cap=500))
    assert tuple(analysis.arenas.iloc[0][["winner_iterations", "winner_seconds"]]) == ("dear", winner)
    assert ("cheap was stopped by the cap too soon" in text) == (not winner)


def test_no_factor_is_quoted_against_a_rival_that_solved_nothing():
    lucky = Method("lucky", iterations=(990,) + (2000,) * 29)
    never = [Method(f"never{n}", iterations=(2000,) * 30) for n in range(15)]
    text, _ = said(made_up.results([*never, lucky, FAST], cap=1000))
    assert "fast reached the target in 30 of 30 runs and the baseline in none" in text
    assert not re.search("times as fast|factor", text)


def test_runs_missing_from_one_arena_of_many_are_told_with_the_whole_study():
    results = made_up.results([FAST, SLOW], arenas=4)
    _, analysis = said(replace(results, runs=results.runs[:-5]))
    assert "5 of 240 planned runs did not finish" in analysis.short_verdict[-1].text
    assert analysis.short_verdict[-1].arena is None


def test_a_users_rule_is_told_where_it_stands():
    costs = {"lbfgs": 10, "mine": 20, "adam": 30, "rprop": 40}
    text, _ = said(made_up.results([Method(name, iterations=(n,) * 30) for name, n in costs.items()], arenas=2))
    assert "mine is shown to be faster than 2 of the other 3, and slower than lbfgs." in text
    assert "mine is in place 2, with a mean rank of 2.0." in text


def test_a_rival_that_diverges_at_once_is_not_the_nearest_in_seconds():
    wild = Method("wild", median=10, diverged=1)
    _, analysis = said(made_up.results([replace(FAST, spread=0.01), wild, SLOW]))
    assert re.search(r"In seconds, .* Against the nearest, it is \S+ times as fast as slow", analysis.verdict[1].text)


def test_a_winner_in_prediction_is_said_to_hold_for_those_rows_only():
    _, analysis = said(made_up.results([replace(FAST, heldout=45), replace(SLOW, heldout=20)]))
    assert "other rows could give another order" in " ".join(each.text for each in analysis.short_verdict)


def test_beating_a_wild_linear_fit_is_not_praised_while_the_mean_predicts_better():
    problem = replace(
        PROBLEM, linear=replace(PROBLEM.linear, heldout={"rmse": 5.0, "rmspe": 750.0, "pooled_rmspe": 500.0})
    )
    text, _ = said(made_up.results([replace(FAST, heldout=150)], problem=problem))
    assert "No network is shown to beat the mean" in text
    assert "better than a linear fit" not in text


def test_another_target_says_what_still_belongs_to_the_original():
    text, _ = said(made_up.results(2, tuned=True), target=5)
    assert "tuned for the target of 1%" in text
    assert "final and held-out errors belong to that" in text
    assert "untuned" not in text


def test_an_uncompiled_rule_gets_no_verdict_in_seconds():
    text, analysis = said(made_up.results([replace(FAST, compiled=False), SLOW]))
    assert "In seconds" not in text
    assert "Seconds are not compared for fast" in text
    assert set(analysis.comparisons.cost) == {"iterations"}


@pytest.mark.parametrize(
    ("source", "heldout", "opens"), [("made_up.csv", 80, True), ("made_up.csv", 20, False), ("A credit", 80, False)]
)
def test_a_users_file_opens_with_the_linear_fit_that_no_network_beats(source, heldout, opens):
    methods = [replace(each, heldout=heldout) for each in (FAST, SLOW)]
    text, _ = said(made_up.results(methods, problem=replace(PROBLEM, source=source)))
    assert bool(re.match("No network (reliably )?beats a linear fit", text)) == opens
    assert ("memorises its 54 training rows" in text) == (heldout > 50)


def test_the_quickest_need_not_predict_best():
    _, analysis = said(made_up.results([replace(FAST, heldout=45), replace(SLOW, heldout=20)]))
    assert tuple(analysis.arenas.iloc[0][["winner_iterations", "winner_prediction"]]) == ("fast", "slow")


methods = st.builds(
    Method,
    label=st.just(""),
    median=st.sampled_from([1, 30, 3000]),
    unsolved=st.sampled_from([0, 0.5, 1]),
    diverged=st.sampled_from([0, 0, 0.5, 1]),
    missing=st.sampled_from([0, 0, 1]),
    tuning=st.sampled_from([None, None, *(replace(TUNING, trials=2, repeats=each) for each in (1, 3))]),
    algorithm=st.sampled_from(["momentum", "cosine_momentum"]),
    mode=st.sampled_from(["batch", "incremental"]),
    hyperparameters=st.fixed_dictionaries({"learning_rate": st.sampled_from([0.01, 0.1]), "momentum": st.just(1.0)}),
    compiled=st.booleans(),
    cpu=st.sampled_from(["one", "one", "two"]),
)


@given(
    st.lists(methods, min_size=1, max_size=5),
    st.fixed_dictionaries(
        {
            "restarts": st.sampled_from([1, 2, 6, 12]),
            "arenas": st.integers(1, 2),
            "target": st.sampled_from([1.0, 1.0, None]),
            "cap": st.sampled_from([1, 100, 10_000]),
            "preset": st.sampled_from([None, "paper", "claims"]),
            "problem": st.sampled_from(
                [PROBLEM, replace(PROBLEM, heldout_rows=0), replace(PROBLEM, classification=True, validation_rows=5)]
            ),
        }
    ),
    st.sampled_from([None, 5, 100]),
    st.sampled_from([(), ("learning_rate",), ("mode", "momentum")]),
)
def test_any_study_gets_words_and_never_nan(truths, options, target, match):
    results = made_up.results([replace(each, label=f"m{n}") for n, each in enumerate(truths)], **options)
    analysis = analyse(results, ReportSettings(target=target, match=match))
    sentences = [sentence for paragraph in analysis.verdict for sentence in paragraph.sentences]
    assert analysis.short_verdict
    assert all(sentence.endswith(".") for sentence in sentences)
    assert all(re.match(r"[A-Z0-9]|m\d", sentence) for sentence in sentences)
    assert not re.search(r"\b(nan|inf|None)\b|\*", " ".join([*sentences, analysis.methods]))
    won = analysis.comparisons[analysis.comparisons.winner != ""]
    assert ((won.p_holm < 0.05) & ((won.speedup > 1) == (won.winner == won.a))).all()
