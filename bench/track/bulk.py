"""Writes straight to MLflow's SQLite tables, many runs to a transaction. The rows are those its client would write."""

import secrets
import shutil
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench.track.backend import (
    CONTENT,
    KEYS,
    NAME,
    NO_RESULTS,
    RESULTS,
    RESULTS_TABLE,
    STUDY,
    DeletedExperiment,
    Entry,
    Level,
    Logged,
    Unavailable,
    parts,
    write_artifacts,
)
from bench.track.database import artifact_folder

# The tables are private to MLflow. With any other columns than these, its client does the writing.
TABLES = {
    "experiments": "experiment_id name artifact_location lifecycle_stage creation_time last_update_time workspace",
    "experiment_tags": "key value experiment_id",
    "runs": "run_uuid name status start_time end_time artifact_uri experiment_id "
    "source_type source_name entry_point_name source_version user_id lifecycle_stage deleted_time",
    "params": "run_uuid key value",
    "tags": "run_uuid key value",
    "metrics": "run_uuid key value step timestamp is_nan",
    "latest_metrics": "run_uuid key value step timestamp is_nan",
}
_OF_A_RUN = ("params", "tags", "metrics", "latest_metrics")
_SAME_FOR_ALL_RUNS = ("UNKNOWN", "", "", "", "unknown", "active", None)
# Python gives up the GIL once per statement, so long statements leave it to the training threads.
_ROWS_PER_STATEMENT = (2048, 128, 8, 1)


def has_known_schema(db: sqlite3.Connection) -> bool:
    return all(
        {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])} == set(columns.split())
        for table, columns in TABLES.items()
    )


