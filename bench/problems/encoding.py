"""From named columns to a network's inputs, and from its outputs back.

Exported models carry a copy of this file, so it imports nothing from the rest of the project.
"""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# A gap in any column, whatever its letter case. NO_NUMBER adds those that could be real values of a category.
NO_VALUE = r"|n/a|n\.a\.?|nan|nat|null|<na>|\?|\\n|#(?:n/a|nv|div/0!|value!|ref!|num!|name\?|null!)"
NO_NUMBER = rf"{NO_VALUE}|na|none|nil|missing|unknown|n\.d\.?|[-–—.…:*]+|#[^ !?]+[!?]"
# Values of a category that pandas reads as gaps. An exported model cannot tell the two apart, so training does not.
GAP_LEVELS = ("NA", "None")
# A season is compared with the mean of the earlier ones, the latest first. One alone would pass all its noise on.
SEASON_WEIGHTS = np.array([0.7**each for each in range(6)])
DRIFT_WEIGHTS = np.array([0.85**each for each in range(8)])  # of the changes over the latest spans, likewise

# Separate histories, one after another in a frame. A row for each tells which of its periods the series had begun by.
Windows = NDArray[np.bool_] | None


@dataclass(frozen=True)
class Feature:
    """One input or output of the network: (value - offset) / scale."""

    column: str
    lag: int = 0
    level: str | None = None  # of a category: the value is 1 for this level and 0 for the others
    offset: float = 0.0
    scale: float = 1.0
    fill: float | None = None  # the value for a gap. None: the row gets no prediction
    flag: bool = False  # the value is 0 wherever the column has one, so it tells the gaps from the rest
    # For forecasts. In this order, before the scaling:
    hold: bool = False  # a gap takes the latest value before it, and `fill` only if there is none
    log_floor: float | None = None  # the logarithm is taken, and this stands in for a value that has none
    differences: tuple[int, ...] = ()  # one after the other, each over this many periods; see `season`
    drift_span: int = 0  # a difference over one period loses the steady part of its mean over spans of this length
    carry: bool = False  # an earlier period without a value takes the latest before it
    low: float | None = None  # limits of an input, so that forecasts that feed on each other cannot explode
    high: float | None = None
    never_negative: bool = False  # of an output, in the data's units

    @property
    def reach(self) -> int:
        """How many earlier periods it needs."""
        return self.lag + max(sum(self.differences), self.drift_span and 1 + self.drift_span)

    @property
    def season(self) -> int:
        """The span of the last difference if it is above 1, or else 0. That difference uses SEASON_WEIGHTS."""
        return self.differences[-1] if max(self.differences, default=0) > 1 else 0

    @property
    def longest_reach(self) -> int:
        """How many earlier periods it uses if they are there."""
        return self.reach + max(self.season * (len(SEASON_WEIGHTS) - 1), self.drift_span * (len(DRIFT_WEIGHTS) - 1))


def fold(text: str) -> str:
    """The same for spellings that differ only in letter case, spacing, a final full stop or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def label(value: object) -> str:
    """A category's value as text. The number 3 is "3" whether or not it was held as a float."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def is_code(values: pd.Series, codes: Sequence[str]) -> NDArray[np.bool_]:
    """Which cells hold one of `problem.missing`, as the same number or the same text."""
    numbers = pd.to_numeric(pd.Series(codes, dtype=object), errors="coerce").dropna()
    if not codes or values.dtype.kind in "iuf":
        return np.asarray(values.isin(numbers), dtype=bool)
    spellings = {*codes, *map(label, numbers)}
    positions, distinct = pd.factorize(values)
    return np.asarray(np.take([*(label(each) in spellings for each in distinct), False], positions))


def level_numbers(values: pd.Series, levels: Sequence[str]) -> NDArray[np.int64]:
    """Each value's position among the levels: -1 if it is none of them, and -2 if it is missing."""
    known: dict[object, int] = {fold(level): number for number, level in enumerate(levels)}
    # pandas reads the postcode 01234 as the number 1234.
    known |= {value: number for number, value in enumerate(pd.to_numeric(list(levels), errors="coerce"))}
    exact = {level: number for number, level in enumerate(levels)}
    codes, distinct = pd.factorize(values)
    numbers = [exact.get(label(each), known.get(fold(label(each)), known.get(each, -1))) for each in distinct]
    gap = next((exact[level] for level in GAP_LEVELS if level in exact), -2)
    return np.asarray(np.take([*numbers, gap], codes), dtype=np.int64)


def levels_of(features: Sequence[Feature], column: str) -> list[str]:
    return sorted({each.level for each in features if each.column == column and each.level is not None})


def earlier(periods: NDArray[np.int64], lag: int) -> NDArray[np.int64]:
    """For each row, the row that is `lag` periods before it, or -1. The periods rise."""
    found = np.searchsorted(periods, periods - lag)
    return np.where(periods[found] == periods - lag, found, -1)


