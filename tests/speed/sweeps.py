"""Whole commands, from start to exit."""

import contextlib
import json
import os
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

import mlp
from bench.costs import ITERATIONS
from bench.execute.starts import stream
from bench.execute.tuning import tuned
from bench.execute.work import REACHED
from bench.plan import compose
from tests.bench.execute import tuner_quality
from tests.speed import tracking
from tests.speed.commands import against_release, fresh, mlpbench, python
from tests.speed.timing import header, row

SWEEP = (
    "sweep algorithm=momentum,cosine_momentum algorithm.learning_rate=0.03,0.1,0.3 restarts=500 "
    "stop.max_iterations=20000 report.enabled=false name=speed"
)
RIVAL = ("-m", "tests.speed.rival_sweeps")
NET = mlp.Network((6, 10, 1))


def tracked_sweep(folder, problem):
    x, y = problem.training.x, problem.training.y[:, 0]
    starts = [mlp.initial_weights(NET, seed=stream(0, "evaluate", restart, "weights")) for restart in range(500)]
    enough = 1e-4 * np.square(y + problem.y_offset / problem.y_scale).sum()
    np.savez(folder / "sweden.npz", x=np.column_stack([np.ones(len(x)), x]), y=y, starts=starts, enough=enough)

    # A first time for both, which fills the caches of compiled code and spares the rival MLflow's new database.
    mlpbench(SWEEP, folder)
    python(*RIVAL, "jax", folder)
    ours, jax = fresh(SWEEP, folder).seconds, python(*RIVAL, "jax", folder)
    iterations = pd.read_csv(folder / "speed/runs.csv").sort_values(["algorithm", "learning_rate", "restart"])
    theirs = np.roll(np.array(jax.out.split(), dtype=int), 1500)
    assert np.mean(theirs == iterations["iterations"]) > 0.95, "JAX trained other runs"

    # Two samples of different size take Hydra's and MLflow's start-up out of the cost of a job.
    grid = ("hydra", folder, "--multirun", "rule=momentum,cosine_momentum", "rate=0.03,0.1,0.3")
    _, few, many = (python(*RIVAL, *grid, f"restart=range({count})").seconds for count in (1, 2, 12))
    jobs = (many - few) / 60 * (3000 - 12)
    hydra, spread = few + jobs, few + jobs / os.cpu_count()
    row("A tracked sweep of 3,000 runs, s", ours, "JAX with MlflowClient", jax.seconds, jax.seconds / ours)
    row("", ours, "Hydra --multirun, NumPy and MLflow (from 72 runs)", hydra, hydra / ours)
    row("", ours, "The same, if a launcher spread it perfectly over the cores", spread, spread / ours)


def planning(folder):
    rates = "range(0.001,1.0005,0.001)"
    ours = min(
        (mlpbench(f"sweep algorithm.learning_rate={rates} --dry-run") for _ in range(3)), key=lambda f: f.seconds
    )
    assert "1,000 configurations" in ours.out
    hydra = python(*RIVAL, "plan", folder, "--multirun", f"rate={rates}").seconds
    row(
        "Planning 1,000 configurations, s",
        ours.seconds,
        "Hydra --multirun, with jobs that do nothing",
        hydra,
        hydra / ours.seconds,
    )


def tuning():
    """Training time only, on one core, for ten repeats of the six rules of `study=adaptive`."""
    rules = ",".join(compose(["study=adaptive"]).algorithms)
    options = SimpleNamespace(trials=16, rules=rules, problems="sweden", repeats=10, starts=0, seed=0, mode="batch")
    raced = whole = 0.0
    for case in tuner_quality.cases(options):
        steps, endings = tuned(case.setup, case.space(), case.tuning, 0, ITERATIONS), None
        with contextlib.suppress(StopIteration):
            while work := steps.send(endings):
                chunk = case.worker.train(work)
                full = case.train(map(json.loads, work.runs["hyperparameters"]), work.runs["restart"], "tune")
                endings, reached = chunk.endings, chunk.endings["status"] == REACHED
                assert (endings["iterations"] == full["iterations"])[reached].all(), "the race trained other runs"
                raced, whole = raced + chunk.seconds, whole + full["wall_seconds"].sum()
    row(
        "Tuning study=adaptive, s of training", raced, "Every trial to the full cap", float(whole), float(whole / raced)
    )


