"""The rows that MLflow's client would write for some runs, in few statements.

Python gives up the GIL once for each statement, so SQLite spreads the columns over the tables beside other work.
"""

import sqlite3
from collections.abc import Mapping, Sequence

import numpy as np

from bench.track.backend import NAME, STUDY, Column, Entries

_MOST_VALUES = 32_766  # in a statement


def insert_runs(
    db: sqlite3.Connection, ids: Column, entries: Entries, study: str, experiment: int, location: str
) -> None:
    """Runs that are there already are brought to these values, and must have no metrics."""
    columns = [ids, entries.names, entries.starts, entries.ends]

    def placed(named: Mapping[str, Column]) -> list[tuple[str, str]]:
        first = len(columns)
        columns.extend(named.values())
        return [(key, f"c{place}") for place, key in enumerate(named, first)]

    params, tags, metrics = map(placed, (entries.params, entries.tags, entries.metrics))
    runs = _stage(db, "runs", columns)
    db.execute(
        "INSERT INTO runs (run_uuid, name, start_time, end_time, status, artifact_uri, experiment_id, "
        "source_type, source_name, entry_point_name, source_version, user_id, lifecycle_stage) "
        "SELECT c0, c1, c2, c3, iif(c3 IS NULL, 'RUNNING', 'FINISHED'), ? || '/' || c0 || '/artifacts', ?, "
        f"'UNKNOWN', '', '', '', 'unknown', 'active' FROM {runs} WHERE true ON CONFLICT (run_uuid) "
        "DO UPDATE SET name = excluded.name, status = excluded.status, end_time = excluded.end_time",
        [location.rstrip("/"), experiment],
    )

    def spread(into: str, keys: Sequence[tuple[str, str]], rest: str = "") -> None:
        """Run by run, and each run's keys in order, so that the indexes grow at their ends."""
        if keys := sorted(keys):
            names = ", ".join(f"(?, {place})" for place in range(len(keys)))
            cases = " ".join(f"WHEN {place} THEN {column}" for place, (_, column) in enumerate(keys))
            db.execute(
                f"INSERT {into} SELECT c0, column1, CASE column2 {cases} END AS cell{rest} "
                f"FROM {runs} CROSS JOIN (VALUES {names}) WHERE cell NOT NULL",
                [key for key, _ in keys],
            )

    spread("OR REPLACE INTO params (run_uuid, key, value)", params)
    spread("OR REPLACE INTO tags (run_uuid, key, value)", [*tags, (NAME, "c1")])
    db.execute(f"INSERT OR REPLACE INTO tags (run_uuid, key, value) SELECT c0, ?, ? FROM {runs}", [STUDY, study])
    # OR FAIL spares SQLite a journal for each statement. The transaction undoes a fault.
    into = "OR FAIL INTO {} (run_uuid, key, value, step, timestamp, is_nan)"
    for table in ("metrics", "latest_metrics"):
        spread(into.format(table), metrics, ", 0, c3, 0")
    for key, (owners, steps, values) in entries.series.items():
        points = _stage(db, "points", [owners + 1, values, steps, np.diff(owners, append=-1).astype(bool).view("u1")])
        for table, which in (("metrics", "true"), ("latest_metrics", "point.c3")):
            db.execute(
                f"INSERT {into.format(table)} SELECT run.c0, ?, point.c1, point.c2, run.c3, 0 "
                f"FROM {points} AS point CROSS JOIN {runs} AS run ON run.rowid = point.c0 WHERE {which}",
                [key],
            )


def _stage(db: sqlite3.Connection, kind: str, columns: Sequence[Column]) -> str:
    """The name of a temporary table that holds these columns as c0, c1, ..., with NaN as null and rowids from 1."""
    width, values = len(columns), np.stack(columns, axis=1, dtype=object).ravel().tolist()
    table, row = f"temp.{kind}_{width}", f"({','.join('?' * width)})"
    db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({','.join(f'c{place}' for place in range(width))})")
    db.execute(f"DELETE FROM {table}")
    done = 0
    # Only a few sizes, so that each is compiled once.
    for rows in (count for count in (2048, 256, 16, 1) if count * width <= _MOST_VALUES):
        statement, size = f"INSERT INTO {table} VALUES {','.join([row] * rows)}", rows * width
        while len(values) - done >= size:
            db.execute(statement, values[done : done + size])
            done += size
    return table