class Bulk:
    """A `Backend` on a recognised database. Artifacts lie in `folder`, beside it."""

    chunk = 1000

    def __init__(self, db: sqlite3.Connection, folder: Path, study: str, experiment: str) -> None:
        self._db, self._folder, self._study, self._name = db, artifact_folder(folder, experiment), study, experiment
        self._experiment, self._location = -1, ""
        # A transaction that fits in the cache shuts readers out only while it commits.
        db.execute("PRAGMA cache_size = -65536")
        db.execute("PRAGMA analysis_limit = 1000")

    def cpu_seconds(self) -> float:
        return time.thread_time()

    def find(self) -> str | None:
        found = self._db.execute(
            "SELECT experiment_id, artifact_location, lifecycle_stage FROM experiments "
            "WHERE workspace = 'default' AND name = ?",
            [self._name],
        ).fetchall()
        if not found:
            return None
        self._experiment, self._location, stage = found[0]
        if stage != "active":
            raise DeletedExperiment(self._experiment)
        return str(self._experiment)

    def create(self, tags: Mapping[str, str]) -> str:
        with self._transaction():
            if self.find() is None:
                now, location = time.time_ns() // 10**6, self._folder.as_uri()
                self._insert("experiments", [None, self._name, location, "active", now, now, "default"])
                self.find()
            for key, value in tags.items():
                self._insert("experiment_tags", [key, value, self._experiment], "OR REPLACE")
        return str(self._experiment)

    def logged(self, level: Level) -> list[Logged]:
        # CROSS JOIN fixes the order: start from the tag, which is rare for all levels but one.
        tag = "(SELECT value FROM tags WHERE key = ? AND tags.run_uuid = runs.run_uuid)"
        rows = self._db.execute(
            f"SELECT run_uuid, identity.value, start_time, status = 'FINISHED', lifecycle_stage = 'deleted', {tag} "
            "FROM tags AS identity CROSS JOIN runs USING (run_uuid) "
            f"WHERE identity.key = ? AND experiment_id = ? AND {tag} = ? AND coalesce({tag}, ?) = ? "
            "ORDER BY start_time",
            [CONTENT, KEYS[level], self._experiment, "level", level, STUDY, self._name, self._study],
        )
        return [
            Logged(run, key, start, bool(done), bool(gone), content) for run, key, start, done, gone, content in rows
        ]

    def add(self, entries: Sequence[Entry]) -> list[str]:
        # Ascending ids keep each index growing at its end, so the rate does not fall as the database grows.
        # The few that are added unfinished get random ones, since the UI's legends show only an id's start.
        prefix = f"{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"
        ids = [f"{prefix}{index:06x}" if entry.end else secrets.token_hex(16) for index, entry in enumerate(entries)]
        runs: list[object] = []
        for run, entry in zip(ids, entries, strict=True):
            runs += (run, entry.name, _status(entry), entry.start, entry.end)
            runs += (f"{self._location.rstrip('/')}/{run}/artifacts", self._experiment, *_SAME_FOR_ALL_RUNS)
        contents = _contents(dict(zip(ids, entries, strict=True)), self._study)
        with self._transaction():
            self._insert("runs", runs)
            for table, values in contents.items():
                self._insert(table, values)
            self._update_statistics()
        return ids

    def update(self, entries: Mapping[str, Entry]) -> None:
        with self._transaction():
            for run, entry in entries.items():
                self._db.execute(
                    "UPDATE runs SET name = ?, status = ?, end_time = ? WHERE run_uuid = ?",
                    [entry.name, _status(entry), entry.end, run],
                )
                self._delete(run, "metrics", "latest_metrics")
            for table, values in _contents(entries, self._study).items():
                self._insert(table, values, "OR REPLACE")

    def remove(self, runs: Sequence[str]) -> None:
        with self._transaction():
            tables = [RESULTS_TABLE] if self._has_table(RESULTS_TABLE) else []
            for run in runs:
                shutil.rmtree(self._files(run).parent, ignore_errors=True)
                self._delete(run, *tables, *_OF_A_RUN, "runs")

    def attach(self, run: str, files: Mapping[str, bytes]) -> None:
        write_artifacts(self._files(run), files)
        with self._transaction():
            # The experiment's own location is out of date if the folder was moved or copied.
            self._db.execute("UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?", [self._files(run).as_uri(), run])
            columns = "run_uuid VARCHAR(32), part INTEGER, data BLOB, PRIMARY KEY (run_uuid, part)"
            self._db.execute(f"CREATE TABLE IF NOT EXISTS {RESULTS_TABLE} ({columns})")
            rows = ((run, *part) for part in parts(files[RESULTS]))
            self._db.executemany(f"INSERT INTO {RESULTS_TABLE} VALUES (?, ?, ?)", rows)

    def holds(self, run: str, name: str) -> bool:
        [(uri,)] = self._db.execute("SELECT artifact_uri FROM runs WHERE run_uuid = ?", [run])
        return uri == self._files(run).as_uri() and (self._files(run) / name).exists()

    def results(self, run: str) -> bytes:
        query = f"SELECT data FROM {RESULTS_TABLE} WHERE run_uuid = ? ORDER BY part"
        if self._has_table(RESULTS_TABLE) and (rows := self._db.execute(query, [run]).fetchall()):
            return b"".join(data for (data,) in rows)
        if not (path := self._files(run) / RESULTS).exists():
            raise Unavailable(NO_RESULTS)
        return path.read_bytes()

    def _files(self, run: str) -> Path:
        return self._folder / run / "artifacts"

    def _has_table(self, name: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchall())

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def _insert(self, table: str, values: Sequence[object], conflict: str = "") -> None:
        """Insert rows that lie end to end in `values`."""
        columns = TABLES[table].split()
        head, row = (
            f"INSERT {conflict} INTO {table} ({', '.join(columns)}) VALUES ",
            f"({','.join('?' * len(columns))})",
        )
        done = 0
        for rows in _ROWS_PER_STATEMENT:
            size = rows * len(columns)
            while len(values) - done >= size:
                self._db.execute(head + ",".join([row] * rows), values[done : done + size])
                done += size

    def _delete(self, run: str, *tables: str) -> None:
        for table in tables:
            self._db.execute(f"DELETE FROM {table} WHERE run_uuid = ?", [run])

    def _update_statistics(self) -> None:
        """Without fresh statistics SQLite plans the UI's sorted searches a hundred times slower."""
        [(runs,)] = self._db.execute("SELECT max(rowid) FROM runs")
        before = 0
        if self._has_table("sqlite_stat1"):
            [(before,)] = self._db.execute("SELECT total(CAST(stat AS INT)) FROM sqlite_stat1 WHERE tbl = 'runs'")
        if runs > max(2 * before, 100):
            self._db.execute("ANALYZE")


def _status(entry: Entry) -> str:
    return "RUNNING" if entry.end is None else "FINISHED"


def _contents(entries: Mapping[str, Entry], study: str) -> dict[str, list[object]]:
    """The rows of all that the runs hold, end to end for each table."""
    params: list[object] = []
    tags: list[object] = []
    metrics: list[object] = []
    latest: list[object] = []
    for run, entry in entries.items():
        for key, text in entry.params.items():
            params += (run, key, text)
        for key, text in {**entry.tags, NAME: entry.name, STUDY: study}.items():
            tags += (run, key, text)
        last = {}
        for key, value, step in entry.metrics:
            last[key] = row = (run, key, value, step, entry.end, 0)
            metrics += row
        for row in last.values():
            latest += row
    return dict(zip(_OF_A_RUN, (params, tags, metrics, latest), strict=True))
