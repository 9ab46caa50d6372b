"""Training runs, in whichever thread, process or machine they are sent to."""

from __future__ import annotations

import contextlib
import itertools
import threading
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pyarrow as pa

import mlp
from bench.costs import COSTS
from bench.errors import Failure
from bench.execute.interrupts import insistent_ctrl_c
from bench.execute.rows import stored_rows
from bench.execute.starts import starts
from bench.execute.work import CRASHED, Setup, Table, Work, unknown_endings
from bench.records import BUILT_IN, VALIDATION, WEIGHT_DECAY

if TYPE_CHECKING:
    from bench.problems import Problem
    from bench.store import StoredRun
    from mlp.training import Batch

# A chunk that turns out slow is cut short, so that its finished runs get stored and the rest get spread.
_LONGEST_CHUNK_SECONDS = 1.0


@dataclass(frozen=True)
class Workload:
    """All that a worker needs beyond its runs. It is sent once."""

    key: str
    problems: dict[str, Problem]
    sources: dict[str, mlp.Source | None]  # by algorithm; None if built in
    fingerprints: dict[str, str]


@dataclass(frozen=True)
class Crash:
    run: str
    configuration: str
    message: str


@dataclass(frozen=True)
class Chunk:
    """What became of some work. A crash is a value, since an exception would discard other chunks' results."""

    rows: pa.Table  # of the runs that ended, for the store
    endings: Table  # of all; unknown where a run was left untrained
    crashes: list[Crash]
    seconds: float


def algorithm_class(name: str, source: mlp.Source | None) -> type[mlp.Algorithm]:
    return mlp.ALGORITHMS[name.removeprefix(BUILT_IN)] if source is None else mlp.load_algorithm(source)


class Worker:
    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.interrupt = mlp.Interrupt()
        self._lock = threading.Lock()
        self._ready = False
        self._trainers: dict[tuple[object, ...], mlp.Trainer] = {}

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

    def train(self, work: Work) -> Chunk:
        self.prepare()
        began, setup = time.perf_counter(), next(iter(work.setups.values()))
        problem = self.workload.problems[setup.problem]
        key = (setup.problem, setup.network, setup.stop.metric, setup.stop.rows, _keeps_best(setup, work))
        if key not in self._trainers:
            self._trainers[key] = _trainer(problem, setup, work)
        values, decays = _values(work)
        batch = _batch(self._trainers[key], work, decays, self.interrupt)
        name, rows, shuffle = setup.method
        paused = time.perf_counter()
        batch.lane_rule(self._rule(name), rows)
        began += time.perf_counter() - paused  # compiling would pass for the pace of every run to come
        if work.race:
            batch.race(self._rule(name), values, rows, shuffle, work.race, work.runs["guess"][:: work.heat])
        else:
            batch.stop_after(_LONGEST_CHUNK_SECONDS)
            self._train_in_turn(batch, work, values)
        ended = batch.runs["status"] >= 0
        table, found = stored_rows(work, problem, batch, ended)
        endings = unknown_endings(len(work.runs))
        endings[ended] = found
        endings["status"][list(batch.faults)] = CRASHED
        faults = ((work.runs[index], fault) for index, fault in batch.faults.items())
        crashes = [
            Crash(run["run"], work.setups[run["setup"]].configuration, str(fault))
            for run, fault in faults
            if not run["may_crash"]
        ]
        return Chunk(table, endings, crashes, time.perf_counter() - began)

    def _train_in_turn(self, batch: Batch, work: Work, values: list[Any]) -> None:
        methods = {key: each.method for key, each in work.setups.items()}
        start = 0
        for (name, rows, shuffle), turn in itertools.groupby(map(methods.__getitem__, work.runs["setup"].tolist())):
            stop = start + len(list(turn))
            batch.train(self._rule(name), np.arange(start, stop), values[start:stop], rows, shuffle)
            start = stop

    def _rule(self, name: str) -> type[mlp.Algorithm]:
        return algorithm_class(name, self.workload.sources[name])


def _values(work: Work) -> tuple[list[Any], list[float]]:
    """Each run's values for its rule, and its weight decay."""
    values = list(map(msgspec.json.decode, work.runs["hyperparameters"].tolist()))
    runs = zip(values, work.runs["setup"].tolist(), strict=True)
    return values, [own.pop(WEIGHT_DECAY, work.setups[key].weight_decay) for own, key in runs]


def _keeps_best(setup: Setup, work: Work) -> bool:
    """Whether runs watch the validation rows, and keep the weights that do best there."""
    return setup.stop.rows == "validation" or ((work.stage == "evaluate" or work.validated) and not setup.folds)


def _trainer(problem: Problem, setup: Setup, work: Work) -> mlp.Trainer:
    validation = problem.validation
    return mlp.Trainer(
        setup.network,
        problem.training.x,
        problem.training.y,
        metric=setup.stop.metric,
        y_scale=problem.y_scale,
        y_offset=problem.y_offset,
        validation=(validation.x, validation.y) if _keeps_best(setup, work) and len(validation) else None,
        stop_rows=setup.stop.rows,
    )


def _batch(
    trainer: mlp.Trainer,
    work: Work,
    decays: list[float],
    interrupt: mlp.Interrupt,
    trace_lines: int = 0,
    cut_at: int | None = None,
) -> Batch:
    setup = next(iter(work.setups.values()))
    return trainer.batch(
        *starts(setup.network, setup.init, work.stage, work.runs["seed"], work.runs["restart"]),
        setup.stop.max_iterations,
        setup.stop.target,
        setup.levels if work.stage == "evaluate" else (),
        interrupt,
        weight_decay=decays,
        cut_at=cut_at,
        timed=work.timed and not trace_lines,  # tracing pauses the clock, so a held-up run would be repeated for ever
        lanes=work.stage == "tune" and not (work.timed or work.validated),
        trace_lines=trace_lines,
    )


def retrain(stored: StoredRun, trace: bool = False) -> mlp.Result:
    """Train a stored run again, by the very calls that its sweep made."""
    row, setup = stored.row, Setup.of(stored.arena, stored.configuration).on_fold(stored.row["restart"])
    cut_at = row["max_iterations"]
    if row["stage"] == "pilot":  # it came before the arena had its cap
        setup = replace(setup, stop=replace(setup.stop, max_iterations=cut_at))
    runs = setup.runs(row["stage"], 1, **{name: row[name] for name in ("seed", "restart", "hyperparameters")})
    validated = row["goal"] == VALIDATION
    timed = not validated and (row["goal"] is None or COSTS[row["goal"]].clocked)  # format 1 timed every run
    work = Work(row["stage"], {0: setup}, runs, timed, validated=validated)
    rule, trainer = algorithm_class(setup.algorithm, stored.source), _trainer(stored.problem, setup, work)
    interrupt, (values, decays) = mlp.Interrupt(), _values(work)

    def train(trace_lines: int) -> mlp.Result:
        batch = _batch(trainer, work, decays, interrupt, trace_lines, cut_at)
        batch.train(rule, np.arange(1), values, *setup.method[1:])
        return batch.result(rule)

    with insistent_ctrl_c():
        mlp.compile_algorithm(rule)
    return mlp.interruptibly(lambda: train(train(0).iterations + 1 if trace else 0), interrupt)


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


def train_installed(key: str, work: Work) -> Chunk:
    return _installed[key].train(work)
