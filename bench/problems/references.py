"""Predictors that need no network. A network is worth training only if it beats them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bench.problems.encoding import Feature
from bench.problems.problem import Coding, Rows
from bench.records import Reference
from mlp import Array

Predict = Callable[[Array], Array]


def references(coding: Coding, training: Rows, validation: Rows, heldout: Rows) -> tuple[Reference, Reference]:
    """The errors of the training rows' mean, and of least squares.

    For classes, the mean gives each its share and so picks the commonest, and the line is logistic regression's.
    """

    def scored(predict: Predict) -> Reference:
        trained, held, validated = (coding.score(rows, predict(rows.x)) for rows in (training, heldout, validation))
        return Reference(trained, held, validated)

    linear, mean = scored(linear_fit(coding, training)), training.y.mean(axis=0)
    if coding.is_transformed:  # the mean is still that of the targets, not of their changes
        coding, mean = Coding((), tuple(Feature(each.column) for each in coding.outputs)), training.actual.mean(axis=0)
        training, validation, heldout = (replace(rows, base=None) for rows in (training, validation, heldout))
    return scored(lambda x: np.broadcast_to(mean, (len(x), len(mean)))), linear


def linear_fit(coding: Coding, training: Rows) -> Predict:
    """From inputs to scaled outputs."""
    return (_least_squares if coding.outputs[0].level is None else _logistic_regression)(training.x, training.y)


def _least_squares(x: Array, y: Array) -> Predict:
    x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
    # One-hot inputs are collinear, but only up to rounding, which the default cut-off can mistake for signal.
    slopes = np.linalg.lstsq(x - x_mean, y - y_mean, rcond=1e-10)[0]
    return lambda rows: (rows - x_mean) @ slopes + y_mean


def _logistic_regression(x: Array, y: Array) -> Predict:
    """With half the squared slopes added to the summed loss, since separable classes have no best fit without."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def logs(flat: Array, rows: Array) -> Array:
        weights = flat.reshape(-1, y.shape[1])
        return np.asarray(log_softmax(weights[0] + rows @ weights[1:], axis=1))

    def loss(flat: Array) -> tuple[float, Array]:
        found, slopes = logs(flat, x), flat[y.shape[1] :]
        residuals = np.exp(found) - y
        gradient = np.r_[residuals.sum(axis=0), (x.T @ residuals).ravel() + slopes]
        return float(slopes @ slopes / 2 - np.vdot(y, found)) / len(x), gradient / len(x)

    start = np.zeros((1 + x.shape[1]) * y.shape[1])
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 300}).x
    return lambda rows: np.exp(logs(best, rows))
