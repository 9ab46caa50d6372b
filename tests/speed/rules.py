"""Every other algorithm on `sweden`, beside the same rule in JAX, and beside SciPy's solvers."""

import inspect
import time
from contextlib import suppress
from functools import partial

import jax
import jax.numpy as jnp
import numba
import numpy as np
import optax
import scipy.optimize

import mlp
from bench.plan import compose
from mlp.arithmetic import one_blas_thread
from mlp.compiled import linear_algebra
from mlp.compiled.arithmetic import blas_add_gram, lapack_solve
from tests.speed import peers
from tests.speed.iterations import compare, fastest_jax
from tests.speed.timing import ROUNDS, header, per_iteration, row

jax.config.update("jax_enable_x64", True)
norm, where = jnp.linalg.norm, jnp.where


def sweden():
    [problem] = compose(["problem=sweden"]).problems.values()
    case = peers.Case(54, (6, 10, 1))
    vars(case)["data"] = problem.training.x, problem.training.y
    return case, problem


def outputs(w, x, tanh=jnp.tanh):
    first = w[:70].reshape(10, 7)
    return tanh(x @ first[:, 1:].T + first[:, 0]) @ w[71:] + w[70]


def angle(g, d):
    return where(d @ d > 0, -g @ d / norm(g) / norm(d), 0)


# Rules that optax lacks: (residuals, weights, state) -> (weights, state), with the defaults and a first state.
def cosine_momentum(f, w, state):
    (d, a), (_, g) = state, f(w)
    c = angle(g, d)
    a *= 1 + 1e-4 * c
    d = (1 + c) / 2 * d - a * g
    return w + d, (d, a)


def chan_fallside(f, w, state):
    (d, a), (_, g) = state, f(w)
    a *= 1 + 0.5 * angle(g, d)
    d = where(d @ d > 0, 0.5 * a * norm(g) / norm(d), 0) * d - a * g
    return w + d, (d, a)


def error_driven(f, w, state):
    (d, a, kept), (e, g) = state, f(w)
    rose = e > kept[0]
    a = where(rose, a / 2, a + 0.001 * (kept[0] < np.inf))
    kept = e, g, w = jax.tree.map(partial(where, rose), kept, (e, g, w))
    d = where(rose, 0, 0.9 * d) - a * g
    return w + d, (d, a, kept)


def silva_almeida(f, w, state):
    (d, a, kept), (e, g) = state, f(w)
    rose = e > kept[0]
    a = jnp.clip(a * where(rose, 0.5, where(g * kept[1] > 0, 1.2, where(g * kept[1] < 0, 0.7, 1))), 1e-9, 50)
    kept = e, g, w = jax.tree.map(partial(where, rose), kept, (e, g, w))
    d = where(rose, 0, 0.9 * d) - a * g
    return w + d, (d, a, kept)


def rprop(f, w, state):
    (size, before), (_, g) = state, f(w)
    size = jnp.clip(size * where(g * before > 0, 1.2, where(g * before < 0, 0.5, 1)), 1e-6, 50)
    before = where(g * before < 0, 0, g)
    return w - jnp.sign(before) * size, (size, before)


def quickprop(f, w, state):
    d, before, decay = state
    s = f(w)[1] + decay * w
    factor = where(
        (s - before * 1.75 / 2.75) * d < 0, 1.75, jnp.clip(where(s == before, 0, s / (before - s)), -1.75, 1.75)
    )
    d = factor * d - where(s * d <= 0, 0.01 * s, 0)
    return w + d, (d, s, decay)


def scaled_conjugate_gradient(f, w, state):
    p, lam, e, g, k = state
    square, mu = p @ p, -p @ g
    sigma = 1e-4 / jnp.sqrt(square)
    curvature = (p @ f(w + sigma * p)[1] + mu) / sigma
    lam = where(curvature + lam * square <= 0, -2 * curvature / square, lam)
    delta = curvature + lam * square
    trial = w + mu / delta * p
    e1, g1 = f(trial)
    fit = 2 * delta * (e - e1) / mu**2
    p1 = where(k % len(w) == 0, 0, (g1 @ g1 - g1 @ g) / mu) * p - g1
    w, p, e, g = jax.tree.map(partial(where, fit >= 0), (trial, p1, e1, g1), (w, p, e, g))
    return w, (p, where(fit >= 0.75, lam / 4, where(fit < 0.25, lam + delta * (1 - fit) / square, lam)), e, g, k + 1)


def first_state(step, f, w, rows):
    zero, (e, g) = 0 * w, f(w)
    return {
        cosine_momentum: (zero, 0.01),
        chan_fallside: (zero, 0.01),
        error_driven: (zero, 0.01, (np.inf, zero, zero)),
        silva_almeida: (zero, zero + 0.01, (np.inf, zero, zero)),
        rprop: (zero + 0.1, zero),
        quickprop: (zero, zero, 1e-4 / rows),
        scaled_conjugate_gradient: (-g, 1e-6, e, g, 1),
    }[step]


