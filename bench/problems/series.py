"""Whether a table's rows are a time series, and their order and periods if they are."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bench.errors import BadInput
from bench.phrases import listed
from bench.problems.dataset import Dataset, find, lines, setting
from bench.problems.periods import with_calendar
from bench.problems.spec import ProblemSpec
from bench.problems.timeline import Timeline, is_named_id, joined, number_timeline, refined

Timelines = dict[str, Timeline]  # by column
_FEWEST_PERIODS = 12  # for lags to be chosen in place of a table's other inputs


def find_timelines(frame: pd.DataFrame, dates: Timelines, spec: ProblemSpec, targets: tuple[str, ...]) -> Timelines:
    """The columns that tell the time, with the one that is to order the rows first."""
    chosen = () if spec.time in (("auto",), ("none",)) else find(spec.time, list(frame), "time")
    others = frame.drop(columns=list(targets))
    alone = dict(dates)
    for name in others.select_dtypes(float):
        if name in chosen[:1] or not is_named_id(name):
            timeline = number_timeline(name, frame[name].to_numpy(), chosen=name in chosen[:1])
            alone |= {name: timeline} if timeline else {}
    if chosen and chosen[0] not in alone:
        raise BadInput(f"problem.time: the column {chosen[0]} holds neither dates nor numbers.")
    found = {name: refined(timeline, others) for name, timeline in alone.items()}
    for name, timeline in alone.items():
        if _is_year(timeline) and name not in chosen:
            found[name] = replace(found[name], crowded=_is_crowded(found[name], others))
    if chosen[1:]:
        if not (joint := joined(alone[chosen[0]], chosen[1:], frame)):
            raise BadInput(
                f"problem.time: {listed(chosen)} do not give a time in every row. Name a date, or a year, month and "
                "day, and then a time of day, or an hour and a minute."
            )
        found[chosen[0]] = joint

    def rank(name: str) -> tuple[bool, bool, int]:
        times = found[name].times
        return name in chosen[:1], _orders_rows(found[name]), len(np.unique(times[~np.isnan(times)]))

    return {name: found[name] for name in sorted(found, key=rank, reverse=True)}


def time_inputs(timelines: Timelines, spec: ProblemSpec, *, no_other: bool) -> list[str]:
    """Those that are inputs all the same: crowded years, and a count of time that is all there is to predict from."""
    is_series = any(_orders_rows(each) for each in timelines.values())
    return [
        name
        for name, each in timelines.items()
        if (each.crowded and not is_series)
        or (no_other and spec.time in (("auto",), ("none",)) and each.clock.form == "number" and not _is_year(each))
    ]


def _is_year(timeline: Timeline) -> bool:
    return timeline.clock.form == "number" and bool(1500 <= np.nanmedian(timeline.times) <= 2200)


def _is_crowded(years: Timeline, others: pd.DataFrame) -> bool:
    """Whether rows share their years without being series that follow each other or run side by side."""
    times = pd.Series(years.times, others.index).dropna()
    if not years.in_order:
        return not times.is_unique
    if years.clock.is_date or (np.diff(times) != 0).mean() > 0.5:
        return False
    return not any(_recurs_yearly(values, times) for _, values in others.loc[times.index].items())


def _recurs_yearly(values: pd.Series, years: pd.Series) -> bool:
    """Whether the years list the same countries, or weeks, once each: nearly all in one year, or in the same order."""
    again = values.duplicated().to_numpy()
    if not again.any() or pd.MultiIndex.from_arrays([years, values]).has_duplicates:
        return False
    same_order = np.diff(pd.factorize(values)[0])[again[1:]] == 1
    return bool(values.nunique() <= 1.25 * years.value_counts().max() or same_order.mean() >= 0.5)


def _orders_rows(timeline: Timeline) -> bool:
    return timeline.in_order and not timeline.crowded and bool(np.isnan(timeline.times).mean() < 0.5)


def in_time(data: Dataset, timeline: Timeline, spec: ProblemSpec) -> Dataset:
    """Oldest first, if the rows are a time series or the settings need them to be one."""
    name = timeline.clock.columns[0]
    if not _orders_rows(timeline) and spec.time == ("auto",):
        if not spec.lags and spec.split != "last":
            why = "has several rows to a year" if timeline.crowded else "is not in order"
            hint = f"{name} {why}. If the rows are a time series, add {setting('time', name)}."
            return replace(data, notes=(*data.notes, hint)) if spec.split == "auto" and timeline.orderliness else data
        if not timeline.orderliness or np.isnan(timeline.times).mean() >= 0.5:
            return data
    if timeline.refusal:
        raise BadInput(str(timeline.refusal))
    order = timeline.oldest_first()
    how = "in order of" if (np.diff(order) > 0).all() else "sorted by"
    notes = [*data.notes, f"The rows are {how} {listed(timeline.clock.columns)}."]
    if (undated := np.isnan(timeline.times)).any():
        notes.append(f"Left out {lines(data.frame.index[undated])}, with no {name}.")
    data = replace(data, frame=data.frame.iloc[order], in_time=True, clock=timeline.clock, notes=tuple(notes))
    data = replace(data, times=timeline.times[order])
    return _with_periods(data, timeline, order) if spec.lags else data


def is_single_series(data: Dataset, spec: ProblemSpec) -> bool:
    """One evenly spaced row for each time, or targets with nothing else to predict them from."""
    if spec.split == "random" or (data.times is not None and not np.diff(data.times).all()):
        return False
    if not data.inputs:
        return True
    is_even = data.clock is None or data.times is None or with_calendar(data.clock, data.times).unit != "row"
    return data.in_time and is_even and len(data.frame) >= _FEWEST_PERIODS


def _with_periods(data: Dataset, timeline: Timeline, order: np.ndarray) -> Dataset:
    times, rows, names = timeline.times[order], data.frame.index, listed(timeline.clock.columns)
    if len(repeats := np.flatnonzero(np.diff(times) == 0)):
        first, second = sorted(rows[repeats[0] : repeats[0] + 2])
        raise BadInput(
            f"problem.lags needs one row for each time, but {rows.name}s {first} and {second} have the same {names}. "
            "Keep one series in the file, list all the columns that tell the time in problem.time, "
            "or add problem.time=none if each row does follow the one above it."
        )
    has_target = data.frame[list(data.targets)].notna().all(axis=1).to_numpy()
    clock = with_calendar(timeline.clock, times[has_target])
    if not clock.empty_holidays:  # then a row without a target is still a period
        clock = with_calendar(timeline.clock, times)
    holidays = clock.holidays(times, has_target)
    notes = [f"{names} is unevenly spaced, so a lag counts rows."] if clock.unit == "row" else []
    if holidays.any():
        notes.append(f"Left out {lines(rows[holidays])} as holidays, with no {listed(data.targets, 'or')}.")
    periods = clock.periods(times[~holidays])
    data = replace(data, frame=data.frame[~holidays], times=times[~holidays])
    return replace(data, clock=clock, periods=periods, notes=(*data.notes, *notes))
