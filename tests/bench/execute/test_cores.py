import os
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from bench.execute import cores
from tests.bench.execute.sweeping import wait_for

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)


def test_threads_with_short_runs_divide_all_the_cores_and_the_caller_keeps_them(monkeypatch):
    monkeypatch.setattr(cores, "_LONG_SECONDS", 1000)
    every, both = os.sched_getaffinity(0), Barrier(2)

    def train(tasks):
        both.wait()
        return os.sched_getaffinity(0)

    with cores.kept_apart(train, 2) as placed, ThreadPoolExecutor(2) as pool:
        first, second = pool.map(placed, [[], []])
    assert sorted([*first, *second]) == sorted(every)
    assert os.sched_getaffinity(0) == every


def test_a_long_run_may_use_any_core():
    """Otherwise two sweeps with one long run each would share a core, however many were idle."""
    every = os.sched_getaffinity(0)

    def train(tasks):
        at_first = os.sched_getaffinity(0)
        wait_for(lambda: os.sched_getaffinity(0) == every, seconds=60)
        return at_first, os.sched_getaffinity(0)

    with cores.kept_apart(train, 2) as placed, ThreadPoolExecutor(1) as pool:
        at_first, later = pool.submit(placed, []).result()
    assert at_first < later == every
