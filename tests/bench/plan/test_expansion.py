import shlex

import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import mlp
from bench.errors import BadInput
from bench.plan import compose, limits
from bench.plan.groups import Groups, _shipped
from bench.plan.request import Parallel
from bench.records import Plan, Stop


def test_the_defaults(planned, tmp_path):
    request = planned()
    [(arena, only)] = request.plan.configurations()
    assert (request.plan.name, request.runs_dir, request.parallel) == ("sweden", tmp_path / "runs", Parallel())
    assert (arena.network, arena.init) == (mlp.Network((6, 10, 1), "tanh", "linear"), "uniform")
    assert arena.stop == Stop("pooled_rmspe", 1.0, 100_000)
    assert (only.label, only.mode, only.seeds, only.restarts) == ("cosine_momentum", "batch", (0,), 30)
    assert only.hyperparameters == {"learning_rate": 0.01, "momentum": 1.0, "adaptation": 1e-4}
    assert request.algorithms == {"cosine_momentum": mlp.CosineMomentum}
    assert list(request.problems) == [arena.problem.digest]


def test_a_plan_survives_being_stored(planned):
    plan = planned("study=paper").plan
    assert msgspec.json.decode(msgspec.json.encode(plan), type=Plan) == plan


def test_a_hyperparameter_applies_to_the_algorithms_that_have_it(configurations):
    found = configurations("algorithm=momentum,rprop algorithm.learning_rate=0.1,1")
    assert [each.label for each in found] == ["momentum (learning_rate=0.1)", "momentum (learning_rate=1)", "rprop"]
    assert type(found[1].hyperparameters["learning_rate"]) is float


def test_settings_that_change_nothing_make_no_twins(configurations, planned):
    found = configurations("algorithm=adam,adam mode=batch,incremental,minibatch batch_size=4,8 shuffle=true,false")
    assert [each.label for each in found] == [
        "adam (batch)",
        "adam (incremental, shuffle=true)",
        "adam (incremental, shuffle=false)",
        "adam (minibatch, batch_size=4, shuffle=true)",
        "adam (minibatch, batch_size=4, shuffle=false)",
        "adam (minibatch, batch_size=8, shuffle=true)",
        "adam (minibatch, batch_size=8, shuffle=false)",
    ]
    arenas = planned("network.hidden=[],5,[5] network.activation=tanh,relu problem.split=auto,last").plan.arenas
    assert [each.network.sizes for each in arenas] == [(6, 1), (6, 5, 1), (6, 5, 1)]
    assert all(len(each.configurations) == 1 for each in arenas)


def test_seeds_pool_and_none_counts_twice(configurations, write, planned):
    [pooled] = configurations("seed=2,1,2,1.0 restarts=3,5")
    assert (pooled.seeds, pooled.restarts) == ((2, 1), 5)
    write("own/study/twice.yaml", "# @package _global_\nsweeps:\n- seed=0,1\n- seed=1,2 algorithm.momentum=1\n")
    [(_, merged)] = planned("study=twice", "own").plan.configurations()
    assert merged.seeds == (0, 1, 2)


def test_a_default_goes_without_saying_when_values_are_varied_one_at_a_time(planned, configurations, write):
    write("own/study/each.yaml", "# @package _global_\nsweeps: ['', algorithm.momentum=2, algorithm.adaptation=0]")
    assert [each.label for _, each in planned("study=each", "own").plan.configurations()] == [
        "cosine_momentum",
        "cosine_momentum (momentum=2)",
        "cosine_momentum (adaptation=0)",
    ]
    assert configurations("algorithm.momentum=1,2")[0].label == "cosine_momentum (momentum=1)"


def test_arenas_are_labelled_by_what_differs(planned):
    arenas = planned("problem=sweden,xor stop.target=5,null network.hidden=[3,2]").plan.arenas
    assert [each.label for each in arenas] == [
        "sweden (stop.target=5)",
        "sweden (stop.target=null)",
        "xor (stop.target=5)",
        "xor (stop.target=null)",
    ]
    assert [each.label for each in planned("problem.rows=20,null").plan.arenas] == [
        "sweden (rows=20)",
        "sweden (rows=null)",
    ]


SWEPT = {
    "algorithm": ["momentum", "rprop", "adam"],
    "mode": ["incremental", "minibatch", "batch"],
    "algorithm.learning_rate": ["0.1", "0.10000000000000002"],
    "shuffle": ["true", "false"],
    "tune.trials": ["0", "2", "4"],
    "tune.repeats": ["1", "2"],
    "seed": ["0", "1"],
    "init": ["he", "glorot"],
}


@settings(max_examples=20)
@given(st.fixed_dictionaries({key: st.lists(st.sampled_from(each), max_size=2) for key, each in SWEPT.items()}))
def test_labels_are_unique_and_the_count_before_expanding_is_exact(choices):
    choices["algorithm"].append("backprop")
    overrides = [f"{key}={','.join(values)}" for key, values in choices.items() if values]
    plan = compose(overrides).plan
    assert len({each.label for each in plan.arenas}) == len(plan.arenas)
    for arena in plan.arenas:
        assert len({each.label for each in arena.configurations}) == len(arena.configurations)
    runs = sum(
        len(each.seeds) * each.restarts + (each.tuning.trials * 3 * each.tuning.repeats if each.tuning else 0)
        for _, each in plan.configurations()
    )
    with pytest.MonkeyPatch.context() as patch, pytest.raises(BadInput, match=f"has {runs:,} runs"):
        patch.setattr(limits, "RUNS", runs - 1)
        compose(overrides)


