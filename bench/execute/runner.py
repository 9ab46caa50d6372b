"""Carrying out jobs: a run that is stored is looked up, and any other is trained and stored."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bench.errors import BadInput, Failure
from bench.execute.task import Ending, Setup, Steps, Task
from bench.phrases import count
from bench.store import Store

if TYPE_CHECKING:
    from bench.execute.dispatch import Dispatcher
    from bench.execute.pool import Pool
    from bench.execute.progress import Tally
    from bench.execute.worker import Chunk, Crash, Row

# Finished runs wait in memory for no longer, and in no greater numbers, than this.
_FLUSH_SECONDS = 2.0
_FLUSH_ROWS = 5_000
_FLUSH_WEIGHTS = 4_000_000


@dataclass(eq=False)
class Job:
    """Runs of one configuration that belong together: a single evaluation, a pilot, or one repeat of a tuning."""

    setup: Setup
    runs: int
    steps: Steps[None]
    step: list[Task] = field(default_factory=list)
    awaited: int = 0
    seconds: float = 0.0


class Runner:
    """Opens its pool only if something has to be trained."""

    def __init__(self, store: Store, open_pool: Callable[[], Pool]) -> None:
        self.trained = 0
        self._crashes: list[Crash] = []
        self._store = store
        self._open_pool = open_pool
        self._dispatcher: Dispatcher | None = None
        self._endings: dict[str, Ending | None] = {}
        for batch in store.batches(["run", *Ending._fields]):
            runs, *columns = batch.to_pydict().values()
            self._endings.update(zip(runs, map(Ending, *columns), strict=True))
        self._training: dict[str, tuple[Task, Job]] = {}
        self._tallies: dict[str, Tally] = {}
        self._unstored: list[Row] = []
        self._unstored_weights = 0
        self._flushed = time.monotonic()

    def run(self, title: str, jobs: Callable[[], Iterator[Job]]) -> None:
        """Finish jobs that share no run, beginning them in order. They are made twice, to count but not hold them."""
        from bench.execute.progress import Progress, Tally

        self._tallies = {}
        for job in jobs():
            if self._advance(job):
                self._tallies.setdefault(job.setup.configuration, Tally(job.setup, job.runs)).left += 1
        if not self._tallies:
            return
        if self._dispatcher is None:
            from bench.execute.dispatch import Dispatcher

            self._dispatcher = Dispatcher(self._open_pool())
        dispatcher = self._dispatcher
        try:
            with contextlib.closing(Progress(title, list(self._tallies.values()))) as progress:
                waiting = jobs()
                while self._admit(waiting, dispatcher):
                    if chunk := dispatcher.receive():
                        self._keep(chunk)
                        self._go_on(chunk, dispatcher)
                    if self._flush_is_due():
                        self._flush()
                    progress.show(dispatcher.workers)
        except BaseException:
            for chunk in dispatcher.stop():
                self._keep(chunk)
            raise
        finally:
            self._flush()

    def raise_for_crashes(self) -> None:
        if not self._crashes:
            return
        # The same one whatever the order in which they came.
        first = min(self._crashes, key=lambda crash: (not crash.in_rule, crash.run))
        raise (BadInput if first.in_rule else Failure)(
            f"{first.message}\nThat left {count(len(self._crashes), 'run')} missing; the others are stored."
        )

    def _advance(self, job: Job) -> list[Task]:
        """Take a job as far as known endings allow. Returns the runs that it then needs, or none if it is finished."""
        with contextlib.suppress(StopIteration):
            job.step = job.step or next(job.steps)
            while True:
                if missing := [task for task in job.step if task.run not in self._endings]:
                    return missing
                job.step = job.steps.send([self._endings[task.run] for task in job.step])
        return []

    def _admit(self, waiting: Iterator[Job], dispatcher: Dispatcher) -> bool:
        """Begin jobs only as fast as results are taken in, which bounds memory. False when nothing is left."""
        while len(self._training) < dispatcher.backlog and (job := next(waiting, None)):
            dispatcher.pending.extend(self._next_runs(job))
        return bool(self._training)

    def _next_runs(self, job: Job) -> list[Task]:
        missing = self._advance(job)
        job.awaited = len(missing)
        self._training.update((task.run, (task, job)) for task in missing)
        return missing

    def _keep(self, chunk: Chunk) -> None:
        self._crashes.extend(chunk.crashes)
        for row, _ in chunk.rows:
            self._unstored.append(row)
            self._unstored_weights += len(row.get("weights", ()))

    def _go_on(self, chunk: Chunk, dispatcher: Dispatcher) -> None:
        dispatcher.pending.extendleft(self._training[run][0] for run in reversed(chunk.untrained))
        for row, seconds in chunk.rows:
            tally = self._tallies[row["configuration"]]
            tally.iterations += row["iterations"]
            tally.iteration_seconds += row["wall_seconds"]
            self._end(row["run"], Ending._make(row[name] for name in Ending._fields), seconds, dispatcher)
        for crash in chunk.crashes:
            self._end(crash.run, None, 0.0, dispatcher)

    def _end(self, run: str, ending: Ending | None, seconds: float, dispatcher: Dispatcher) -> None:
        self._endings[run] = ending
        _, job = self._training.pop(run)
        tally = self._tallies[job.setup.configuration]
        tally.seconds += seconds
        job.seconds += seconds
        job.awaited -= 1
        if not job.awaited:
            # Ahead of the jobs not yet begun, so that some finish early and tell how long the rest will take.
            dispatcher.pending.extendleft(self._next_runs(job))
        if not job.awaited:
            tally.left -= 1
            tally.finished += 1
            tally.finished_seconds += job.seconds

    def _flush_is_due(self) -> bool:
        return (
            time.monotonic() > self._flushed + _FLUSH_SECONDS
            or len(self._unstored) >= _FLUSH_ROWS
            or self._unstored_weights >= _FLUSH_WEIGHTS
        )

    def _flush(self) -> None:
        if self._unstored:
            self._store.append(self._unstored)
            self.trained += len(self._unstored)
            self._unstored, self._unstored_weights, self._flushed = [], 0, time.monotonic()
