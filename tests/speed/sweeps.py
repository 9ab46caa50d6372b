"""Whole commands, from start to exit."""

import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from bench.execute.task import stream

import mlp
from bench import open_study
from bench.plan import compose
from tests.speed import tracking
from tests.speed.commands import fresh, mlpbench, python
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


def tuning(folder, problem):
    """Training time only, on one core, for the six rules of `study=adaptive`."""
    from bench.store import Store

    mlpbench("sweep study=adaptive name=tuned report.enabled=false parallel.n_jobs=1", folder)
    stored = pd.concat(batch.to_pandas() for batch in Store(folder, "tuned").batches(["stage", "wall_seconds"]))
    ours = float(stored.query("stage == 'tune'")["wall_seconds"].sum())
    results, full = open_study("tuned", f"runs_dir={folder}").results, 0.0
    trainer = mlp.Trainer(
        NET, problem.training.x, problem.training.y, y_scale=problem.y_scale, y_offset=problem.y_offset
    )
    for arena, configuration in results.plan.configurations():
        runs = results.runs.query("stage == 'tune' and configuration == @configuration.id")
        cap, costs = arena.stop.max_iterations, [{} for _ in configuration.winners]
        for run in runs.itertuples():
            result = trainer.train(
                mlp.ALGORITHMS[configuration.algorithm](**json.loads(run.hyperparameters)),
                weights=mlp.initial_weights(NET, seed=stream(run.seed, "tune", run.restart, "weights")),
                seed=stream(run.seed, "tune", run.restart, "shuffling"),
                mode=configuration.mode, target=arena.stop.target, max_iterations=cap,
            )  # fmt: skip
            full += result.wall_seconds
            trials = costs[int(run.repeat)]
            cost = result.iterations if result.status == "reached" else cap
            trials[run.hyperparameters] = trials.get(run.hyperparameters, 0) + cost
        for winner, trials in zip(configuration.winners, costs, strict=True):
            chosen = json.dumps(configuration.hyperparameters | winner, sort_keys=True)
            assert trials[chosen] == min(trials.values()), "the race chose another winner"
    row("Tuning study=adaptive, s of training", ours, "Every trial to the full cap", full, full / ours)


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
    for preset in ("claims", "adaptive", "compare", "suite"):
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
        tuning(folder, problem)
        cores(folder)
        each_command(folder)