def test_given_values_stay_fixed_under_tuning(configurations):
    momentum, backprop = configurations("algorithm=momentum,backprop algorithm.learning_rate=0.2 tune.trials=8")
    assert momentum.hyperparameters == {"learning_rate": 0.2}
    assert [each.name for each in momentum.tuning.ranges] == ["momentum"]
    assert (momentum.tuning.trials, momentum.tuning.restarts, momentum.tuning.repeats) == (8, 3, 10)
    assert backprop.tuning is None


def test_no_repeat_is_without_a_restart(configurations):
    assert {each.tuning.repeats for each in configurations("study=paper restarts=5") if each.tuning} == {5}


def test_an_unusable_mode_is_skipped_with_the_reason(planned):
    plan = planned("algorithm=rprop,momentum mode=batch,incremental").plan
    assert [each.label for _, each in plan.configurations()] == ["rprop", "momentum (batch)", "momentum (incremental)"]
    assert plan.skipped == ("rprop is skipped in incremental mode: it needs the whole batch.",)


def test_a_network_too_large_for_an_algorithm_is_skipped_with_its_memory(planned):
    request = planned("algorithm=levenberg_marquardt,adam problem=friedman problem.rows=6000 network.hidden=[300,300]")
    [(arena, only)] = request.plan.configurations()
    [reason] = request.plan.skipped
    assert only.algorithm == "adam" and list(request.algorithms) == ["adam"]
    assert f"{mlp.LevenbergMarquardt.memory(arena.network, 6000) / 1e9:.2f} GB" in reason


def test_a_target_is_not_carried_over_to_another_metric(planned):
    own, other = (each.stop for each in planned("stop.metric=pooled_rmspe,rmse").plan.arenas)
    assert (own.target, own.auto, other.auto) == (1.0, (), ("target",))
    assert planned("stop.metric=rmse stop.target=0.2").plan.arenas[0].stop == Stop("rmse", 0.2, 100_000)


def test_an_output_that_cannot_reach_the_targets_is_noted(planned):
    assert "cannot reach" in planned("network.output=logistic").plan.notes[0]
    assert planned("problem=penguins network.output=logistic").plan.notes == ()


def test_a_file_beside_a_built_in_problem(planned, table):
    table("data (1).csv", ("2020", "Price, net", "Ränta"))
    line = "problem=xor,file 'problem.path=data (1).csv' problem.target=Ränta 'problem.inputs=Price, net,2020'"
    xor, own = planned(line).plan.arenas
    assert (xor.label, own.label, own.problem.targets) == ("xor", "data (1)", ("Ränta",))
    assert set(own.problem.inputs) == {"2020", "Price, net"}
    assert own.stop.auto == ("target", "max_iterations")


def test_paths_may_start_at_home(planned, table, rule, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    table("home/sales.csv")
    rule("home/mine.py")
    request = planned("problem=file problem.path=~/sales.csv problem.target=revenue algorithm=~/mine.py runs_dir=~/out")
    assert (request.runs_dir, list(request.algorithms)) == (tmp_path / "home/out", ["mine"])


def test_a_users_rule_is_swept_and_tuned_like_a_built_in_one(planned, rule):
    rule()
    request = planned("algorithm=mine.py,./mine.py,adam algorithm.decay=0.5,0.6 tune.trials=4")
    found = [each for _, each in request.plan.configurations()]
    assert [each.label for each in found] == ["mine (decay=0.5)", "mine (decay=0.6)", "adam"]
    assert [each.name for each in found[0].tuning.ranges] == ["learning_rate"]
    assert request.algorithms["mine"].source.text == mlp.TEMPLATE


def test_a_thousand_configurations_are_composed_once(configurations, monkeypatch):
    _shipped.cache_clear()
    loads, load = [], Groups._load
    monkeypatch.setattr(Groups, "_load", lambda self, overrides: loads.append(overrides) or load(self, overrides))
    assert len(configurations("algorithm.learning_rate=range(1,101) algorithm.momentum=range(0,1,0.1)")) == 1000
    assert len(loads) == 1


def test_the_command_repeats_the_study(planned, table):
    table("Bob's $data (1).csv")
    overrides = ["problem=file", "problem.path=Bob's $data (1).csv", "problem.target=revenue", "seed=range(2)"]
    plan = compose([*overrides, "algorithm=glob(*momentum)", "network.hidden=[3,2]"]).plan
    assert shlex.split(plan.command)[:6] == ["mlpbench", "sweep", *overrides]
    assert planned(plan.command.removeprefix("mlpbench sweep")).plan == plan


def test_the_resolved_configuration(planned):
    resolved = yaml.safe_load(planned("study=paper seed=1,2").plan.resolved)
    assert (resolved["name"], resolved["seed"], resolved["network.hidden"]) == ("paper", {"choice": [1, 2]}, [10])
    assert resolved["sweeps"][3] == {
        "algorithm": "cosine_momentum",
        "mode": "batch",
        "tune.trials": 16,
        "tune.repeats": 48,
        "restarts": "auto",
    }
    assert resolved["defaults"]["momentum"] == {"learning_rate": 0.01, "momentum": 0.9}


@pytest.mark.parametrize("typed", [True, False])
def test_credentials_stay_out_of_the_plan(typed, monkeypatch):
    uri = "https://ann:hunter2@127.0.0.1:9"
    if not typed:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    request = compose([f"+tracking.uri={uri}"] if typed else [])
    assert request.tracking_uri == uri
    assert "hunter2" not in repr(request)
    assert request.plan.command == "mlpbench sweep"
