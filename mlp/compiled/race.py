"""Finding the best few runs of each heat without training the hopeless ones to the cap.

A run cannot be continued, so all are trained up to a limit, which rises until `keep` of them finish within it. The
compiled loop cuts a run as soon as the leaders that have finished make it hopeless. So the outcome is that of training
everything to the cap: every cost up to `slack` times the `keep`-th best is exact.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlp.compiled.state import CAPPED, REACHED, UNTRAINED
from mlp.names import Array

_GROWTH = 3.0


def race(runs: NDArray[Any], train: Callable[[NDArray[np.int64]], bool], keep: int, slack: float, guess: Array) -> None:
    """`runs` has a row of slots for each heat, and `guess` a cost that the heat's `keep`-th best may have.

    `train` takes places in the flattened `runs`, and says whether to go on.
    """
    index = np.arange(runs.size).reshape(runs.shape)
    runs["first_rival"], runs["rivals"], limit = index[:, :1], runs.shape[1], slack * guess[:, None]
    due, order = np.ones(runs.shape, bool), index
    runs["limit"] = limit
    while due.any() and train(order[due.ravel()[order]]):
        solved = np.sort(np.where(runs["status"] == REACHED, runs["cost"], np.inf), axis=1)
        enough = slack * solved[:, keep - 1, None]
        is_open = (runs["status"] == CAPPED) & (runs["iterations"] < runs["max_iterations"]) & (runs["cost"] < enough)
        # The runs with the lowest errors go first and furthest, since each that finishes lowers the others' limit.
        places = np.argsort(np.where(is_open, runs["error"], np.inf), axis=1, kind="stable")
        leads = np.argsort(places, axis=1) < keep - np.isfinite(solved).sum(axis=1, keepdims=True)
        limit = _GROWTH * limit
        runs["limit"] = np.where(np.isfinite(enough), enough, np.where(leads, limit, limit / _GROWTH))
        # An attempt that gets near the cap may as well go all the way.
        to_the_cap = runs["cost"] * runs["max_iterations"] / np.maximum(runs["iterations"], 1)
        runs["limit"][np.isinf(enough) & (_GROWTH * runs["limit"] > to_the_cap)] = np.inf
        due = is_open & (np.isfinite(enough) | leads | (runs["limit"] > 1.5 * runs["cost"]))
        order = index[:, :1] + places
    if due.any():  # a heat counts whole or not at all
        runs["status"][due.any(axis=1)] = UNTRAINED