def encode(
    features: Sequence[Feature], frame: pd.DataFrame, periods: NDArray[np.int64], windows: Windows = None
) -> NDArray[np.float64]:
    """A row for each of the frame's, with NaN for a gap that has no fill, and for a period that has no row.

    An unknown level of a category gets 0 in all its features, which for an input is the training rows' average.
    Of `windows`, only the last rows are encoded.
    """
    matrix = np.empty((len(periods[last_rows(windows)]), len(features)), order="F")
    for position, (feature, terms) in enumerate(zip(features, _terms(features, frame, periods, windows), strict=True)):
        values = sum(terms[1:], terms[0])
        if feature.low is not None:
            values = np.clip(values, feature.low, feature.high)
        matrix[:, position] = (values - feature.offset) / feature.scale
    return matrix


def last_rows(windows: Windows) -> slice:
    """Of each window, or all rows if there are no windows."""
    return slice(None) if windows is None else slice(windows.shape[1] - 1, None, windows.shape[1])


def bases(
    outputs: Sequence[Feature], frame: pd.DataFrame, periods: NDArray[np.int64], windows: Windows = None
) -> NDArray[np.float64]:
    """For each row and output, what the earlier periods add to a difference."""
    return np.column_stack([-sum(rest, np.zeros(len(own))) for own, *rest in _terms(outputs, frame, periods, windows)])


def decode(
    outputs: Sequence[Feature], scaled: NDArray[np.float64], base: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    """A network's outputs in the data's own units."""
    with np.errstate(all="ignore"):
        values = scaled * np.array([each.scale for each in outputs]) + np.array([each.offset for each in outputs])
        if base is not None:
            values = np.where([each.log_floor is not None for each in outputs], np.exp(values + base), values + base)
            values = np.maximum(values, [0 if each.never_negative else -np.inf for each in outputs])
    return np.asarray(values)


def _terms(
    features: Sequence[Feature], frame: pd.DataFrame, periods: NDArray[np.int64], windows: Windows
) -> Iterator[list[NDArray[np.float64]]]:
    """For each feature, the columns that add up to its unscaled value. Differences have several."""
    rows = last_rows(windows)

    def carried(values: NDArray[np.float64]) -> NDArray[np.float64]:
        if windows is not None:  # they come with this done, and one must not fill the next
            return values
        return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]

    @cache
    def source(lag: int, carry: bool) -> NDArray[np.int64]:
        return np.searchsorted(periods, periods[rows] - lag, "right") - 1 if carry else earlier(periods, lag)[rows]

    levels = {name: levels_of(features, name) for name in {each.column for each in features if each.level is not None}}
    numbers = {name: level_numbers(frame[name], known) for name, known in levels.items()}
    for feature in features:
        if feature.flag:
            values = np.where(frame[feature.column].isna(), np.nan, 0.0)
        elif feature.level is None:
            values = frame[feature.column].to_numpy(dtype=np.float64)
        else:
            number = numbers[feature.column]
            values = (number == levels[feature.column].index(feature.level)).astype(np.float64)
            values[number == -1] = feature.offset
            values[number == -2] = np.nan
        if feature.hold:
            values = carried(values)
        if feature.fill is not None:
            values = np.where(np.isnan(values), feature.fill, values)
        if windows is not None:  # what came before the series is no gap to fill
            values = np.where(windows.ravel(), values, np.nan)
        if feature.log_floor is not None:
            values = np.log(np.where(values <= 0, feature.log_floor, values))
        past = np.append(carried(values) if feature.carry else values, np.nan)

        def before(lag: int) -> NDArray[np.float64]:
            return past[source(lag, feature.carry)] if lag else values[rows]  # noqa: B023 (called at once)

        yield _differenced(feature, before)


def _differenced(feature: Feature, before: Callable[[int], NDArray[np.float64]]) -> list[NDArray[np.float64]]:
    """`before` gives the column's values so many periods earlier."""
    signs = [(feature.lag, 1)]
    for span in feature.differences[: -1 if feature.season else None]:
        signs += [(lag + span, -sign) for lag, sign in signs]
    terms = [sign * before(lag) for lag, sign in signs]
    if feature.season:
        backs = [feature.season * (1 + each) for each in range(len(SEASON_WEIGHTS))]
        seasons = [sum(sign * before(lag + back) for lag, sign in signs) for back in backs]
        terms.append(-weighted_mean(np.array(seasons), SEASON_WEIGHTS))
    if span := feature.drift_span:
        ends = [before(feature.lag + 1 + span * each) for each in range(len(DRIFT_WEIGHTS) + 1)]
        drifts = -np.diff(ends, axis=0) / span
        terms.append(-steady_part(weighted_mean(drifts, DRIFT_WEIGHTS), weighted_mean(drifts**2, DRIFT_WEIGHTS)))
        if feature.season:  # the earlier seasons' changes had the drift of their own time in them
            terms.append(weighted_mean(drifts[: len(SEASON_WEIGHTS)], SEASON_WEIGHTS))
    return terms


def weighted_mean(values: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of a row for each weight, as far as they are known."""
    known = weights[:, None] * ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(known * values, axis=0) / known.sum(axis=0))


def steady_part(mean: NDArray[np.float64], square: NDArray[np.float64]) -> NDArray[np.float64]:
    """A mean times its share of the mean square: all of it if the values agree, and little if they scatter.

    A forecast adds up its changes, so a mean that is only chance would lead it further astray with each period.
    """
    return np.asarray(mean * np.divide(mean**2, square, out=np.zeros_like(mean), where=square > 0))
