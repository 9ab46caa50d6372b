import math

import pytest

import mlp
from bench.execute.dispatch import Dispatcher
from bench.execute.pool import Pool
from bench.execute.work import Setup, Work
from bench.plan import compose


@pytest.fixture(scope="module")
def setup():
    return Setup.of(*next(compose([]).plan.configurations()))


def sizes(setup, runs, workers, pace, **terms):
    dispatcher = Dispatcher(Pool(None, None, lambda: workers, None), lambda _: pace)
    dispatcher.pending.append((None, Work("tune", {0: setup}, setup.runs("tune", runs, hyperparameters=""), **terms)))
    return [len(chunk.runs) for _, chunk in dispatcher._chunks()]


@pytest.mark.parametrize("workers", [2, 64])
def test_chunks_last_half_a_second_at_most_and_workers_end_together(setup, workers):
    chunks, busy = sizes(setup, 10_000, workers, 0.01), [0] * workers
    for size in chunks:
        busy[busy.index(min(busy))] += size
    assert sum(chunks) == 10_000 and max(chunks) <= 50
    assert max(busy) - min(busy) <= 1


def test_runs_of_unknown_pace_go_singly_unless_every_worker_has_plenty(setup):
    assert sizes(setup, 100, 2, math.inf) == [1] * 100
    assert 1 < sizes(setup, 2000, 2, math.inf)[0] <= 10


def test_a_race_of_unknown_pace_goes_heat_by_heat_since_no_worker_cuts_it_short(setup):
    assert sizes(setup, 2000, 2, math.inf, race=mlp.Race("iterations", keep=1, slack=2), heat=8) == [8] * 250
