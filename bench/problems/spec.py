"""The `problem.*` settings."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from typing import Literal

from bench.errors import BadInput

SUITE = ("sweden", "xor", "parity", "encoder", "sine", "spirals", "friedman", "concrete", "penguins", "sunspots")
MAX_LAG = 1_000


@dataclass(frozen=True)
class ProblemSpec:
    """Which data to use and how to split them. A single name stands for a list of one."""

    name: str = "sweden"  # one of SUITE; any other name needs a path, or a table from Python
    path: str | None = None
    target: tuple[str, ...] = ()
    inputs: tuple[str, ...] | None = None  # None: every other usable column
    ignore: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()  # columns to take as categories, spelled as they are, whatever they look like
    holdout: float = 0.2
    validation: float = 0.0
    split: Literal["auto", "random", "last"] = "auto"
    lags: tuple[int, ...] = ()  # a single number n stands for 1, ..., n
    rows: int | None = None
    time: str = "auto"  # the column that orders the rows; "none" takes them as they stand
    # These settle what a file leaves ambiguous. None: find out from the file.
    sheet: str | None = None
    separator: str | None = None
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for key in ("target", "ignore", "categories"):
            self._set(key, _names(getattr(self, key)))
        if self.inputs is not None:
            self._set("inputs", _names(self.inputs))
        for key in ("path", "sheet", "separator", "encoding"):
            if getattr(self, key) is not None:
                self._set(key, str(getattr(self, key)))
        self._set("time", "none" if self.time is None else str(self.time))
        self._set("lags", _lags(self.lags))
        self._check_split()
        self._check_reading()
        self._check_source()

    def _set(self, key: str, value: object) -> None:
        object.__setattr__(self, key, value)

    def _check_split(self) -> None:
        for key in ("holdout", "validation"):
            share = getattr(self, key)
            if isinstance(share, bool) or not isinstance(share, int | float) or not 0 <= share < 1:
                raise BadInput(f"problem.{key} is a share of the rows, at least 0 and below 1, not {share!r}.")
            self._set(key, float(share))
        if self.holdout + self.validation >= 1:
            raise BadInput("problem.holdout and problem.validation together must be below 1, to leave training rows.")
        _require("split", self.split, ("auto", "random", "last"))
        if self.rows is not None and (type(self.rows) is not int or self.rows < 2):
            raise BadInput(f"problem.rows must be a whole number, at least 2, or null for all, not {self.rows!r}.")

    def _check_reading(self) -> None:
        self._set("decimal", {".": "point", ",": "comma"}.get(str(self.decimal), self.decimal))
        if self.decimal is not None:
            _require("decimal", self.decimal, ("point", "comma"))
        if self.dates is not None:
            _require("dates", self.dates, ("dmy", "mdy", "ymd"))
        if self.separator is not None:
            named = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
            if len(self.separator) != 1 or self.separator in '"\r\n':
                _require("separator", self.separator, tuple(named))
                self._set("separator", named[self.separator])
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
            except LookupError:
                raise BadInput(f"problem.encoding={self.encoding} is unknown. Examples: utf-8, cp1252.") from None

    def _check_source(self) -> None:
        if self.name in SUITE:
            for key in ("path", "sheet", "separator", "decimal", "dates", "encoding"):
                if getattr(self, key) is not None:
                    raise BadInput(
                        f"problem.{key} is for your own data, but {self.name} is built in. Add problem=file."
                    )


def _names(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)


def _lags(value: object) -> tuple[int, ...]:
    if value is None:
        return ()
    if type(value) is int and 0 <= value <= MAX_LAG:
        return tuple(range(1, value + 1))
    if isinstance(value, list | tuple) and all(type(lag) is int and 1 <= lag <= MAX_LAG for lag in value):
        return tuple(sorted(set(value)))
    raise BadInput(f"problem.lags must be a count such as 3 or a list such as [1,12], up to {MAX_LAG}, not {value!r}.")


def _require(key: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise BadInput(f"problem.{key} must be one of {', '.join(choices)}, not {value!r}.")
