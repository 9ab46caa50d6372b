"""MLflow's client on a database with no server before it, and so with no time limits and no place for files."""

import multiprocessing
import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from mlflow import MlflowClient

from bench.track.backend import ARTIFACTS, NO_RESULTS, RESULTS, RESULTS_TABLE, Unavailable, parts, write_artifacts
from bench.track.client import Client, R, T
from bench.track.database import WORKSPACE_SETTINGS, artifact_folder

SLOW_SECONDS = 120  # for MLflow to create its tables, or to copy a file to or from a remote artifact store

_TABLE = sql.Table(
    RESULTS_TABLE,
    sql.MetaData(),
    sql.Column("run_uuid", sql.String(32), primary_key=True),
    sql.Column("part", sql.Integer, primary_key=True, autoincrement=False),
    sql.Column("data", sql.LargeBinary().with_variant(sql.LargeBinary(2**23), "mysql")),
)
# Artifact locations on the disk of whoever made the experiment, or behind a server that we do not know.
_NOT_SHARED = (f"/{ARTIFACTS}/", "/mlruns/", "mlflow-artifacts:")


class DatabaseClient(Client):
    """Artifacts lie in `folder`, unless the experiment was given an artifact store of its own."""

    def __init__(self, uri: str, folder: Path, study: str, experiment: str) -> None:
        super().__init__(uri, study, experiment, max_wait=0)
        self._engine = sql.create_engine(uri, poolclass=sql.NullPool)
        self._timeout = int(os.environ.get("MLFLOW_HTTP_REQUEST_TIMEOUT", SLOW_SECONDS))
        # Other databases hold a run's location to 200 characters, which a name can fill.
        self._folder = artifact_folder(folder, experiment if self._engine.name == "sqlite" else "")
        self._location = None if any(map(os.environ.get, WORKSPACE_SETTINGS)) else self._folder.as_uri()

    def open(self) -> None:
        # Asked first, because MLflow would keep trying an absent database for minutes.
        seconds = 3 * self._timeout if self._has_table("experiments") else SLOW_SECONDS
        self._client = self._within(seconds, partial(MlflowClient, self._uri, registry_uri=self._uri))

    def remove(self, runs: Sequence[str]) -> None:
        for run in runs:
            shutil.rmtree(self._folder / run, ignore_errors=True)
            with suppress(sql.exc.ProgrammingError):
                if self._has_table(RESULTS_TABLE):
                    self._execute(_TABLE.delete().where(_TABLE.c.run_uuid == run))
            self._call(self._client.delete_run, run)

    def attach(self, run: str, files: Mapping[str, Path]) -> None:
        if any(mark in self._call(self._client.get_run, run).info.artifact_uri for mark in _NOT_SHARED):
            write_artifacts(folder := self._folder / run / "artifacts", files)
            move = sql.text("UPDATE runs SET artifact_uri = :uri WHERE run_uuid = :run")
            self._execute(move.bindparams(uri=folder.as_uri(), run=run))
        else:
            super().attach(run, files)
        if RESULTS not in files:
            return
        with suppress(sql.exc.ProgrammingError):  # a user who is granted only MLflow's own tables still tracks
            self._call(partial(_TABLE.create, self._engine, checkfirst=True))
            for part, data in parts(files[RESULTS]):
                self._execute(_TABLE.insert().values(run_uuid=run, part=part, data=data))

    def results(self, run: str) -> bytes:
        found: list[bytes] = []
        query = sql.select(_TABLE.c.data).where(_TABLE.c.run_uuid == run)
        with suppress(sql.exc.ProgrammingError):
            if self._has_table(RESULTS_TABLE):
                while rows := self._execute(query.where(_TABLE.c.part == len(found))):
                    found.append(rows[0].data)
        if not found and not self.holds(run, RESULTS):
            raise Unavailable(NO_RESULTS)
        return b"".join(found) or super().results(run)

    def _has_table(self, name: str) -> bool:
        return self._call(lambda: sql.inspect(self._engine).has_table(name))

    def _execute(self, statement: sql.Executable) -> Sequence[Any]:
        def transaction() -> Sequence[Any]:
            with self._engine.begin() as connection:
                result = connection.execute(statement)
                return result.all() if result.returns_rows else ()

        return self._call(transaction)

    def _each(self, write: Callable[[T], R], items: Iterable[T]) -> list[R]:
        return [write(item) for item in items]

    def _call(self, request: Callable[..., R], *arguments: object) -> R:
        return self._within(self._timeout, partial(request, *arguments))

    def _transfer(self, request: Callable[..., R], *arguments: object) -> R:
        return self._within(SLOW_SECONDS, partial(request, *arguments))

    def _within(self, seconds: float, request: Callable[[], R]) -> R:
        """No driver's own limit covers a server that falls silent, so its thread is left behind."""
        try:
            return self._pool.apply_async(lambda: self._timed(request)).get(seconds)
        except multiprocessing.TimeoutError:
            raise Unavailable(f"the database gave no answer in {seconds} seconds") from None
