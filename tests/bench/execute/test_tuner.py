"""The tuner on made-up costs whose best values are known, and on real runs."""

from argparse import Namespace
from dataclasses import make_dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlp
from bench.costs import ITERATIONS
from bench.execute import tuning
from bench.execute.space import Space
from bench.execute.tuner import Outcome, tune
from bench.execute.work import errors
from tests.bench.execute import tuner_quality

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RANGE = mlp.log(0.001, 1)


def space_of(*defaults, searched=RANGE):
    fields = [(f"x{i}", type(each), mlp.hyperparameter(each, tune=searched)) for i, each in enumerate(defaults)]
    rule = make_dataclass("Rule", fields, bases=(mlp.Algorithm,), frozen=True)
    return Space(rule, [each.search("batch") for each in rule.hyperparameters()])


def bowl(best):
    """Twice the least cost at a factor of e from the best values."""
    return lambda values: 100 * (1 + (np.log(values.clip(1e-12) / best) ** 2).sum(axis=-1))


def search(space, truth, budget=48, repeats=range(64), noise=0.2, cap=np.inf, failing=lambda values: 0):
    """Each repeat's values, and the rounds. A run's error is what it would have cost, and infinite if it diverged."""
    steps = tune(space, budget, [np.random.default_rng([0, each]) for each in repeats])
    chances, rounds = [np.random.default_rng([1, each]) for each in repeats], [next(steps)]
    while True:
        values = rounds[-1].values
        luck = np.array([each.normal(0, noise, values.shape[1:3]) for each in chances])
        is_stuck = np.array([each.random(values.shape[1:3]) for each in chances]) < failing(values)
        error = truth(values) * np.exp(luck)
        cost = np.where((error < cap) & ~is_stuck, error, np.inf)
        is_lost = cost > rounds[-1].slack * cost.min(axis=2, keepdims=True)
        try:
            rounds.append(steps.send(Outcome(np.where(is_lost, np.inf, cost), np.where(is_lost, np.inf, error))))
        except StopIteration as end:
            return end.value, rounds


def typical(costs):
    return np.exp(np.log(costs).mean())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(1, 100) | st.integers(1, 30_000), st.integers(1, 6), st.sampled_from([0, 300, np.inf]))
def test_the_budget_is_spent_exactly_and_the_defaults_are_tried(budget, dimensions, cap):
    space = space_of(*[0.5] * dimensions)
    found, rounds = search(space, bowl(0.02), budget, range(2), cap=cap)
    assert sum(each.values[0, ..., 0].size for each in rounds) == budget
    assert max(each.values.shape[2] for each in rounds) <= 64
    assert (rounds[0].values == space.defaults).all(axis=-1).any(axis=(1, 2)).all()
    assert found.shape == (2, dimensions)
    assert (found > 0).all()


def test_the_first_round_covers_the_ranges_and_looks_past_the_first():
    _, (first, *_) = search(space_of(0.5, 0.5), bowl(0.02))
    shares = np.sort(np.log10(first.values[:, 0, :13]) / 3 + 1, axis=1)
    assert np.abs(13 * shares - 0.5 - np.arange(13)[:, None]).max() < 0.51
    assert (first.values[:, 0, 13:15] == [[0.000167, 0.0316], [6, 0.0316]]).all()


@pytest.mark.parametrize("budget", [5, 48, 200])
def test_a_repeat_is_the_same_whatever_the_others(budget):
    space, truth = space_of(0.1, 0.1, 0.1), bowl(0.03)
    together = search(space, truth, budget, range(9), cap=400)[0]
    assert together.tolist() == [search(space, truth, budget, [each], cap=400)[0][0].tolist() for each in range(9)]
    assert len(np.unique(together, axis=0)) > 1


@pytest.mark.parametrize("cap", [np.inf, 0], ids=["by cost", "by error"])
@pytest.mark.parametrize(("dimensions", "budget", "most"), [(1, 48, 110), (2, 48, 120), (6, 480, 115), (2, 4800, 102)])
def test_the_best_values_are_found(dimensions, budget, most, cap):
    found, _ = search(space_of(*[0.9] * dimensions), bowl(0.01), budget, range(16), cap=cap)
    assert typical(bowl(0.01)(found)) < most


def test_the_best_whole_number_is_found():
    found, _ = search(space_of(40, searched=mlp.log(1, 50)), bowl(3), noise=0.02)
    assert (found == 3).mean() > 0.9


@pytest.mark.parametrize("dimensions", [1, 3, 6])
@pytest.mark.parametrize("best", [0.002, 0.03, 20.0])
def test_defaults_that_are_the_best_are_hardly_left(dimensions, best):
    found, _ = search(space_of(*[best] * dimensions), bowl(best))
    assert typical(bowl(best)(found)) < 105


def test_a_default_that_no_range_holds_can_win():
    found, _ = search(space_of(0.0), lambda values: np.where(values[..., 0] == 0, 100, 200))
    assert (found == 0).mean() > 0.9


@pytest.mark.parametrize("truth", [np.inf, 0, 7], ids=["all diverge", "all start solved", "all alike"])
def test_runs_that_tell_nothing_give_usable_values(truth):
    found, _ = search(space_of(0.5), lambda values: np.full(values.shape[:-1], truth), noise=0)
    assert (found == 0.5).all() if truth == np.inf else ((found > 1e-6) & (found < 1e3)).all()


