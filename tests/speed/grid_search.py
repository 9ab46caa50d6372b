"""The time of `study=predict` on 1,030 rows, against GridSearchCV over the same networks, decays and folds."""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from importlib import resources

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor

from tests.speed.prediction import sweep
from tests.speed.timing import header, row, seconds

PATH, TARGET = resources.files("bench.problems") / "data" / "concrete.csv", "compressive_strength"


def like_ours(arena, configuration):
    """The same rule, rows in a step and iterations. scikit-learn divides its alpha by the rows of a step."""
    rows = configuration.batch_size or arena.problem.training_rows
    found = {"alpha": configuration.weight_decay * rows, "max_iter": arena.stop.max_iterations}
    if configuration.algorithm == "lbfgs":
        return found | {"solver": "lbfgs"}
    return found | {"batch_size": rows, "learning_rate_init": configuration.hyperparameters["learning_rate"]}


def by_default(arena, configuration):
    """Adam on 200 rows a step, for up to 200 passes."""
    return {"alpha": configuration.weight_decay * 200}


def barely(arena, configuration):
    """To start the peer's worker processes, as our first call warms ours."""
    return {"max_iter": 1}


def search(study, settings):
    """Its seconds, and its held-out RMSE."""
    fit = study.recipe.checked
    problem, places = fit.problem, fit.rows.training
    folds = [
        [np.searchsorted(places, rows) for rows in (each.rows.training, each.rows.validation)]
        for each in study.recipe.folds
    ]
    grid = []
    for arena, each in study.results.plan.configurations():
        network = {"hidden_layer_sizes": arena.network.sizes[1:-1], "activation": arena.network.hidden}
        grid.append({key: [value] for key, value in (network | settings(arena, each)).items()})
    peer = GridSearchCV(
        MLPRegressor(random_state=0), grid, scoring="neg_mean_squared_error", cv=folds, n_jobs=2, error_score="raise"
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        took = seconds(peer.fit, problem.training.x, problem.training.y[:, 0])
    return took, problem.score(problem.heldout, peer.predict(problem.heldout.x)[:, None])["rmse"]


def main():
    frame, quiet = pd.read_csv(PATH), ("parallel.n_jobs=2", "report.enabled=false")
    header(
        "Choosing a model for concrete, on two cores",
        "",
        "Seconds",
        "Over the call",
        "Over the command",
        "Held-out RMSE",
    )
    with tempfile.TemporaryDirectory() as folder:
        study = sweep(frame, TARGET, folder, *quiet, "name=first")  # it compiles and imports
        ours = min(seconds(sweep, frame, TARGET, folder, *quiet, f"name=again{number}") for number in range(3))
        error = study.results.plan.recommendation.errors[0].value
        command = [sys.executable, "-m", "bench", "sweep", "study=predict", "problem=file", f"problem.path={PATH}"]
        command += [f"problem.target={TARGET}", "parallel.n_jobs=2"]
        run = partial(subprocess.run, check=True, capture_output=True)
        whole = min(seconds(run, [*command, f"runs_dir={folder}/command{number}"]) for number in range(3))
        row("The call: bench.run_study in a warm process, with report.enabled=false", ours, 1.0, ours / whole, error)
        row("The command: mlpbench sweep, with start-up, the report and MLflow", whole, whole / ours, 1.0, error)
        search(study, barely)
        for name, settings in (("the same rules and iterations", like_ours), ("MLPRegressor's defaults", by_default)):
            took, error = search(study, settings)
            row(f"GridSearchCV, with {name}", took, took / ours, took / whole, error)
