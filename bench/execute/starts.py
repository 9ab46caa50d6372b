"""Where runs start. The numbers know nothing of the configuration, which is what pairs the runs of an arena."""

from typing import Any, Literal

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray

import mlp
from bench.records import Stage

Use = Literal["weights", "shuffling", "trials"]
Integers = NDArray[np.int64]

_STAGES = {"pilot": 0, "tune": 1, "evaluate": 2}
_STREAMS = {"weights": 0, "shuffling": 1, "trials": 2}


def stream(seed: int, stage: Stage, restart: int, use: Use) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(_STAGES[stage], restart, _STREAMS[use]))


def starts(
    network: mlp.Network, init: str, stage: Stage, seeds: Integers, restarts: Integers
) -> tuple[mlp.Array, Integers, Integers]:
    """The distinct initial weights of some runs; and for each run its row of them, and its seed for shuffling."""
    weights: list[mlp.Array] = []
    row, shuffling = np.empty_like(seeds), np.empty_like(seeds)
    for seed in np.unique(seeds).tolist():
        distinct, inverse = np.unique(restarts[seeds == seed], return_inverse=True)
        row[seeds == seed] = len(weights) + inverse
        shuffling[seeds == seed] = _states(seed, stage, distinct, "shuffling")[inverse, 0] >> 1
        weights += (
            mlp.initial_weights(network, init, _State(each)) for each in _states(seed, stage, distinct, "weights")
        )
    return np.array(weights), row, shuffling


class _State(ISeedSequence):
    def __init__(self, words: NDArray[np.uint64]) -> None:
        self._words = words

    def generate_state(self, n_words: int, dtype: Any = None) -> Any:
        return self._words


def _states(seed: int, stage: Stage, restarts: Integers, use: Use) -> NDArray[np.uint64]:
    """`stream(...).generate_state(4, np.uint64)` for many restarts at once. NumPy takes longer over one than a run."""
    pool = np.random.SeedSequence(seed, spawn_key=(_STAGES[stage],)).pool
    for position, word in enumerate((restarts.astype(np.uint32)[:, None], np.uint32(_STREAMS[use]))):
        mixed = pool * np.uint32(0xCA01F9DD) - _hashed(word, _MIXING[4 * position :][:5]) * np.uint32(0x4973F715)
        pool = mixed ^ mixed >> 16
    return np.asarray(_hashed(np.tile(pool, 2), _DRAWING), "<u4").view("<u8")


def _hashed(words: Any, constants: NDArray[np.uint32]) -> Any:
    product = (words ^ constants[:-1]) * constants[1:]
    return product ^ product >> 16


# The constants of NumPy's hash. Mixing has used twenty of them by the time that it comes to the restart.
_MIXING = np.array([0x43B0D7E5 * 0x931E8875**power % 2**32 for power in range(20, 29)], np.uint32)
_DRAWING = np.array([0x8B51F9DD * 0x58F38DED**power % 2**32 for power in range(9)], np.uint32)
