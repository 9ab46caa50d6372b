"""Creating and opening an SQLite tracking database, without the seconds that importing MLflow costs."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

import mlp
from bench.store.files import name_with_checksum, write_atomic
from bench.track.backend import ARTIFACTS, Unavailable
from bench.track.telemetry import switch_off_telemetry

BUSY_SECONDS = 30
WORKSPACE_SETTINGS = ("MLFLOW_WORKSPACE", "MLFLOW_ENABLE_WORKSPACES")


def connect(path: Path) -> sqlite3.Connection:
    """Open an existing database. Transactions are the caller's to begin."""
    return sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=BUSY_SECONDS, isolation_level=None)


def exists(path: Path) -> bool:
    # A UI that outlives its database leaves an empty file in its place.
    return path.exists() and path.stat().st_size > 0


def ensure(path: Path) -> None:
    """Create the database unless it is there. Safe against other processes doing the same, and against a kill."""
    if exists(path):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
        copy.deserialize(_blank(path.parent))
        copy.execute("UPDATE experiments SET artifact_location = ?", [artifact_location(path.parent, "Default")])
        _drop_rowids(copy)
        data = copy.serialize()
    with FileLock(path.with_name(f".{path.name}.lock")):
        if not exists(path):
            # SQLite would play a deleted database's journals into the new one.
            for suffix in ("-wal", "-shm", "-journal"):
                path.with_name(path.name + suffix).unlink(missing_ok=True)
            write_atomic(path, data)


def _drop_rowids(db: sqlite3.Connection) -> None:
    """SQLite then keeps each row once, in its primary key's index, and not twice. No query can tell."""
    for table in ("params", "tags", "latest_metrics"):
        query = "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql NOT NULL ORDER BY type != 'table'"
        create, *indexes = (statement for (statement,) in db.execute(query, [table]))
        # Unless the key's two columns come first, SQLite 3.40's integrity check finds nulls that are not there.
        create = re.sub(r"(?s)(.*?,)(.*?)(\s*run_uuid [^,]*,)", r"\1\3\2", create, count=1)
        db.executescript(";".join([f"DROP TABLE {table}", f"{create} WITHOUT ROWID", *indexes]))


def artifact_folder(folder: Path, experiment: str) -> Path:
    """Without one of its own, an experiment would put its files in ./mlruns. Each run has a folder in this one."""
    is_file_name = re.fullmatch(r"[^./\\][^/\\]*", experiment) and len(experiment.encode()) <= 255
    return folder / ARTIFACTS / (experiment if is_file_name else "")


def artifact_location(folder: Path, experiment: str) -> str:
    return artifact_folder(folder, experiment).as_uri()


def _blank(folder: Path) -> bytes:
    """An empty database, made once by the installed MLflow and kept in the user's cache, or else made in `folder`."""
    cache, prefix = mlp.cache_dir() / "mlflow", f"blank-{version('mlflow')}"
    with suppress(OSError):
        return _cached_blank(cache, prefix) or _cache_blank(cache, prefix)
    with tempfile.TemporaryDirectory(prefix=".blank-", dir=folder) as scratch:
        return _make_blank(Path(scratch))


def _cached_blank(cache: Path, prefix: str) -> bytes | None:
    """The checksum in a file's name tells whether it is whole."""
    for path in cache.glob(f"{prefix}-*.db"):
        if path.name == name_with_checksum(prefix, data := path.read_bytes(), ".db"):
            return data
    return None


def _cache_blank(cache: Path, prefix: str) -> bytes:
    scratch = cache / f"{prefix}.making"
    with FileLock(cache / f"{prefix}.lock"):
        if data := _cached_blank(cache, prefix):  # another process was quicker
            return data
        for damaged in cache.glob(f"{prefix}-*.db"):
            damaged.unlink()
        shutil.rmtree(scratch, ignore_errors=True)  # what a killed attempt left
        scratch.mkdir()
        data = _make_blank(scratch)
        (scratch / "blank.db").replace(cache / name_with_checksum(prefix, data, ".db"))
        shutil.rmtree(scratch)
    return data


def _make_blank(folder: Path) -> bytes:
    switch_off_telemetry()
    with closing(sqlite3.connect(folder / "blank.db")) as db:
        db.executescript("PRAGMA page_size = 16384; VACUUM")  # runs are then written a tenth faster
    # A relative URI needs no quoting, and the folder catches MLflow's ./mlruns.
    command = [
        sys.executable,
        "-P",
        "-c",
        "import mlflow; mlflow.MlflowClient('sqlite:///blank.db').get_experiment('0')",
    ]
    environment = {key: value for key, value in os.environ.items() if key not in WORKSPACE_SETTINGS}
    made = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if made.returncode:
        cause = made.stderr.strip().rpartition("\n")[2] or f"exit status {made.returncode}"
        raise Unavailable(f"MLflow could not create a database in {folder.parent}: {cause}")
    return (folder / "blank.db").read_bytes()
