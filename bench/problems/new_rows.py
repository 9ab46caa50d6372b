"""Rows to predict, read as the table that a model was trained on was read. Their targets may be absent."""

import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.errors import BadInput
from bench.phrases import listed
from bench.problems.cells import name_columns, read_columns
from bench.problems.dataset import Notation, first_cell, lines, match_key
from bench.problems.dates import Clock
from bench.problems.encoding import GAP_LEVELS, fold, is_code, levels_of
from bench.problems.files import read_file
from bench.problems.frames import as_text, from_data
from bench.problems.numbers import is_gap, plain_numbers
from bench.problems.problem import Coding
from bench.problems.spec import ProblemSpec
from bench.problems.timeline import text_timeline

# The `problem.*` settings that a file of new rows may need otherwise than the training file did.
READING = ("sheet", "separator", "decimal", "dates", "encoding")


def from_file(path: Path, spec: ProblemSpec, coding: Coding, trained: Notation) -> pd.DataFrame:
    """A typed table. It is read as the training file was, unless it is UTF-8 or cannot be read so."""
    if not path.is_file():
        raise BadInput(
            f"{path} {'is a folder' if path.is_dir() else 'does not exist'}. Name a file of rows to predict."
        )
    # The header, and the sheet, are those that name the inputs.
    told = replace(spec, target=tuple(_needed(coding)) or spec.target)
    encodings = [spec.encoding] if spec.encoding else ["utf-8-sig", trained.encoding, None]
    detected = replace(told, sheet=None, separator=None)
    layouts = told, detected, replace(detected, separator=trained.separator or None)  # one column shows no separator
    for reading in dict.fromkeys(replace(each, encoding=encoding) for encoding in encodings for each in layouts):
        with suppress(BadInput):
            if _found(table := read_file(path, reading), coding):
                return table
    return read_file(path, detected)  # for its refusal, or for one that lists its columns


def from_python(data: Any) -> pd.DataFrame:
    """A typed table, from a DataFrame or from an X whose columns are named as those of data=(X, y) were."""
    if isinstance(data, str | Path) or not hasattr(data, "__len__"):
        raise BadInput(f"The rows to predict must be a table, such as a DataFrame, not {data!r}.")
    if isinstance(data, pd.DataFrame | dict) or hasattr(data, "to_pandas"):
        table = from_data(data)[0]
        if not isinstance(getattr(data, "columns", None), pd.RangeIndex):
            return table
    return from_data((data, np.zeros(len(data))))[0].iloc[:, :-1]


def model_input(table: pd.DataFrame, spec: ProblemSpec, coding: Coding, trained: Notation) -> pd.DataFrame:
    """The columns that a model needs, under the names that it knows, with numbers and categories as in training."""
    if table.empty:
        raise BadInput("There are no rows to predict.")
    twins = {name.partition(" (column ")[0] for name in _needed(coding) if " (column " in name}  # as in training
    single = tuple(name for name in _needed(coding) if name not in twins)
    separator, table = table.attrs.get("separator"), name_columns(table, single)[0]
    found = _found(table, coding)
    if missing := [name for name in _needed(coding) if name not in found]:
        raise BadInput(f"The model needs {listed(missing)}, but the columns are {listed(table.columns, most=60)}.")
    table = table[list(found.values())].set_axis(list(found), axis=1)
    table.attrs = {"separator": separator}
    clocks = [each for each in (coding.clock, *coding.dated) if each]
    read = [name for name in found if not any(name in each.columns for each in clocks)]
    categories = tuple(name for name in read if levels_of(coding.inputs, name))
    alike = trained if separator in (None, trained.separator) else None
    frame, _, _, refusals, notation = read_columns(table[read], read, categories, spec, alike)
    for name, unit in notation.units.items():
        if unit != trained.units.get(name):
            was = f"in {trained.units[name]}" if name in trained.units else "without a unit"
            raise BadInput(f"{name} is in {unit}, but in training it was {was}. Give it as it was then.")
    for refusal in refusals.values():
        raise BadInput(refusal.fault)
    for name in (name for name in read if name not in categories and frame[name].dtype.kind != "f"):
        text = as_text(frame[name])
        if (words := ~is_gap(text)).any():
            others = words & plain_numbers(text).isna().to_numpy()
            raise BadInput(
                f"{first_cell(text, others if others.any() else words)} is no number, as it was in training."
            )
    dates = {each.columns[0]: _dates(table, each, spec) for each in clocks if each.is_date and len(each.columns) == 1}
    table = table.assign(**{name: frame[name] for name in read}, **dates)
    for name in dict.fromkeys(each.column for each in coding.inputs if each.fill is not None and not each.lag):
        if len(gaps := table.index[table[name].isna()]) and not set(GAP_LEVELS) & set(levels_of(coding.inputs, name)):
            warnings.warn(f"{name} has a gap on {lines(gaps)}, which was filled in as in training.", stacklevel=2)
    return table


def warn_of_far_values(rows: pd.DataFrame, trained: pd.DataFrame) -> None:
    """Of numbers that lie further outside those of training than these span: often another unit, or a gap's code."""
    for name, values in rows.filter(trained.select_dtypes(float).columns).select_dtypes(float).items():
        low, high = trained[name].min(), trained[name].max()
        if (far := ((values < 2 * low - high) | (values > 2 * high - low)).to_numpy()).any():
            warnings.warn(
                f"{name} on {lines(rows.index[far])} is far outside the {low:g} to {high:g} of training, "
                "so do not rely on that prediction.",
                stacklevel=2,
            )


def _dates(table: pd.DataFrame, clock: Clock, spec: ProblemSpec) -> pd.Series:
    """However they are spelled. Where the day or the month could come first, it is as in training."""
    values = table[clock.columns[0]]
    if values.dtype.kind == "M":
        return values
    text, order = as_text(values), spec.dates or (clock.form if clock.form in ("dmy", "mdy") else None)
    if order is None:  # a few new rows tell nothing by their order
        day_first, month_first = (replace(clock, form=each).times(table) for each in ("dmy", "mdy"))
        if (day_first != month_first)[given := ~is_gap(text)].any() and np.isfinite(day_first + month_first)[
            given
        ].all():
            where = first_cell(text, given & (day_first != month_first))
            raise BadInput(f"{where} could start with the day or the month. Add problem.dates=dmy or mdy.")
    found = text_timeline(text, order)
    if found and found.refusal:
        raise BadInput(found.refusal.fault)
    is_new = found and found.clock.is_date and found.clock.form != clock.form
    times = (found.clock if found and is_new else clock).times(table)
    if (unread := np.isnan(times) & ~is_gap(text) & ~is_code(text, spec.missing or ())).any():
        raise BadInput(f"{first_cell(text, unread)} is not a date like those in training. Write it as 2024-01-31.")
    return pd.to_datetime(pd.Series(times, table.index), unit="s")


def _needed(coding: Coding) -> list[str]:
    timed = coding.clock.columns if coding.clock else ()
    return list(dict.fromkeys([*(each.column for each in coding.inputs), *timed]))


def _found(table: pd.DataFrame, coding: Coding) -> dict[str, str]:
    """Each needed column's name in this table: the same, or else the only one that is nearly so."""
    found: dict[str, str] = {}
    needed = _needed(coding)
    for form in (str.strip, fold, match_key):
        others = [name for name in table.columns if name not in found.values()]
        keys = [form(name) for name in others]
        found |= {
            name: others[keys.index(form(name))] for name in needed if name not in found and keys.count(form(name)) == 1
        }
    return found
