"""Carrying out jobs: a run that is stored is looked up, and any other is trained and stored."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import mlp
from bench.errors import BadInput
from bench.execute.progress import Progress
from bench.execute.work import CRASHED, ENDING, UNKNOWN, Setup, Steps, Table, Work, unknown_endings
from bench.phrases import count
from bench.store import Store

if TYPE_CHECKING:
    from bench.execute.dispatch import Dispatcher
    from bench.execute.pool import Pool
    from bench.execute.worker import Chunk, Crash

# Finished runs wait in memory for no longer, and in no greater bulk, than this.
_FLUSH_SECONDS = 2.0
_FLUSH_BYTES = 32_000_000


@dataclass(eq=False)
class _Job:
    steps: Steps[None]
    endings: Table = field(init=False)  # of the work that it has asked for
    awaited: int = 0


class Runner:
    """Opens its pool only if something has to be trained."""

    def __init__(self, store: Store, open_pool: Callable[[], Pool]) -> None:
        self.trained = 0
        self.crashes: list[Crash] = []
        self._store, self._open_pool = store, open_pool
        self._dispatcher: Dispatcher[_Job] | None = None
        self._progress = Progress("", {})
        self._places, self._stored = _stored_endings(store)
        self._unstored: list[pa.Table] = []
        self._unstored_bytes = 0
        self._flushed = time.monotonic()

    def run(self, title: str, jobs: Iterable[Steps[None]], planned: Mapping[Setup, int]) -> None:
        """Finish jobs that share no run. `planned` is how many runs they will ask for, of each configuration."""
        self._progress = progress = Progress(title, planned)
        wanted = [(job, work) for job in map(_Job, jobs) if (work := self._advance(job, None))]
        if not wanted:
            return
        if self._dispatcher is None:
            from bench.execute.dispatch import Dispatcher

            self._dispatcher = Dispatcher(self._open_pool(), lambda setup: self._progress.pace(setup))
        dispatcher, unfinished = self._dispatcher, len(wanted)
        dispatcher.pending.extend(wanted)
        try:
            with progress.shown():
                while unfinished:
                    if received := dispatcher.receive():
                        job = received[0]
                        if work := self._keep(*received) or (None if job.awaited else self._advance(job, job.endings)):
                            dispatcher.pending.appendleft((job, work))
                        unfinished -= not job.awaited
                    if time.monotonic() > self._flushed + _FLUSH_SECONDS or self._unstored_bytes > _FLUSH_BYTES:
                        self._flush()
                    progress.show(dispatcher.workers)
        except BaseException:
            for received in dispatcher.stop():
                self._keep(*received)
            raise
        finally:
            self._flush()

    def raise_for_crashes(self) -> None:
        if self.crashes:
            first = min(self.crashes, key=lambda crash: crash.run)  # the same whatever the order in which they came
            raise BadInput(
                f"{first.message}\nThat left {count(len(self.crashes), 'run')} missing; the others are stored."
            )

    def _advance(self, job: _Job, endings: Table | None) -> Work | None:
        """Take a job as far as stored endings allow. Returns the runs that it then needs, or None if it is finished."""
        with contextlib.suppress(StopIteration):
            while True:
                work = next(job.steps) if endings is None else job.steps.send(endings)
                work.runs["place"] = np.arange(len(work.runs))
                places = [self._places.get(run, -1) for run in work.runs["run"].tolist()]
                job.endings = endings = self._stored[places]
                # A race is stored whole but for its crashes, and is run again if one of those was a fault.
                is_stored = (endings["status"] != UNKNOWN).reshape(-1, work.heat).any(axis=1).repeat(work.heat)
                endings["status"][is_stored & work.runs["may_crash"] & (endings["status"] == UNKNOWN)] = CRASHED
                missing = (endings["status"] == UNKNOWN).reshape(-1, work.heat).any(axis=1).repeat(work.heat)
                self._progress.skip(work.part(~missing))
                if missing.any():
                    job.awaited = int(missing.sum())
                    return work if missing.all() else work.part(missing)
        return None

    def _keep(self, job: _Job, work: Work, chunk: Chunk) -> Work | None:
        """Returns the runs that were left untrained."""
        places, status = work.runs["place"], chunk.endings["status"]
        is_new, ended = job.endings["status"][places] == UNKNOWN, status != UNKNOWN
        job.endings[places[is_new]] = chunk.endings[is_new]
        job.awaited -= int(ended.sum())
        self.crashes += chunk.crashes
        self._progress.add(work.part(ended), chunk.endings[ended], chunk.seconds)
        self._unstored.append(chunk.rows if is_new.all() else chunk.rows.filter(is_new[ended & (status != CRASHED)]))
        self._unstored_bytes += chunk.rows.get_total_buffer_size()
        return None if ended.all() else work.part(~ended)

    def _flush(self) -> None:
        if rows := sum(map(len, self._unstored)):
            self._store.append(self._unstored)
            self.trained += rows
            self._unstored, self._unstored_bytes, self._flushed = [], 0, time.monotonic()


def _stored_endings(store: Store) -> tuple[dict[str, int], Table]:
    """Each stored run's place in a table of endings, whose last row is unknown."""
    places: dict[str, int] = {}
    parts: list[Table] = []
    for batch in store.batches(["run", *(ENDING.names or ())]):
        first = sum(map(len, parts))
        places.update(zip(batch["run"].to_pylist(), range(first, first + len(batch)), strict=True))
        batch = batch.set_column(1, "status", pc.index_in(batch["status"], pa.array(mlp.STATUSES)))
        parts.append(np.rec.fromarrays([each.to_numpy() for each in batch.columns[1:]], ENDING))
    return places, np.concatenate([*parts, unknown_endings(1)]).view(ENDING, np.ndarray)
