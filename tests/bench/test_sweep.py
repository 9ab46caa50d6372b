import contextlib
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from bench import open_study
from bench.errors import BadInput
from bench.execute import retrain
from bench.execute.starts import stream
from bench.store import Store, find_run
from mlp.compiled.driver import Batch
from tests.bench.execute.sweeping import QUICK, arguments, run, stored_runs, untimed, write_rule

TUNED = ["algorithm=momentum,adam", "mode=batch,minibatch", "tune.trials=4", "tune.restarts=2", "tune.repeats=3"]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    return folder, run(folder, *TUNED, "parallel.n_jobs=1").results


def stored_rows(folder):
    return pd.concat(batch.to_pandas() for batch in Store(folder, "study").batches())


@pytest.mark.parametrize("parallel", [["parallel.n_jobs=3"], ["parallel=processes", "parallel.n_jobs=2"]])
def test_results_do_not_depend_on_the_workers(tmp_path, tuned, parallel):
    run(tmp_path, *TUNED, *parallel)
    pd.testing.assert_frame_equal(untimed(tmp_path), untimed(tuned[0]))


def test_results_do_not_depend_on_the_rest_of_the_sweep(tmp_path, tuned):
    alone = run(tmp_path, *TUNED, "algorithm=adam", "mode=minibatch").results.runs.set_index("run")
    columns = ["hyperparameters", "status", "iterations", "rmse", "heldout_rmse"]
    together = tuned[1].runs.set_index("run").loc[alone.index, columns]
    pd.testing.assert_frame_equal(alone[columns].astype(object), together.astype(object))


def test_a_restart_starts_from_the_same_weights_in_every_configuration_and_nowhere_else(tuned):
    runs = tuned[1].runs.assign(start=lambda runs: [curve[0] for curve in runs["curve_errors"]])
    starts = runs.groupby(["stage", "restart"])["start"]
    assert np.allclose(starts.min(), starts.max(), rtol=1e-12)
    assert starts.first().nunique() == len(starts)


def test_every_configuration_has_the_same_tuning_budget_and_evaluates_each_winner(tuned):
    _, results = tuned
    runs = results.runs.set_index("run")
    for _, configuration in results.plan.configurations():
        trials = runs.loc[list(configuration.tuning_runs)]
        assert trials.groupby("repeat")["trial"].apply(sorted).tolist() == [list(range(8))] * 3
        evaluated = runs.loc[list(configuration.runs)]
        assert evaluated["repeat"].tolist() == [0, 1, 2, 0]
        for repeat, text in zip([0, 1, 2, 0], evaluated["hyperparameters"], strict=True):
            assert json.loads(text) == configuration.hyperparameters | configuration.tuned[0].winners[repeat]


@pytest.mark.parametrize(
    ("stop", "saving"),
    [
        (["stop.target=1", "stop.max_iterations=100000"], 3),
        (["stop.target=0.001", "stop.max_iterations=300"], 0.7),
        (["stop.target=null", "stop.max_iterations=300"], 1),
        (["stop.target=1000"], 0),
    ],
    ids=["usual", "unsolved", "no target", "tied at the start"],
)
def test_racing_gives_the_winners_of_training_everything_to_the_cap_for_less(tmp_path, monkeypatch, stop, saving):
    def tuning(folder):
        """Its winners, and the iterations of every attempt."""
        spent.clear()
        results = run(tmp_path / folder, "algorithm=momentum", "tune.trials=16", "tune.repeats=2", *stop).results
        return results.plan.arenas[0].configurations[0].tuned, sum(spent)

    def counting(batch, rule, which, *rest):
        train(batch, rule, which, *rest)
        spent.append(batch.runs["iterations"][which].sum() * (not batch.task.timed))

    spent, train = [], Batch.train
    monkeypatch.setattr(Batch, "train", counting)
    winners, raced = tuning("raced")
    monkeypatch.setattr(
        Batch, "race", lambda batch, rule, values, *rest: batch.train(rule, np.arange(len(values)), values, *rest[:2])
    )
    expected, whole = tuning("whole")
    assert winners == expected
    assert whole >= saving * raced


