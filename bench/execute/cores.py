"""Keeping training threads on different cores.

Linux takes threads that hand each other the GIL for a pair that should share a core, and may keep them on one.
So each gets cores of its own, but only while its runs are short: a long run hands over nothing, and must be free
to leave a core that another program is using.
"""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from bench.execute.work import Work
from bench.execute.worker import Chunk

Train = Callable[[Work], Chunk]

_LONG_SECONDS = 0.25


@contextlib.contextmanager
def kept_apart(train: Train, jobs: int) -> Iterator[Train]:
    """`train`, for `jobs` threads to call."""
    cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    if not 1 < jobs <= len(cores):
        yield train
        return
    free, own = [cores[each::jobs] for each in range(jobs)], threading.local()
    confined: dict[int, float] = {}  # thread -> when its latest chunk began
    done = threading.Event()

    def placed(work: Work) -> Chunk:
        if not hasattr(own, "cores"):
            own.cores = free.pop()
        if (thread := threading.get_native_id()) not in confined:
            _allow(thread, own.cores)
        confined[thread] = time.monotonic()
        return train(work)

    def release_long_runs() -> None:
        while not done.wait(_LONG_SECONDS):
            for thread, began in confined.copy().items():
                if time.monotonic() > began + _LONG_SECONDS:
                    _allow(thread, cores)
                    del confined[thread]

    threading.Thread(target=release_long_runs, daemon=True).start()
    try:
        yield placed
    finally:
        done.set()


def _allow(thread: int, cores: Sequence[int]) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # some sandboxes forbid it, which costs only speed
            os.sched_setaffinity(thread, cores)
