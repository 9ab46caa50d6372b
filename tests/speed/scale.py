"""How time and memory grow with the rows and with the runs, and how they compare with the release."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.speed.commands import RELEASE, against_release, mlpbench, python
from tests.speed.timing import header, row

SHORT_RUNS = "sweep problem=xor algorithm=adam,rprop restarts=20000 report.enabled=false"
# From the stored runs to the files, so with the analysis and with the imports that drawing needs, but not tracking.
REPORT = """
import importlib, sys, time
import bench.cli, bench.api
from bench.publish import publish

def only_the_figures_of_the_release():
    module = importlib.import_module("bench.report.console")
    console = module.console

    def before_drawing(*arguments):
        render = importlib.import_module("bench.report.render")
        charts = render.charts
        render.charts = lambda *a, **b: {k: v for k, v in charts(*a, **b).items() if "evaluations" not in k}
        return console(*arguments)

    module.console = before_drawing

def write_report(study, *announce):
    began = time.perf_counter()
    if announce:  # the release has none
        only_the_figures_of_the_release()
    figures = sum(path.suffix == ".pdf" for path in publish(study.results, study.folder, study.settings).paths)
    return f"{time.perf_counter() - began} {figures}"

bench.api.Study.write_report = write_report
sys.exit(bench.cli.main(["report", sys.argv[1]]))
"""


def rows(folder):
    header("A file of 12 columns", "Rows", "Loading (`--dry-run`), s", "An iteration, ms", "Peak memory, MB")
    for count in (20_000, 200_000):
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(count, 11)).round(5)).add_prefix("x")
        table.assign(y=10 + np.sin(table.x0) * table.x1).to_csv(folder / f"{count}.csv", index=False)
        line = f"sweep problem=file problem.path={folder}/{count}.csv problem.target=y algorithm=momentum restarts=4"
        line += " stop.target=null stop.max_iterations=100 report.enabled=false"
        loading, sweep = mlpbench(f"{line} --dry-run", folder), mlpbench(line, folder)
        iteration = float(pd.read_csv(folder / f"{count}/runs.csv")["wall_seconds"].min()) * 10
        row(f"{count:,}", loading.seconds, iteration, sweep.megabytes)


def runs(folder, counts=(10_000, 100_000, 1_000_000)):
    columns = "Runs a second", "Sweep with its report, MB", "Report at another target, s", "Its MB", "MLflow, MB"
    header("Tracked sweeps of 10 configurations", "Runs", *columns)
    for count in counts:
        line = f"sweep algorithm=rprop algorithm.initial_step=range(0.01,0.105,0.01) restarts={count // 10}"
        with tempfile.TemporaryDirectory(dir=folder) as runs_dir:
            sweep, report = mlpbench(line, runs_dir), mlpbench("report report.target=5", runs_dir)
            assert "is behind" not in sweep.out + report.out
            database = Path(runs_dir, "mlflow.db").stat().st_size / 1e6
        row(f"{count:,}", count / sweep.seconds, sweep.megabytes, report.seconds, report.megabytes, database)


def short_runs(folder, **options):
    return mlpbench(SHORT_RUNS, folder, **options).seconds, (folder / "mlflow.db").stat().st_size / 40_000


def report(folder, **options):
    mlpbench("sweep algorithm=momentum,adam,rprop,lbfgs mode=batch report.enabled=false", folder, **options)
    seconds, figures = python("-c", REPORT, f"runs_dir={folder}", **options).out.split()
    return float(seconds), int(figures)


def release():
    header(f"Against release {RELEASE}", "Work", "mlpbench", "The release", "Ratio")
    titles = "40,000 short runs, command to exit, s", "MLflow's database, bytes a run"
    for title, ours, theirs in zip(titles, *against_release(short_runs), strict=True):
        row(title, ours, theirs, theirs / ours)
    (ours, figures), (theirs, before) = against_release(report)
    row(f"Drawing and writing a report of {figures} figures (then {before}), s", ours, theirs, theirs / ours)


def main():
    release()
    with tempfile.TemporaryDirectory() as name:
        rows(Path(name))
        runs(Path(name))
