"""Run a command to its exit, and measure it."""

import atexit
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

RELEASE = "74ceeec"


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float  # peak resident memory of its largest process
    out: str


def python(*arguments, status=0, env=None):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, stdout=out, stderr=errors, env=os.environ | (env or {}))
        _, code, usage = os.wait4(process.pid, 0)
        took, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(code)
        out.seek(0)
        errors.seek(0)
        assert process.returncode == status, errors.read()
        return Finished(took, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), out.read())


def mlpbench(line, runs_dir=None, **options):
    return python("-m", "bench", *line.split(), *([f"runs_dir={runs_dir}"] if runs_dir else []), **options)


@functools.cache
def released():
    """Options for `python` or `mlpbench` that run the release, from a copy that lasts until this process ends."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=Path(__file__).parents[2], capture_output=True, check=True
    )
    subprocess.run(["tar", "x", "-C", folder], input=archive.stdout, check=True)
    Path(folder, "conf").rename(Path(folder, "bench/conf"))  # as it is installed
    options = {"env": {"PYTHONPATH": folder, "PYTHONSAFEPATH": "1"}}
    found = python("-c", "import bench.conf, mlp; print(bench.conf.__file__, mlp.__file__)", **options).out
    assert found.count(folder) == 2, found
    return options


def against_release(measure, rounds=3):
    """The least of `measure(folder, **options)` for us and for the release, in turn, each time in a new folder.

    `measure` passes the options on to `python` or `mlpbench`. The first round fills the caches.
    """

    def once(options):
        with tempfile.TemporaryDirectory() as folder:
            return measure(Path(folder), **options)

    ours, theirs = zip(*((once({}), once(released())) for _ in range(rounds)), strict=True)
    return min(ours), min(theirs)


def fresh(line, folder, rounds=3):
    """The quickest of some sweeps, each into a new folder."""
    return min((mlpbench(line, tempfile.mkdtemp(dir=folder)) for _ in range(rounds)), key=lambda each: each.seconds)