HEAVY = """\
import mlp


class Rule(mlp.Algorithm):
    effort: int = mlp.hyperparameter(1, at_least=1, tune=mlp.log(1, 300))

    def run(self, t):
        while t.next():
            for _ in range(self.effort):
                t.weights -= 0.1 / self.effort * t.gradient
"""


def test_a_cost_has_its_own_tuning_only_if_a_step_costs_more_at_some_values(tmp_path):
    (tmp_path / "heavy.py").write_text(HEAVY)
    rules = f"algorithm=adam,lbfgs,{tmp_path / 'heavy.py'}"
    results = run(tmp_path, rules, "tune.trials=4", "tune.repeats=2").results
    adam, lbfgs, heavy = ([each.costs for each in one.tuned] for one in results.plan.arenas[0].configurations)
    assert adam == [("iterations", "evaluations", "seconds")]
    assert lbfgs == [("iterations",), ("evaluations",), ("seconds",)]
    assert heavy == [("iterations", "evaluations"), ("seconds",)]
    assert len(results.runs.query("stage == 'evaluate'")) == 4 * (1 + 3 + 2)
    assert run(tmp_path, rules, "tune.trials=4", "tune.repeats=2").trained == 0


def test_a_stored_run_trains_again_to_the_same_bits(tuned):
    folder, results = tuned
    configuration = results.plan.arenas[0].configurations[-1]
    for each in (*configuration.tuning_runs[:8], configuration.runs[-1]):
        stored = find_run(folder, each)
        result = retrain(stored)
        assert (result.iterations, result.error) == (stored.row["iterations"], stored.row["pooled_rmspe"])
    assert result.best_weights.tolist() == stored.row["weights"]


def test_errors_are_in_the_datas_units_and_held_out_ones_at_the_best_validation_weights(tmp_path):
    results = run(tmp_path, "algorithm=adam", "problem.validation=0.2", "stop.target=1").results
    stored = find_run(tmp_path, results.runs["run"][0])
    problem, result = stored.problem, retrain(stored)

    def rmse(rows, weights):
        return np.sqrt(np.mean(((stored.arena.network.predict(weights, rows.x) - rows.y) * problem.y_scale) ** 2))

    assert stored.row["rmse"] == pytest.approx(rmse(problem.training, result.weights))
    assert stored.row["heldout_rmse"] == pytest.approx(rmse(problem.heldout, stored.row["weights"]))
    assert stored.row["validation_rmse"] == pytest.approx(rmse(problem.validation, stored.row["weights"]))
    assert stored.row["validation_rmse"] < rmse(problem.validation, result.weights)


def test_a_kept_level_gives_the_cost_of_a_sweep_to_that_target(tmp_path):
    tight = run(tmp_path, "algorithm=adam", "stop.target=5").results
    position = tight.plan.arenas[0].levels.index(30)
    loose = run(tmp_path, "algorithm=adam", "stop.target=30").results
    assert [each[position] for each in tight.runs["level_iterations"]] == loose.runs["iterations"].tolist()


def test_only_new_runs_are_trained(tmp_path):
    changes = [[], [], ["restarts=6"], ["algorithm=momentum,adam"], ["seed=0,1"], ["stop.target=29"], []]
    assert [run(tmp_path, "algorithm=momentum", *each).trained for each in changes] == [4, 0, 2, 4, 4, 4, 0]
    assert len(untimed(tmp_path)) == 4


def test_more_restarts_tune_nothing_again(tmp_path):
    run(tmp_path, *TUNED)
    assert run(tmp_path, *TUNED, "restarts=5").trained == 4


