"""Feeding a pool with chunks of work, off the main thread, which stays free to store results and to hear Ctrl-C."""

from __future__ import annotations

import itertools
import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Generic, TypeVar

import joblib
import numpy as np
from joblib.externals.loky import BrokenProcessPool

import mlp
from bench.errors import BadInput, Failure
from bench.execute.pool import Pool
from bench.execute.work import Setup, Work
from bench.execute.worker import Chunk

Owner = TypeVar("Owner")

# A chunk costs a few milliseconds of Python, and is lost whole if the sweep is killed.
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.01, 0.5
_MOST_RUNS, _MOST_WEIGHTS = 2_000, 2_000_000
_BLIND_CHUNKS = 100  # for each worker, that runs of unknown pace are divided into
_TICK_SECONDS = 0.1
_GRACE_SECONDS = 0.4


class Dispatcher(Generic[Owner]):
    """The owners of pending work take turns, a chunk each. `pace` gives a run's seconds, or infinity if unknown."""

    def __init__(self, pool: Pool, pace: Callable[[Setup], float]) -> None:
        self.pending: deque[tuple[Owner, Work]] = deque()
        self.workers = pool.workers()
        self._pool, self._pace = pool, pace
        self._sent: dict[int, tuple[Owner, Work]] = {}
        self._numbers = itertools.count()
        self._inbox: queue.SimpleQueue[tuple[int, Chunk] | BaseException | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._stopped = False

    def receive(self) -> tuple[Owner, Work, Chunk] | None:
        """The next finished chunk, if one comes within a moment."""
        self.workers = self._pool.workers()
        if self._thread is None and self.pending:
            self._thread = threading.Thread(target=self._drive, daemon=True)
            self._thread.start()
        try:
            message = self._inbox.get(timeout=_TICK_SECONDS)
        except queue.Empty:
            return None
        if isinstance(message, BaseException):
            raise _explained(message)
        if message is None:
            self._thread = None
            return None
        return *self._sent.pop(message[0]), message[1]

    def stop(self) -> list[tuple[Owner, Work, Chunk]]:
        """End the runs in progress, and return what had finished. A rule that does not listen is left behind."""
        self._stopped = True
        self._pool.interrupt()
        if self._thread is not None:
            self._thread.join(_GRACE_SECONDS)
        messages = [self._inbox.get() for _ in range(self._inbox.qsize())]
        return [(*self._sent.pop(each[0]), each[1]) for each in messages if isinstance(each, tuple)]

    def _drive(self) -> None:
        """One call of joblib, which lasts for as long as new work keeps coming."""
        try:
            calls = (joblib.delayed(_numbered)(self._pool.train, *each) for each in self._chunks())
            for message in self._pool.parallel(calls):
                self._inbox.put(message)
            self._inbox.put(None)
        except BaseException as error:
            self._inbox.put(error)

    def _chunks(self) -> Iterator[tuple[int, Work]]:
        while self.pending and not self._stopped:
            if self._inbox.qsize() > 4 * max(1, self.workers):  # joblib would let results pile up
                time.sleep(_SHORTEST_SECONDS)
                continue
            owner, work = self.pending.popleft()
            chunk = work.part(slice(size := self._size(work)))
            if size < len(work.runs):
                self.pending.append((owner, work.part(slice(size, None))))
            number = next(self._numbers)
            self._sent[number] = owner, chunk
            yield number, replace(chunk, setups={key: work.setups[key] for key in set(chunk.runs["setup"].tolist())})

    def _size(self, work: Work) -> int:
        most = min(_MOST_RUNS, _MOST_WEIGHTS // next(iter(work.setups.values())).network.size)
        if math.isinf(self._pace(work.setups[work.runs["setup"][0]])) or not most:
            # A worker cuts a slow chunk short, unless it is a race.
            blind = min(most, len(work.runs) // (_BLIND_CHUNKS * max(1, self.workers)))
            return work.heat if work.race else max(1, blind)
        keys, inverse = np.unique(work.runs["setup"][:most], return_inverse=True)
        seconds = np.array([self._pace(work.setups[key]) for key in keys.tolist()])[inverse].cumsum()
        # Chunks shrink towards the end, so that the workers finish together.
        left = seconds[np.isfinite(seconds)][-1] * len(work.runs) / len(seconds) * (1 + len(self.pending))
        allowed = min(max(left / (3 * max(1, self.workers)), _SHORTEST_SECONDS), _LONGEST_SECONDS)
        return work.heat * max(1, int(np.searchsorted(seconds, allowed)) // work.heat)


def _numbered(train: Callable[[Work], Chunk], number: int, work: Work) -> tuple[int, Chunk]:
    return number, train(work)


def _explained(error: BaseException) -> BaseException:
    if isinstance(error, mlp.RuleError):
        return BadInput(str(error))
    if isinstance(error, BrokenProcessPool):
        return Failure("A worker process died, perhaps for lack of memory. A lower parallel.n_jobs needs less.")
    return error
