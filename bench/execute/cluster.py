"""A Dask cluster as a pool."""

from __future__ import annotations

import contextlib
import functools
import logging
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import distributed
import joblib
from joblib._dask import DaskDistributedBackend

from bench.errors import Failure
from bench.execute.pool import STREAMING, Pool
from bench.execute.worker import Workload, install, train_installed, uninstall

_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 60


class _Delivery(distributed.WorkerPlugin):  # type: ignore[misc]
    """Hands the workload to each worker once. Unlike scattered data, it also reaches workers that join later."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload

    def setup(self, worker: object) -> None:
        install(self.workload)

    def teardown(self, worker: object) -> None:
        uninstall(self.workload.key)


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    def __init__(self, client: distributed.Client, workers: Callable[[], int]) -> None:
        super().__init__(client=client)
        self._workers = workers

    def effective_n_jobs(self, n_jobs: int) -> int:
        # Told of a single worker, joblib would train on this machine instead.
        return max(2, self._workers())

    def submit(self, func: object, callback: Callable[[object], None]) -> Future[Any]:
        # joblib would wait for ever for a task that Dask has given up on, such as one that kills every worker.
        future: Future[Any] = super().submit(func, callback)
        future.add_done_callback(lambda done: callback(done.exception()) if done.exception() else None)
        return future

    def retrieve_result_callback(self, out: object) -> object:
        if isinstance(out, distributed.KilledWorker):
            raise Failure("One Dask worker after another died in the same run, perhaps for lack of memory.")
        if isinstance(out, BaseException):
            raise Failure(f"The Dask cluster could not finish a run: {getattr(out, 'reason', None) or out}.")
        return super().retrieve_result_callback(out)


class _Census:
    """Counts the cluster's threads, at most once a second."""

    def __init__(self, client: distributed.Client, address: str) -> None:
        self._client = client
        self._address = address
        self._counted = -math.inf
        self._last_seen = time.monotonic()
        self.threads = 0

    def __call__(self) -> int:
        now = time.monotonic()
        if self._client.status != "running":
            raise Failure(f"Lost the Dask scheduler at {self._address}.")
        if now > self._counted + 1:
            was_waiting = not self.threads and self._counted > -math.inf
            try:
                self.threads, self._counted = sum(self._client.nthreads().values()), now
            except OSError as error:
                raise Failure(f"Lost the Dask scheduler at {self._address}.") from error
            if self.threads:
                self._last_seen = now
            elif not was_waiting:
                self._last_seen = now
                print(f"Waiting for a worker to join {self._address}.", flush=True)
            elif now > self._last_seen + _WORKERLESS_SECONDS:
                raise Failure(f"The Dask scheduler at {self._address} has had no worker for {_WORKERLESS_SECONDS} s.")
        return self.threads


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs tracebacks for a lost scheduler, which the sweep reports in a sentence."""
    logger = logging.getLogger("distributed.client")
    usual = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(usual)


@contextlib.contextmanager
def cluster(address: str | None, workload: Workload) -> Iterator[Pool]:
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Failure(f"Cannot reach a Dask scheduler at {address}: {error}") from error

    @functools.cache
    def withdraw() -> None:
        if client.status == "running":
            client.unregister_worker_plugin(workload.key)

    with _quiet(), client:
        census = _Census(client, str(address))
        census()
        try:
            # Under the study's own key, so that it replaces whatever a killed sweep left behind.
            client.register_plugin(_Delivery(workload), name=workload.key)
        except Exception as error:
            raise Failure(f"The Dask cluster cannot load the sweep. Is mlpbench installed on it? {error}") from error
        try:
            backend = _Backend(client, lambda: census.threads)
            with joblib.Parallel(-1, backend=backend, **STREAMING) as parallel:
                yield Pool(parallel, functools.partial(train_installed, workload.key), census, withdraw)
        finally:
            withdraw()
