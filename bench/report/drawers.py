"""Drawing figures on several cores. Matplotlib holds the GIL, so the helpers are processes.

They are started afresh, since a fork would copy the locks of live threads, and they never import the user's script.
Each ends when its pipe closes, so none outlives this process. Whatever a helper fails to deliver is drawn here.
"""

from __future__ import annotations

import contextlib
import gc
import multiprocessing.connection
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple, Self

if TYPE_CHECKING:
    from bench.report.chart import Chart

_MOST_HELPERS = 7  # each takes 130 MB, and as long to start as four figures take to draw
_START_SECONDS = 10
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class Drawn(NamedTuple):
    formats: dict[str, bytes]
    preview: bytes  # a smaller PNG
    width: float  # in inches
    height: float


def helper_count(n_jobs: int) -> int:
    """Beside this process. As in joblib, -1 is all cores and -2 all but one."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(0, min(min(n_jobs, cores) - 1 if n_jobs > 0 else cores + n_jobs, _MOST_HELPERS))


class Drawers:
    """This process and its helpers, for one set of charts."""

    def __init__(self, helpers: int) -> None:
        self._count = helpers
        self._helpers: list[subprocess.Popen[bytes]] = []
        self._threads: list[threading.Thread] = []
        self._charts: Mapping[str, Chart] = {}
        self._waiting: deque[str] = deque()
        self._drawn: dict[str, Drawn] = {}
        self._ready: list[threading.Thread] = []  # of the helpers that have started up

    def __enter__(self) -> Self:
        return self

    def start(self, most: int = _MOST_HELPERS) -> None:
        """Have so many helpers start up, with those that already have."""
        command, pipe = [sys.executable, "-P", "-c", _SERVE, *map(str, sys.path)], subprocess.PIPE
        with contextlib.suppress(OSError):
            while len(self._helpers) < min(most, self._count):
                # In a session of its own, it does not hear Ctrl-C.
                helper = subprocess.Popen(
                    command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
                )
                self._helpers.append(helper)

    def wait_until_idle(self) -> None:
        """Each is, once it has said that it is ready."""
        for helper in self._helpers:
            multiprocessing.connection.wait([helper.stdout.fileno()] if helper.stdout else [], _START_SECONDS)

    def __exit__(self, *_: object) -> None:
        self._waiting.clear()
        for helper in self._helpers:
            helper.kill()
        for thread in self._threads:
            thread.join()
        while self._helpers:
            with contextlib.suppress(BrokenPipeError), self._helpers.pop():  # closes its pipes
                pass

    def begin(self, charts: Mapping[str, Chart]) -> None:
        # The largest first, so that all end at about the same time.
        self._charts, self._waiting = charts, deque(sorted(charts, key=lambda name: -len(charts[name].data)))
        self.start()
        for helper in self._helpers:
            thread = threading.Thread(target=self._feed, args=[helper], daemon=True)
            thread.start()
            self._threads.append(thread)

    def finish(self) -> dict[str, Drawn]:
        for name in self._taken():
            self._drawn[name] = draw(self._charts[name])
        for thread in self._ready:
            thread.join()
        return {name: self._drawn.get(name) or draw(chart) for name, chart in self._charts.items()}

    def _taken(self) -> Iterator[str]:
        with contextlib.suppress(IndexError):
            while True:
                yield self._waiting.popleft()

    def _feed(self, helper: subprocess.Popen[bytes]) -> None:
        assert helper.stdin and helper.stdout
        # A fault of the chart's own is met again when it is drawn here, with its traceback.
        with contextlib.suppress(Exception):
            pickle.load(helper.stdout)
            self._ready.append(threading.current_thread())
            for name in self._taken():
                helper.stdin.write(pickle.dumps(self._charts[name]))
                helper.stdin.flush()
                self._drawn[name] = pickle.load(helper.stdout)


def draw(chart: Chart) -> Drawn:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    from bench.report.preview import in_few_colours
    from bench.report.style import rendered

    figure = chart.draw()
    canvas = FigureCanvasAgg(figure)  # it keeps the pixels of the PNG
    formats = rendered(figure)
    return Drawn(formats, in_few_colours(canvas.renderer.buffer_rgba()), *figure.get_size_inches())


def serve() -> None:
    """A helper's life."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.set_threshold(200_000)
    from bench.report import gallery, style  # noqa: F401  (all that a chart needs, while there is time)

    style.load_writers()
    answer: Drawn | None = None
    while True:
        answers.write(pickle.dumps(answer))
        answers.flush()
        answer = draw(pickle.load(sys.stdin.buffer))
