"""What a forecast is made from: lags, differences and logarithms, chosen from the training rows alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bench.errors import BadInput
from bench.phrases import count, listed
from bench.problems.dataset import Dataset, lines, setting
from bench.problems.encoding import SEASON_WEIGHTS, Feature, weighted_mean
from bench.problems.spec import ProblemSpec
from bench.problems.split import Positions

_LONG_SEASON = 24  # of a longer one, only the ends are lags
_LAGS_WITHOUT_SEASON = 8
_LAGS_OF_CHANGES = 12  # differences have taken out the pattern of a season, if there is one
_SHORTEST_DRIFT_SPAN = 3  # over less, noise hides a drift
_FEWEST_PAIRS = 6  # of steps a season apart, to tell a pattern by
# A level that is wrongly trusted costs far more than a needless difference. So it must prove itself, in squared error,
# over this many stretches: seasons, or so many periods.
_CLEARLY_LESS, _STRETCHES, _STRETCH = 0.8, 12, 8
_DAY, _WEEK = 24, 168  # in hours


@dataclass(frozen=True)
class Memory:
    """How a series' past becomes inputs. It is the same for every fold."""

    lags: tuple[int, ...]
    differences: tuple[int, ...]  # one after the other, each over this many periods
    logged: tuple[str, ...]  # the targets whose logarithms are taken
    drift_span: int = 0  # as in a Feature

    @property
    def reach(self) -> int:
        return self._differenced(Feature("", max(self.lags, default=1))).reach

    def feature(self, plain: Feature, data: Dataset, training: Positions) -> Feature:
        """A target's class is taken as it is."""
        is_class = plain.level is not None and plain.column in data.targets
        feature = replace(plain, carry=True)
        if plain.column in self.logged:  # later rows than those that it was chosen on may have no logarithm
            values = data.frame[plain.column].iloc[training]
            feature = replace(feature, log_floor=float(values[values > 0].min()) / 2)
        return feature if is_class else self._differenced(feature)

    def _differenced(self, feature: Feature) -> Feature:
        return replace(feature, differences=self.differences, drift_span=self.drift_span)


def chosen_memory(data: Dataset, spec: ProblemSpec, periods: Positions, season: int, training: Positions) -> Memory:
    """What the settings leave to `auto` is chosen."""
    numbers = [name for name in data.targets if not data.is_category(name)]
    history = data.frame[numbers].iloc[training].set_axis(periods[training])
    if not numbers and (spec.logarithm is True or spec.differences not in ("auto", ())):
        raise BadInput(f"problem.differences and problem.logarithm need numbers, but {data.targets[0]} is a category.")
    if spec.logarithm is True and (others := [name for name in numbers if history[name].min() <= 0]):
        raise BadInput(f"problem.logarithm=true needs values above 0, but {listed(others)} has others.")
    logged = [name for name in numbers if spec.logarithm is True or (spec.logarithm and _suits_logs(history[name]))]
    history[logged] = np.log(history[logged])
    if spec.differences == "auto":
        differences = max((_differences(history[name], season) for name in numbers), key=sum, default=())
    else:
        differences = spec.differences
    # The effects of inputs would pass for scatter in the drift, and so a steady trend would be lost.
    span = 0 if data.inputs else _drift_span(season, differences, len(training))
    memory = Memory((), differences, tuple(logged), span)
    rows = len(training) + 1 - memory.reach
    return replace(memory, lags=_lags(season, differences, rows) if spec.lags == "auto" else spec.lags)


