"""Tracking to SQLite, beside MLflow's client writing the same runs."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.store import Store
from bench.store.schema import RUNS
from bench.track import database, entries
from bench.track.catch_up import CatchUp
from bench.track.connect import connect
from bench.track.telemetry import switch_off_telemetry
from bench.tracking_uri import to_uri
from tests.bench import made_up

CONFIGURATIONS = 10
RUNS_PER_FILE = 2000


def measure(runs=10_000, sample=300):
    """Runs per second. Ours starts from the Parquet store; the client gets `sample` of the runs ready to send."""
    with tempfile.TemporaryDirectory() as folder:
        store = stored(Path(folder), runs)
        return {"mlpbench": ours(store), "MlflowClient": theirs(store, sample)}


def stored(runs_dir, runs):
    results = made_up.results(CONFIGURATIONS, restarts=runs // CONFIGURATIONS)
    table = pa.Table.from_pandas(results.runs, schema=made_up.SCHEMA, preserve_index=False).sort_by("restart")
    store = Store(runs_dir, results.plan.name)
    with store.locked():
        store.save_plan(results.plan, {}, {})
        for batch in table.to_batches(RUNS_PER_FILE):
            store.append([pa.Table.from_pylist(batch.to_pylist(), RUNS)])
    return store


def ours(store):
    path = store.runs_dir / "mlflow.db"
    database.ensure(path)
    start = time.perf_counter()
    with connect(path, store.name, store.runs_dir) as backend:
        count = sum(CatchUp(store, backend).runs())
    return count / (time.perf_counter() - start)


def theirs(store, sample):
    """The fewest calls that the client allows: one to create a run, one for all its data, one to end it."""
    switch_off_telemetry()
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param

    path = store.runs_dir / "client.db"
    database.ensure(path)
    client = MlflowClient(to_uri(path))
    experiment = client.create_experiment(store.name, database.artifact_location(store.runs_dir, "client"))
    parent = client.create_run(experiment).info.run_id
    rows = next(store.batches(entries.COLUMNS)).slice(0, sample)
    ready = list(entries.children(rows, [next(store.plan().configurations())], [parent], np.zeros(sample, int)))
    start = time.perf_counter()
    for entry in ready:
        run = client.create_run(experiment, entry.start, entry.tags, entry.name).info.run_id
        metrics = [Metric(key, value, entry.end, step) for key, value, step in entry.metrics]
        client.log_batch(run, metrics, [Param(*item) for item in entry.params.items()])
        client.set_terminated(run, end_time=entry.end)
    return len(ready) / (time.perf_counter() - start)


if __name__ == "__main__":
    print(measure())
