import ctypes
import signal
import time

import joblib
import pytest

from bench.execute.backends import processes
from bench.execute.interrupts import insistent_ctrl_c
from tests.bench.execute.sweeping import wait_for


@pytest.fixture(autouse=True)
def as_on_a_terminal():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_ctrl_c_that_falls_in_a_callback_from_c_still_ends_the_block():
    callback, began = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT)), time.monotonic()
    with pytest.raises(KeyboardInterrupt), insistent_ctrl_c():
        callback()
        wait_for(lambda: False, seconds=60)
    assert time.monotonic() < began + 60
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_worker_processes_are_deaf_from_their_start_and_the_caller_is_not():
    with processes(2) as parallel:
        masks = list(parallel(joblib.delayed(signal.pthread_sigmask)(signal.SIG_BLOCK, []) for _ in range(4)))
        assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])
    assert all(signal.SIGINT in mask for mask in masks)
