"""Which columns tell the time, and whether the rows are a time series."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.problems.dataset import Refusal, first_cell, without_accents
from bench.problems.dates import MONTH_NAME, NUMERIC_DATE, TIME_OF_DAY, YEAR, Clock, Form
from bench.problems.frames import as_text
from bench.problems.numbers import LETTERS, is_gap, matches
from mlp import Array

_YEARS = {"year", "yr", "yy", "yyyy", "fy"}
_YEARS |= {"ar", "aar", "jahr", "rok", "annee", "an", "ano", "anno", "jaar", "ev", "vuosi", "год"}
_DATES = {"date", "datetime", "timestamp", "datum", "data", "fecha", "dt", "ds", "дата"}
_PERIODS = {"t", "time", "period", "step", "quarter", "month", "week", "day", "hour", "tid", "zeit", "czas"}
_QUARTERS = {"quarter", "qtr", "kvartal", "quartal"}
_MONTHS = {"month", "monat", "manad", "miesiac", "mois", "mes", "mo", "mon", "mnth", "mm"}
_DAYS = {"day", "dy", "dd"}
_HOURS = {"hour", "hr", "hh"}
_MINUTES = {"minute"}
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
    refusal: Refusal | None = None  # to give if the order is needed
    crowded: bool = False  # years that are a property of their many rows, such as a car's model year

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


def is_named_id(name: str) -> bool:
    parts = words(name)
    return bool(parts) and "id" in (parts[0], parts[-1])


def text_timeline(text: pd.Series, chosen: Form | None) -> Timeline | None:
    """None unless the column holds dates."""
    sample = text.iloc[:: len(text) // 200 + 1]
    sample = sample[~is_gap(sample)]
    if matches(sample, r"-?\d*[.,]?\d+|[\d.]+,\d+").all():
        return None
    if matches(sample, _DATE_LIKE).mean() <= 0.5 and matches(sample, _FOREIGN_DATE).mean() <= 0.5:
        return None
    if _holds_times_of_day(sample) and matches(sample, r"\d+\.00\..*").any():  # 18.00.00 has no month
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
        fault = f"{first_cell(text, unread)} is not a date like the others. Correct it, or empty the cell."
        return replace(best, refusal=Refusal(fault, ("To take the rows as they stand, add problem.time=none.",)))
    rivals = [
        each
        for each in readings
        if each.clock.form != best.clock.form and _plausibility(each)[0] == _plausibility(best)[0]
    ]
    if not best.in_order and any((each.oldest_first() != best.oldest_first()).any() for each in rivals):
        where = first_cell(text, matches(text, NUMERIC_DATE + ".*"))
        fault = f"{where} could start with the day or the month. Add problem.dates=dmy or mdy."
        return replace(best, refusal=Refusal(fault))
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


def read_timeline(clock: Clock, frame: pd.DataFrame) -> Timeline:
    return Timeline(clock, clock.times(frame))


def refined(timeline: Timeline, frame: pd.DataFrame) -> Timeline:
    """Adds the columns whose names or values show that they divide its years or its days, where there are any."""
    # Of MM and mm, the first is the month.
    named = {" ".join(words(name)): name for name in frame.columns[::-1] if name not in timeline.clock.columns}

    def chain(*kinds: set[str]) -> list[str]:
        found = (next((named[word] for word in sorted(kind) if word in named), "") for kind in kinds)
        return list(itertools.takewhile(bool, found))

    if timeline.clock.form == "number":
        finer = (joined(timeline, each, frame) for each in (chain(_MONTHS, _DAYS), chain(_QUARTERS)) if each)
        timeline = next(filter(None, finer), timeline)
    known = timeline.times[~np.isnan(timeline.times)]
    if timeline.clock.is_date and len(np.unique(known)) < len(known):
        clocks = ([name] for name in named.values() if _holds_times_of_day(frame[name]))
        for finer_columns in filter(None, (*clocks, chain(_HOURS, _MINUTES))):
            joint = joined(timeline, finer_columns, frame)
            if joint and (joint.in_order or not timeline.in_order):  # days in order stay a series
                return joint
    return timeline


def joined(timeline: Timeline, finer: Sequence[str], frame: pd.DataFrame) -> Timeline | None:
    """A year with its quarter, or month and day, or a date; then the time of day. None if they do not read so."""
    clock = timeline.clock
    if clock.is_date:
        clock = replace(clock, of_day=len(finer))
    else:
        clock = replace(clock, form="ymd", quarters=bool(_QUARTERS & {*words(finer[0])}), of_day=max(len(finer) - 2, 0))
    joint = read_timeline(replace(clock, columns=(*clock.columns, *finer)), frame)
    is_read = clock.of_day <= 3 and np.isnan(joint.times).sum() == np.isnan(timeline.times).sum()
    return replace(joint, refusal=timeline.refusal) if is_read else None


def _holds_times_of_day(values: pd.Series) -> bool:
    sample = values.iloc[:200].dropna()
    if values.dtype.kind in "fM" or sample.empty:
        return False
    return bool(matches(as_text(sample), f"(?i:{TIME_OF_DAY})").all())


def _plausibility(reading: Timeline) -> tuple[int, float, float]:
    """Of two ways to read 01/02/2020, prefer the one that reads more rows, in better order, more evenly spaced."""
    distinct = np.unique(reading.times[~np.isnan(reading.times)])
    steps = np.diff(distinct)
    unevenness = float(steps.max() / steps.min()) if len(steps) else 1.0
    return int((~np.isnan(reading.times)).sum()), reading.orderliness, -round(unevenness)
