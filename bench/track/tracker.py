"""When tracking happens: a check before training, a background thread during it, and a last pass after it."""

from __future__ import annotations

import atexit
import os
import shlex
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
from filelock import FileLock, Timeout
from tqdm import tqdm

from bench.errors import BadInput, Failure
from bench.overrides import name_argument, override
from bench.store import Store
from bench.track import database, reports, view
from bench.track.attachments import Attachments
from bench.track.backend import Backend, Unavailable
from bench.track.catch_up import LAYOUT, CatchUp, is_outdated
from bench.track.connect import MAX_WAIT, TIMEOUT, connect
from bench.track.ledger import Ledger
from bench.tracking_uri import EMBEDDED, is_database, is_server, locate, redact
from mlp import digest

if TYPE_CHECKING:
    from bench.publish import Published

PERIOD = 3.0  # seconds between looks at the store during training
CORE_SHARE = 0.05  # the most of one core that tracking takes during training, since runs are being timed
LOCK_SECONDS = 10.0
MAX_FAILED_ATTEMPTS = 3


@dataclass(frozen=True)
class Tracked:
    missing: int  # finished runs that are not known to be in MLflow
    message: str


class Tracker:
    def __init__(self, store: Store, uri: str | None, experiment: str | None = None) -> None:
        self._store, self._uri, self._experiment = store, uri, experiment
        self._place = store.runs_dir.absolute() / EMBEDDED if uri is None else locate(uri)
        self._catch_up: CatchUp | None = None  # the latest
        self._caught_up = False  # the thread's last pass has written every run
        self._summarised = ""  # the key of a report whose runs and summaries are all written
        self._thread: threading.Thread | None = None
        self._training_over, self._cancelled = threading.Event(), threading.Event()

    def check(self) -> None:
        """Refuse a deleted experiment. Writes nothing. Training need not wait for a server that is down."""
        if isinstance(self._place, Path) and not database.exists(self._place):
            return
        with suppress(Unavailable), self._connect(timeout=5, max_wait=0) as backend:
            backend.find()

    @contextmanager
    def following(self) -> Iterator[None]:
        """Track runs as they reach the store. A last pass goes on after the block, until `finish` is called."""
        self._training_over.clear()
        self._cancelled.clear()
        self._caught_up = False
        self._thread = threading.Thread(target=self._follow, args=[self._store.parts()], name="tracking", daemon=True)
        self._thread.start()
        atexit.register(self._stop, 0.25)  # Python may abort if it exits with a thread inside PyArrow
        try:
            yield
        except BaseException:
            self._stop(0.25)
            raise
        self._training_over.set()

    def prepare(self, files: Attachments, published: Published) -> None:
        """Do what needs no file of the report, and is quick. No fault may cost the report: `finish` meets it again."""
        with suppress(Exception):
            files.make_all()
            if isinstance(self._place, Path) and self._caught_up:
                with self._locked_backend(0, max_wait=0) as backend:
                    self._write_study(backend, published, files)
                self._summarised = published.key

    def finish(self, published: Published, attachments: Attachments | None = None) -> Tracked:
        """Complete the runs, the parents' summaries and the report. A fault is told in the message, not raised."""
        pa.default_memory_pool().release_unused()  # what the report used, which SQLite could not take over
        with attachments or Attachments(published.results) as files:
            self._stop(None)
            return self._complete(published, files)

    def upgrade(self) -> None:
        """Bring views, names and summaries up to date, if an earlier release wrote them. A fault is only told."""
        try:
            with self._connect(MAX_WAIT) as backend:
                if not (backend.find() and is_outdated(backend)):
                    return
            print(f"Updating the views and names of {self._store.name}, which an earlier release tracked.", flush=True)
            with self._locked_backend(0, MAX_WAIT) as backend:
                self._write_study(backend)
        except (Failure, OSError) as fault:
            print(f"They are left as they were: {str(fault).rstrip('.')}.")

    def _complete(self, published: Published, files: Attachments) -> Tracked:
        failed = 0
        while True:
            before, began = self._tracked(), time.monotonic()
            try:
                return Tracked(0, self._success_message(self._write_all(published, files)))
            except (Failure, OSError) as fault:
                # Go on while attempts get somewhere. One that does not is repeated only if it cost little.
                failed = 0 if self._tracked() > before else failed + 1
                if failed == MAX_FAILED_ATTEMPTS or (failed and time.monotonic() - began > 5):
                    return self._failed(fault)
                time.sleep(0.1 * failed)

    def _tracked(self) -> int:
        return self._catch_up.ledger.tracked if self._catch_up else 0

    def _stop(self, timeout: float | None) -> None:
        self._cancelled.set()
        self._training_over.set()
        if self._thread is not None:
            self._thread.join(timeout)
            if not self._thread.is_alive():
                atexit.unregister(self._stop)

    def _write_all(self, published: Published, files: Attachments) -> str:
        with self._locked_backend(LOCK_SECONDS, MAX_WAIT) as backend:
            # The report is logged last, so with this key it vouches for all the rest.
            key = digest((LAYOUT, published.key, self._store.parts(), self._store.plans()))[:32]
            if (experiment := backend.find()) and reports.is_logged(backend, key):
                return experiment
            if not experiment or self._summarised != published.key:
                experiment = self._write_study(backend, published, files).experiment_id
            reports.log(backend, key, self._store.folder, published, files.packed)
            return experiment

    def _write_study(
        self, backend: Backend, published: Published | None = None, files: Attachments | None = None
    ) -> CatchUp:
        catch_up = self._start_catch_up(backend)
        _, total = catch_up.ledger.count(self._store)
        with tqdm(total=total, desc="MLflow", unit="run", delay=2, leave=False, disable=None) as bar:
            for count in catch_up.runs():
                bar.update(count)
        catch_up.summaries(published, files)
        return catch_up

    def _start_catch_up(self, backend: Backend) -> CatchUp:
        self._catch_up = CatchUp(self._store, backend, self._experiment)
        return self._catch_up

    def _follow(self, parts_before: list[str]) -> None:
        # Faults pass in silence here: `finish` meets those that last, and tells the user.
        if isinstance(self._place, Path):
            with suppress(Failure, OSError):  # the very first database takes seconds, which training hides
                database.ensure(self._place)
        ticks = self._ticks()
        for _ in ticks:
            with suppress(Failure, OSError):
                if self._store.parts() != parts_before and self._store.plans():
                    with self._locked_backend(0, max_wait=10) as backend:
                        catch_up = self._start_catch_up(backend)
                        self._write_throttled(catch_up, backend)
                        for _ in ticks:
                            self._write_throttled(catch_up, backend)
                    self._caught_up = not self._cancelled.is_set()

    def _ticks(self) -> Iterator[None]:
        """One every period, and a last one when training ends."""
        last = False
        while not last:
            last = self._training_over.wait(PERIOD)
            if self._cancelled.is_set():
                return
            yield

    def _write_throttled(self, catch_up: CatchUp, backend: Backend) -> None:
        began, used = time.monotonic(), backend.cpu_seconds()
        for _ in catch_up.runs():
            self._training_over.wait(began + (backend.cpu_seconds() - used) / CORE_SHARE - time.monotonic())
            if self._cancelled.is_set():
                return

    @contextmanager
    def _locked_backend(self, lock_seconds: float, max_wait: float) -> Iterator[Backend]:
        """Only one process at a time tracks a study, or both could write the same run."""
        try:
            lock = FileLock(self._store.folder / ".tracking.lock").acquire(lock_seconds)
        except Timeout:
            raise Unavailable("another mlpbench command is tracking this study") from None
        with lock:
            if isinstance(self._place, Path):
                database.ensure(self._place)
            with self._connect(max_wait) as backend:
                yield backend

    def _connect(self, max_wait: float, timeout: int = TIMEOUT) -> AbstractContextManager[Backend]:
        store = self._store
        return connect(self._place, store.name, store.runs_dir.absolute(), self._experiment, timeout, max_wait)

    def _success_message(self, experiment_id: str) -> str:
        if self._uri is not None and is_server(self._uri):
            return (
                f"MLflow: {redact(self._uri).rstrip('/')}{view.page(experiment_id, self._store.name, self._experiment)}"
            )
        if self._uri is not None and not is_database(self._uri):
            return f"MLflow: the experiment {self._experiment or self._store.name} at {redact(self._uri)}"
        return f"MLflow: {redact(str(self._place))} (open it with: {self._command('ui')})"

    def _failed(self, fault: Exception) -> Tracked:
        ledger = self._catch_up.ledger if self._catch_up else Ledger(self._store.plans())
        runs, missing = ledger.count(self._store)
        if isinstance(fault, BadInput):
            return Tracked(runs, f"Nothing was tracked. {fault}")
        what = f"Up to {missing:,} of the {runs:,} runs, and the report, are" if missing else "The report is"
        return Tracked(
            missing,
            f"MLflow at {redact(str(self._place))} is behind: {str(fault).rstrip('.')}. {what} not yet tracked. "
            f"Nothing is lost: the next sweep completes it, or: {self._command('report')}",
        )

    def _command(self, verb: str) -> str:
        words = ["mlpbench", verb, name_argument(self._store.name)]
        if self._store.runs_dir.absolute() != Path("runs").absolute():
            words.append(override("runs_dir", str(self._store.runs_dir)))
        if self._uri not in (None, os.environ.get("MLFLOW_TRACKING_URI")):
            words.append(f"tracking.uri={redact(str(self._uri))}")
        if self._experiment is not None:
            words.append(override("tracking.experiment", self._experiment))
        return shlex.join(words)
