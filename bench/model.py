"""Using a study's recommended model: predictions for its own rows and for new ones, and its export."""

import math
import shlex
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.errors import BadInput
from bench.forecasting import forecast, forecast_files, lacks_targets
from bench.phrases import count, listed
from bench.problems import ProblemSpec, Rows
from bench.problems.new_rows import from_file, model_input, warn_of_far_values
from bench.problems.predictor import probability_columns
from bench.problems.split import Positions
from bench.recipe import Fit, Recipe
from bench.records import Plan
from bench.rolling import is_rolled
from bench.store import Store


def recipe_of(store: Store, plan: Plan) -> Recipe:
    """Raises BadInput, which says how to get a model, for a study that has none here."""
    if plan.recommendation is None:
        from bench.report.commands import command_line, predict_command

        if any(arena.folds for arena in plan.arenas):
            raise BadInput(f"The sweep of {plan.name} has not got as far as a model. Let it finish, or repeat it.")
        raise BadInput(
            f"The study {plan.name} compares ways to train, and recommends no model. This one does:\n"
            f"  {predict_command(plan, plan.arenas[0])}\n"
            f"To export one network of {plan.name} as it is, take a run's id from its report or runs.csv:\n"
            f"  {command_line(plan, 'export', 'RUN', 'model')}"
        )
    if not store.exists():
        raise BadInput(f"MLflow has the report of {plan.name}, but its model is only in the folder where it was swept.")
    return Recipe(store, plan)


def predict(
    recipe: Recipe, table: pd.DataFrame, probabilities: bool | None, spec: ProblemSpec | None = None
) -> pd.DataFrame:
    """For a typed table: a column for each target, or for each class's probability, or with None all that there are."""
    final = recipe.final
    coding, is_softmax = final.problem.coding, final.network.output == "softmax"
    if probabilities and not is_softmax:
        raise BadInput(
            f"The model of {recipe.plan.name} gives no probabilities, which need classes and a softmax output."
        )
    try:
        rows = model_input(table, spec or recipe.table.spec, coding, recipe.table.data.notation)
        found = final.predictor.predict(rows)
    except ValueError as error:
        raise BadInput(str(error)) from None
    if not recipe.table.lagged:  # a series may outgrow its past
        warn_of_far_values(rows, recipe.table.data.frame)
    targets, classes = list(final.problem.facts.targets), final.problem.facts.classes
    if probabilities:
        return found[probability_columns(coding.outputs)].set_axis(_typed(pd.Series(classes), classes), axis=1)
    if classes:
        found[targets[0]] = _typed(found[targets[0]], classes)
    return found if probabilities is None else found[targets]


def predict_file(recipe: Recipe, path: Path | None, horizon: int | None, reading: Mapping[str, Any]) -> pd.DataFrame:
    """What `mlpbench predict` prints. Without a file, that is a series' forecast, or else the study's own rows."""
    spec = replace(replace(recipe.table.spec, name="file", encoding=None), **reading)
    table = None if path is None else from_file(path, spec, recipe.final.problem.coding, recipe.table.data.notation)
    for note in () if table is None else table.attrs["notes"]:
        warnings.warn(note, stacklevel=2)
    if horizon is not None or (recipe.table.lagged and (table is None or lacks_targets(recipe, table))):
        return _rounded(forecast(recipe, horizon, table, intervals=is_rolled(recipe.table)), recipe).reset_index()
    if table is None:
        own = own_predictions(recipe)
        return own.assign(**dict(_rounded(own.filter(regex="^(?!actual_)"), recipe).items()))
    # Empty lines, units and totals get no prediction, so a row's place would not tell which it is for.
    return _rounded(predict(recipe, table, None, spec), recipe).reset_index(names="row", allow_duplicates=True)


