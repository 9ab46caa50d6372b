"""A study's recommended model, and what it was chosen among."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from bench.records.arenas import Arena, Configuration
from bench.records.facts import Score


def linear_margin(validated_rows: int) -> float:
    """A linear forecast is chosen if its error is within this share of the lowest. On few rows, that is partly luck."""
    return max(0.1, 3 / math.sqrt(validated_rows))


@dataclass(frozen=True)
class Candidate:
    """A network and a configuration, by their labels, that the recommended model was chosen among."""

    arena: str
    configuration: str
    error: float | None  # on each fold's validation rows, of the mean of its networks. None if some run failed


@dataclass(frozen=True)
class ModelError:
    """With a 95% interval for the luck of the rows. None where a figure is not finite, or the rows are too few."""

    metric: str
    target: str  # "" for all together
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class ErrorsAhead:
    """The RMSE of one target's forecasts from 1 to `periods` ahead, by models that had not learnt from those rows."""

    target: str
    periods: int
    origins: int
    rmse: float
    naive: dict[str, float]  # by their names in a sentence, from the same origins


@dataclass(frozen=True)
class Recommendation:
    """The recipe that was chosen by validation error, trained again. Each arena here has that one configuration."""

    candidates: tuple[Candidate, ...]  # the chosen one first, and then by their errors
    final: Arena  # on all rows. The mean of its runs is the model
    checked: Arena | None  # on all but the held-out rows, if there are any
    errors: tuple[ModelError, ...]  # of `checked` on the held-out rows, or else of the folds. The main one first
    references: dict[str, Score]  # by their names in a sentence: their errors on those same rows
    validated_rows: int  # over all the folds
    members: int  # the runs of `final` that did not diverge
    ahead: tuple[ErrorsAhead, ...] = ()  # of a series with lags
    known_inputs: tuple[str, ...] = ()  # that its forecasts need for the periods to come
    rows_digest: str = ""  # of the rows' lines in the file, which predictions.csv gives
    # By reference: whether its main error and the model's differ beyond the luck of the rows. A series has none.
    beyond_luck: dict[str, bool] = field(default_factory=dict)

    @property
    def arenas(self) -> tuple[Arena, ...]:
        return (self.checked, self.final) if self.checked else (self.final,)

    def chosen_among(self, arenas: Iterable[Arena]) -> tuple[Arena, Configuration]:
        """The recipe as it was trained on the folds, given its plan's arenas."""
        [arena] = (each for each in arenas if each.label == self.candidates[0].arena)
        [configuration] = (each for each in arena.configurations if each.label == self.candidates[0].configuration)
        return arena, configuration
