"""What `study=compare` decides and how long it takes, on a quiet machine and on a busy one."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import statsmodels.datasets

from bench.costs import COSTS
from tests.speed.commands import mlpbench, python
from tests.speed.timing import header, row

TABLES = {"star98": "NABOVE", "anes96": "PID", "randhie": "mdvis"}  # of statsmodels, each with its target


# The command, with a count of the processor's time inside the compiled calls.
COUNTED = """
import sys, time
import bench.cli
from mlp.compiled.driver import Batch

def counted(*arguments, enter=Batch.enter):
    began = time.thread_time()
    enter(*arguments)
    spent.append(time.thread_time() - began)

spent, Batch.enter = [], counted
assert bench.cli.main(sys.argv[1:]) == 0
print(sum(spent))
"""


def compared(folder, name, problem):
    """The seconds, the share of all cores' time in the compiled loop, and the pairs."""
    done = python("-c", COUNTED, "sweep", "study=compare", f"name={name}", f"runs_dir={folder}", *problem.split())
    share = float(done.out.split()[-1]) / done.seconds / os.cpu_count()
    return done.seconds, share, pd.read_csv(folder / name / "comparisons.csv").fillna({"winner": ""})


def decided(folder, name, problem):
    seconds, compiled, pairs = compared(folder, name, problem)
    shares = pairs["outcome"].isin(["faster", "equivalent"]).groupby(pairs["cost"]).mean()
    row(name, int(pairs["n"].max()), seconds, f"{compiled:.0%}", *(f"{shares[each]:.0%}" for each in COSTS))
    return pairs


def busy(folder, quiet):
    with ExitStack() as rivals:
        for _ in range(os.cpu_count()):
            rivals.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        seconds, _, pairs = compared(folder, "busy", "problem=concrete")
    both = quiet.merge(pairs, on=["a", "b", "cost"]).query("cost == 'seconds'")
    same = (both["outcome_x"] == both["outcome_y"]) & (both["winner_x"] == both["winner_y"])
    reversals = (both["winner_x"] != both["winner_y"]) & (both["winner_x"] != "") & (both["winner_y"] != "")
    header("`concrete`, with a busy program on each core", "Seconds", "Verdicts in seconds as when quiet", "Reversed")
    row(seconds, f"{same.sum()} of {len(same)}", int(reversals.sum()))


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        mlpbench("sweep study=compare problem=xor restarts=3 report.enabled=false", folder)  # compiles
        columns = (f"Decided in {each}" for each in COSTS)
        header("`study=compare`", "Problem", "Repeats", "Seconds", "In the compiled loop", *columns)
        decided(folder, "sweden", "problem=sweden")
        quiet = decided(folder, "concrete", "problem=concrete")
        for name, target in TABLES.items():
            getattr(statsmodels.datasets, name).load_pandas().data.to_csv(folder / f"{name}.csv", index=False)
            decided(folder, name, f"problem=file problem.path={folder / name}.csv problem.target={target}")
        busy(folder, quiet)
