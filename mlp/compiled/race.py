"""Finding the best few runs of each heat without training the hopeless ones to the cap.

A run cannot be continued, so all get a short first look, and then those with the lowest errors go far ahead. Their
limit rises until `keep` have finished, and that of the others follows at a distance, in case the look misled. The
compiled loop cuts a run as soon as the leaders that have finished make it hopeless. So the outcome is that of training
everything to the cap: every cost up to `slack` times the `keep`-th best is exact.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlp.compiled.state import CAPPED, REACHED, UNTRAINED
from mlp.names import Array
from mlp.result import Race

_FIRST_LOOK = 0.125  # of the guess
_LEAD, _GROWTH = 64.0, 8.0
_SPARE_LEADS = 2
_NEAR_THE_CAP = 3.0


def race(
    runs: NDArray[Any], train: Callable[[NDArray[np.int64]], bool], terms: Race, guess: Array, at_once: int
) -> None:
    """`runs` has a row of slots for each heat, and `guess` a cost that the heat's `keep`-th best may have.

    `train` takes places in the flattened `runs`, and says whether to go on. It trains `at_once` neighbours for the
    price of one, and cuts them all when it can, so a heat that fits needs no limit.
    """
    index = np.arange(runs.size).reshape(runs.shape)
    keep, slack, limit = terms.keep, terms.slack, _FIRST_LOOK * terms.slack * guess[:, None]
    runs["first_rival"], runs["rivals"] = index[:, :1], runs.shape[1]
    due, order = np.ones(runs.shape, bool), index
    runs["limit"] = limit if runs.shape[1] > at_once else np.inf
    while due.any() and train(order[due.ravel()[order]]):
        solved = np.sort(np.where(runs["status"] == REACHED, runs["cost"], np.inf), axis=1)
        enough = slack * solved[:, keep - 1, None]
        is_open = (runs["status"] == CAPPED) & (runs["iterations"] < runs["max_iterations"]) & (runs["cost"] < enough)
        # The runs with the lowest errors go first and furthest, since each that finishes lowers the others' limit.
        places = np.argsort(np.where(is_open, runs["error"], np.inf), axis=1, kind="stable")
        wanted = keep + _SPARE_LEADS - np.isfinite(solved).sum(axis=1, keepdims=True)
        leads = np.argsort(places, axis=1) < np.ceil(wanted / at_once) * at_once
        runs["limit"] = np.where(np.isfinite(enough), enough, np.where(leads, _LEAD * limit, limit))
        runs["limit"][is_open & (is_open.sum(axis=1, keepdims=True) <= at_once)] = np.inf
        limit = _GROWTH * limit
        # An attempt that gets near the cap may as well go all the way.
        to_the_cap = runs["cost"] * runs["max_iterations"] / np.maximum(runs["iterations"], 1)
        runs["limit"][np.isinf(enough) & (_NEAR_THE_CAP * runs["limit"] > to_the_cap)] = np.inf
        due = is_open & (np.isfinite(enough) | leads | (runs["limit"] > 1.5 * runs["cost"]))
        order = index[:, :1] + places
    if due.any():  # a heat counts whole or not at all
        runs["status"][due.any(axis=1)] = UNTRAINED
