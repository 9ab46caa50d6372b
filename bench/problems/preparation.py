"""From the settings to a problem: read, split, scale, and say what was done."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mlp
from bench.errors import BadInput
from bench.phrases import listed
from bench.problems.columns import read_dataset
from bench.problems.dataset import Dataset, lines
from bench.problems.encoding import Feature, bases, encode, level_numbers, levels_of
from bench.problems.files import read_file, table_name
from bench.problems.giveaways import giveaways
from bench.problems.memory import Memory, chosen_memory, memory_notes
from bench.problems.naive import naive_references, periods_and_season
from bench.problems.problem import Coding, Problem, Rows, data_id
from bench.problems.references import references
from bench.problems.scaling import fit_inputs, fit_outputs
from bench.problems.series import is_single_series
from bench.problems.spec import ProblemSpec
from bench.problems.split import Positions, Split, named_rows, split
from bench.problems.suite import built_in
from bench.records import ProblemFacts


@dataclass(frozen=True, eq=False)
class SplitTable:
    """A table that has been read and split, but not yet scaled."""

    data: Dataset
    spec: ProblemSpec
    periods: Positions
    lagged: tuple[str, ...]  # the columns whose earlier values are inputs
    rows: Split
    calendar: tuple[Positions, int] | None = None  # of a single series: each row's period, and a season's length
    giveaways: tuple[str, ...] = ()
    memory: Memory | None = None  # where lags, differences or logarithms were chosen or asked for


def prepare(spec: ProblemSpec, metric: str | None = None, table: pd.DataFrame | None = None) -> Problem:
    """`table` stands in for a file. Raises BadInput, also when `metric` is undefined on the training rows."""
    return fitted(split_table(spec, table), metric)


def split_table(spec: ProblemSpec, table: pd.DataFrame | None = None) -> SplitTable:
    read, asked = _reader(spec, table), spec
    if spec.lags == "auto":
        data = read(spec := replace(spec, lags=()))
        data = read(spec := replace(spec, lags=(1,))) if is_single_series(data, spec) else data
    else:
        data = read(spec)
    if not data.inputs and not spec.lags:
        raise BadInput(
            "No column is left as an input. Name some with problem.inputs, or use the target's earlier values with "
            f"problem.lags=3. {' '.join(data.notes)}".strip()
        )
    if not spec.lags and (spec.logarithm is True or spec.differences not in ("auto", ())):
        raise BadInput("problem.differences and problem.logarithm need a time series with problem.lags.")
    periods = np.arange(len(data.frame)) if data.periods is None else data.periods
    if spec.lags and (asked.lags == "auto" or asked.differences or asked.logarithm):
        return _for_forecasts(data, asked, periods)
    clocked = data.clock.columns if data.clock else ()  # their earlier values say nothing new
    numbers = (name for name in data.inputs if not data.is_category(name) and name not in clocked)
    lagged = (*data.targets, *numbers) if spec.lags else ()
    rows, is_series = split(data, spec, periods, lagged), data.in_time or bool(spec.lags)
    calendar = periods_and_season(data, rows.training) if is_series else None
    return SplitTable(data, spec, periods, lagged, rows, calendar, giveaways(data, rows.training, is_series=is_series))


def _for_forecasts(data: Dataset, asked: ProblemSpec, periods: Positions) -> SplitTable:
    """Where anything is left to `auto`, only the inputs that the user named are taken as known in advance."""
    is_auto = "auto" in (asked.lags, asked.differences, asked.logarithm)
    unknown = data.inputs if is_auto and asked.inputs is None else ()
    data = replace(data, inputs=() if unknown else data.inputs)
    training = split(replace(data, in_time=True), replace(asked, lags=()), periods, ()).training
    calendar = periods_and_season(data, training)
    memory = chosen_memory(data, asked, periods, calendar[1] if calendar else 1, training)
    data = replace(data, notes=(*data.notes, *memory_notes(memory, data, asked, unknown)))
    spec = replace(asked, lags=memory.lags)
    rows = split(data, spec, periods, (), memory.reach)
    found = giveaways(data, rows.training, is_series=True)
    return SplitTable(data, spec, periods, data.targets, rows, calendar, found, memory)


def fitted(table: SplitTable, metric: str | None = None) -> Problem:
    """Scaled by its training rows alone."""
    data, spec, periods, lagged, rows = table.data, table.spec, table.periods, table.lagged, table.rows
    outputs = fit_outputs(data, periods, rows.training, table.memory)
    columns = [(name, 0) for name in data.inputs] + [(name, lag) for name in lagged for lag in spec.given_lags]
    columns += [
        (name, 1) for name in data.inputs if table.memory and name not in (data.clock.columns if data.clock else ())
    ]
    features = fit_inputs(data, columns, periods, rows.training, table.memory, fill=spec.gaps == "fill")
    coding = Coding(features, outputs, data.clock if spec.lags else None, data.dated, spec.missing or ())
    x, y = encode(coding.inputs, data.frame, periods), encode(outputs, data.frame, periods)
    actual = encode([Feature(each.column, level=each.level) for each in outputs], data.frame, periods)
    arrays = (x, y, actual, bases(outputs, data.frame, periods)) if outputs[0].carry else (x, y, actual)
    parts = [
        Rows(*(np.ascontiguousarray(array[part]) for array in arrays))
        for part in (rows.training, rows.validation, rows.heldout)
    ]
    training, validation, heldout = parts

    varying = {(each.column, each.lag) for each in coding.inputs}
    inputs = _input_names([each for each in columns if each in varying])
    notes = (
        *data.notes,
        *_column_notes(data, coding, rows, _input_names([each for each in columns if each not in varying])),
        *rows.notes,
        *_gap_notes(data, coding, rows),
        *_undefined_measures(data, rows, actual, metric),
    )
    mean, linear = references(coding, *parts)
    facts = ProblemFacts(
        name=table_name(Path(spec.path or "data")) if spec.name == "file" else spec.name,
        digest=data_id(coding, parts),
        source=data.source,
        inputs=inputs,
        targets=data.targets,
        n_inputs=len(coding.inputs),
        n_outputs=len(outputs),
        training_rows=len(training),
        validation_rows=len(validation),
        heldout_rows=len(heldout),
        split=rows.kind,
        classification=outputs[0].level is not None,
        mean=mean,
        linear=linear,
        notes=notes,
        classes=tuple(each.level for each in outputs if each.level is not None),
        logistic=outputs[0].level is not None,
        tag=spec.tag,
        naive=naive_references(data, *table.calendar, rows, actual) if table.calendar else (),
        giveaways=table.giveaways,
        scored_digest=_scored_digest(rows, actual),
    )
    return Problem(facts, coding, *parts)


def _reader(spec: ProblemSpec, table: pd.DataFrame | None) -> Callable[[ProblemSpec], Dataset]:
    """A file is read once, however often its columns are."""
    if spec.built_in:
        return built_in
    if table is not None:
        return partial(read_dataset, table, source="a table given in Python")
    if not spec.path:
        raise BadInput(f"problem={spec.name} needs problem.path, the CSV, TSV, Excel or Parquet file to read.")
    path = Path(spec.path).expanduser()
    return partial(read_dataset, read_file(path, spec), source=path.name)


def _scored_digest(rows: Split, actual: mlp.Array) -> str:
    parts = (rows.validation, rows.heldout)
    arrays = (each for part in parts for each in (part.astype("<i8"), actual[part].astype("<f8")))
    return mlp.digest(*(piece for each in arrays for piece in (repr(each.shape).encode(), each.tobytes())))[:16]


def _input_names(columns: list[tuple[str, int]]) -> tuple[str, ...]:
    lags: dict[str, list[int]] = {}
    for name, lag in columns:
        if lag:
            lags.setdefault(name, []).append(lag)
    earlier = (f"{name} ({lines(pd.Index(own, name='lag'))})" for name, own in lags.items())
    return (*(name for name, lag in columns if not lag), *earlier)


def _column_notes(data: Dataset, coding: Coding, rows: Split, constant: tuple[str, ...]) -> Iterator[str]:
    if constant:
        yield f"Not an input, being constant on the training rows: {listed(constant)}."
    if encoded := [f"{name} ({len(own)} values)" for name in data.inputs if (own := levels_of(coding.inputs, name))]:
        yield f"Categories, one-hot encoded: {listed(encoded, most=60)}."
    if coding.outputs[0].level is not None:
        yield f"{data.targets[0]} is a category with {len(coding.outputs)} values, each with an output."
    others = np.r_[rows.validation, rows.heldout]
    for name in (*data.inputs, *data.targets):
        is_target = name in data.targets
        if levels := levels_of(coding.outputs if is_target else coding.inputs, name):
            unseen = others[level_numbers(data.frame[name].iloc[others], levels) == -1]
            if len(unseen):
                effect = (
                    "always counts as wrong, and adds nothing to the log loss"
                    if is_target
                    else "counts as the average one"
                )
                yield f"No training row has the {name} of {lines(data.frame.index[unseen])}. Such a value {effect}."


def _gap_notes(data: Dataset, coding: Coding, rows: Split) -> Iterator[str]:
    used = np.isin(np.arange(len(data.frame)), np.r_[rows.training, rows.validation, rows.heldout])
    columns = {each.column for each in coding.inputs}
    gaps = data.frame[[name for name in data.inputs if name in columns]].isna()
    if names := listed(gaps.columns[gaps[used].any()]):
        yield (
            f"Filled gaps in {names} on {named_rows(data, used & gaps.any(axis=1).to_numpy())}, from the training "
            "rows. To leave such rows out, add problem.gaps=drop."
        )


def _undefined_measures(data: Dataset, rows: Split, actual: mlp.Array, metric: str | None) -> Iterator[str]:
    """A measure is undefined on a set of rows if even perfect outputs have no value."""
    classes = data.is_category(data.targets[0])
    parts = {"training": rows.training, "validation": rows.validation, "held-out": rows.heldout}
    perfect = {part: mlp.measure(actual[own], actual[own], classes) for part, own in parts.items() if len(own)}
    usable = listed((name for name in mlp.METRICS if np.isfinite(perfect["training"].get(name, np.nan))), "or")
    for name, measure in mlp.MEASURES.items():
        if measure.classes_only and not classes:
            if name == metric:
                raise BadInput(f"stop.metric={name} is for classes, but the target is a number. Use {usable}.")
        elif measure.undefined and (empty := [part for part in perfect if np.isnan(perfect[part][name])]):
            refused = name == metric and "training" in empty
            at = rows.training if refused else np.concatenate([parts[part] for part in empty])
            zeros = data.frame.index[at[(actual[at] == 0).any(axis=1)]]
            why = "a class's is 0 or 1" if classes else f"there is a 0 on {lines(zeros)}" if len(zeros) else ""
            cause = f"{name} is undefined where {measure.undefined}" + (why and f" ({why})")
            if refused:
                raise BadInput(f"stop.metric={cause}. Use {usable}.")
            if not classes:  # nobody expects a percentage error of a class
                yield f"{cause}, so it is left empty for the {listed(empty)} rows."
