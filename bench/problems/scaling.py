"""Choose the network's inputs and outputs, and their scaling, from the training rows alone."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bench.errors import BadInput
from bench.phrases import listed
from bench.problems.dataset import MAX_CELLS, MAX_COLUMNS, MAX_LEVELS, Dataset
from bench.problems.encoding import GAP_LEVELS, Feature, encode
from bench.problems.memory import Memory
from bench.problems.split import Positions
from mlp import Array


def fit_outputs(data: Dataset, periods: Positions, training: Positions, memory: Memory | None) -> tuple[Feature, ...]:
    """Standardised numbers, or an unscaled 0 or 1 for each class."""
    outputs: list[Feature] = []
    for name in data.targets:
        is_category, values = data.is_category(name), data.frame[name].iloc[training].to_numpy()
        if is_category and len(data.targets) > 1:
            raise BadInput(f"{name} is a category, and a category must be the only problem.target.")
        if len(set(values)) < 2 if is_category else _is_constant(values):
            raise BadInput(f"The target {name} is constant on the training rows, so there is nothing to learn.")
        if not is_category and not 1e-100 < np.abs(values).max() < 1e100:
            raise BadInput(f"The target {name} is too large or small to square. Give it in units nearer to 1.")
        if memory and not is_category:
            feature = replace(memory.feature(Feature(name), data, training), never_negative=bool(values.min() >= 0))
            outputs.append(_of_forecast(feature, encode([feature], data.frame, periods)[training, 0]))
        else:
            outputs += _features(data, name, 0, training) if is_category else [_standardised(Feature(name), values)]
    return tuple(outputs)


def fit_inputs(
    data: Dataset,
    columns: list[tuple[str, int]],
    periods: NDArray[np.int64],
    training: Positions,
    memory: Memory | None,
    *,
    fill: bool,
) -> tuple[Feature, ...]:
    """Standardised numbers, centred one-hot categories and flags for gaps, for each column and lag that varies."""
    plain = [each for name, lag in columns for each in _features(data, name, lag, training)]
    filled = set(data.inputs if fill else ())
    held = {name for name in filled if memory and _moves_slowly(data, name, training)}
    flagged = filled - held - {each.column for each in plain if each.level in GAP_LEVELS}
    gappy = data.frame.isna().any()
    plain += [Feature(name, lag, fill=1.0, flag=True) for name, lag in columns if name in flagged and gappy[name]]
    if len(plain) > MAX_COLUMNS or len(plain) * len(data.frame) > MAX_CELLS:
        raise BadInput(
            f"Categories and lags make {len(plain):,} inputs for {len(data.frame):,} rows. The limits are "
            f"{MAX_COLUMNS:,} inputs and {MAX_CELLS:,} cells. Use fewer problem.inputs or problem.lags."
        )
    fitted = []
    if memory:
        plain = [memory.feature(each, data, training) for each in plain]
        for at, each in enumerate(plain):  # gaps are filled before differences are taken
            if each.column in filled and not each.flag:
                own, hold = data.frame[each.column].iloc[training].dropna(), each.column in held
                usual = 0.0 if each.level is not None else own.iloc[0] if hold else own.mean()
                plain[at] = replace(each, fill=float(usual), hold=hold)
    for feature, whole in zip(plain, encode(plain, data.frame, periods).T, strict=True):
        values = whole[training]
        gaps = np.isnan(values)
        if feature.level is not None:  # a gap is a value of its own, and so none of the others
            values = np.nan_to_num(values)
        known = values[~np.isnan(values)]
        is_past = memory is not None and feature.column in data.targets and feature.level is None
        if not len(known) or (_is_constant(known) and not is_past):
            continue
        scaled = (_of_forecast if is_past else _standardised)(feature, known)
        if is_past:
            margin = np.ptp(known) * (0.5 if feature.differences else 2)
            scaled = replace(scaled, low=float(known.min() - margin), high=float(known.max() + margin))
        if feature.level is not None or feature.flag:  # dividing by the spread would blow up a rare one
            scaled = replace(scaled, scale=1.0)
        if feature.column in filled and not feature.flag and not memory:
            scaled = replace(scaled, fill=0.0 if feature.level is not None and gaps.any() else scaled.offset)
        start = np.nan_to_num(np.round((values[:64] - scaled.offset) / scaled.scale, 6)).tolist()
        fitted.append(((start, values.tobytes() if feature.flag else b""), scaled))
    if not fitted:
        raise BadInput(f"No input varies on the training rows: {listed(dict(columns))}.")
    # Ordered by content, so that renaming or rearranging a file's columns gives the same runs.
    return tuple(feature for _, feature in sorted(fitted, key=lambda pair: pair[0]))


def _features(data: Dataset, name: str, lag: int, training: Positions) -> list[Feature]:
    if not data.is_category(name):
        return [Feature(name, lag)]
    levels = sorted(data.frame[name].iloc[training].dropna().unique(), key=lambda level: (level.casefold(), level))
    if len(levels) > MAX_LEVELS:
        raise BadInput(f"{name} has {len(levels):,} different values, and the limit for a category is {MAX_LEVELS}.")
    return [Feature(name, lag, level) for level in levels]


def _moves_slowly(data: Dataset, name: str, training: Positions) -> bool:
    """Whether it is a number that the value before tells better than the mean does."""
    values = data.frame[name].iloc[training].dropna()
    return not data.is_category(name) and bool(values.diff().abs().mean() < (values - values.mean()).abs().mean())


def _is_constant(values: Array) -> bool:
    """Whether they differ by rounding at most, whatever their units."""
    return bool(values.max() / 2 - values.min() / 2 <= 8 * np.finfo(float).eps * np.abs(values).max())


def _of_forecast(feature: Feature, values: Array) -> Feature:
    """The changes of a straight line are constant, and are forecast all the same."""
    scaled = _standardised(feature, values)
    return replace(scaled, scale=max(scaled.scale, 1e-6 * abs(scaled.offset)) or 1e-9)


def _standardised(feature: Feature, values: Array) -> Feature:
    # A power of two changes no digit, and keeps the squares of tiny and huge values in range.
    unit = 2.0 ** (int(np.frexp(np.abs(values).max())[1]) - 1)
    near_one = values / unit
    return replace(feature, offset=float(near_one.mean() * unit), scale=float(near_one.std() * unit))
