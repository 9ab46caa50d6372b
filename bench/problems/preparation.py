"""From the settings to a problem: read, split, scale, and say what was done."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.errors import BadInput
from bench.phrases import listed
from bench.problems.dataset import Dataset, lines
from bench.problems.encoding import Feature, encode, level_numbers, levels_of
from bench.problems.problem import Coding, Problem, Rows, data_id
from bench.problems.references import linear_reference, mean_reference
from bench.problems.scaling import fit_inputs, fit_outputs
from bench.problems.spec import ProblemSpec
from bench.problems.split import Split, split
from bench.problems.suite import built_in
from bench.records import ProblemFacts
from mlp import Array


def prepare(spec: ProblemSpec, metric: str = "pooled_rmspe") -> Problem:
    """Raises BadInput, also when `metric` is undefined on the training rows."""
    data = _read(spec)
    if not data.inputs and not spec.lags:
        raise BadInput(
            "No column is left as an input. Name some with problem.inputs, or use the target's earlier values with "
            f"problem.lags=3. {' '.join(data.notes)}".strip()
        )
    periods = np.arange(len(data.frame)) if data.periods is None else data.periods
    clocked = data.clock.columns if data.clock else ()  # their earlier values say nothing new
    numbers = (name for name in data.inputs if not data.is_category(name) and name not in clocked)
    lagged = (*data.targets, *numbers) if spec.lags else ()
    rows = split(data, spec, periods, lagged)

    outputs = fit_outputs(data, rows.training)
    columns = [(name, 0) for name in data.inputs] + [(name, lag) for name in lagged for lag in spec.lags]
    features = fit_inputs(data, columns, periods, rows.training)
    coding = Coding(features, outputs, data.clock if spec.lags else None, data.dated)
    x, y = encode(coding.inputs, data.frame, periods), encode(outputs, data.frame, periods)
    actual = encode([Feature(each.column, level=each.level) for each in outputs], data.frame, periods)
    parts = [
        Rows(*(np.ascontiguousarray(array[part]) for array in (x, y, actual)))
        for part in (rows.training, rows.validation, rows.heldout)
    ]
    training, validation, heldout = parts

    varying = {(each.column, each.lag) for each in coding.inputs}
    inputs = _input_names([each for each in columns if each in varying])
    notes = (
        *data.notes,
        *_column_notes(data, coding, rows, _input_names([each for each in columns if each not in varying])),
        *rows.notes,
        *_undefined_measures(data, rows, actual, metric),
    )
    facts = ProblemFacts(
        name=Path(spec.path).stem if spec.path and spec.name == "file" else spec.name,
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
        mean=mean_reference(coding, training, heldout),
        linear=linear_reference(coding, training, heldout),
        notes=notes,
    )
    return Problem(facts, coding, *parts)


def _read(spec: ProblemSpec) -> Dataset:
    if spec.path is None:
        return built_in(spec)
    from bench.problems.columns import read_dataset  # the built-in problems need none of its libraries

    return read_dataset(spec, Path(spec.path).expanduser())


def _input_names(columns: list[tuple[str, int]]) -> tuple[str, ...]:
    lags: dict[str, list[int]] = {}
    for name, lag in columns:
        if lag:
            lags.setdefault(name, []).append(lag)
    now = (name for name, lag in columns if not lag)
    return (*now, *(f"{name} ({lines(each, 'lag')})" for name, each in lags.items()))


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
                effect = "always counts as wrong" if is_target else "counts as the average one"
                where = lines(data.frame.index[unseen], data.line)
                yield f"No training row has the {name} of {where}. Such a value {effect}."


def _undefined_measures(data: Dataset, rows: Split, actual: Array, metric: str) -> Iterator[str]:
    zero = (actual == 0).any(axis=1)
    if data.is_category(data.targets[0]):
        if metric == "rmspe":
            raise BadInput("stop.metric=rmspe divides by each target, and a class's is mostly 0. Use rmse instead.")
        yield "rmspe is undefined for classes, whose targets are 0 or 1."
    else:
        if metric == "rmspe" and zero[rows.training].any():
            where = lines(data.frame.index[rows.training[zero[rows.training]]], data.line)
            raise BadInput(f"stop.metric=rmspe divides by the target, which is 0 on {where}. Use pooled_rmspe or rmse.")
        used = np.r_[rows.training, rows.validation, rows.heldout]
        if zero[used].any():
            zeros = data.frame.index[used[zero[used]]]
            where = lines(zeros, data.line) if len(zeros) < 5 else f"a 0, as {len(zeros):,} rows do"
            yield f"rmspe divides by the target, so it is left empty for any set of rows that includes {where}."
    for name, part in (("validation", rows.validation), ("held-out", rows.heldout)):
        if len(part) and not actual[part].any(axis=0).all():
            yield f"pooled_rmspe is left empty for the {name} rows, where one output's target is always 0."