def objective(case):
    x, y = case.data
    return lambda w: jnp.mean((outputs(w, x) - y[:, 0]) ** 2) / 2


def jax_rule(case, step, runs):
    f = jax.value_and_grad(objective(case))

    @partial(jax.jit, static_argnums=1)
    def scan(starts, iterations):
        def one(w):
            state = first_state(step, f, w, case.rows)
            return jax.lax.fori_loop(0, iterations, lambda _, carry: step(f, *carry), (w, state))[0]

        return one(starts[0])[None] if runs == 1 else jax.vmap(one)(starts)

    def train(iterations):
        return np.asarray(scan(np.tile(case.start, (runs, 1)), iterations))[0]

    train.runs = runs
    return train


def first_order(case):
    header("An iteration on sweden, in µs", "Algorithm", "mlpbench", "JAX", "JAX / mlpbench", "Against momentum")
    in_optax = {
        "backprop": optax.sgd(0.01),
        "momentum": optax.sgd(0.01, 0.9),
        "nesterov": optax.sgd(0.01, 0.9, nesterov=True),
        "adam": optax.adam(0.01),
    }
    for name, rule in mlp.ALGORITHMS.items():
        if name in in_optax:
            rivals = fastest_jax(case, in_optax[name])
        elif name in globals():
            rivals = {f"jax {runs}": jax_rule(case, globals()[name], runs) for runs in (1, 32)}
        else:
            continue
        most = 500 if name == "scaled_conjugate_gradient" else 10_000  # before it has converged
        times = compare(case, rivals | {"momentum": peers.ours(case)}, rule(), unchecked=("momentum",), most=most)
        against = times["ours"] / times["momentum"] if most == 10_000 else "–"
        row(name, times["ours"], times["jax"], times["jax"] / times["ours"], against)


def own_file(case):
    header("A user's copy of momentum on sweden, in µs an iteration", "Mode", "Built in", "Copied", "As arrays")
    text = inspect.getsource(inspect.getmodule(mlp.Momentum))
    arrays = (
        "            step = self.momentum * step - self.learning_rate * t.gradient\n            t.weights += step\n"
    )
    texts = text, text[: text.index("            for i in")] + arrays
    rules = [mlp.Momentum, *(mlp.load_algorithm(mlp.Source("mine.py", each)) for each in texts)]
    for mode in ("batch", "incremental"):
        each_mode = peers.Case(case.rows, case.sizes, mode)
        times = per_iteration({index: peers.ours(each_mode, rule(1e-3)) for index, rule in enumerate(rules)})
        row(mode, *(value * 1e6 for value in times.values()))


def trainer_of(case, problem):
    return mlp.Trainer(case.net, *case.data, y_scale=problem.y_scale, y_offset=problem.y_offset)


def solvers(case, problem):
    """Functions from a start to weights at a pooled RMSPE of 1%, or None if they fail."""
    x, y = case.data
    y, ones = y[:, 0], np.column_stack([np.ones(len(x)), x])
    enough = 1e-4 * np.square(y + problem.y_offset / problem.y_scale).sum()  # as a sum of squares
    trainer = trainer_of(case, problem)

    class Reached(Exception):
        pass

    def residuals(w):
        found = outputs(w, x, np.tanh) - y
        if found @ found <= enough:
            raise Reached(w)
        return found

    def jacobian(w):
        hidden = np.tanh(ones @ w[:70].reshape(10, 7).T)
        first = ((1 - hidden**2) * w[71:])[:, :, None] * ones[:, None, :]
        return np.column_stack([first.reshape(len(x), -1), ones[:, 0], hidden])

    def gradient(w):
        hidden = np.tanh(ones @ w[:70].reshape(10, 7).T)
        e = hidden @ w[71:] + w[70] - y
        if e @ e <= enough:
            raise Reached(w)
        first = (np.outer(e, w[71:]) * (1 - hidden**2)).T @ ones
        return e @ e / 108, np.concatenate([first.ravel(), [e.sum()], e @ hidden]) / 54

    def until_reached(solve):
        def run(w):
            try:
                solve(w)
            except Reached as reached:
                return reached.args[0].copy()

        return run

    def least_squares(method):
        f, j = residuals, jacobian
        if method == "lm":  # MINPACK refuses fewer residuals than weights, so it gets rows of zeros
            f, j = (
                (lambda w: np.append(residuals(w), np.zeros(27))),
                lambda w: np.vstack([jacobian(w), np.zeros((27, 81))]),
            )
        return until_reached(lambda w: scipy.optimize.least_squares(f, w, j, method=method, x_scale=1.0, max_nfev=2000))

    @jax.jit
    def optax_lbfgs(w):
        f, rule = objective(case), optax.lbfgs()

        def step(carry):
            w, state = carry
            value, slope = optax.value_and_grad_from_state(f)(w, state=state)
            change, state = rule.update(slope, state, w, value=value, grad=slope, value_fn=f)
            return w + change, state

        going = lambda carry: optax.tree_utils.tree_get(carry[1], "value") > enough / 108  # noqa: E731
        return jax.lax.while_loop(going, step, (w, rule.init(w)))[0]

    @jax.jit
    def jax_marquardt(w):
        def step(carry):
            w, mu, e = carry
            j = jax.vmap(jax.grad(outputs), (None, 0))(w, x)
            gram = j @ j.T

            def attempt(tried):
                trial = w - j.T @ jax.scipy.linalg.solve(gram + tried[1] * jnp.eye(54), e, assume_a="pos")
                return trial, tried[1] * 10, outputs(trial, x) - y

            w, mu, e = jax.lax.while_loop(lambda tried: tried[2] @ tried[2] >= e @ e, attempt, (w, mu, 2 * e))
            return w, mu / 100, e

        return jax.lax.while_loop(lambda carry: carry[2] @ carry[2] > enough, step, (w, 1e-3, outputs(w, x) - y))[0]

    def ours(rule):
        return lambda w: trainer.train(rule, weights=w, target=1).weights

    options = {"ftol": 0, "gtol": 0}
    return enough, {
        "lbfgs": {
            "mlpbench": ours(mlp.Lbfgs()),
            "SciPy L-BFGS-B": until_reached(
                lambda w: scipy.optimize.minimize(gradient, w, jac=True, method="L-BFGS-B", options=options)
            ),
            "optax.lbfgs": lambda w: np.asarray(optax_lbfgs(w)),
        },
        "levenberg_marquardt": {
            "mlpbench": ours(mlp.LevenbergMarquardt()),
            **{f"SciPy least_squares {method}": least_squares(method) for method in ("lm", "trf", "dogbox")},
            "JAX": lambda w: np.asarray(jax_marquardt(w)),
        },
    }