# With one worker and no tracking, all of the training stage that is not on a run's clock: more than holds the GIL.
OVERHEAD = """
import contextlib, sys, time
import bench.sweep, bench.cli
from bench.execute import stages
from bench.store import Store

def timed(plan, runner, evaluate=stages.evaluate):
    bench.sweep.compile_all(bench.sweep._workload(request, store), 1)
    began = time.process_time()
    evaluate(plan, runner)
    took = time.process_time() - began
    clocks = [each["cpu_seconds"].to_numpy() for each in Store(sys.argv[1], "xor").batches(["cpu_seconds"])]
    print((took - sum(map(sum, clocks))) / sum(map(len, clocks)))
    sys.exit()

stages.evaluate, bench.sweep.Tracker.following = timed, contextlib.nullcontext
line = "problem=xor algorithm=adam,rprop restarts=50000 parallel.n_jobs=1"
request, store = bench.plan.compose([*line.split(), f"runs_dir={sys.argv[1]}"]), Store(sys.argv[1], "xor")
bench.sweep.sweep(request)
"""


def overhead():
    ours, theirs = against_release(
        lambda folder, **options: float(python("-c", OVERHEAD, folder, **options).out.split()[-1]), 2
    )
    row("A run's overhead, tracking aside, µs", 1e6 * ours, "Release 0.1.0", 1e6 * theirs, theirs / ours)


def cores(folder):
    line = "sweep algorithm=momentum stop.target=null stop.max_iterations=400000 restarts=200 report.enabled=false"
    one, two = (fresh(f"{line} parallel.n_jobs={jobs}", folder, rounds=2).seconds for jobs in (1, 2))
    row("A sweep that is mostly training, two cores, s", two, "One core", one, one / two)


def each_command(folder):
    header("Commands, in seconds", "Command", "Seconds", "Heavy imports")

    def timed(title, line, runs_dir=folder, **options):
        began = time.perf_counter()
        script = (
            "import atexit, sys, runpy; heavy = {'numba', 'mlflow', 'seaborn'};"
            "atexit.register(lambda: print('\\n' + (', '.join(sorted(heavy & set(sys.modules))) or 'none')));"
            "runpy.run_module('bench', run_name='__main__')"
        )
        done = python("-c", script, *line.split(), *([f"runs_dir={runs_dir}"] if runs_dir else []), **options)
        row(title, time.perf_counter() - began, done.out.splitlines()[-1])

    timed("`--help`", "--help", None)
    timed("A mistyped key", "sweep restart=3", status=2)
    timed("`list`", "list")
    timed("`sweep study=paper --dry-run`", "sweep study=paper --dry-run")
    timed(
        "`sweep study=paper`, cold cache", "sweep study=paper", folder / "cold", env={"MLPBENCH_CACHE": f"{folder}/c"}
    )
    timed("`sweep study=paper`", "sweep study=paper")
    timed("The same again", "sweep study=paper")
    timed("`report paper report.target=5`", "report paper report.target=5")
    run = pd.read_csv(folder / "paper/runs.csv").query("stage == 'evaluate'")["run"].iloc[0]
    timed("`replay RUN`", f"replay {run}")
    timed("`export RUN DIR`", f"export {run} {folder}/model")
    for preset in ("claims", "adaptive"):
        timed(f"`sweep study={preset}`", f"sweep study={preset}")


def main():
    [problem] = compose(["problem=sweden"]).problems.values()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        header("Sweeps", "Work", "mlpbench", "Rival", "Its figure", "Ratio")
        tracked_sweep(folder, problem)
        ours, client = tracking.measure().values()
        row("Tracking to SQLite, runs a second", ours, "MlflowClient", client, ours / client)
        planning(folder)
        overhead()
        tuning()
        cores(folder)
        each_command(folder)
