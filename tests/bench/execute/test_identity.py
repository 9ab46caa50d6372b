import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mlp
from bench.execute.identity import identified
from bench.execute.starts import starts, stream
from bench.execute.work import Setup
from bench.plan import compose
from bench.records import Range, Stop, Tuning

TUNING = Tuning(4, 2, 2, (Range("momentum", 0.5, 0.99, "log1m"),))


@pytest.fixture(scope="module")
def arena():
    return compose(["algorithm=momentum", "mode=minibatch", "stop.target=1"]).plan.arenas[0]


def configured(arena, **changes):
    return replace(arena, configurations=(replace(arena.configurations[0], **changes),))


def run_id(arena, code="code", **changes):
    [arena] = identified([arena], {"momentum": code, "nesterov": code})
    task = {"stage": "evaluate", "seed": 0, "restart": 0, "hyperparameters": "{}"} | changes
    return Setup.of(arena, arena.configurations[0]).runs(count=1, **task)["run"][0]


def test_all_that_decides_a_result_changes_the_id(arena):
    ids = [
        run_id(arena),
        run_id(arena, code="edited"),
        run_id(replace(arena, problem=replace(arena.problem, digest="other"))),
        run_id(replace(arena, network=mlp.Network((6, 11, 1)))),
        run_id(replace(arena, network=replace(arena.network, hidden="relu"))),
        run_id(replace(arena, init="he")),
        run_id(replace(arena, stop=replace(arena.stop, metric="rmse"))),
        run_id(replace(arena, stop=replace(arena.stop, target=1.01))),
        run_id(replace(arena, stop=replace(arena.stop, target=None))),
        run_id(replace(arena, stop=replace(arena.stop, max_iterations=7))),
        run_id(configured(arena, algorithm="nesterov")),
        run_id(configured(arena, mode="incremental")),
        run_id(configured(arena, batch_size=7)),
        run_id(configured(arena, shuffle=False)),
        run_id(configured(arena, hyperparameters={"learning_rate": 0.5})),
        run_id(configured(arena, tuning=TUNING)),
        run_id(configured(arena, tuning=replace(TUNING, trials=8))),
        *(run_id(arena, **{key: 1}) for key in ("seed", "restart", "repeat", "trial")),
        run_id(arena, goal="seconds"),
        run_id(arena, stage="tune"),
        run_id(arena, hyperparameters='{"momentum": 0.5}'),
    ]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch("[bcdfghjkmnpqrstv]{14}", each) for each in ids)


def test_names_and_counts_do_not(arena):
    stop = Stop(arena.stop.metric, 1, arena.stop.max_iterations, auto=("target",), reason="A pilot chose it.")
    renamed = replace(arena, label="other", problem=replace(arena.problem, name="other"), stop=stop)
    assert run_id(configured(renamed, label="other", seeds=(3, 0), restarts=99)) == run_id(arena)
    assert run_id(configured(arena, tuning=TUNING)) == run_id(configured(arena, tuning=replace(TUNING, repeats=9)))


def test_one_thing_under_two_labels_gets_two_ids(arena):
    twice = replace(arena, configurations=arena.configurations * 2)
    arenas = identified([twice, twice], {"momentum": "code"})
    assert len({each.id for each in arenas}) == 2
    assert len({each.id for arena in arenas for each in arena.configurations}) == 4


def test_no_two_streams_are_the_same():
    draws = [
        np.random.default_rng(stream(seed, stage, restart, use)).random()
        for seed in (0, 1, 2**32)
        for stage in ("pilot", "tune", "evaluate")
        for restart in (0, 1)
        for use in ("weights", "shuffling", "trials")
    ]
    assert len(set(draws)) == len(draws)


@given(
    st.lists(st.tuples(st.sampled_from([0, 7, 2**32, 10**15]), st.integers(0, 10**6)), min_size=1, max_size=6),
    st.sampled_from(["pilot", "tune", "evaluate"]),
    st.sampled_from(list(mlp.INITIALISERS)),
)
def test_starts_drawn_together_are_those_of_numpys_seed_sequence(runs, stage, init):
    network = mlp.Network((2, 3, 1))
    weights, rows, shuffling = starts(network, init, stage, *np.array(runs).T)
    for (seed, restart), row, number in zip(runs, rows, shuffling, strict=True):
        assert (weights[row] == mlp.initial_weights(network, init, stream(seed, stage, restart, "weights"))).all()
        assert number == stream(seed, stage, restart, "shuffling").generate_state(1, np.uint64)[0] >> 1


def test_a_million_runs_have_distinct_ids_whose_letters_are_even(arena):
    seed, restart = np.indices((1000, 1000)).reshape(2, -1)
    setup = Setup.of(arena, arena.configurations[0])
    ids = setup.runs("evaluate", 10**6, hyperparameters="{}", seed=seed, restart=restart)["run"]
    assert len(set(ids)) == 10**6
    assert np.unique([each[:2] for each in ids[:100_000]], return_counts=True)[1].min() > 300  # 391 are expected


def test_an_edit_to_a_kernel_changes_every_fingerprint(tmp_path):
    shutil.copytree(Path(mlp.__file__).parent, tmp_path / "mlp", ignore=shutil.ignore_patterns("__pycache__"))
    script = "import mlp; print(*map(mlp.fingerprint, mlp.ALGORITHMS.values()))"

    def fingerprints():
        return set(subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).split())

    before, kernel = fingerprints(), tmp_path / "mlp/compiled/activations.py"
    assert before == set(map(mlp.fingerprint, mlp.ALGORITHMS.values()))
    kernel.write_text(kernel.read_text().replace("10395.0", "10396.0"))
    assert before.isdisjoint(fingerprints())
