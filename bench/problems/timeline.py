"""Which columns tell the time, and whether the rows are a time series."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.errors import BadInput
from bench.problems.dataset import first_cell, setting, without_accents
from bench.problems.dates import DAY, MONTH_NAME, NUMERIC_DATE, YEAR, Clock, Form
from bench.problems.numbers import LETTERS, is_gap, matches
from mlp import Array

_YEARS = {"year", "yr", "fy", "ar", "aar", "jahr", "rok", "annee", "an", "ano", "anno", "jaar", "ev", "vuosi", "год"}
_DATES = {"date", "datetime", "timestamp", "datum", "data", "fecha", "dt", "ds", "дата"}
_PERIODS = {"t", "time", "period", "step", "quarter", "month", "week", "day", "hour", "tid", "zeit", "czas"}
_QUARTERS = {"quarter", "qtr", "kvartal", "quartal"}
_MONTHS = {"month", "monat", "manad", "miesiac", "mois", "mes"}
_NUMERIC_FORMS: tuple[tuple[Form, float, float], ...] = (
    ("serial", 1e4, 8e4),
    ("unix", 1e8, 5e9),
    ("unix_ms", 1e11, 5e12),
)
_DATE_LIKE = (
    rf"(?i:{YEAR}(?:[-/.年] ?\d.*|[-/ ]?[qkmw]\d\d?)|(?:\d\d?[-/.] ?){{2}}(?:\d\d|{YEAR})(?:\D.*)?|\d\d?[-/]{YEAR}"
    rf"|(?:[qk][1-4]|[1-4]q)[-/ ]*{YEAR}|(?:\w+,? )?(?:\d+\w*[-/. ]+)?{MONTH_NAME}[-/ ']+\d.*|{YEAR}[- ]{MONTH_NAME}.*)"
)
_FOREIGN_DATE = rf"(?:\d\d?\.? )?[{LETTERS}. ]{{3,20}}[- ]{YEAR}"


@dataclass(frozen=True, eq=False)
class Timeline:
    clock: Clock
    times: Array  # one for each row, in the file's order; NaN where missing or unreadable
    refusal: str = ""  # to give if the order is needed

    @cached_property
    def _steps(self) -> Array:
        steps: Array = np.diff(self.times[~np.isnan(self.times)])
        return steps[np.flatnonzero(steps)]

    @property
    def orderliness(self) -> float:
        """The share of steps from one time to another that go the commoner way."""
        return float(max((self._steps > 0).mean(), (self._steps < 0).mean())) if len(self._steps) else 0.0

    @property
    def in_order(self) -> bool:
        """A few steps back are allowed: a misplaced row, or one series after another."""
        cycle = len(np.unique(self.times))
        if cycle > 3 and (np.diff(self.times[:cycle]) > 0).all() and (self.times[cycle:] == self.times[:-cycle]).all():
            return True
        against = round((1 - self.orderliness) * len(self._steps))
        return len(self._steps) > 0 and against <= max(0.1 * len(self._steps), len(self._steps) >= 8)

    def oldest_first(self) -> NDArray[np.int64]:
        """The rows that have a time."""
        rows = np.flatnonzero(~np.isnan(self.times))
        rows = rows[::-1] if (self._steps < 0).sum() > (self._steps > 0).sum() else rows
        return rows[np.argsort(self.times[rows], kind="stable")]


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", without_accents(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).casefold())


def text_timeline(text: pd.Series, chosen: Form | None) -> Timeline | None:
    """None unless the column holds dates."""
    sample = text.iloc[:: len(text) // 200 + 1]
    sample = sample[~is_gap(sample)]
    if matches(sample, r"-?\d*[.,]?\d+|[\d.]+,\d+").all():
        return None
    if matches(sample, _DATE_LIKE).mean() <= 0.5 and matches(sample, _FOREIGN_DATE).mean() <= 0.5:
        return None
    frame = text.to_frame()
    forms: tuple[Form, ...] = ("dmy", "mdy", "ymd") if matches(sample, NUMERIC_DATE + ".*").any() else ("ymd",)
    centuries = (2068,) if matches(sample, r".*\d{4}.*").all() else (2068, 2039)
    clocks = [Clock((text.name,), form, last) for form in ((chosen,) if chosen else forms) for last in centuries]
    # A sample rules out most wrong readings, which are slow to fail on every row.
    failures = [np.isnan(clock.times(sample.to_frame())).sum() for clock in clocks]
    clocks = [clock for clock, failed in zip(clocks, failures, strict=True) if failed == min(failures)]
    readings = sorted((read_timeline(clock, frame) for clock in clocks), key=_plausibility, reverse=True)
    best = readings[0]
    unread = np.isnan(best.times) & ~is_gap(text)
    fiscal = matches(sample, rf"{YEAR}[-/](?:\d\d|{YEAR})").all() and unread.mean() > 0.2
    foreign = unread.any() and matches(text[unread], _FOREIGN_DATE).all() and unread.mean() > 0.2
    if fiscal or foreign:
        return read_timeline(Clock((text.name,), "year_in_text"), frame)
    if unread.any():
        cure = "Correct it, or empty the cell. To take the rows as they stand, add problem.time=none."
        return replace(best, refusal=f"{first_cell(text, unread)} is not a date like the others. {cure}")
    rivals = [
        each
        for each in readings
        if each.clock.form != best.clock.form and _plausibility(each)[0] == _plausibility(best)[0]
    ]
    if not best.in_order and any((each.oldest_first() != best.oldest_first()).any() for each in rivals):
        where = first_cell(text, matches(text, NUMERIC_DATE + ".*"))
        return replace(best, refusal=f"{where} could start with the day or the month. Add problem.dates=dmy or mdy.")
    return best


def number_timeline(name: str, values: Array, *, chosen: bool = False) -> Timeline | None:
    """None unless the column's name and values, or the user's choice, show that it tells the time."""
    known = values[~np.isnan(values)]
    if not len(known):
        return None
    frame, parts = pd.DataFrame({name: values}), set(words(name))
    plain = Timeline(Clock((name,), "number"), values)
    whole, low, high = bool((known == np.round(known)).all()), known.min(), known.max()
    # "Data" is a date in several languages, but "mobile data" and "sales per day" are quantities.
    hinted = plain.in_order and "per" not in parts and bool(parts & (_DATES | _PERIODS | _YEARS))
    named = chosen or hinted or parts == {"data"} or bool((parts - {"data"}) & _DATES)
    if whole and (19_000_101 <= low <= high <= 21_001_231 or (named and 190_001 <= low <= high <= 210_012)):
        dated = read_timeline(Clock((name,), "ymd"), frame)
        if np.isnan(dated.times).sum() == len(values) - len(known):
            return dated
    steps = np.abs(np.diff(known))
    monthly = len(steps) > 5 and 28 <= steps.min() < steps.max() <= 31
    for form, least, most in _NUMERIC_FORMS:
        if (named or monthly) and least <= low <= high <= most:
            return read_timeline(Clock((name,), form), frame)
    yearly = 1500 <= low <= high <= 2200 and (
        (len(parts) == 1 and bool(parts & _YEARS))
        or (plain.in_order and (named or (whole and low >= 1700 and high <= 2100 and np.median(steps[steps > 0]) == 1)))
    )
    # An experiment's sorted "time" of 10, 10, 20, 20 minutes is an input like any other.
    counting = len(parts) == 1 and bool(parts & (_DATES | _PERIODS | _YEARS)) and plain.orderliness == 1 and steps.all()
    return read_timeline(plain.clock, frame) if chosen or yearly or counting else None


def within_years(years: Timeline, frame: pd.DataFrame) -> Timeline:
    """Refines a column of years by columns of quarters or months, and of days, where there are any."""
    named = {" ".join(words(name)): name for name in frame}
    for kinds in (_MONTHS, _QUARTERS):
        finer = [named[kind] for kind in sorted(kinds) if kind in named][:1]
        if years.clock.form == "number" and finer and finer[0] not in years.clock.columns:
            finer += [named["day"]] if kinds is _MONTHS and "day" in named else []
            joint = read_timeline(Clock((*years.clock.columns, *finer), "ymd", quarters=kinds is _QUARTERS), frame)
            if np.isnan(joint.times).sum() == np.isnan(years.times).sum():
                return joint
    return years


def periods_for_lags(timeline: Timeline, rows: pd.Index) -> NDArray[np.int64]:
    """The period of each row, oldest first."""
    order = timeline.oldest_first()
    times = timeline.times[order]
    if len(repeats := np.flatnonzero(np.diff(times) == 0)):
        first, second = sorted(rows[order[repeats[0] : repeats[0] + 2]])
        raise BadInput(
            f"problem.lags needs one row for each time, but {rows.name}s {first} and {second} have the same "
            f"{timeline.clock.columns[0]}. Keep one series in the file, name a finer column with "
            f"{setting('time', 'COLUMN')}, or add problem.time=none if each row does follow the one above it."
        )
    return timeline.clock.periods(times)


def read_timeline(clock: Clock, frame: pd.DataFrame) -> Timeline:
    """Reads the times and finds the length of a period, if most steps have the same."""
    times = clock.times(frame)
    distinct = np.unique(times[~np.isnan(times)])
    if len(distinct) < 2:
        return Timeline(clock, times)
    step = float(np.quantile(np.diff(distinct), 0.5, method="lower"))
    clock = replace(clock, unit="plain", step=step)
    if clock.form not in ("number", "year_in_text"):
        weekdays = np.is_busday(((distinct + DAY / 2) // DAY).astype("datetime64[D]"))
        if step >= 27 * DAY and abs(step / DAY / 30.44 - round(step / DAY / 30.44)) < 0.1:
            clock = replace(clock, unit="month", step=float(round(step / DAY / 30.44)))
        elif step == DAY and weekdays.all():
            clock = replace(clock, unit="weekday", step=1.0)
    strides = clock.strides(distinct)
    regular = (np.abs(strides - 1) < 0.25).mean() >= 0.5 and (strides < 0.5).mean() < 0.05
    return Timeline(clock if regular else replace(clock, unit="row", step=1.0), times)


def _plausibility(reading: Timeline) -> tuple[int, float, float]:
    """Of two ways to read 01/02/2020, prefer the one that reads more rows, in better order, more evenly spaced."""
    distinct = np.unique(reading.times[~np.isnan(reading.times)])
    steps = np.diff(distinct)
    unevenness = float(steps.max() / steps.min()) if len(steps) else 1.0
    return int((~np.isnan(reading.times)).sum()), reading.orderliness, -round(unevenness)
