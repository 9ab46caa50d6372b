"""Set a run up in memory, let its rule train it, and read the result."""

import ctypes
import dataclasses
import math
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from mlp.algorithm import Algorithm
from mlp.arithmetic import one_blas_thread
from mlp.compiled import loop
from mlp.compiled.handle import Abandoned, Handle, note_key
from mlp.compiled.layout import Memory, PackedRows, Rows, Workspace, address_of
from mlp.compiled.machine import flushing_subnormals
from mlp.compiled.row import overrun
from mlp.compiled.rules import Entry, as_record, compile_rule
from mlp.compiled.state import CURVE_POINTS, INTERRUPTED, MOST_NOTES, TRACE_COLUMNS, TRACED, Run
from mlp.errors import RuleError, explain
from mlp.interrupt import Interrupt, Interrupted
from mlp.names import STATUSES, Array
from mlp.reach import code_within, reach
from mlp.result import Result
from mlp.shape import Shape


@dataclass(frozen=True)
class Job:
    network: Shape
    training: PackedRows
    validation: PackedRows | None
    algorithm: Algorithm
    start: Array
    batch_size: int  # 0 in batch mode
    shuffle: bool
    seed: int
    target: float
    max_iterations: int
    levels: Array
    interrupt: Interrupt


class Buffers:
    """A job's `Run`, and the memory behind it."""

    def __init__(self, job: Job, trace_lines: int = 0, recorded_steps: int = 0, lead: Array | None = None) -> None:
        self.job, self._workspace = job, Workspace(job.network)
        size, rows = len(job.start), job.training.rows.count
        lengths = dict.fromkeys(("weights", "gradient", "trial", "trial_gradient"), size + overrun(job.network))
        lengths |= dict.fromkeys(("final", "best", "previous"), size)
        lengths |= {
            "order": rows if job.batch_size else 0,
            "levels": len(job.levels) + 1,
            "crossings": 3 * len(job.levels),
            "curve": 2 * CURVE_POINTS,
            "trace": trace_lines * TRACE_COLUMNS,
            "note_keys": MOST_NOTES,
            "recording": recorded_steps * size,
        }
        memory = Memory(*lengths.values())
        self.arrays = arrays = dict(zip(lengths, memory.arrays, strict=True))
        arrays["weights"][:size] = arrays["best"][:] = job.start
        arrays["order"][:] = np.arange(len(arrays["order"]))
        arrays["levels"][:-1], arrays["levels"][-1] = job.levels if job.training.measured else -math.inf, -math.inf
        arrays["trace"][:] = arrays["recording"][:] = math.nan
        self.recorded, self._lead = arrays["recording"].reshape(-1, size), lead
        self.run = Run(
            net=self._workspace.net,
            training=job.training.rows,
            validation=job.validation.rows if job.validation else Rows(),
            batch_size=job.batch_size,
            shuffle=job.shuffle,
            random=job.seed,
            target=job.target,
            max_iterations=job.max_iterations,
            interrupt=ctypes.addressof(job.interrupt.flag),
            trace_lines=trace_lines,
            recorded_steps=recorded_steps,
            lead=None if lead is None else address_of(lead),
            **dict(zip(lengths, memory.addresses, strict=True)),
        )

    def result(self, names: dict[float, str]) -> Result:
        run, arrays = self.run, self.arrays
        if run.status == INTERRUPTED:
            raise Interrupted
        crossings = arrays["crossings"].reshape(-1, 3)
        crossings[run.crossed :] = -1, -1, math.nan
        curve = arrays["curve"][: 2 * run.points].reshape(-1, 2).copy()
        lines = arrays["trace"].reshape(-1, TRACE_COLUMNS)
        if not self.job.training.measured:
            curve[:, 1] = lines[:, 0] = math.nan
        trace = None
        if run.trace_lines:
            columns = (*TRACED, *(names[key] for key in arrays["note_keys"] if key))
            trace = dict(zip(columns, lines.T, strict=False))
        weights = arrays["final"].copy()
        return Result(
            status=STATUSES[run.status],
            iterations=run.iterations,
            evaluations=loop.evaluations(run),
            wall_seconds=run.wall_seconds,
            cpu_seconds=run.cpu_seconds,
            error=float(curve[-1, 1]),
            weights=weights,
            best_weights=arrays["best"].copy() if self.job.validation else weights,
            curve=curve,
            level_iterations=crossings[:, 0].astype(np.int64),
            level_evaluations=crossings[:, 1].astype(np.int64),
            level_seconds=crossings[:, 2].copy(),
            trace=trace,
        )


def drive(job: Job, traced_iterations: int | None = None) -> Result:
    buffers = Buffers(job, 0 if traced_iterations is None else traced_iterations + 1)
    rule = type(job.algorithm)
    with one_blas_thread():
        try:
            if not rule.compiled:
                return buffers.result(interpret(buffers, rule.run))
            entry = compile_rule(rule)
            if entry not in _warm:  # so that no timed run pays for its first calls into BLAS
                _warm.add(entry)
                with suppress(Exception):
                    enter(entry, Buffers(dataclasses.replace(job, max_iterations=min(job.max_iterations, 1))))
            try:
                enter(entry, buffers)
            except Interrupted:
                raise
            except Exception:
                # Compiled code keeps no traceback. The same run in Python finds the line.
                interpret(Buffers(dataclasses.replace(job, max_iterations=buffers.run.iterations + 1)), rule.run)
                raise
        except (Interrupted, RuleError):
            raise
        except Exception as error:
            raise explain(error, rule.run.__code__.co_filename) from error
    return buffers.result({} if traced_iterations is None else _note_names(rule))


_warm: set[Entry] = set()


def enter(entry: Entry, buffers: Buffers) -> None:
    with flushing_subnormals(), suppress(Abandoned):
        entry(as_record(buffers.job.algorithm), ctypes.addressof(buffers.run))


_generators = threading.RLock()


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the global generators for one uncompiled run at a time. The GIL lets no more than one work anyway."""
    with _generators:
        numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)


def interpret(buffers: Buffers, run: Callable[..., None]) -> dict[float, str]:
    """Train as plain Python, and return the names of the rule's notes."""
    t = Handle(buffers.run)
    with _seeded(buffers.job.seed % 2**32), np.errstate(all="ignore"), suppress(Abandoned):
        loop.begin(buffers.run)
        run(buffers.job.algorithm, t)
        t.hand_over()
    loop.finish(buffers.run)
    return t.names


def _note_names(rule: type[Algorithm]) -> dict[float, str]:
    codes = (code for function in reach(rule) for code in code_within(function.__code__))
    return {note_key(each): each for code in codes for each in code.co_consts if isinstance(each, str)}
