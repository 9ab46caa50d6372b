"""Writes through MLflow's public client: to servers, to other databases, and to tables that `bulk` does not know."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from threading import Thread
from typing import TypeVar

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy import NullPool, create_engine

from bench.track.backend import CONTENT, KEYS, NAME, DeletedExperiment, Entry, Level, Logged
from bench.track.database import artifact_location
from bench.tracking_uri import is_database

T = TypeVar("T")
R = TypeVar("R")

CONNECTIONS = 4  # hides a server's latency without crowding out its other users


class Client:
    """A `Backend` on any tracking URI. A bare database has no place for artifacts, so they go in `folder`."""

    chunk = 4 * CONNECTIONS

    def __init__(self, uri: str, folder: Path, name: str) -> None:
        if is_database(uri):  # MLflow would keep trying an absent one for minutes
            create_engine(uri, poolclass=NullPool).connect().close()
        self._client = MlflowClient(uri, registry_uri=uri)
        self._name = name
        self._location = artifact_location(folder, name) if is_database(uri) else None
        self._connections = 1 if is_database(uri) else CONNECTIONS
        self._experiment = ""
        self._seconds = [0.0] * self._connections

    def cpu_seconds(self) -> float:
        return time.thread_time() + sum(self._seconds)

    def find(self) -> str | None:
        found = self._client.get_experiment_by_name(self._name)
        if found is None:
            return None
        self._experiment = found.experiment_id
        if found.lifecycle_stage != "active":
            raise DeletedExperiment(self._experiment)
        return self._experiment

    def create(self, tags: Mapping[str, str]) -> str:
        if self.find() is None:
            try:
                self._experiment = self._client.create_experiment(self._name, self._location)
            except MlflowException:
                if self.find() is None:  # or else someone was quicker
                    raise
        for key, value in tags.items():
            self._client.set_experiment_tag(self._experiment, key, value)
        return self._experiment

    def logged(self, level: Level) -> list[Logged]:
        return [
            Logged(
                run.info.run_id,
                run.data.tags[KEYS[level]],
                run.info.start_time,
                run.info.status == "FINISHED",
                run.info.lifecycle_stage != "active",
                run.data.tags.get(CONTENT),
            )
            for run in self._search(f"tags.level = '{level}'")
            if KEYS[level] in run.data.tags
        ]

    def add(self, entries: Sequence[Entry]) -> list[str]:
        return self._each(self._add, entries)

    def update(self, entries: Mapping[str, Entry]) -> None:
        self._each(lambda run: self._update(run, entries[run]), list(entries))

    def remove(self, runs: Sequence[str]) -> None:
        self._each(self._client.delete_run, runs)

    def attach(self, run: str, files: Mapping[str, Path | bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, source in files.items():
                path = Path(folder, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(source if isinstance(source, bytes) else source.read_bytes())
            self._client.log_artifacts(run, folder)

    def holds(self, run: str, name: str) -> bool:
        return any(each.path == name for each in self._client.list_artifacts(run))

    def read(self, run: str, name: str) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            return Path(self._client.download_artifacts(run, name, folder)).read_bytes()

    def _search(self, condition: str) -> Iterator[Run]:
        token = None
        while True:
            page = self._client.search_runs(
                [self._experiment], condition, ViewType.ALL, 500, ["attributes.start_time"], token
            )
            yield from page
            if not (token := page.token):
                return

    def _each(self, write: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Write several at once. After a fault no more are begun, and those under way end before it is raised."""
        done: dict[int, R] = {}
        faults: list[Exception] = []

        def work(first: int) -> None:
            try:
                for index in range(first, len(items), self._connections):
                    if not faults:
                        done[index] = write(items[index])
            except Exception as fault:
                faults.append(fault)
            self._seconds[first] += time.thread_time()

        # Unlike an executor's, these threads do not keep the process alive after Ctrl-C.
        threads = [Thread(target=work, args=[first], daemon=True) for first in range(self._connections)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if faults:
            raise faults[0]
        return [done[index] for index in range(len(items))]

    def _add(self, entry: Entry) -> str:
        # The tags arrive with the run itself, so whatever a fault leaves behind can be found and completed.
        run: str = self._client.create_run(self._experiment, entry.start, entry.tags, entry.name).info.run_id
        self._fill(run, entry, entry.metrics, entry.params, {})
        return run

    def _update(self, run: str, entry: Entry) -> None:
        before = self._client.get_run(run).data
        # The client can neither change a parameter nor delete a metric. A newer NaN says that one is now undefined.
        params = {key: value for key, value in entry.params.items() if key not in before.params}
        gone = before.metrics.keys() - {key for key, _, _ in entry.metrics}
        metrics = [*entry.metrics, *((key, math.nan, 0) for key in gone)]
        self._fill(run, entry, metrics, params, {**entry.tags, NAME: entry.name})

    def _fill(
        self,
        run: str,
        entry: Entry,
        metrics: Sequence[tuple[str, float, int]],
        params: Mapping[str, str],
        tags: Mapping[str, str],
    ) -> None:
        self._client.log_batch(
            run,
            [Metric(key, value, entry.end or entry.start, step) for key, value, step in metrics],
            [Param(*item) for item in params.items()],
            [RunTag(*item) for item in tags.items()],
            synchronous=True,
        )
        if entry.end is not None:
            self._client.set_terminated(run, end_time=entry.end)
