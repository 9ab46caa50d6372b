"""What an exported model runs. It is copied into the model with the two files that it imports."""

import json
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Relative, because the copy belongs to a package of another name.
from .dates import Clock
from .encoding import (
    GAP_LEVELS,
    NO_NUMBER,
    NO_VALUE,
    Feature,
    Windows,
    bases,
    decode,
    earlier,
    encode,
    is_code,
    label,
    last_rows,
    level_numbers,
    levels_of,
)

Array = NDArray[np.float64]
Integers = NDArray[np.int64]
Layer = tuple[Array, str]  # a row for each unit, bias first, and the activation
_MOST_NAMED = 20  # new values of one category

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "logistic": lambda sums: (1 + np.tanh(sums / 2)) / 2,
    "relu": lambda sums: np.maximum(sums, 0),
    "linear": lambda sums: sums,
    "softmax": lambda sums: np.exp(sums - np.logaddexp.reduce(sums, axis=1, keepdims=True)),
}


def probability_columns(outputs: Sequence[Feature]) -> list[str]:
    return [f"P({each.column}={each.level})" for each in outputs]


@dataclass(frozen=True)
class Predictor:
    inputs: list[Feature]
    outputs: list[Feature]
    clock: Clock | None
    dated: list[Clock]
    networks: list[list[Layer]]  # their outputs are averaged
    missing: list[str]  # more spellings of a gap

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """A row for each given row and a column for each target, missing where a lag or an unfilled input is.

        A softmax output adds a column for the probability of each class.
        """
        if horizon := (params or {}).get("horizon"):
            return self.forecast(model_input, horizon)
        frame, periods, _ = self._arranged(model_input)
        predictions = self._predict(frame, periods)
        lags = {each.lag for each in self.inputs} - {0}
        targets = [name for name in predictions if name in frame]
        if any(each.carry for each in self.inputs):
            # The rows after the last known target are forecasts, as far as they follow each other.
            for last in np.flatnonzero(frame[targets].notna().all(axis=1))[-1:]:
                predictions.iloc[last + 1 :] = np.nan
                if count := int((periods[last + 1 :] - periods[last] == np.arange(1, len(frame) - last)).sum()):
                    predictions.iloc[last + 1 : last + 1 + count] = self.continued(
                        frame, periods, periods[[last]], count
                    )
        elif lags and targets:
            # A target that is not known yet is replaced by its forecast, for the rows that lag it.
            sources = np.array([earlier(periods, lag) for lag in lags])
            unknown = np.append(frame[targets].isna().any(axis=1), False)
            for row in np.flatnonzero(unknown[sources].any(axis=0)):
                window = np.sort(np.append(sources[:, row], row))
                if window[0] >= 0:
                    history = frame.iloc[window].fillna(predictions.iloc[window][targets])
                    predictions.iloc[row] = self._predict(history, periods[window]).iloc[-1]
        if lags and len(frame) and predictions.isna().to_numpy().all():
            warnings.warn(f"No row has all its inputs and the {self.reach} periods before it.", stacklevel=2)
        return predictions.reindex(range(len(model_input))).set_axis(model_input.index)

    @property
    def reach(self) -> int:
        """How many earlier periods a row needs."""
        return max(each.reach for each in (*self.inputs, *self.outputs))

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(each.column for each in self.outputs))

    @property
    def known_inputs(self) -> list[str]:
        """The columns whose values a forecast needs for the periods to come."""
        return list(dict.fromkeys(each.column for each in self.inputs if each.column not in self.targets))

    @property
    def required_inputs(self) -> list[str]:
        """The known ones, but for a category that has been learnt with gaps, such as the names of holidays."""
        gappy = {each.column for each in self.inputs if each.flag or each.level in GAP_LEVELS}
        return [name for name in self.known_inputs if not (name in gappy and levels_of(self.inputs, name))]

    def forecast(self, history: pd.DataFrame, horizon: int) -> pd.DataFrame:
        """The periods after the last row that has its targets. Any rows after that give their other inputs."""
        if not self.reach or horizon < 1:
            raise ValueError("A forecast needs a model with lags, and a horizon of at least 1.")
        frame, periods, times = self._arranged(history)
        known = np.flatnonzero(frame[self.targets].notna().all(axis=1))
        if not len(known) or periods[known[-1]] - periods[known[0]] < self.reach - 1:
            raise ValueError(f"A forecast needs the last {self.reach} periods.")
        last = known[-1]
        if (recent := (periods[known] > periods[last] - self.reach).sum()) < self.reach / 2:
            warnings.warn(f"The history has values for only {recent} of its last {self.reach} periods.", stacklevel=2)
        given = periods[frame[self.required_inputs].notna().all(axis=1).to_numpy()]
        if self.known_inputs and not np.isin(periods[last] + 1 + np.arange(horizon), given).all():
            raise ValueError(f"Add a row with {', '.join(self.known_inputs)} for each of the next {horizon} periods.")
        return self.continued(frame, periods, periods[[last]], horizon).set_axis(
            self.following(times[: last + 1], horizon)
        )

    def following(self, times: Array, horizon: int) -> pd.Index:
        """Without a clock, times are the rows' numbers."""
        if self.clock:
            return self.clock.following(times, horizon)
        return pd.Index(int(times[-1]) + 1 + np.arange(horizon), name="row")

    def continued(self, frame: pd.DataFrame, periods: Integers, origins: Integers, horizon: int) -> pd.DataFrame:
        """For each origin in turn, a row for each period after it. No target later than the origin is looked at."""
        reach, targets = max(each.longest_reach for each in (*self.inputs, *self.outputs)), self.targets
        wanted = (origins[:, None] + np.arange(1 - reach, horizon + 1)).ravel()
        table = frame[[*self.known_inputs, *targets]].set_axis(periods)
        grid = table.reindex(wanted)
        if any(each.carry for each in self.inputs):
            held = {each.column for each in (*self.inputs, *self.outputs) if each.hold or each.fill is None}
            grid = table.apply(lambda own: own.ffill() if own.name in held else own).reindex(wanted, method="ffill")
        grid, has_begun = grid.reset_index(drop=True), wanted >= periods[0]
        positions, steps = np.arange(len(grid)).reshape(len(origins), -1), []
        for step in range(horizon):
            window, now = positions[:, step : step + reach + 1], positions[:, step + reach]
            steps.append(self._predict(grid.iloc[window.ravel()], window.ravel(), has_begun[window]))
            grid.loc[now, targets] = steps[-1][targets]
        return pd.concat(steps).sort_index().reset_index(drop=True)

    def _arranged(self, model_input: pd.DataFrame) -> tuple[pd.DataFrame, Integers, Array]:
        """The rows that are periods, oldest first, with their periods and times."""
        frame = self.columns(model_input.reset_index(drop=True))
        periods, times = np.arange(len(frame)), np.arange(len(frame), dtype=np.float64)
        if self.clock:
            times = self.clock.times(model_input)
            dates = model_input[self.clock.columns[0]]
            dated = np.flatnonzero(dates.notna() & ~_spells(dates, NO_NUMBER))  # training leaves out the others too
            frame, times = frame.iloc[dated], times[dated]
            if np.isnan(times).any() or len(np.unique(times)) < len(times):
                raise ValueError(f"Each row needs a readable {self.clock.columns[0]} that no other row has.")
            frame, times = frame.iloc[np.argsort(times)], np.sort(times)
            known = frame.filter([each.column for each in self.outputs]).notna().all(axis=1).to_numpy()
            is_open = ~self.clock.holidays(times, known)
            frame, periods, times = frame[is_open], self.clock.periods(times[is_open]), times[is_open]
        return frame, periods, times

    def scaled_outputs(self, x: Array) -> Array:
        """The networks' mean, for scaled inputs."""
        return np.asarray(sum(_forward(layers, x) for layers in self.networks) / len(self.networks))

    def columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Those that the network needs, as in the table that it was trained on."""
        dated = {clock.columns[0]: clock for clock in self.dated}
        columns = {}
        for name in dict.fromkeys(each.column for each in self.inputs):
            values = frame[name].mask(is_code(frame[name], self.missing))
            if name in dated:
                columns[name] = pd.Series(dated[name].times(frame))
            elif levels := levels_of(self.inputs, name):
                columns[name] = _category(values.astype(object), levels)
            else:
                columns[name] = (numbers := _numbers(values)).mask(is_code(numbers, self.missing))
        return pd.DataFrame(columns)

    def _predict(self, frame: pd.DataFrame, periods: Integers, windows: Windows = None) -> pd.DataFrame:
        values = self.scaled_outputs(encode(self.inputs, frame, periods, windows))
        index = frame.index[last_rows(windows)]
        if self.outputs[0].level is None:
            base = bases(self.outputs, frame, periods, windows) if self.outputs[0].carry else None
            return pd.DataFrame(decode(self.outputs, values, base), index, self.targets)
        classes = np.array([each.level for each in self.outputs], dtype=object)[values.argmax(axis=1)]
        classes[np.isnan(values).any(axis=1)] = None
        chosen = pd.DataFrame({self.outputs[0].column: classes}, index=index, dtype=object)
        if self.networks[0][-1][1] != "softmax":
            return chosen
        return chosen.join(pd.DataFrame(values, index, probability_columns(self.outputs)))


def _forward(layers: list[Layer], values: Array) -> Array:
    for weights, activation in layers:
        with np.errstate(invalid="ignore"):  # a missing input stays missing
            values = _ACTIVATIONS[activation](weights[:, 0] + values @ weights[:, 1:].T)
    return values


def _category(values: pd.Series, levels: list[str]) -> pd.Series:
    is_new = level_numbers(values, levels) == -1
    is_gap = is_new & _spells(values, f"{NO_VALUE}|na")
    if new := [repr(label(each)) for each in values[is_new & ~is_gap].unique()]:
        named = ", ".join(new[:_MOST_NAMED]) + (f" and {len(new) - _MOST_NAMED:,} more" if new[_MOST_NAMED:] else "")
        verbs = "are new, and count" if new[1:] else "is new, and counts"
        warnings.warn(f"{values.name} {named} {verbs} as the average one.", stacklevel=2)
    return values.mask(is_gap)


def _numbers(values: pd.Series) -> pd.Series:
    try:
        numbers = values.mask(_spells(values, NO_NUMBER)).astype("Float64").astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The column {values.name} must hold numbers: {error}") from None
    if np.isinf(numbers).any():
        raise ValueError(f"The column {values.name} holds an infinite value.")
    return numbers


def _spells(values: pd.Series, pattern: str) -> NDArray[np.bool_]:
    cells = [] if values.dtype.kind in "iuf" else values.unique()
    found = [cell for cell in cells if isinstance(cell, str) and re.fullmatch(pattern, cell.strip(), re.IGNORECASE)]
    return np.asarray(values.isin(found), dtype=bool)


def _load_pyfunc(path: str) -> Predictor:
    """MLflow calls this by name."""
    return from_json(Path(path).read_bytes())


def from_json(text: bytes) -> Predictor:
    saved = json.loads(text)
    return Predictor(
        [Feature(**each) for each in saved["inputs"]],
        [Feature(**each) for each in saved["outputs"]],
        Clock(**saved["clock"]) if saved["clock"] else None,
        [Clock(**each) for each in saved["dated"]],
        [[(np.array(weights), activation) for weights, activation in layers] for layers in saved["networks"]],
        saved["missing"],
    )
