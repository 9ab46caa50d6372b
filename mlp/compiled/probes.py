"""A log of values that Python and compiled code write to alike."""

from typing import Any

import numpy as np
from numba import extending, types

from mlp.compiled.compiler import INLINE, inline
from mlp.compiled.handle import view
from mlp.compiled.layout import address_of
from mlp.compiled.machine import pointer_to
from mlp.names import Array

_MOST = 2_000_000


@inline
def _append(log: Array, key: int, value: float) -> None:
    if log[0] < _MOST:
        log[0] += 1
        log[2 * int(log[0])], log[2 * int(log[0]) + 1] = key, value


@inline
def _summary(values: Any) -> float:
    """One number that changes with any of the values, and with their order."""
    flat = values.copy().ravel().astype(np.float64)
    return float((np.abs(flat) * (2 + np.sin(np.arange(flat.size)) + np.sign(flat) / 2)).sum())


class Log:
    def __init__(self) -> None:
        self._log = log = np.zeros(2 * _MOST + 2)
        start, size = address_of(log), len(log)

        def probe(key: int, value: Any) -> Any:
            if isinstance(value, int | float | np.ndarray | np.number | np.bool_):
                _append(log, key, _summary(value) if isinstance(value, np.ndarray) else float(value))
            return value

        @extending.overload(probe, jit_options=INLINE, strict=False)  # type: ignore[untyped-decorator]
        def compiled(key: Any, value: Any) -> Any:
            if not isinstance(value, types.Array | types.Integer | types.Float | types.Boolean):
                return lambda key, value: value
            summary = _summary if isinstance(value, types.Array) else np.float64

            def body(key: Any, value: Any) -> Any:
                _append(view(pointer_to(start), size), key, summary(value))
                return value

            return body

        self.probe = probe

    def take(self) -> Array:
        """A row of key and value for each probe since the last call."""
        count, self._log[0] = int(self._log[0]), 0
        return self._log[2 : 2 + 2 * count].reshape(-1, 2).copy()
