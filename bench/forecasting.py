"""The next periods of a series from a study's recipe, as a table and as the files of its folder."""

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.errors import BadInput
from bench.phrases import count, listed
from bench.problems.dataset import match_key
from bench.problems.new_rows import model_input
from bench.problems.predictor import Predictor
from bench.problems.preparation import SplitTable
from bench.recipe import Fit, Recipe
from bench.rolling import COVERAGE, is_rolled, rolled, rolled_errors, usual_horizon, with_intervals

MAX_HORIZON = 1_000


def forecast(
    recipe: Recipe, horizon: int | None, known: pd.DataFrame | None = None, *, intervals: bool = False
) -> pd.DataFrame:
    """A row for each period after the table's last, indexed by its time. `known` is a typed table of later inputs."""
    table = recipe.table
    if not table.lagged:
        raise BadInput(f"{recipe.plan.name} is no time series with lags, so it has nothing to forecast.")
    if horizon is None:
        horizon = usual_horizon(table) if known is None else len(known)
    if isinstance(horizon, bool) or not isinstance(horizon, int | np.integer) or not 1 <= horizon <= MAX_HORIZON:
        raise BadInput(f"The horizon must be a whole number of periods from 1 to {MAX_HORIZON:,}, not {horizon!r}.")
    model, last = recipe.final.predictor, _last_known(table)
    times = table.data.frame.index.to_numpy(np.float64) if table.data.times is None else table.data.times
    index = model.following(times[: last + 1], horizon)
    frame, periods = _with_future(recipe, index, known)
    found = model.continued(frame, periods, periods[[last]], horizon)[model.targets].set_axis(index)
    if found.isna().to_numpy().any():
        raise BadInput(
            f"A forecast needs the last {model.reach} periods without gaps. With problem.lags=auto it does not."
        )
    if not intervals or recipe.final.problem.facts.classes:
        return found
    if not is_rolled(table):
        raise BadInput("Intervals come from forecasts rolled forward in time, so they need problem.split=last.")
    return with_intervals(found, rolled(table, _judged(recipe), horizon), model.outputs)


def lacks_targets(recipe: Recipe, table: pd.DataFrame) -> bool:
    """Whether a file of rows can only be the inputs of the periods to come."""
    wanted = set(map(match_key, recipe.table.data.targets))
    return not any(match_key(str(name)) in wanted for name in table.columns)


def forecast_files(recipe: Recipe, figures: bool) -> dict[str, bytes]:
    """forecast.* for the study's folder. They show the user's data, so they stay out of the page and MLflow."""
    from bench.analyse import to_csv

    table, files = recipe.table, {}
    if not is_rolled(table):
        return {}
    past = rolled(table, _judged(recipe), usual_horizon(table))
    files["forecast.errors.csv"] = to_csv(rolled_errors(table, past))
    with suppress(BadInput):  # it needs inputs that only the user can give
        found = with_intervals(forecast(recipe, None), past, recipe.final.predictor.outputs)
        files["forecast.csv"] = to_csv(found.reset_index())
        if figures:
            from bench.report.forecast_figure import forecast_figure
            from bench.report.style import rendered

            drawn = rendered(forecast_figure(_history(table), found, COVERAGE))
            files |= {f"forecast.{suffix}": content for suffix, content in drawn.items()}
    return files


def _judged(recipe: Recipe) -> list[Fit]:
    return [*recipe.folds, *filter(None, [recipe.checked])]


def _last_known(table: SplitTable) -> int:
    return int(np.flatnonzero(table.data.frame[list(table.data.targets)].notna().all(axis=1))[-1])


def _history(table: SplitTable) -> pd.DataFrame:
    data = table.data
    values = data.frame[list(data.targets)]
    if data.clock is None or data.times is None:
        return values
    return values.set_axis(data.clock.dates(data.times) if data.clock.is_date else data.times)


def _with_future(recipe: Recipe, index: pd.Index, known: pd.DataFrame | None) -> tuple[pd.DataFrame, np.ndarray]:
    """The table and its periods, with the inputs of those to come. The table's own last rows may hold them."""
    table, model, end = recipe.table, recipe.final.predictor, _last_known(recipe.table) + 1
    frame, wanted = table.data.frame, table.periods[end - 1] + 1 + np.arange(len(index))
    if not model.known_inputs:
        if known is not None:
            warnings.warn("The model uses no inputs but its targets' past, so the given rows are unused.", stacklevel=2)
        return frame, table.periods
    if known is None:
        rows, places = frame[model.known_inputs], pd.Index(table.periods).get_indexer(pd.Index(wanted))
    else:
        rows, places = _given(model, recipe, known, index)
    future = rows.reset_index(drop=True).reindex(places)
    needed = model.known_inputs if places.min() < 0 else model.required_inputs
    if lacking := [name for name in needed if future[name].isna().any()]:
        raise BadInput(
            f"This forecast needs {listed(lacking)} for {count(len(index), 'period')} from "
            f"{index.astype(str)[0]}. Give a row for each, as in mlpbench predict {recipe.plan.name} FILE or "
            "study.forecast(horizon, known=frame). To do without, sweep again with problem.inputs=[]."
        )
    return pd.concat([frame[:end], future], ignore_index=True), np.r_[table.periods[:end], wanted]


def _given(model: Predictor, recipe: Recipe, known: pd.DataFrame, index: pd.Index) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows, and each period's place among them or -1: by their times if they have any, and else in their order."""
    coding, names = recipe.final.problem.coding, {match_key(str(name)) for name in known.columns}
    clock = coding.clock if coding.clock and names >= set(map(match_key, coding.clock.columns)) else None
    inputs = tuple(each for each in coding.inputs if each.column in model.known_inputs)
    needed = replace(coding, inputs=inputs, clock=clock)
    rows = model_input(known, recipe.table.spec, needed, recipe.table.data.notation).reset_index(drop=True)
    future = replace(model, inputs=list(inputs)).columns(rows)
    if clock is None:
        return future, future.index.get_indexer(pd.RangeIndex(len(index)))
    times = pd.Index(clock.times(rows))
    if times.hasnans or not times.is_unique:
        raise BadInput(f"Each row needs a readable {clock.columns[0]} that no other row has.")
    wanted = np.array([each.timestamp() for each in index] if clock.is_date else index, np.float64)
    step = np.diff(np.r_[recipe.table.data.times, wanted[0]][[_last_known(recipe.table), -1]])[0]
    future = future.set_axis(times).sort_index()
    return future, future.index.get_indexer(pd.Index(wanted), method="nearest", tolerance=step / 4)
