"""A user's table as a dataset: which columns are inputs, and in what order the rows come."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bench.errors import BadInput
from bench.phrases import listed
from bench.problems.cells import name_columns, read_columns
from bench.problems.dataset import MAX_LEVELS, Dataset, find, lines, setting
from bench.problems.spec import ProblemSpec
from bench.problems.timeline import Timeline, number_timeline, periods_for_lags, within_years, words

Names = tuple[str, ...]
Timelines = dict[str, Timeline]  # by column
_ROW_NUMBERS = {"", "no", "nr", "lp", "row", "rownames", "index", "idx", "obs", "row number"}  # "" is #


def read_dataset(table: pd.DataFrame, spec: ProblemSpec, source: str) -> Dataset:
    if table.empty:
        raise BadInput("The table has no rows or no columns.")
    notes = list(table.attrs["notes"])
    table, unnamed = name_columns(table, spec.target)
    names = list(table.columns)
    if not spec.target:
        raise BadInput(f"Name the column to predict with problem.target. The columns are {', '.join(names)}.")
    targets = find(spec.target, names, "target")
    ignored, categories = find(spec.ignore, names, "ignore"), find(spec.categories, names, "categories")
    asked = None if spec.inputs is None else find(spec.inputs, names, "inputs")
    if both := [name for name in targets if name in (asked or ())]:
        raise BadInput(f"{both[0]} cannot be both a target and an input. For its earlier values, use problem.lags.")
    candidates = [name for name in (names if asked is None else asked) if name not in (*targets, *ignored)]
    # An identifier is not read at all, so that "A17" among its numbers is no fault.
    unread = {name: "being an identifier" for name in names if name not in categories and _named_id(name)}
    unread |= dict.fromkeys(unnamed, "having no name")
    needed = [*targets, *(name for name in candidates if asked is not None or name not in unread)]

    frame, dates, spelling_notes = read_columns(table, needed, categories, spec)
    if len(total := _unlabelled_total(frame, targets)):
        notes.append(f"Skipped {lines(total)}, which holds the sums of the other rows.")
        frame, dates, spelling_notes = read_columns(table.drop(total), needed, categories, spec)
    notes += spelling_notes
    timelines = _timelines(frame, dates, spec, targets)

    if asked is None:
        alone = len(set(candidates) - set(unnamed)) == 1 and not spec.lags
        known = unread | dict.fromkeys(timelines, "being a date or time")
        reasons = {
            name: known.get(name) or _unusable(name, frame, targets, name in categories, alone) for name in candidates
        }
        candidates = [name for name in candidates if not reasons[name]]
        for reason in dict.fromkeys(filter(None, reasons.values())):
            notes.append(f"Not an input, {reason}: {listed(name for name in reasons if reasons[name] == reason)}.")
    for name in (*targets, *candidates):
        if frame[name].isna().all():
            raise BadInput(f"No usable rows: the column {name} has no values.")
        if name in dates:
            if name in targets:
                raise BadInput(f"The target {name} holds dates. It must hold numbers or a category.")
            if dates[name].refusal:
                raise BadInput(dates[name].refusal)
            frame[name] = dates[name].times
    if len(targets) == 1 and _may_be_classes(frame[targets[0]].dropna()):
        notes.append(f"{targets[0]} is taken as a number. If it names classes, add {setting('categories', *targets)}.")
    dated = tuple(dates[name].clock for name in candidates if name in dates)
    data = Dataset(frame[[*candidates, *targets]], tuple(candidates), targets, source, dated=dated, notes=tuple(notes))
    return _in_time(data, next(iter(timelines.values())), spec) if timelines and spec.time != "none" else data


def _unlabelled_total(frame: pd.DataFrame, targets: Names) -> pd.Index:
    """The last or first line, if its target and most of its numbers are the sums of the others."""
    numbers = frame.select_dtypes(float).dropna(axis=1, how="all")
    for line in frame.index[[-1, 0]] if len(frame) >= 6 and targets[0] in numbers else ():
        row, rest = numbers.loc[line], numbers.drop(line)
        # A total stands out from the rows; in a column that sums to about 0, equality may be chance.
        sums = ((rest.sum() - row).abs() <= 1e-3 * row.abs()) & (rest.abs().max() * 2.5 < row.abs())
        if sums[targets[0]] and sums.sum() >= row.count() / 2:
            return frame.loc[[line]].index
    return frame.index[:0]


def _timelines(frame: pd.DataFrame, dates: Timelines, spec: ProblemSpec, targets: Names) -> Timelines:
    """The columns that tell the time, with the one that is to order the rows first."""
    chosen = () if spec.time in ("auto", "none") else find([spec.time], list(frame), "time")
    found = dict(dates)
    for name in frame.select_dtypes(float):
        if name not in targets and (name in chosen or not _named_id(name)):
            timeline = number_timeline(name, frame[name].to_numpy(), chosen=name in chosen)
            if timeline:
                found[name] = within_years(timeline, frame.drop(columns=list(targets)))
    if chosen and chosen[0] not in found:
        raise BadInput(f"problem.time: the column {chosen[0]} holds neither dates nor numbers.")

    def rank(name: str) -> tuple[bool, bool, int]:
        times = found[name].times
        return name in chosen, _orders_rows(found[name]), len(np.unique(times[~np.isnan(times)]))

    return {name: found[name] for name in sorted(found, key=rank, reverse=True)}


def _orders_rows(timeline: Timeline) -> bool:
    return timeline.in_order and bool(np.isnan(timeline.times).mean() < 0.5)


def _named_id(name: str) -> bool:
    parts = words(name)
    return bool(parts) and "id" in (parts[0], parts[-1])


def _unusable(name: str, frame: pd.DataFrame, targets: Names, is_category: bool, alone: bool) -> str:
    """Why a column is no input unless asked for, or nothing."""
    values = frame[name].dropna()
    if len(values) <= frame[targets[0]].count() / 2:
        return "being empty in half the rows or more"
    if values.nunique() == 1:  # here, so that its gaps cost no rows
        return "being constant"
    if any(frame[name].equals(frame[target]) for target in targets):
        return "being a copy of the target"
    if is_category:
        return ""
    if not pd.api.types.is_float_dtype(values):
        many = values.nunique() > min(MAX_LEVELS, max(len(values) / 2, 2))
        return "being text with too many different values" if many else ""
    return "being a row number" if _is_row_number(name, values, alone=alone) else ""


def _is_row_number(name: str, values: pd.Series, *, alone: bool) -> bool:
    """Ages, heights and doses may rise by one too, but they start elsewhere or are all there is to predict from."""
    if len(values) < 5 or not values.is_unique or (values % 1).any():
        return False
    parts = words(name)
    if " ".join(parts) in _ROW_NUMBERS:
        return True
    steps = np.diff(values)
    counts = ((steps > 0).all() or (steps < 0).all()) and (np.abs(steps) == 1).mean() >= 0.8
    serial = values.min() in (0, 1) or values.min() >= 1000 or parts[-1] in ("no", "nr", "num", "number")
    return bool(counts and serial and not alone and "age" not in parts)


def _may_be_classes(values: pd.Series) -> bool:
    return bool(
        values.dtype.kind == "f" and 1 < values.nunique() <= min(10, len(values) / 5) and not (values % 1).any()
    )


def _in_time(data: Dataset, timeline: Timeline, spec: ProblemSpec) -> Dataset:
    """Oldest first, if the rows are a time series or the settings need them to be one."""
    name = timeline.clock.columns[0]
    if not (_orders_rows(timeline) or spec.time != "auto"):
        if not spec.lags and spec.split != "last":
            hint = f"{name} is not in order. If the rows are a time series, add {setting('time', name)}."
            return replace(data, notes=(*data.notes, hint)) if spec.split == "auto" and timeline.orderliness else data
        if not timeline.orderliness or np.isnan(timeline.times).mean() >= 0.5:
            return data
    if timeline.refusal:
        raise BadInput(timeline.refusal)
    order = timeline.oldest_first()
    how = "in order of" if (np.diff(order) > 0).all() else "sorted by"
    notes = [*data.notes, f"The rows are {how} {listed(timeline.clock.columns)}."]
    if (undated := np.isnan(timeline.times)).any():
        notes.append(f"Left out {lines(data.frame.index[undated])}, with no {name}.")
    periods = periods_for_lags(timeline, data.frame.index) if spec.lags else None
    if spec.lags and timeline.clock.unit == "row":
        notes.append(f"{name} is unevenly spaced, so a lag counts rows.")
    frame = data.frame.iloc[order]
    return replace(data, frame=frame, in_time=True, clock=timeline.clock, periods=periods, notes=tuple(notes))
