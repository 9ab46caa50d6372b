"""The bulk writer against MLflow's own client."""

import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.track import bulk, database, entries
from bench.track.backend import Entry
from bench.track.connect import connect
from bench.track.database_client import DatabaseClient
from bench.tracking_uri import to_uri
from tests.bench import made_up
from tests.bench.track.studies import assert_complete, client_of, runs_of, store_of, track

KEYS = st.text("abcη_.9", min_size=1, max_size=5).map("k{}k".format)
TEXTS = st.dictionaries(KEYS, st.text("a'\"%?; é\n1", max_size=8), max_size=3)
CURVES = st.dictionaries(KEYS, st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=12), max_size=3)


@contextmanager
def both_writers(folder):
    """Two new databases in one folder, so that their artifacts' locations agree."""
    for name in ("bulk.db", "client.db"):
        database.ensure(folder / name)
    with (
        connect(folder / "bulk.db", "made_up", folder) as ours,
        closing(DatabaseClient(to_uri(folder / "client.db"), folder, "made_up", "made_up")) as theirs,
    ):
        assert isinstance(ours, bulk.Bulk), "the installed MLflow has changed its tables"
        theirs.open()
        writers = {folder / "bulk.db": ours, folder / "client.db": theirs}
        for writer in writers.values():
            writer.create({"note": "é"})
        yield writers


@pytest.fixture(scope="module")
def writers(tmp_path_factory):
    with both_writers(tmp_path_factory.mktemp("both") / "år 100%20?") as made:
        yield made


def read_back(path, run):
    client = client_of(path)
    found = client.get_run(run)
    histories = {key: [dict(each) for each in client.get_metric_history(run, key)] for key in found.data.metrics}
    info = {key: value.replace(run, "ID") if isinstance(value, str) else value for key, value in found.info}
    return info, found.data.to_dictionary(), repr(sorted(histories.items())).replace(run, "ID")


def rows(path, run):
    """Every row of every table that mentions the run."""
    with closing(sqlite3.connect(path)) as db:
        tables = db.execute(
            "SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE c.name = 'run_uuid'"
        ).fetchall()
        found = {table: db.execute(f"SELECT * FROM {table} WHERE run_uuid = ?", [run]) for (table,) in tables}
        return {table: sorted(repr(row).replace(run, "ID") for row in each) for table, each in found.items()}


@settings(max_examples=20)
@given(TEXTS, TEXTS, CURVES)
def test_a_run_has_the_rows_that_the_client_writes(writers, tags, params, curves):
    metrics = [(key, value, 3 * step) for key, values in curves.items() for step, value in enumerate(values)]
    entry = Entry("a 'run' é", tags, 1_700_000_000_000, 1_700_000_000_250, params, metrics)
    ours, theirs = ((path, *writer.add([entry])) for path, writer in writers.items())
    assert rows(*ours) == rows(*theirs)
    assert read_back(*ours) == read_back(*theirs)


def test_runs_written_as_columns_have_them_too(writers):
    methods = [made_up.Method("a", hyperparameters={"η": 0.5}), made_up.Method("b", unsolved=0.5, diverged=0.5)]
    results = made_up.results(methods, restarts=4)
    table = pa.Table.from_pandas(results.runs, made_up.SCHEMA)
    children = entries.children(table, [*results.plan.configurations()], ["one", "two"], np.arange(2).repeat(4))
    found = []
    for path, writer in writers.items():
        writer.add_all(children)
        found.append({run.key: rows(path, run.id) for run in writer.logged("run")})
    assert found[0] == found[1] and set(found[0]) == set(results.runs["run"])


def test_a_run_completed_later_has_them_too(writers):
    running = Entry("first name", {"a": "1"}, 5, params={"p": "x"})
    done = replace(running, name="second name", tags={"a": "2"}, end=9, metrics=[("m", 0.1, 0), ("m", 1e-310, 4)])
    ids = {path: writer.add([running])[0] for path, writer in writers.items()}
    ours, theirs = ids.items()
    assert rows(*ours) == rows(*theirs)
    for path, writer in writers.items():
        writer.update({ids[path]: done})
    assert rows(*ours) == rows(*theirs)
    assert read_back(*ours)[0]["run_name"] == "second name"
    for path, writer in writers.items():
        writer.rename({ids[path]: "third name"})
    assert rows(*ours) == rows(*theirs)
    assert read_back(*ours)[0]["run_name"] == "third name"


def test_the_experiment_is_the_one_that_the_client_makes(writers):
    ours, theirs = (dict(client_of(path).get_experiment_by_name("made_up")) for path in writers)
    for times in ("creation_time", "last_update_time"):
        assert abs(ours.pop(times) - theirs.pop(times)) < 60_000
    assert ours == theirs


def test_unknown_tables_are_left_to_the_client(tmp_path):
    database.ensure(tmp_path / "mlflow.db")
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as db:
        db.execute("ALTER TABLE metrics ADD COLUMN unit TEXT")
    with connect(tmp_path / "mlflow.db", "made_up", tmp_path) as backend:
        assert isinstance(backend, DatabaseClient)
    results = made_up.results(2, restarts=3)
    assert track(store_of(tmp_path, results)).missing == 0
    assert_complete(tmp_path, results.runs["run"])


def test_a_run_can_have_more_parameters_than_sqlite_joins_queries(tmp_path):
    params = {f"p{each}": str(each) for each in range(600)}
    database.ensure(path := tmp_path / "mlflow.db")
    with connect(path, "made_up", tmp_path) as writer:
        writer.create({})
        ids = writer.add([Entry("many", {}, 1, 2, params), Entry("one", {}, 1, 2, {"p7": "x"})])
    assert [client_of(path).get_run(run).data.params for run in ids] == [params, {"p7": "x"}]


def test_many_runs_are_all_written_and_sqlite_has_statistics_on_them(tmp_path):
    results = made_up.results(1, restarts=1101)
    track(store_of(tmp_path, results))
    assert_complete(tmp_path, results.runs["run"])
    seconds = {run.data.tags["run"]: run.data.metrics["wall_seconds"] for run in runs_of(tmp_path, "run")}
    assert seconds == dict(zip(results.runs["run"], results.runs["wall_seconds"], strict=True))
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as db:
        assert db.execute("SELECT count(*) FROM sqlite_stat1 WHERE tbl = 'latest_metrics'").fetchone()[0] > 0