def test_configurations_are_mixed_in_time(tmp_path):
    run(tmp_path, "algorithm=momentum,adam", "parallel.n_jobs=1")
    assert stored_rows(tmp_path)["restart"].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_a_second_sweep_loads_nothing_heavy(tuned):
    code = (
        "import sys; from bench.cli import main; assert main(sys.argv[1:]) == 0; "
        "assert not {'numba', 'mlflow', 'seaborn'} & sys.modules.keys()"
    )
    before = stored_runs(tuned[0])
    given = arguments(tuned[0], *QUICK, *TUNED, "parallel.n_jobs=1")
    done = subprocess.run([sys.executable, "-c", code, "sweep", *given], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Up to date" in done.stdout
    assert stored_runs(tuned[0]) == before


def test_a_diverging_run_is_a_result(tmp_path, capsys):
    runs = run(
        tmp_path, "algorithm=momentum,rprop", "algorithm.learning_rate=100", "mode=batch,incremental"
    ).results.runs
    assert runs["status"].tolist() == ["diverged"] * 8 + ["reached"] * 4
    assert "rprop" in capsys.readouterr().out.partition("Training")[0]  # skipped in incremental mode


def test_an_edited_rule_gives_new_runs_and_old_ones_keep_their_text(tmp_path):
    rule = write_rule(tmp_path)
    text, before = rule.read_text(), run(tmp_path, f"algorithm={rule}", "stop.max_iterations=5").results.runs
    after = run(tmp_path, f"algorithm={write_rule(tmp_path, 't.weights *= 0.5')}", "stop.max_iterations=5").results.runs
    assert set(before["run"]).isdisjoint(after["run"])
    assert set(before["rmse"]).isdisjoint(after["rmse"])
    assert find_run(tmp_path, before["run"][0]).source.text == text


@pytest.mark.parametrize("tuning", [[], ["tune.trials=2", "tune.repeats=2"]])
def test_an_exception_in_a_rule_loses_no_other_run(tmp_path, tuning):
    rule = write_rule(tmp_path, "assert t.weights[0] < 0")
    with pytest.raises(BadInput, match=r"rule\.py, line 12"):
        run(tmp_path, f"algorithm={rule},momentum", "restarts=8", "stop.max_iterations=5", *tuning)
    first = [np.random.default_rng(stream(0, "evaluate", each, "weights")).uniform(-0.5, 0.5) for each in range(8)]
    restarts = untimed(tmp_path).query("stage == 'evaluate'").groupby("algorithm")["restart"]
    assert restarts.get_group("rule").tolist() == [str(each) for each in range(8) if first[each] < 0]
    assert len(restarts.get_group("momentum")) == 8
    study = open_study("study", f"runs_dir={tmp_path}")
    assert set(study.comparisons["outcome"]) == {"rule raised"}
    assert set(study.analysis.errors["winner"]) == {""}
    assert "rule raised an exception in" in study.verdict


def test_a_rule_that_raises_only_beyond_its_ranges_is_tuned_once(tmp_path):
    rule = write_rule(tmp_path, "assert self.learning_rate <= 0.3")
    tuning = [f"algorithm={rule}", "tune.trials=8", "tune.repeats=3", "stop.max_iterations=5", "restarts=3"]
    with contextlib.suppress(BadInput):  # a winner may lie beyond them too
        run(tmp_path, *tuning)
    assert len(Store(tmp_path, "study").plan().arenas[0].configurations[0].tuning_runs) < 3 * 24
    assert run(tmp_path, *tuning).trained == 0


def test_a_rule_that_does_not_compile_leaves_nothing(tmp_path):
    rule = write_rule(tmp_path, "os.getcwd()")
    rule.write_text(rule.read_text().replace("compiled = False", "compiled = True"))
    with pytest.raises(BadInput, match=r"rule\.py, line 12"):
        run(tmp_path / "runs", f"algorithm={rule},momentum")
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("values", ["tune.trials=4", "algorithm.k=1,5,9"])
def test_a_rule_that_compiling_changes_only_at_one_value_leaves_no_study(tmp_path, values):
    (tmp_path / "rule.py").write_text(
        "import mlp\n"
        "class Rule(mlp.Algorithm):\n"
        "    k: int = mlp.hyperparameter(1, tune=mlp.linear(1, 5))\n"
        "    def run(self, t):\n"
        "        while t.next():\n"
        "            t.weights -= 0.1 / (5 - self.k) * t.gradient\n"
    )
    with pytest.raises(BadInput, match=r"(?s)rule.py, line 6.*ZeroDivisionError.*k=5"):
        run(tmp_path, f"algorithm={tmp_path / 'rule.py'}", values)
    assert not (tmp_path / "study").exists()
