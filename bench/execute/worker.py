"""Training runs, in whichever thread, process or machine they are sent to."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import threading
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from numpy.random import SeedSequence

import mlp
from bench.errors import Failure
from bench.execute.interrupts import insistent_ctrl_c
from bench.execute.machine import cpu_model
from bench.execute.task import Setup, Task, stream
from bench.records import Stage

if TYPE_CHECKING:
    from bench.problems import Problem
    from bench.store import StoredRun

Row = dict[str, Any]

# A chunk that turns out slow is cut short, so that its finished runs get stored and the rest get spread.
_LONGEST_CHUNK_SECONDS = 0.25


@dataclass(frozen=True)
class Workload:
    """All that a worker needs beyond its tasks. It is sent once."""

    key: str
    problems: dict[str, Problem]
    sources: dict[str, mlp.Source | None]  # by algorithm; None if built in
    fingerprints: dict[str, str]


@dataclass(frozen=True)
class Crash:
    run: str
    message: str
    in_rule: bool


@dataclass
class Chunk:
    """What became of some tasks. A crash is a value, since an exception would discard other chunks' results."""

    rows: list[tuple[Row, float]] = field(default_factory=list)  # each with the seconds that it took in all
    crashes: list[Crash] = field(default_factory=list)
    untrained: list[str] = field(default_factory=list)


def algorithm_class(name: str, source: mlp.Source | None) -> type[mlp.Algorithm]:
    return mlp.ALGORITHMS[name] if source is None else mlp.load_algorithm(source)


class Worker:
    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.interrupt = mlp.Interrupt()
        self._lock = threading.Lock()
        self._ready = False
        self._trainers: dict[tuple[object, ...], mlp.Trainer] = {}
        self._algorithm = functools.lru_cache(maxsize=4096)(self._make_algorithm)

    def prepare(self) -> None:
        """Load every algorithm before the first run, so that no run shares its core with a compiler."""
        with self._lock:
            if self._ready:
                return
            for name, source in self.workload.sources.items():
                algorithm = algorithm_class(name, source)
                if mlp.fingerprint(algorithm) != self.workload.fingerprints[name]:
                    raise Failure(
                        f"A worker would train {name} with other code than this machine. "
                        "Every worker needs the same versions of Python, mlpbench, Numba, NumPy and SciPy, "
                        "and of any module that a rule imports."
                    )
                mlp.compile_algorithm(algorithm)
            mlp.Network((1, 1)).predict([0, 0], [0])  # scoring a run takes compiled code too
            self._ready = True

    def train(self, tasks: Sequence[Task]) -> Chunk:
        self.prepare()
        chunk = Chunk()
        now = time.perf_counter()
        deadline = now + _LONGEST_CHUNK_SECONDS
        for position, task in enumerate(tasks):
            try:
                row = self._row(task)
                chunk.rows.append((row, time.perf_counter() - now))
            except mlp.Interrupted:
                chunk.untrained = [each.run for each in tasks[position:]]
                break
            except mlp.RuleError as error:
                chunk.crashes.append(Crash(task.run, str(error), in_rule=True))
            except Exception:
                chunk.crashes.append(Crash(task.run, traceback.format_exc().strip(), in_rule=False))
            if (now := time.perf_counter()) > deadline:
                chunk.untrained = [each.run for each in tasks[position + 1 :]]
                break
        return chunk

    def _make_algorithm(self, name: str, hyperparameters: str) -> mlp.Algorithm:
        return algorithm_class(name, self.workload.sources[name])(**json.loads(hyperparameters))

    def _trainer(self, problem: Problem, task: Task) -> mlp.Trainer:
        setup = task.setup
        key = (setup.problem, setup.network, setup.stop.metric, task.stage == "evaluate")
        if key not in self._trainers:
            self._trainers[key] = _trainer(problem, task)
        return self._trainers[key]

    def _row(self, task: Task) -> Row:
        setup = task.setup
        problem = self.workload.problems[setup.problem]
        algorithm = self._algorithm(setup.algorithm, task.hyperparameters)
        started = time.time_ns() // 1_000_000
        result = _train(self._trainer(problem, task), algorithm, task, interrupt=self.interrupt)
        row = task._asdict()
        del row["setup"]
        row.update(
            dict.fromkeys(mlp.MEASURES),
            arena=setup.arena,
            configuration=setup.configuration,
            status=result.status,
            iterations=result.iterations,
            evaluations=result.evaluations,
            wall_seconds=result.wall_seconds,
            cpu_seconds=result.cpu_seconds,
            cpu=cpu_model(),
            started=started,
            level_iterations=result.level_iterations,
            level_evaluations=result.level_evaluations,
            level_seconds=result.level_seconds,
            curve_iterations=result.curve[:, 0].astype("int64"),
            curve_errors=result.curve[:, 1],
        )
        scored = [("", problem.training, result.weights)]
        if task.stage == "evaluate":
            row["weights"] = result.best_weights
            scored.append(("validation_", problem.validation, result.best_weights))
            scored.append(("heldout_", problem.heldout, result.best_weights))
        for prefix, rows, weights in scored:
            if len(rows):
                score = problem.score(rows, setup.network.predict(weights, rows.x))
                row.update({prefix + measure: value for measure, value in score.items()})
        # The loop's own figure, so that rounding can never put a run that reached the target a hair above it.
        row[setup.stop.metric] = result.error if math.isfinite(result.error) else None
        return row


