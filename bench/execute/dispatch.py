"""Feeding a pool with chunks of tasks, off the main thread, which stays free to store results and to hear Ctrl-C."""

from __future__ import annotations

import queue
import threading
from collections import deque
from collections.abc import Iterator

import joblib
from joblib.externals.loky import BrokenProcessPool

import mlp
from bench.errors import BadInput, Failure
from bench.execute.pool import Pool
from bench.execute.task import Task
from bench.execute.worker import Chunk

_CHUNK_SECONDS = 0.05
_LARGEST_CHUNK = 64
_TICK_SECONDS = 0.1
_GRACE_SECONDS = 0.4


class Dispatcher:
    def __init__(self, pool: Pool) -> None:
        self.pending: deque[Task] = deque()
        self.workers = pool.workers()
        self._pool = pool
        self._inbox: queue.SimpleQueue[Chunk | BaseException | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._run_seconds = _CHUNK_SECONDS
        self._stopped = False

    @property
    def backlog(self) -> int:
        """The number of unfinished tasks that keeps every worker busy."""
        return max(1, self.workers) * _LARGEST_CHUNK * 8

    def receive(self) -> Chunk | None:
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
        elif message.rows:
            seconds = sum(seconds for _, seconds in message.rows) / len(message.rows)
            self._run_seconds += (seconds - self._run_seconds) / 2
        return message

    def stop(self) -> list[Chunk]:
        """End the runs in progress, and return what had finished. A rule that does not listen is left behind."""
        self._stopped = True
        self._pool.interrupt()
        if self._thread is not None:
            self._thread.join(_GRACE_SECONDS)
        messages = [self._inbox.get() for _ in range(self._inbox.qsize())]
        return [message for message in messages if isinstance(message, Chunk)]

    def _drive(self) -> None:
        """One call of joblib, which lasts for as long as new tasks keep coming."""
        try:
            for chunk in self._pool.parallel(joblib.delayed(self._pool.train)(tasks) for tasks in self._chunks()):
                self._inbox.put(chunk)
            self._inbox.put(None)
        except BaseException as error:
            self._inbox.put(error)

    def _chunks(self) -> Iterator[list[Task]]:
        while self.pending and not self._stopped:
            # Chunks shrink towards the end, so that the workers finish together.
            share = len(self.pending) // (4 * max(1, self.workers))
            size = max(1, min(int(_CHUNK_SECONDS / self._run_seconds), _LARGEST_CHUNK, share))
            yield [self.pending.popleft() for _ in range(size)]


def _explained(error: BaseException) -> BaseException:
    if isinstance(error, mlp.RuleError):
        return BadInput(str(error))
    if isinstance(error, BrokenProcessPool):
        return Failure("A worker process died, perhaps for lack of memory. A lower parallel.n_jobs needs less.")
    return error
