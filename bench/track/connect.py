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
from bench.track.backend import Backend, DeletedExperiment, Unavailable, causes
from bench.track.telemetry import switch_off_telemetry
from bench.tracking_uri import is_database, redact, scrub, to_uri

TIMEOUT, MAX_WAIT = 10, 120

# By default the client retries for minutes. Here the store keeps every run, so giving up costs nothing,
# and a repeated request could create a run twice.
_SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


@contextmanager
def connect(
    place: Path | str,
    study: str,
    runs_dir: Path,
    experiment: str | None = None,
    timeout: int = TIMEOUT,
    max_wait: float = MAX_WAIT,
) -> Iterator[Backend]:
    """A study in an existing SQLite file, or at a URI. Faults in the block come out as `Unavailable`.

    A request has `timeout` seconds for its answer, and waits up to `max_wait` if the server asks for a pause.
    """
    name = experiment or study
    try:
        with _bulk_backend(place, study, name) as tables:
            if tables is not None:
                yield tables
                return
        with _client_backend(place, study, name, runs_dir, timeout, max_wait) as client:
            yield client
    except DeletedExperiment as experiment:
        mlflow = f"MLFLOW_TRACKING_URI={shlex.quote(redact(to_uri(place)))} mlflow"
        raise BadInput(
            f"The MLflow experiment '{name}' was deleted, and MLflow keeps its name reserved. "
            "Choose another with name=NAME or tracking.experiment=NAME, or bring the experiment back with:\n"
            f"  {mlflow} experiments restore -x {experiment}"
        ) from None


@contextmanager
def _bulk_backend(place: Path | str, study: str, name: str) -> Iterator[Backend | None]:
    # Only the client knows the rules of workspaces.
    if isinstance(place, str) or any(map(os.environ.get, database.WORKSPACE_SETTINGS)):
        yield None
        return
    try:
        with closing(database.connect(place)) as db:
            yield bulk.Bulk(db, place.parent, study, name) if bulk.has_known_schema(db) else None
    except sqlite3.Error as error:
        damaged = getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB")
        advice = " (move it away, and it is rebuilt from the store)" if damaged else ""
        raise Unavailable(f"{error}{advice}") from error


@contextmanager
def _client_backend(
    place: Path | str, study: str, name: str, runs_dir: Path, timeout: int, max_wait: float
) -> Iterator[Backend]:
    uri, folder = to_uri(place), place.parent if isinstance(place, Path) else runs_dir
    switch_off_telemetry()
    from bench.track.client import Client
    from bench.track.database_client import DatabaseClient

    try:
        with _client_settings(timeout):
            client = (
                DatabaseClient(uri, folder, study, name) if is_database(uri) else Client(uri, study, name, max_wait)
            )
            with closing(client):
                client.open()
                yield client
    except (Failure, DeletedExperiment):
        raise
    except Exception as error:  # each of MLflow's stores and artifact back ends raises its own library's errors
        raise Unavailable(scrub(_short_message(error), uri)[:300]) from None


@contextmanager
def _client_settings(timeout: int) -> Iterator[None]:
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


def _short_message(error: BaseException) -> str:
    """The system's few words at the root of a network error, such as "Connection refused", or else the first line."""
    *_, root = causes(error)
    text = str(root.strerror or root) if isinstance(root, OSError) and root.filename is None else str(error)
    return text.strip().partition("\n")[0] or type(error).__name__