def second_order(case, problem):
    header("To 1% on sweden: median of 20 starts", "Algorithm", "Implementation", "ms", "Against mlpbench")
    starts = [mlp.initial_weights(case.net, seed=seed) for seed in range(20)]
    x, y = case.data
    enough, families = solvers(case, problem)
    for name, rivals in families.items():
        times = np.full((len(rivals), len(starts)), np.inf)
        for _ in range(ROUNDS):
            for (i, solve), (j, start) in ((a, b) for a in enumerate(rivals.values()) for b in enumerate(starts)):
                began, weights = time.perf_counter(), solve(start)
                took = time.perf_counter() - began
                with suppress(TypeError):  # no weights: the solver gave up
                    assert np.square(outputs(weights, x, np.tanh) - y[:, 0]).sum() <= enough * (1 + 1e-9)
                    times[i, j] = min(times[i, j], took)
        medians = np.median(times, axis=1).tolist()
        for rival, median in zip(rivals, medians, strict=True):
            row(name, rival, median * 1e3, median / medians[0])
        # What a verdict in seconds counts: the call less its setting up in Python.
        train = partial(trainer_of(case, problem).train, mlp.ALGORITHMS[name](), target=1)
        own = float(np.median([min(train(weights=start).wall_seconds for _ in range(ROUNDS)) for start in starts]))
        row(name, "mlpbench, on the run's own clock", own * 1e3, own / medians[0])


@numba.njit
def repeat_gram(tiled, gram, jacobian, wide, times):
    depth = jacobian.shape[1] if wide else len(jacobian)
    for _ in range(times):
        if tiled:
            linear_algebra.add_gram(gram, jacobian, depth, wide)
        else:
            blas_add_gram(gram, jacobian, depth, wide)


@numba.njit
def repeat_solve(tiled, gram, right, times):
    factor, solution = np.empty_like(gram), np.empty_like(right)
    for _ in range(times):
        if tiled:
            linear_algebra.solve(gram, 0.1, right, solution)
        else:
            lapack_solve(gram, 0.1, right, factor, solution)


def small_systems():
    """Also at the orders that are left to BLAS, to show whether they should be."""

    def ratio(repeat, *arguments):
        times = per_iteration({tiled: partial(repeat, tiled, *arguments) for tiled in (True, False)}, budget=0.01)
        return times[False] / times[True]

    header("BLAS's time over that of tiles", "Order", "JJᵀ, 1.5 times as wide", "JᵀJ, 256 rows", "Solve")
    random = np.random.default_rng(0)
    for order in (5, 16, 54, 101, 200, 400, 600, 1000):
        wide, tall = random.normal(size=(order * 3 // 2, order)).T, random.normal(size=(order, 256)).T
        gram = np.zeros((order, order))
        with one_blas_thread():
            grams = ratio(repeat_gram, gram, wide, True), ratio(repeat_gram, gram, tall, False)
            row(order, *grams, ratio(repeat_solve, wide @ wide.T, np.ones(order)))


def main():
    case, problem = sweden()
    times = per_iteration({"ours": peers.ours(case), "NumPy": peers.numpy_loop(case)})
    header("Batch momentum on sweden, in µs an iteration", "mlpbench", "NumPy", "NumPy / mlpbench")
    row(times["ours"] * 1e6, times["NumPy"] * 1e6, times["NumPy"] / times["ours"])
    first_order(case)
    own_file(case)
    second_order(case, problem)
    small_systems()