def _trainer(problem: Problem, task: Task) -> mlp.Trainer:
    validation = problem.validation
    return mlp.Trainer(
        task.setup.network,
        problem.training.x,
        problem.training.y,
        metric=task.setup.stop.metric,
        y_scale=problem.y_scale,
        y_offset=problem.y_offset,
        validation=(validation.x, validation.y) if task.stage == "evaluate" and len(validation) else None,
    )


@functools.lru_cache(maxsize=16)
def _start(network: mlp.Network, init: str, seed: int, stage: Stage, restart: int) -> tuple[mlp.Array, SeedSequence]:
    """Kept, because runs that are close in time share their starts, and drawing one holds the GIL."""
    weights = mlp.initial_weights(network, init, stream(seed, stage, restart, "weights"))
    return weights, stream(seed, stage, restart, "shuffling")


def _train(trainer: mlp.Trainer, algorithm: mlp.Algorithm, task: Task, **options: Any) -> mlp.Result:
    setup = task.setup
    weights, shuffling = _start(setup.network, setup.init, task.seed, task.stage, task.restart)
    return trainer.train(
        algorithm,
        weights=weights,
        seed=shuffling,
        mode=setup.mode,
        batch_size=setup.batch_size,
        shuffle=setup.shuffle,
        target=setup.stop.target,
        max_iterations=task.max_iterations,
        levels=setup.levels,
        **options,
    )


def retrain(stored: StoredRun, **train_options: Any) -> mlp.Result:
    """Train a stored run again, by the very call that its sweep made."""
    task = Task(Setup.of(stored.arena, stored.configuration), *(stored.row[name] for name in Task._fields[1:]))
    algorithm = algorithm_class(task.setup.algorithm, stored.source)(**json.loads(task.hyperparameters))
    with insistent_ctrl_c():
        mlp.compile_algorithm(type(algorithm))
    return _train(_trainer(stored.problem, task), algorithm, task, **train_options)


# In a worker's own process. joblib can only call functions there, so what was sent once has to wait in the module.
_installed: dict[str, Worker] = {}
_blas_limits = contextlib.ExitStack()


def install(workload: Workload) -> None:
    # Never undone: another sweep may be sharing this worker.
    _blas_limits.enter_context(mlp.one_blas_thread())
    uninstall(workload.key)
    _installed[workload.key] = Worker(workload)


def uninstall(key: str) -> None:
    if worker := _installed.pop(key, None):
        worker.interrupt.set()


def train_installed(key: str, tasks: Sequence[Task]) -> Chunk:
    return _installed[key].train(tasks)
