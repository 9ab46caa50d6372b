"""A run before it is trained, where it starts, and how it ended."""

from __future__ import annotations

import json
from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from bench.execute.identity import id_of
from bench.records import Arena, Configuration, Stage, Stop, Values
from mlp import Mode, Network

_STAGES = {"pilot": 0, "tune": 1, "evaluate": 2}
_STREAMS = {"weights": 0, "shuffling": 1, "trials": 2}


def stream(
    seed: int, stage: Stage, restart: int, use: Literal["weights", "shuffling", "trials"]
) -> np.random.SeedSequence:
    """Random numbers that know nothing of the configuration, which is what pairs the runs of an arena."""
    return np.random.SeedSequence(seed, spawn_key=(_STAGES[stage], restart, _STREAMS[use]))


@dataclass(frozen=True, eq=False)
class Setup:
    """What the runs of one configuration share. Unlike a plan's records, it is small enough to send with each chunk."""

    arena: str
    configuration: str
    problem: str
    rows: int
    network: Network
    init: str
    stop: Stop
    levels: tuple[float, ...]
    algorithm: str
    mode: Mode
    batch_size: int | None
    shuffle: bool
    fixed: Values

    @classmethod
    def of(cls, arena: Arena, configuration: Configuration) -> Setup:
        return cls(
            arena=arena.id,
            configuration=configuration.id,
            problem=arena.problem.digest,
            rows=arena.problem.training_rows,
            network=arena.network,
            init=arena.init,
            stop=arena.stop,
            levels=arena.levels,
            algorithm=configuration.algorithm,
            mode=configuration.mode,
            batch_size=configuration.batch_size,
            shuffle=configuration.shuffle,
            fixed=configuration.hyperparameters,
        )

    @property
    def work(self) -> int:
        """A measure of one iteration's cost that needs no clock."""
        return self.rows * self.network.size

    def hyperparameters(self, tuned: Values | None = None) -> str:
        return json.dumps(self.fixed | (tuned or {}), sort_keys=True)

    def task(
        self,
        stage: Stage,
        seed: int,
        restart: int,
        hyperparameters: str,
        repeat: int | None = None,
        trial: int | None = None,
        cap: int | None = None,
    ) -> Task:
        rest = (stage, seed, restart, repeat, trial, hyperparameters, self.stop.max_iterations if cap is None else cap)
        return Task(self, id_of(self.configuration, *rest), *rest)


class Task(NamedTuple):
    """A run to train. The fields after `setup` are columns of the store."""

    setup: Setup
    run: str
    stage: Stage
    seed: int
    restart: int
    repeat: int | None
    trial: int | None
    hyperparameters: str
    max_iterations: int


class Ending(NamedTuple):
    """The columns of a finished run that the pilot and tuning may decide by. No time is among them."""

    status: str
    iterations: int
    rmse: float | None
    rmspe: float | None
    pooled_rmspe: float | None

    def error(self, metric: str) -> float:
        found: float | None = getattr(self, metric)
        return np.inf if found is None or self.status == "diverged" else found


_Result = TypeVar("_Result")
# Work in steps: it yields runs, and is sent their endings, with None for a run that crashed.
Steps = Generator[list[Task], list[Ending | None], _Result]
