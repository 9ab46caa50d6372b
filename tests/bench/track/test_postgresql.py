"""A real PostgreSQL on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import psycopg2
import pytest

from bench.cli import main
from bench.errors import Failure
from bench.track import Tracker, fetch, tracker
from tests.bench import made_up
from tests.bench.track.studies import assert_complete, client_of, published, rows_of, runs_of, store_of, track, until

INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
pytestmark = pytest.mark.skipif(INITDB is None, reason="needs PostgreSQL")


class Postgres:
    def __init__(self, process, port):
        self.process, self.port = psutil.Process(process.pid), port
        self.uri = f"postgresql+psycopg2://ann@127.0.0.1:{port}/postgres"

    def sql(self, statement):
        with closing(psycopg2.connect(self.uri.replace("+psycopg2", ""))) as db, db, db.cursor() as cursor:
            cursor.execute(statement)

    def answers(self):
        try:
            self.sql("SELECT 1")
        except psycopg2.OperationalError:
            return False
        return True

    @contextmanager
    def frozen(self):
        """The system still accepts connections and data for it."""
        # The server is stopped first and goes on last, or it would reap a child that is ending while we signal it.
        self.process.suspend()
        until(lambda: self.process.status() == psutil.STATUS_STOPPED)
        processes = [*self.process.children(), self.process]
        try:
            for each in processes:
                each.suspend()
            yield
        finally:
            for each in processes:
                each.resume()


@pytest.fixture(scope="module")
def postgres():
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses root
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:  # another user cannot enter pytest's own
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([INITDB, "-N", "-Ddata", "-Uann", "-Atrust", "-EUTF8", "--no-locale"], check=True, **options)
        command = [Path(INITDB).with_name("postgres"), *f"-D data -h 127.0.0.1 -p {port} -k {folder} -F".split()]
        with subprocess.Popen(command, **options) as process:
            try:
                server = Postgres(process, port)
                until(server.answers)
                yield server
            finally:
                process.send_signal(signal.SIGINT)


def test_a_colleague_reports_from_the_database_alone_and_can_write_to_the_study(postgres, tmp_path):
    name = "神经网络" * 8  # as a URI, longer than MLflow's column for one
    first, second, results = tmp_path / "first", tmp_path / "second", made_up.results(2, restarts=3, name=name)
    assert "open it with" in track(store_of(first, results), postgres.uri).message
    assert_complete(postgres.uri, results.runs["run"], name)
    expected = (first / name / "summary.csv").read_bytes()
    shutil.rmtree(first)
    words = ["report", name, f"runs_dir={second}", f"tracking.uri={postgres.uri}", "report.enabled=false"]
    assert main(words) == 0
    assert (second / name / "summary.csv").read_bytes() == expected

    assert track(store_of(second, made_up.results(2, restarts=4, name=name)), postgres.uri).missing == 0
    [report] = runs_of(postgres.uri, "report", name)
    assert "summary.csv" in {each.path for each in client_of(postgres.uri).list_artifacts(report.info.run_id)}
    assert not first.exists()
    assert len(fetch(postgres.uri, name).runs) == 8


def test_results_of_many_parts_come_back_whole(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.track.backend.PART_BYTES", 1000)
    store = store_of(tmp_path, made_up.results(1, restarts=2, name="parts"))
    track(store, postgres.uri)
    shutil.rmtree(tmp_path / ".mlartifacts")
    assert fetch(postgres.uri, "parts").runs.equals(store.results().runs)


def test_a_user_who_may_not_write_our_table_is_still_tracked(postgres, tmp_path):
    track(store_of(tmp_path, made_up.results(1, restarts=1, name="owner")), postgres.uri)
    postgres.sql(
        "CREATE ROLE bo LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO bo; "
        "GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO bo; REVOKE ALL ON mlpbench_results FROM bo"
    )
    uri = postgres.uri.replace("ann@", "bo@")
    for restarts in (1, 2):
        assert (
            "open it with" in track(store_of(tmp_path, made_up.results(1, restarts=restarts, name="bo")), uri).message
        )
    assert len(fetch(uri, "bo").runs) == 2
    shutil.rmtree(tmp_path / ".mlartifacts")
    with pytest.raises(Failure, match="neither in the database nor"):
        fetch(uri, "bo")


@pytest.mark.slow
def test_a_sweep_ends_although_the_server_never_answers(postgres, tmp_path):
    words = f"sweep problem=xor algorithm=rprop restarts=2 report.enabled=false runs_dir={tmp_path}"
    command = [sys.executable, "-m", "bench", *words.split(), f"tracking.uri={postgres.uri}"]
    with postgres.frozen():
        environment = os.environ | {"MLFLOW_HTTP_REQUEST_TIMEOUT": "1"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=100, check=True)
    assert "no answer" in done.stdout and "2 of the 2 runs" in done.stdout and done.stderr == ""


@pytest.mark.slow
def test_a_server_that_falls_silent_half_way_is_given_up_and_caught_up_later(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(tracker, "PERIOD", 0.02)
    results = made_up.results(1, restarts=6, name="silent")
    track(store := store_of(tmp_path, results, rows_of(results)[:1]), postgres.uri)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "2")
    with (follower := Tracker(store, postgres.uri)).following():
        store_of(tmp_path, results, rows_of(results)[:3])
        until(lambda: [run.info.status for run in runs_of(postgres.uri, "run", "silent")] == ["FINISHED"] * 3)
        with postgres.frozen():
            store_of(tmp_path, results)
            time.sleep(0.2)
            tracked = follower.finish(published(store))
    assert tracked.missing >= 3 and "no answer" in tracked.message
    monkeypatch.delenv("MLFLOW_HTTP_REQUEST_TIMEOUT")
    assert track(store, postgres.uri).missing == 0
    assert_complete(postgres.uri, results.runs["run"], "silent")