def _drift_span(season: int, differences: tuple[int, ...], rows: int) -> int:
    """A season, so that its pattern cancels, as far as the rows allow. Only changes over one period have a drift."""
    if differences == (1,):
        return min(max(season, _SHORTEST_DRIFT_SPAN), rows // 4)
    return Feature("", differences=differences).season if differences[:-1] == (1,) else 0


def _suits_logs(values: pd.Series) -> bool:
    """Positive, and with steps that are likelier as shares than as amounts: the comparison of Box and Cox."""
    if values.min() <= 0 or len(values) < 3:
        return False
    logs = np.log(values.to_numpy())
    return bool(np.diff(logs).std() * np.exp(logs[1:].mean()) <= 1.05 * np.diff(values).std())


def _differences(values: pd.Series, season: int) -> tuple[int, ...]:
    """Over a season if its pattern repeats, and over a period unless the series clearly returns to its level."""
    steps = values - _back(values, 1)
    steps -= steps.rolling(season + 1, center=True, min_periods=1).mean()  # or a drift that lasts would seem a pattern
    if season == _DAY and len(values) >= 3 * _WEEK:
        season = min((_DAY, _WEEK), key=lambda span: float((steps - _usual(steps, span)).var()))
    pairs = pd.concat([steps, _usual(steps, season)], axis=1).dropna()
    can_tell = season > 1 and len(pairs) >= _FEWEST_PAIRS and pairs.std().min() > 1e-9 * values.std()
    longest = len(values) // _STRETCHES
    if can_tell and pairs.corr().to_numpy()[0, 1] > max(0.2, 1.65 / np.sqrt(len(pairs))):  # clear, and beyond luck
        return (season,) if season <= longest and _returns(values, _usual(values, season), season) else (1, season)
    return () if _returns(values, values.mean(), int(np.clip(longest, 1, max(season, _STRETCH)))) else (1,)


def _returns(values: pd.Series, level: pd.Series | float, stretch: int) -> bool:
    """Whether the level tells a value clearly better than the value a stretch before it does."""
    return bool(((values - level) ** 2).mean() < _CLEARLY_LESS * ((values - _back(values, stretch)) ** 2).mean())


def _back(values: pd.Series, lag: int) -> pd.Series:
    return values.set_axis(values.index + lag).reindex(values.index)


def _usual(values: pd.Series, season: int) -> pd.Series:
    seasons = [_back(values, season * (1 + each)) for each in range(len(SEASON_WEIGHTS))]
    return pd.Series(weighted_mean(np.array(seasons), SEASON_WEIGHTS), values.index)


def _lags(season: int, differences: tuple[int, ...], rows: int) -> tuple[int, ...]:
    """The latest few, or up to two seasons and a period, as far as that leaves most rows to learn from."""
    if differences:
        return tuple(range(1, 1 + int(np.clip(rows // 8, 1, _LAGS_OF_CHANGES))))
    ends = [each * season + 1 for each in (2, 1) if season > 1 and each * season + 1 <= rows / (1 + each)]
    longest = ends[0] if ends else int(np.clip(rows // 8, 1, _LAGS_WITHOUT_SEASON))
    return tuple(lag for lag in range(1, longest + 1) if season <= _LONG_SEASON or lag <= 8 or (lag + 1) % season <= 2)


def memory_notes(memory: Memory, data: Dataset, spec: ProblemSpec, unknown: tuple[str, ...]) -> Iterator[str]:
    lags, differences = memory.lags, memory.differences
    typed = str(len(lags)) if lags[-1] == len(lags) else f"[{','.join(map(str, lags))}]"
    values = {
        "lags": typed,
        "differences": f"[{','.join(map(str, differences))}]",
        "logarithm": f"true for {listed(memory.logged)}" if memory.logged else "false",
    }
    season = Feature("", differences=differences).season
    spans = ", and then over ".join(count(each, "period") for each in differences[: -1 if season else None])
    learnt = (f"the change over {spans}" if spans else "the level") + " of the logarithm" * bool(memory.logged)
    removed = [f"its mean at that point of the latest seasons of {season} periods"] * bool(season)
    removed += ["the steady part of its recent drift"] * bool(memory.drift_span)
    less = f", less {listed(removed)}" if removed else ""
    yield f"The network learns {learnt}{less}; errors are in the data's own units."
    if chosen := [f"problem.{key}={value}" for key, value in values.items() if getattr(spec, key) == "auto"]:
        yield f"Chosen from the training rows: {listed(chosen)}. Set any of them to choose otherwise."
    for name in memory.logged:
        if len(rows := data.frame.index[data.frame[name] <= 0]):
            yield (
                f"{name} has no logarithm on {lines(rows)}, after the training rows, and counts there as half its "
                "least positive value. To forecast values of 0 or less, add problem.logarithm=false."
            )
    if unknown:
        yield (
            f"Not an input, being unknown when a forecast is made: {listed(unknown)}. Name those that you will know, "
            f"as in {setting('inputs', unknown[0])}, or add problem.lags=0 to predict each row from its own inputs."
        )