def own_predictions(recipe: Recipe) -> pd.DataFrame:
    """As in predictions.csv. Only the training rows are predicted by networks that learnt from them."""
    fold, fit = recipe.folds[0], recipe.checked or recipe.final
    trained = _part("training", fit, fit.problem.training, fit.rows.training)
    parts = [
        trained.drop(fold.rows.validation),
        _part("validation", fold, fold.problem.validation, fold.rows.validation),
    ]
    if recipe.checked:
        parts.append(_part("heldout", fit, fit.problem.heldout, fit.rows.heldout))
    table, frame, facts = pd.concat(parts), recipe.table.data.frame, fit.problem.facts
    for place, name in enumerate(facts.targets):
        table.insert(1 + 2 * place, f"actual_{name}", frame[name].iloc[table.index].to_numpy())
    for name in table.columns[1:3] if facts.classes else ():
        table[name] = _typed(table[name], recipe.final.problem.facts.classes)
    if fit.network.output == "softmax":  # a class that only held-out rows have was given no chance
        chances = probability_columns(recipe.final.problem.coding.outputs)
        table = table.iloc[:, :3].join(table.reindex(columns=chances, fill_value=0.0))
    table.insert(0, "row", frame.index[table.index])
    return table.sort_values("row", ignore_index=True)


def private_files(store: Store, plan: Plan, figures: bool) -> dict[str, bytes]:
    """Those that show the user's data. There are none without a model, or for a study that came from MLflow."""
    from bench.analyse import to_csv

    if plan.recommendation is None or not store.exists():
        return {}
    recipe = Recipe(store, plan)
    return {"predictions.csv": to_csv(own_predictions(recipe)), **forecast_files(recipe, figures)}


def export_model(recipe: Recipe, destination: Path) -> str:
    """Says how to use it."""
    from bench.export import save_model

    assert recipe.plan.recommendation
    final, [configuration] = recipe.final, recipe.plan.recommendation.final.configurations
    about = {"study": recipe.plan.name, "configuration": configuration.label, "runs": shlex.join(configuration.runs)}
    save_model(final.problem.coding, final.network, final.weights, destination, about)
    facts = final.problem.facts
    given = "history, params={'horizon': 12}" if recipe.table.lagged else "frame"
    return (
        f"Wrote {destination}: the model of {recipe.plan.name}, which is the mean of "
        f"{count(len(final.weights), 'network')} trained on all {facts.training_rows:,} rows.\n"
        f"It predicts {listed(facts.targets)} from {listed(facts.inputs)}.\n"
        f"In Python: mlflow.pyfunc.load_model({str(destination)!r}).predict({given})"
    )


def _rounded(table: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    """To seven digits, or to as many as show a thousandth of the model's error."""
    assert recipe.plan.recommendation
    error = min((each.value for each in recipe.plan.recommendation.errors if each.value), default=0.0)

    def rounded(values: pd.Series) -> pd.Series:
        ratio = values.abs().max() / error if error else math.inf
        digits = math.ceil(math.log10(min(max(1e3, ratio), 1e11))) + 4
        return values.map(lambda each: float(f"{each:.{digits}g}"))

    facts = recipe.plan.recommendation.final.problem
    codes = facts.targets if facts.classes else ()  # whole numbers are floats beside a gap
    return table.apply(
        lambda values: rounded(values) if values.dtype.kind == "f" and values.name not in codes else values
    )


def _part(part: str, fit: Fit, rows: Rows, positions: Positions) -> pd.DataFrame:
    values, facts = fit.predict(rows), fit.problem.facts
    names = [f"predicted_{name}" for name in facts.targets]
    if not facts.classes:
        found = pd.DataFrame(values, positions, names)
    else:
        found = pd.DataFrame(np.array(facts.classes)[values.argmax(axis=1)], positions, names)
        if fit.network.output == "softmax":
            found = found.join(pd.DataFrame(values, positions, probability_columns(fit.problem.coding.outputs)))
    found.insert(0, "part", part)
    return found


def _typed(values: pd.Series, classes: tuple[str, ...]) -> pd.Series:
    """Classes are kept as text. Whole numbers and flags go back to what they were, to compare equal with the user's."""
    if set(classes) <= {"True", "False"}:
        return values.map({"True": True, "False": False})
    if pd.Series(classes).str.fullmatch(r"0|-?[1-9][0-9]{0,14}").all():
        return values.map({each: int(each) for each in classes})
    return values
