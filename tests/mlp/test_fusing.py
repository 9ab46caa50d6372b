"""Array statements, compiled, against the same text run by NumPy."""

import numpy as np
import pytest
from numba.core.runtime import _nrt_python, rtsys
from numpy.testing import assert_array_equal

import mlp
from tests.mlp import reference
from tests.mlp.own_rules import load

NET = mlp.Network((3, 5, 2))  # with its 32 weights, and the other's 37, both whole vectors and a rest are met
OTHER = mlp.Network((4, 5, 2))


def train(rule, net=NET, cap=6):
    x, y, start = reference.problem(net, 9)
    batch = mlp.Trainer(net, x, y).batch(start[None], [0], 0, cap, None, (), mlp.Interrupt())
    batch.train(rule, np.arange(1), [{}], 0, True)
    return batch.result(rule).weights


def stepping(start, step, fields=""):
    return load(f"{start}\nwhile t.next():\n    " + step.replace("; ", "\n    "), fields)


ZEROS = "m = np.zeros_like(t.weights)"
MEANINGS = {
    "an alias": (ZEROS, "old = m; m = 0.5 * m + t.gradient; t.weights -= 0.1 * (m - old)"),
    "a view": (ZEROS, "old = m[:3]; m = 0.5 * m + t.gradient; t.weights[:3] -= 0.1 * old"),
    "a list": ("past = [t.weights * 0]", "m = 0.1 * t.gradient; past.append(m); t.weights -= past[-2]"),
    "a first value that is shared": ("m = t.weights", "m = 0.5 * m; t.weights -= 0.1 * m"),
    "two statements": (ZEROS, "m = 0.5 * m + t.gradient; d = m * 0.1; m = m - d; t.weights -= d + 0.01 * m"),
    "broadcasting": ("m = np.ones(1)", "m = 0.5 * m + t.gradient * np.full(1, 0.1); t.weights -= 0.1 * m"),
    "a length that changes": ("k = 9", "k -= 1; m = 0.1 * np.ones(k); t.weights -= 0.01 * m.sum()"),
    "single precision": (
        "m = np.zeros(len(t.weights), np.float32)",
        "m[:] = m + t.gradient; d = m * m; t.weights -= d",
    ),
    "whole numbers": ("n = np.arange(len(t.weights))", "n = n + 1; d = n * 2; t.weights -= 0.001 * (d // 3)"),
    "flags": ("pass", "up = t.gradient > 0; t.weights -= 0.01 * np.where(up & (t.weights < 0), 1.0, 0.5)"),
    "a later view": ("m = np.ones(len(t.weights) + 1)", "a = m[:-1]; a += 0.1 * m[1:]; t.weights -= 0.01 * a"),
    "strides": ("pass", "d = 0.1 * t.gradient[::-1]; t.weights -= d"),
    "a number and then an array": ("pass", "d = 0.1 * t.error; d = d * t.gradient; t.weights -= d"),
    "a name that hides NumPy's": ("abs = np.sign", "t.weights -= 0.01 * abs(t.gradient)"),
    "functions": (
        ZEROS,
        "m = np.maximum(0.9 * m, np.abs(t.gradient)); d = np.clip(-t.gradient / np.sqrt(m**2 + 1e-3), -0.3, 0.2); "
        "t.weights += 0.1 * np.where((d > 0) | ~(m != 0), np.minimum(d, m), np.sign(d) * np.square(d))",
    ),
}


@pytest.mark.parametrize(("start", "step"), MEANINGS.values(), ids=MEANINGS)
def test_an_array_statement_means_what_it_does_in_numpy(start, step):
    for net in (NET, OTHER):
        assert_array_equal(train(stepping(start, step), net), train(stepping(start, step, "compiled = False"), net))


@pytest.mark.parametrize("step", ["t.weights -= 0.1 * np.ones(5)", "d = t.gradient * np.ones(5)"])
def test_lengths_that_differ_are_an_error(step):
    with pytest.raises(mlp.RuleError, match=r"(?s)line 8: .*ValueError"):
        train(stepping("pass", step))


@pytest.mark.parametrize("name", ["two statements", "functions"])
def test_a_step_allocates_nothing(name):
    def allocations(cap):
        before = rtsys.get_allocation_stats().alloc
        train(stepping(*MEANINGS[name]), cap=cap)
        return rtsys.get_allocation_stats().alloc - before

    train(stepping(*MEANINGS[name]))
    _nrt_python.memsys_enable_stats()
    try:
        assert 0 < allocations(5) == allocations(50)
    finally:
        _nrt_python.memsys_disable_stats()
