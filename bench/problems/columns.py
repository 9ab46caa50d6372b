"""A user's table as a dataset: which columns are inputs, and in what order the rows come."""

import numpy as np
import pandas as pd

from bench.errors import BadInput
from bench.phrases import listed
from bench.problems.cells import name_columns, read_columns
from bench.problems.dataset import MAX_LEVELS, Dataset, find, lines, setting
from bench.problems.gap_codes import check_gap_codes
from bench.problems.series import find_timelines, in_time, time_inputs
from bench.problems.spec import ProblemSpec
from bench.problems.timeline import is_named_id, words

Names = tuple[str, ...]
_ROW_NUMBERS = {"", "no", "nr", "lp", "row", "rownames", "index", "idx", "obs", "row number"}  # "" is #


def read_dataset(table: pd.DataFrame, spec: ProblemSpec, source: str) -> Dataset:
    if table.empty:
        raise BadInput("The table has no rows or no columns.")
    notes = list(table.attrs["notes"])
    nested = table.attrs.get("nested", [])  # left out already, but they may be named
    table, unnamed = name_columns(table, spec.target)
    names = list(table.columns)
    if not spec.target:
        raise BadInput(f"Name the column to predict with problem.target. The columns are {', '.join(names)}.")
    targets = find(spec.target, names, "target")
    ignored, categories = find(spec.ignore, [*names, *nested], "ignore"), find(spec.categories, names, "categories")
    asked = None if spec.inputs is None else find(spec.inputs, names, "inputs")
    if both := [name for name in targets if name in (asked or ())]:
        raise BadInput(f"{both[0]} cannot be both a target and an input. For its earlier values, use problem.lags.")
    candidates = [name for name in (names if asked is None else asked) if name not in (*targets, *ignored)]
    # An identifier is not read at all, so that "A17" among its numbers is no fault.
    unread = {name: "being an identifier" for name in names if name not in categories and is_named_id(name)}
    unread |= dict.fromkeys(unnamed, "having no name")
    needed = [*targets, *(name for name in candidates if asked is not None or name not in unread)]

    frame, dates, spelling_notes, refusals, notation = read_columns(table, needed, categories, spec)
    if len(total := _unlabelled_total(frame, targets)):
        notes.append(f"Skipped {lines(total)}, which holds the sums of the other rows.")
        frame, dates, spelling_notes, refusals, _ = read_columns(table.drop(total), needed, categories, spec)
    notes += spelling_notes
    for name, refusal in refusals.items():
        if asked is not None or name in targets or not _is_mostly_empty(name, frame, targets):
            raise BadInput(str(refusal))
    timelines = find_timelines(frame, dates, spec, targets)

    if asked is None:
        alone = len(set(candidates) - set(unnamed)) == 1 and not spec.lags
        reasons = {
            name: unread.get(name) or _unusable(name, frame, targets, name in categories, alone) for name in candidates
        }
        timed = [name for name in candidates if name in timelines]
        no_other = not spec.lags and all(reasons[name] for name in candidates if name not in timelines)
        kept = time_inputs(timelines, spec, no_other=no_other)
        reasons |= {name: unread.get(name, "") if name in kept else "being a date or time" for name in timed}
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
                raise BadInput(str(dates[name].refusal))
            frame[name] = dates[name].times
    notes += check_gap_codes(frame[[name for name in (*candidates, *targets) if name not in timelines]], spec.missing)
    if len(targets) == 1 and _may_be_classes(frame[targets[0]].dropna()):
        as_classes = setting("categories", *categories, *targets)
        notes.append(f"{targets[0]} is taken as a number. If it names classes, add {as_classes}.")
    dated = tuple(dates[name].clock for name in candidates if name in dates)
    frame = frame[[*candidates, *targets]]
    data = Dataset(frame, tuple(candidates), targets, source, dated=dated, notes=tuple(notes), notation=notation)
    return in_time(data, next(iter(timelines.values())), spec) if timelines and spec.time != ("none",) else data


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


def _unusable(name: str, frame: pd.DataFrame, targets: Names, is_category: bool, alone: bool) -> str:
    """Why a column is no input unless asked for, or nothing."""
    values = frame[name].dropna()
    if _is_mostly_empty(name, frame, targets):
        return "being empty in half the rows or more"
    if values.nunique() == 1:
        return "being constant"
    if any(frame[name].equals(frame[target]) for target in targets):
        return "being a copy of the target"
    if is_category:
        return ""
    if not pd.api.types.is_float_dtype(values):
        many = values.nunique() > min(MAX_LEVELS, max(len(values) / 2, 2))
        return "being text with too many different values" if many else ""
    return "being a row number" if _is_row_number(name, values, alone=alone) else ""


def _is_mostly_empty(name: str, frame: pd.DataFrame, targets: Names) -> bool:
    return bool(frame[name].count() <= frame[targets[0]].count() / 2)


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
