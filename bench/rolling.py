"""Forecasts from origins in the past: how far off they were, and the intervals that follow."""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.problems.encoding import Feature
from bench.problems.naive import LAST_SEASON, LAST_VALUE
from bench.problems.preparation import SplitTable
from bench.recipe import Fit
from bench.records import ErrorsAhead
from mlp import Array

COVERAGE = 0.9
_ORIGINS = 40  # for each model, at the most


class Rolled(NamedTuple):
    """Forecasts by models that had not learnt from their rows, as (origin, periods ahead, target). NaN if unknown."""

    actual: Array
    network: Array
    last_value: Array
    last_season: Array


def is_rolled(table: SplitTable) -> bool:
    """Whether its numbers are forecast from their past, and judged on later rows."""
    return bool(table.lagged) and table.rows.kind == "last" and not table.data.is_category(table.data.targets[0])


def _season(table: SplitTable) -> int:
    return table.calendar[1] if table.calendar else 1


def usual_horizon(table: SplitTable) -> int:
    """Whole seasons, and at least eight periods."""
    return min(_season(table) * -(-8 // _season(table)), 60)


def rolled(table: SplitTable, fits: Sequence[Fit], horizon: int) -> Rolled:
    """From origins in the validation or else held-out rows of each fit, which was trained on those before them."""
    frame, periods, season = table.data.frame, table.periods, _season(table)
    values, ahead = frame[list(table.data.targets)].set_axis(periods), np.arange(1, horizon + 1)

    def parts() -> Iterator[tuple[Array, ...]]:
        for fit in fits:
            block, _ = fit.judged
            origins = periods[block[:: len(block) // _ORIGINS + 1]] - 1
            shape, wanted = (len(origins), horizon, -1), origins[:, None] + ahead
            naive = (wanted - ahead, wanted - season * -(-ahead // season))
            yield (
                values.reindex(wanted.ravel()).to_numpy().reshape(shape),
                fit.predictor.continued(frame, periods, origins, horizon).to_numpy().reshape(shape),
                *(values.ffill().reindex(each.ravel(), method="ffill").to_numpy().reshape(shape) for each in naive),
            )

    return Rolled(*map(np.concatenate, zip(*parts(), strict=True)))


def rolled_errors(table: SplitTable, found: Rolled) -> pd.DataFrame:
    """The RMSE at each distance ahead, of the recipe and of the naive forecasts, from the same origins."""
    usable, ahead = ~np.isnan(found).any(axis=0), 1 + np.arange(found.actual.shape[1])
    errors = pd.MultiIndex.from_product([ahead, table.data.targets], names=["ahead", "target"]).to_frame(index=False)
    errors["forecasts"] = usable.sum(axis=0).ravel()
    for name in Rolled._fields[1:]:
        errors[f"{name}_rmse"] = _rms(np.where(usable, getattr(found, name) - found.actual, np.nan)).ravel()
    return errors if _season(table) > 1 else errors.drop(columns="last_season_rmse")


def errors_ahead(table: SplitTable, fits: Sequence[Fit]) -> tuple[ErrorsAhead, ...]:
    """For each target, `rolled_errors` pooled over the distances. Nothing unless the table's numbers are forecast."""
    if not is_rolled(table):
        return ()
    found = rolled(table, fits, usual_horizon(table))

    def pooled() -> Iterator[ErrorsAhead]:
        for target, own in zip(table.data.targets, np.moveaxis(np.array(found), -1, 0), strict=True):
            if (usable := np.isfinite(own).all(axis=0)).any():
                model, *naive = _rms((own[1:] - own[0])[:, usable].T).tolist()
                named = dict(zip((LAST_VALUE, LAST_SEASON)[: 1 + (_season(table) > 1)], naive, strict=False))
                origins, distances = map(np.unique, np.nonzero(usable))
                yield ErrorsAhead(target, int(distances[-1]) + 1, len(origins), model, named)

    return tuple(pooled())


def with_intervals(found: pd.DataFrame, past: Rolled, outputs: Sequence[Feature]) -> pd.DataFrame:
    """Student's t on the rolled errors, as shares where logarithms are learnt. Overlapping forecasts count as fewer."""
    from scipy.special import stdtrit

    ahead = np.arange(1, len(found) + 1)
    columns: dict[str, Array] = {}
    for at, output in enumerate(outputs):
        actual, network, values = past.actual[..., at], past.network[..., at], found[output.column].to_numpy()
        if is_logged := output.log_floor is not None and not (actual <= 0).any():  # a miss of a zero is no share
            actual, network = np.log(actual), np.log(np.where(network > 0, network, np.nan))
        counts = np.isfinite(network - actual).sum(axis=0)
        measured = max(1, int((counts >= max(counts[0] / 2, 1)).sum()))  # further ahead, it widens in proportion
        spread = np.maximum.accumulate(_rms(network - actual)[:measured])
        half = spread * stdtrit(np.maximum(counts / ahead, 2)[:measured], (1 + COVERAGE) / 2)
        half = np.r_[half, half[-1] * ahead[measured:] / measured]
        with np.errstate(over="ignore"):
            low, high = (values * np.exp(sign * half) if is_logged else values + sign * half for sign in (-1, 1))
        low = np.maximum(low, 0) if output.never_negative else low
        columns |= {output.column: values, f"{output.column}_low": low, f"{output.column}_high": high}
    return pd.DataFrame(columns, found.index)


def _rms(errors: Array) -> Array:
    with warnings.catch_warnings(action="ignore"):  # where there are none
        return np.asarray(np.sqrt(np.nanmean(errors**2, axis=0)))
