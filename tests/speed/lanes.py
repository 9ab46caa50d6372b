"""Tuning's runs in the lanes of a vector, and rules that are written as array expressions."""

import inspect

import numpy as np

import mlp
from tests.speed import peers
from tests.speed.iterations import SHAPES, fastest_jax
from tests.speed.timing import header, per_iteration, row

MOMENTUM_AS_ARRAYS = """\
            step = self.momentum * step - self.learning_rate * t.gradient
            t.weights += step
"""
ADAM_AS_ARRAYS = """\
            mean = self.beta1 * mean + (1 - self.beta1) * t.gradient
            square = self.beta2 * square + (1 - self.beta2) * t.gradient**2
            t.weights -= rate * mean / (np.sqrt(square * correction) + self.epsilon)
"""


def as_file(rule, arrays=None):
    """A user's copy of a built-in rule, with `arrays` in place of its loop over the weights."""
    text = inspect.getsource(inspect.getmodule(rule))
    return mlp.load_algorithm(
        mlp.Source("mine.py", text[: text.index("            for i in")] + arrays if arrays else text)
    )


def tuning():
    columns = "Rows × network", "In lanes", "One at a time", "JAX", "JAX / in lanes"
    header("Tuning momentum in incremental mode, in µs an iteration of a run", *columns)
    for rows, sizes in SHAPES[:4]:
        case = peers.Case(rows, sizes, "incremental")
        rivals = fastest_jax(case)
        for rival in rivals.values():
            np.testing.assert_allclose(rival(2), peers.our_heat(case)(2), atol=1e-7)
        ours = {"lanes": peers.our_heat(case, shuffle=True), "alone": peers.ours(case, shuffle=True)}
        times = {name: value * 1e6 for name, value in per_iteration(rivals | ours).items()}
        jax = min(times[name] for name in rivals)
        row(case, times["lanes"], times["alone"], jax, jax / times["lanes"])


def array_expressions():
    header("A user's rule on 54 × 6-10-1, in µs an iteration", "Rule", "Mode", "As a loop", "As arrays", "Ratio")
    for rule, arrays in ((mlp.Momentum, MOMENTUM_AS_ARRAYS), (mlp.Adam, ADAM_AS_ARRAYS)):
        forms = as_file(rule)(1e-3), as_file(rule, arrays)(1e-3)
        for name, mode, train in (
            ("batch", "batch", peers.ours),
            ("incremental", "incremental", peers.ours),
            ("incremental, in lanes", "incremental", peers.our_heat),
        ):
            rivals = dict(enumerate(train(peers.Case(54, (6, 10, 1), mode), form, shuffle=True) for form in forms))
            np.testing.assert_array_equal(rivals[0](5), rivals[1](5))
            loop, whole = (value * 1e6 for value in per_iteration(rivals).values())
            row(rule.name(), name, loop, whole, whole / loop)


def main():
    tuning()
    array_expressions()
