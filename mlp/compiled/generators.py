"""Compiled code has random generators of its own, one for each thread. Python can draw from them too."""

from __future__ import annotations

import random
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba
import numpy as np

from mlp.compiled.compiler import shared


@shared
def seed(number: int) -> None:
    np.random.seed(number % 2**32)  # noqa: NPY002
    random.seed(number % 2**32)


def compiled_form(value: object) -> object:
    """For `np.random.normal`, `random.gauss` and the like, a function that draws what a compiled call would."""
    owner = getattr(value, "__self__", None)
    if not (isinstance(owner, np.random.RandomState | random.Random) or value is np.random.seed):
        return value
    return lambda *values, **named: _caller(value, len(values), tuple(named))(*values, *named.values())


@cache
def _caller(function: object, count: int, keywords: tuple[str, ...]) -> Callable[..., Any]:
    names = [f"_{index}" for index in range(count)]
    passed = ", ".join([*names, *(f"{each}={each}" for each in keywords)])
    caller = eval(f"lambda {', '.join([*names, *keywords])}: function({passed})", {"function": function})
    return cast(Callable[..., Any], numba.njit(caller))
