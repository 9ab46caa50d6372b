"""Chooses the way to a study's experiment, and turns every fault on that way into a message without credentials."""

import logging
import os
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bench.errors import BadInput, Failure
from bench.track import bulk, database
from bench.track.backend import Backend, DeletedExperiment, Unavailable
from bench.track.telemetry import switch_off_telemetry
from bench.tracking_uri import redact, scrub, to_uri

# By default the client retries for minutes. Here the store keeps every run, so giving up costs nothing,
# and a repeated request could create a run twice.
_SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


@contextmanager
def connect(place: Path | str, name: str, runs_dir: Path, timeout: int = 10) -> Iterator[Backend]:
    """The experiment `name` in an existing SQLite file, or at a URI. Faults in the block come out as `Unavailable`."""
    try:
        with _through_tables(place, name) as tables:
            if tables is not None:
                yield tables
                return
        with _through_client(place, name, runs_dir, timeout) as client:
            yield client
    except DeletedExperiment as experiment:
        mlflow = f"MLFLOW_TRACKING_URI={shlex.quote(redact(to_uri(place)))} mlflow"
        raise BadInput(
            f"The MLflow experiment '{name}' was deleted, and MLflow keeps its name reserved. "
            "Choose another name with name=NAME, or bring the experiment back with:\n"
            f"  {mlflow} experiments restore -x {experiment}"
        ) from None


@contextmanager
def _through_tables(place: Path | str, name: str) -> Iterator[Backend | None]:
    if isinstance(place, str):
        yield None
        return
    try:
        with closing(database.connect(place)) as db:
            yield bulk.Bulk(db, place.parent, name) if bulk.recognised(db) else None
    except sqlite3.Error as error:
        damaged = getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB")
        advice = " (move it away, and it is rebuilt from the store)" if damaged else ""
        raise Unavailable(f"{error}{advice}") from error


@contextmanager
def _through_client(place: Path | str, name: str, runs_dir: Path, timeout: int) -> Iterator[Backend]:
    uri = to_uri(place)
    switch_off_telemetry()
    from bench.track.client import Client

    try:
        with _impatient_and_quiet(timeout):
            yield Client(uri, place.parent if isinstance(place, Path) else runs_dir, name)
    except (Failure, DeletedExperiment):
        raise
    except Exception as error:  # each of MLflow's stores and artifact back ends raises its own library's errors
        raise Unavailable(scrub(_cause(error), uri)[:300]) from None


@contextmanager
def _impatient_and_quiet(timeout: int) -> Iterator[None]:
    """MLflow takes these settings only from the environment. A user's own win, and ours are taken back."""
    settings = {**_SETTINGS, "MLFLOW_HTTP_REQUEST_TIMEOUT": str(timeout)}
    ours = {key: value for key, value in settings.items() if key not in os.environ}
    logger = logging.getLogger("mlflow")  # its warnings quote the URI
    level = logger.level
    os.environ.update(ours)
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
        for key in ours:
            os.environ.pop(key, None)


def _cause(error: BaseException) -> str:
    """The system's few words at the root of a network error, such as "Connection refused", or else the first line."""
    root = error
    while (below := root.__cause__ or root.__context__) is not None:
        root = below
    text = str(root.strerror or root) if isinstance(root, OSError) and root.filename is None else str(error)
    return text.strip().partition("\n")[0] or type(error).__name__
