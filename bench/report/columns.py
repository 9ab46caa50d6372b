"""The kinds of column that the tables are made of."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from bench.analyse.words import factor
from bench.report.table import Column, Table
from bench.report.wording import (
    UNDEFINED,
    number,
    p_value,
    with_interval,
)

if TYPE_CHECKING:
    import pandas as pd

    from bench.analyse.analysis import Analysis


def text(title: str, name: str) -> Column:
    return Column(title, lambda row: str(getattr(row, name)), numeric=False)


def plain(title: str, name: str, show: Callable[[float], str] = number) -> Column:
    return Column(title, lambda row: show(getattr(row, name)))


def unsolved(row: Any) -> str:
    """What stands in place of a cost that too few runs reached."""
    return {"capped": "> cap", "reached": "∞"}.get(row.median_status, str(row.median_status))


def diverged(row: Any) -> str:
    return "diverged"


def estimate(
    title: str, name: str, show: Callable[[float], str] = number, infinite: Callable[[Any], str] = lambda row: "∞"
) -> Column:
    def cell(row: Any) -> str:
        value = getattr(row, name)
        if not math.isfinite(value):
            return UNDEFINED if math.isnan(value) else infinite(row)
        return with_interval(show(value), getattr(row, name + "_low"), getattr(row, name + "_high"), show)

    return Column(title, cell)


def median(
    title: str, name: str, show: Callable[[float], str] = number, infinite: Callable[[Any], str] = unsolved
) -> Column:
    return Column(title, lambda row: infinite(row) if math.isinf(value := getattr(row, name)) else show(value))


def _speedup(row: Any) -> str:
    if math.isnan(row.speedup):
        return UNDEFINED
    return with_interval(factor(row.speedup) + "†" * bool(row.capped), row.speedup_low, row.speedup_high, factor)


def _outcome(row: Any) -> str:
    return f"{'A' if row.winner == row.a else 'B'} is faster" if row.outcome == "faster" else str(row.outcome)


def _milliseconds(seconds: float) -> str:
    return number(1000 * seconds)


def time_unit(seconds: pd.Series) -> tuple[str, Callable[[float], str]]:
    return ("ms", _milliseconds) if seconds[seconds < math.inf].max() < 10 else ("seconds", number)


CONFIGURATION = text("Configuration", "configuration")
SOLVED = Column("Solved", lambda row: f"{row.reached:,}/{row.runs:,}")
SPEEDUP = Column("Speed-up", _speedup)
OUTCOME = Column("Outcome", _outcome, numeric=False)
HOLM = plain("Holm p", "p_holm", p_value)


def table_of(analysis: Analysis, name: str, data: pd.DataFrame, columns: Sequence[Column], caption: str) -> Table:
    return Table(name, caption, tuple(columns), data, by_arena=len(analysis.arenas) > 1 and "arena" in data)
