"""The embedded database, after each thing that can happen to it."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock

import mlp
from bench.errors import BadInput
from bench.publish import publish
from bench.records import ReportSettings
from bench.store import Store
from bench.track import Tracker, bulk, database, fetch, tracker
from bench.track.attachments import Attachments
from bench.track.catch_up import CatchUp
from bench.track.connect import connect
from bench.tracking_uri import to_uri
from tests.bench import made_up
from tests.bench.made_up import Method
from tests.bench.track.studies import assert_complete, client_of, published, rows_of, runs_of, store_of, track, until

RESULTS = made_up.results(2, restarts=4)
RUNS = RESULTS.runs["run"]

TRACK = """
import sys
from datetime import timedelta
from pathlib import Path
from bench.publish import publish
from bench.records import ReportSettings
from bench.store import Store
from bench.track import Tracker, bulk

bulk.Bulk.chunk = 20
store = Store(Path(sys.argv[1]), sys.argv[2])
published = publish(store.results(), store.folder, ReportSettings(enabled=False))
tracker = Tracker(store, None)
print("ready", flush=True)
tracker.check()
tracked = tracker.finish(published)
assert not tracked.missing and "behind" not in tracked.message, tracked.message
assert not {"mlflow", "sqlalchemy"} & sys.modules.keys()
"""


def start(store):
    command = [sys.executable, "-c", TRACK, store.runs_dir, store.name]
    return subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)


def count(runs_dir):
    if not database.exists(runs_dir / "mlflow.db"):
        return 0
    with closing(database.connect(runs_dir / "mlflow.db")) as db:
        return db.execute("SELECT count(*) FROM tags WHERE key = 'run'").fetchone()[0]


def test_with_nothing_new_nothing_is_written_or_analysed(tmp_path):
    store = store_of(tmp_path, RESULTS)
    track(store)
    before = (tmp_path / "mlflow.db").read_bytes()
    again = Tracker(store, None)
    again.check()
    with again.following():
        pass
    tracked = again.finish(replace(published(store), analysed=pytest.fail))
    assert tracked.missing == 0 and f"mlpbench ui made_up runs_dir={tmp_path}" in tracked.message
    assert (tmp_path / "mlflow.db").read_bytes() == before


def test_checking_writes_nothing(tmp_path):
    Tracker(Store(tmp_path / "runs", "new"), None).check()
    assert list(tmp_path.iterdir()) == []


def test_runs_arrive_while_training_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(tracker, "PERIOD", 0.02)
    rows, store = rows_of(RESULTS), Store(tmp_path, "made_up")
    follower = Tracker(store, None)
    with follower.following():
        for end in (3, 6):
            store_of(tmp_path, RESULTS, rows[:end])
            until(lambda end=end: count(tmp_path) == end)
        (tmp_path / "mlflow.db").unlink()
        store_of(tmp_path, RESULTS)
    assert follower.finish(published(store)).missing == 0
    assert_complete(tmp_path, RUNS)


def test_tracking_rests_during_training_and_an_interruption_ends_it(tmp_path, monkeypatch):
    monkeypatch.setattr(tracker, "PERIOD", 0.02)
    monkeypatch.setattr(tracker, "CORE_SHARE", 1e-6)
    monkeypatch.setattr(bulk.Bulk, "chunk", 3)
    with pytest.raises(KeyboardInterrupt), Tracker(Store(tmp_path, "made_up"), None).following():
        store = store_of(tmp_path, RESULTS)
        until(lambda: count(tmp_path))
        time.sleep(0.2)
        raise KeyboardInterrupt
    until(lambda: all(thread.name != "tracking" for thread in threading.enumerate()))
    assert count(tmp_path) == 3
    track(store)
    assert_complete(tmp_path, RUNS)


def test_a_deleted_database_is_rebuilt_with_earlier_plans_too(tmp_path):
    earlier = made_up.results([Method("earlier", iterations=(10, 20, 30))], restarts=3)
    track(store_of(tmp_path, earlier))
    track(store := store_of(tmp_path, RESULTS))
    with closing(sqlite3.connect(tmp_path / "mlflow.db", isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("UPDATE experiments SET lifecycle_stage = 'deleted'")
        stale = {path: path.read_bytes() for path in tmp_path.glob("mlflow.db-*")}
    assert len(stale) == 2
    (tmp_path / "mlflow.db").unlink()
    for path, data in stale.items():
        path.write_bytes(data)
    assert track(store).missing == 0
    assert_complete(tmp_path, [*RUNS, *earlier.runs["run"]])
    [parent] = [run for run in runs_of(tmp_path, "configuration") if run.info.run_name == "earlier"]
    assert parent.data.metrics["median_iterations"] == 20


def test_runs_trained_again_replace_the_old_ones(tmp_path):
    track(store := store_of(tmp_path, RESULTS))
    before = {run.info.run_name: run.data.metrics["ert_seconds"] for run in runs_of(tmp_path, "configuration")}
    shutil.rmtree(store.folder)
    slower = RESULTS.runs.assign(wall_seconds=2 * RESULTS.runs["wall_seconds"])
    slower["started"] += timedelta(hours=1)
    track(store_of(tmp_path, replace(RESULTS, runs=slower)))
    assert_complete(tmp_path, RUNS)
    assert {run.data.metrics["wall_seconds"] for run in runs_of(tmp_path, "run")} == set(slower["wall_seconds"])
    for run in runs_of(tmp_path, "configuration"):
        assert run.data.metrics["ert_seconds"] == pytest.approx(2 * before[run.info.run_name])


def test_a_merge_during_tracking_costs_no_run_and_repeats_none(tmp_path, monkeypatch):
    monkeypatch.setattr(bulk.Bulk, "chunk", 2)
    for end in (2, 5, 8):
        store = store_of(tmp_path, RESULTS, rows_of(RESULTS)[:end])
    database.ensure(tmp_path / "mlflow.db")
    with connect(tmp_path / "mlflow.db", store.name, tmp_path) as backend:
        catch_up = CatchUp(Store(tmp_path, store.name), backend)
        first = next(chunks := catch_up.runs())
        store.merge()
        assert (len(store.parts()), first + sum(chunks), sum(catch_up.runs())) == (1, 8, 0)
    track(store)
    assert_complete(tmp_path, RUNS)


def test_a_damaged_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "mlflow.db").write_bytes(b"not a database" * 100)
    store = store_of(tmp_path, RESULTS)
    Tracker(store, None).check()
    tracked = track(store)
    assert tracked.missing == 8 and "mlflow.db" in tracked.message and "rebuilt from the store" in tracked.message
    assert (tmp_path / "mlflow.db").read_bytes() == b"not a database" * 100


@pytest.mark.slow
def test_a_deleted_experiment_is_refused_and_works_again_once_restored(tmp_path):
    track(store := store_of(tmp_path, RESULTS, rows_of(RESULTS)[:5]))
    client_of(tmp_path).delete_experiment("1")
    with pytest.raises(BadInput, match="'made_up' was deleted") as refusal:
        Tracker(store, None).check()
    assert "was deleted" in track(store_of(tmp_path, RESULTS)).message
    advice = str(refusal.value).splitlines()[-1]
    subprocess.run(advice, shell=True, check=True, env=os.environ | {"PATH": str(Path(sys.executable).parent)})
    track(store)
    assert_complete(tmp_path, RUNS)


def test_a_run_deleted_in_mlflow_stays_deleted(tmp_path):
    track(store_of(tmp_path, RESULTS, rows_of(RESULTS)[:5]))
    unwanted = runs_of(tmp_path, "run")[0]
    client_of(tmp_path).delete_run(unwanted.info.run_id)
    track(store_of(tmp_path, RESULTS))
    assert_complete(tmp_path, set(RUNS) - {unwanted.data.tags["run"]})


def test_odd_paths_work_and_a_copied_folder_keeps_to_itself(tmp_path):
    name, first, second = "år 5%20?", tmp_path / "my runs é %41?#", tmp_path / "copy"
    track(store_of(first, made_up.results(2, restarts=4, name=name)))
    shutil.copytree(first, second)
    track(Store(second, name))
    for folder in (first, second):
        assert_complete(folder, RUNS, name)
        [report] = runs_of(folder, "report", name)
        summary = Path(client_of(folder).download_artifacts(report.info.run_id, "summary.csv", folder))
        assert summary.read_bytes() == (folder / name / "summary.csv").read_bytes()
        assert report.info.artifact_uri.startswith(folder.as_uri())
        assert len(fetch(to_uri(folder / "mlflow.db"), name).runs) == 8
    assert set(tmp_path.iterdir()) == {first, second}


def test_a_second_command_on_a_study_is_told_so(tmp_path, monkeypatch):
    monkeypatch.setattr(tracker, "LOCK_SECONDS", 0.05)
    store = store_of(tmp_path, RESULTS)
    with FileLock(store.folder / ".tracking.lock"):
        assert "another mlpbench command" in track(store).message


def test_processes_start_at_once_on_an_empty_folder_without_importing_mlflow(tmp_path):
    """Two studies that share their runs, and one of them twice."""
    studies = [made_up.results(2, restarts=100, name=name) for name in ("one", "two")]
    one, two = (store_of(tmp_path, each) for each in studies)
    published(one)
    for process in [start(one), start(two), start(one)]:
        process.communicate()
        assert process.returncode == 0
    for each in studies:
        assert_complete(tmp_path, each.runs["run"], each.plan.name)


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_does_not_stop_tracking(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MLPBENCH_CACHE", str(tmp_path / "file" / "cache"))
    assert track(store_of(tmp_path, RESULTS)).missing == 0
    assert_complete(tmp_path, RUNS)
    assert not list(tmp_path.glob(".blank*"))


def test_kills_leave_no_duplicate_and_no_half_written_run(tmp_path):
    results = made_up.results(2, restarts=400)
    store = store_of(tmp_path, results)
    published(store)

    def kill_when(condition):
        with start(store) as process:
            until(condition)
            time.sleep(random.Random(count(tmp_path)).uniform(0, 0.01))
            os.killpg(process.pid, 9)

    for share in (1, 700):
        kill_when(lambda share=share: count(tmp_path) >= share)
    track(store)
    assert_complete(tmp_path, results.runs["run"])


@pytest.mark.slow
def test_a_damaged_blank_database_in_the_cache_is_made_again(tmp_path, monkeypatch):
    database.ensure(tmp_path / "first.db")
    shutil.copytree(mlp.cache_dir() / "mlflow", tmp_path / "cache/mlflow")
    monkeypatch.setenv("MLPBENCH_CACHE", str(tmp_path / "cache"))
    for path in tmp_path.glob("cache/mlflow/*.db"):
        path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096)
    assert track(store_of(tmp_path, RESULTS)).missing == 0
    assert_complete(tmp_path, RUNS)
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    monkeypatch.setattr(subprocess, "run", pytest.fail)
    database.ensure(tmp_path / "from the mended cache.db")


def followed(runs_dir):
    """A store, and a tracker that has followed its sweep to the end."""
    follower = Tracker(Store(runs_dir, "made_up"), None)
    with follower.following():
        store = store_of(runs_dir, RESULTS)
    follower._thread.join()
    return store, follower


def prepared(store, early, files):
    return publish(files.results, store.folder, ReportSettings(enabled=False), meanwhile=partial(early.prepare, files))


def test_a_report_does_not_wait_for_runs_that_an_earlier_sweep_left_untracked(tmp_path):
    early = Tracker(store := store_of(tmp_path, RESULTS), None)
    with early.following():
        pass
    early._thread.join()
    with Attachments(store.results()) as files:
        report = prepared(store, early, files)
        assert count(tmp_path) == 0
        assert early.finish(report, files).missing == 0
    assert_complete(tmp_path, RUNS)


def test_no_fault_in_tracking_costs_the_report(tmp_path, monkeypatch):
    store, early = followed(tmp_path)
    monkeypatch.setattr(CatchUp, "summaries", lambda *_: 1 / 0)
    with Attachments(store.results()) as files:
        report = prepared(store, early, files)
        assert (store.folder / "summary.csv").is_file()
        with pytest.raises(ZeroDivisionError):
            early.finish(report, files)


@pytest.mark.parametrize("lost", [False, True])
def test_what_is_tracked_before_the_report_is_whole_after_it(tmp_path, lost):
    store, early = followed(tmp_path)
    with Attachments(store.results()) as files:
        report = prepared(store, early, files)
        assert [run.info.status for run in runs_of(tmp_path, "configuration")] == ["FINISHED"] * 2
        assert runs_of(tmp_path, "report") == []
        if lost:
            (tmp_path / "mlflow.db").unlink()
        assert early.finish(report, files).missing == 0
    with connect(tmp_path / "mlflow.db", store.name, tmp_path) as backend:
        backend.find()
        finished = [[run.finished for run in backend.logged(level)] for level in ("run", "configuration", "report")]
    assert finished == [[True] * len(RUNS), [True] * 2, [True]]
    assert list(fetch(to_uri(tmp_path / "mlflow.db"), store.name).runs["run"]) == list(RUNS)
