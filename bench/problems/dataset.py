"""Data that have been read, but not yet split or scaled."""

import difflib
import re
import shlex
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.errors import BadInput
from bench.phrases import listed
from bench.problems.dates import Clock
from bench.problems.encoding import fold

MAX_CELLS = 20_000_000  # in a file, and again after one-hot encoding and lags
MAX_COLUMNS = 5_000
MAX_LEVELS = 200


@dataclass(frozen=True)
class Notation:
    """How a table turned out to be written. A few new rows may not show it again."""

    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None  # None if no cell showed one, or the columns differed
    grouped: bool = False  # some number had the other mark, between its thousands
    units: dict[str, str] = field(default_factory=dict, hash=False)  # by column, as dropped from its numbers


@dataclass(frozen=True)
class Refusal:
    """Why a column cannot be read, to be raised if it is needed."""

    fault: str
    cures: tuple[str, ...] = ()  # settings that only a sweep takes, as sentences

    def __str__(self) -> str:
        return " ".join((self.fault, *self.cures))


@dataclass(frozen=True)
class Dataset:
    frame: pd.DataFrame  # floats, or text for a category; NaN in gaps; indexed as its table; oldest first if `in_time`
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    source: str
    in_time: bool = False
    clock: Clock | None = None
    times: NDArray[np.float64] | None = None  # of each row, by the clock
    periods: NDArray[np.int64] | None = None  # None: each row follows the one before
    dated: tuple[Clock, ...] = ()  # how the inputs that were dates became numbers
    notes: tuple[str, ...] = ()
    notation: Notation = Notation()

    def is_category(self, column: str) -> bool:
        return not pd.api.types.is_float_dtype(self.frame[column])


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise BadInput(
            f"The table has {rows:,} rows or more and {columns:,} columns. "
            f"The limits are {MAX_CELLS:,} cells and {MAX_COLUMNS:,} columns."
        )


def without_accents(text: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))


def match_key(name: str) -> str:
    """The same for names that differ only in letter case, accents, or the marks between words."""
    return re.sub("[ _-]", "", without_accents(fold(name)))


def find(wanted: Iterable[str], names: Sequence[str], key: str) -> tuple[str, ...]:
    """The columns that a setting means: each spelled exactly so, or else nearly so."""
    return tuple(dict.fromkeys(_find(each, names, key) for each in wanted))


def _find(wanted: str, names: Sequence[str], key: str) -> str:
    for form in (str.strip, fold, match_key):
        found = [name for name in names if form(name) == form(wanted)]
        if len(found) == 1:
            return found[0]
        if found:
            raise BadInput(f"problem.{key}={wanted} could mean {listed(found, 'or')}. Spell it exactly.")
    nearest = difflib.get_close_matches(wanted, names, n=1)
    hint = f" Did you mean {nearest[0]}?" if nearest else ""
    if not "".join([wanted, *names]).isascii():
        hint += " If a text file's letters look wrong, try problem.encoding=cp1250, cp1251 or cp1252."
    raise BadInput(f"problem.{key}: there is no column {wanted!r}. The columns are {listed(names, most=60)}.{hint}")


def lines(numbers: pd.Index) -> str:
    """Such as "lines 4, 11 and 20-29", for an index named "line"."""
    rising = np.sort(numbers)
    breaks = np.flatnonzero(np.diff(rising) > 1)
    spans: list[object] = []
    for first, last in zip(rising[np.r_[0, breaks + 1]], rising[np.r_[breaks, -1]], strict=True):
        spans.extend([f"{first}-{last}"] if last - first > 1 else range(first, last + 1))
    return f"{numbers.name}{'s' if len(rising) > 1 else ''} {listed(spans)}"


def first_cell(column: pd.Series, faults: NDArray[np.bool_]) -> str:
    """For the start of a message."""
    return f"{lines(column.index[faults][:1]).capitalize()}, column {column.name}: {column[faults].iloc[0][:60]!r}"


def setting(key: str, *values: str) -> str:
    """As it is typed in a shell. It replaces an earlier one, so it must repeat the values that are to stay."""
    words = [
        "'" + each.replace("'", "\\'") + "'" if re.search(r"""[,\[\]()]|^['"]|^null$""", each) else each
        for each in dict.fromkeys(values)
    ]
    is_list = len(words) != 1 or key == "missing"
    return shlex.quote(f"problem.{key}=[{','.join(words)}]" if is_list else f"problem.{key}={words[0]}")