@pytest.mark.parametrize(
    ("searched", "best"),
    [(RANGE, 3), (RANGE, 0.0003), (mlp.log(0.01, 0.1), 1), (mlp.linear(0.01, 0.1), 0.5), (mlp.linear(0.1, 1), 0.015)],
)
@pytest.mark.parametrize("cap", [np.inf, 200])
@pytest.mark.parametrize("others", [0, 1], ids=["scouted", "not scouted"])
def test_the_search_goes_past_an_edge(searched, best, cap, others):
    def truth(values):
        return bowl(best)(values[..., -1:])

    found, _ = search(space_of(*[0.03] * (1 + others), searched=searched), truth, cap=cap)
    assert typical(truth(found)) < 120


def test_the_search_leaves_a_range_in_which_all_diverges():
    def truth(values):
        return np.where(values[..., 0] < 0.0009, bowl(0.0002)(values), np.inf)

    assert typical(truth(search(space_of(0.03), truth)[0])) < 120


@pytest.mark.parametrize("slope", [-1, 1])
def test_the_search_follows_a_narrow_valley(slope):
    def truth(values):
        x, y = np.moveaxis(np.log(values.clip(1e-12) / 0.03), -1, 0)
        return 100 * (1 + 4 * (y - slope * x) ** 2) * (1 + 0.1 * (x - 2.5) ** 2)

    assert typical(truth(search(space_of(0.001, 0.03), truth, repeats=range(512))[0])) < 118


@pytest.mark.parametrize("budget", [480, 4800])
def test_a_large_budget_does_not_buy_speed_with_failures(budget):
    """Past 0.03 runs are a little faster, but ever more of them get stuck."""

    def failing(values):
        return (0.2 * np.log(values[..., 0] / 0.03)).clip(0, 1)

    found, _ = search(space_of(0.001), lambda values: values[..., 0] ** -0.2, budget, range(16), failing=failing)
    assert failing(found).mean() < 0.05
    assert typical(found) > 0.01


def real(problem, rule, mode="batch"):
    options = Namespace(problems=problem, rules=rule, mode=mode, repeats=8, starts=8, trials=16, seed=0)
    [case] = tuner_quality.cases(options)
    return case


def test_how_a_race_is_run_changes_no_result(monkeypatch):
    case = real("xor", "momentum")
    raced = case.tune(case.space())[0]
    monkeypatch.setattr(tuning, "_guess", lambda setup, goal, asked: np.full(len(asked.guess), np.inf))
    assert case.tune(case.space())[0] == raced
    monkeypatch.setattr(tuning, "_guess", lambda setup, goal, asked: np.ones(len(asked.guess)))
    assert replace(case, tuning=replace(case.tuning, repeats=3)).tune(case.space())[0] == raced[:3]


def test_a_run_is_not_taken_for_one_that_had_other_rivals():
    """The defaults run in both, from the same start, but are cut at different costs."""
    case = real("xor", "momentum")
    first, again, other = (
        next(tuning.tuned(case.setup, case.space(factor), case.tuning, 0, ITERATIONS)).runs for factor in (1, 1, 2)
    )
    assert (first["hyperparameters"] == other["hyperparameters"]).any()
    assert first["run"].tolist() == again["run"].tolist()
    assert len({*first["run"], *other["run"]}) == 2 * len(first)


def test_incremental_momentum_is_tuned_into_its_valley():
    """Its best values need about 450 iterations, and any with a momentum below 0.98 over 800."""
    case = real("sweden", "momentum", "incremental")
    case = replace(case, tuning=replace(case.tuning, repeats=6))
    momenta = [each["momentum"] for each in case.tune(case.space())[0]]
    assert np.median(momenta) > 0.99


def test_real_runs_get_faster_even_from_a_bad_range():
    case = real("xor", "momentum")
    space = case.space(1 / 30, 1 / 30)
    tuned, defaults = case.log_costs(ITERATIONS, case.judge(case.tune(space)[0]), case.judge([{}] * 8))
    assert np.exp(defaults.mean() - tuned.mean()) > 5


def test_another_value_is_not_left_to_make_up_for_a_wrong_range():
    """A high adaptation hides too low a rate, but a tenth of runs then fail, and the cost is 1.8 times the usual."""
    case = real("xor", "chan_fallside")
    case = replace(case, tuning=replace(case.tuning, repeats=96))
    low, good = case.log_costs(ITERATIONS, *(case.judge(case.tune(case.space(each))[0]) for each in (1 / 30, 1)))
    assert np.exp(low.mean() - good.mean()) < 1.3


def test_a_higher_rate_that_sometimes_fails_is_not_taken_for_a_small_gain():
    """Above the default, some runs are a third faster and others never arrive. To follow them costs 1.3 times."""
    case = real("parity", "prodigy")
    case = replace(case, tuning=replace(case.tuning, repeats=200))
    tuned, defaults = case.log_costs(ITERATIONS, case.judge(case.tune(case.space())[0]), case.judge([{}] * 200))
    assert np.exp(tuned.mean() - defaults.mean()) < 1.05 + 3 * 0.03  # the aim, and three standard errors


def test_real_runs_with_no_target_get_a_lower_error():
    case = real("sine", "momentum")
    case = replace(case, setup=replace(case.setup, stop=replace(case.setup.stop, target=None, max_iterations=200)))
    tuned, defaults = (errors(case.judge(each)) for each in (case.tune(case.space())[0], [{}] * 8))
    assert np.median(tuned) < np.median(defaults) / 3
