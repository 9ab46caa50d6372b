"""A study's recommended recipe as trained networks: on each fold, without the held-out rows, and on all rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.errors import Failure
from bench.problems import Problem, Rows
from bench.problems.folds import all_rows, without_validation
from bench.problems.predictor import Predictor
from bench.problems.preparation import SplitTable
from bench.problems.split import Positions, Split
from bench.problems.trained import predictor, without_chance_drift
from bench.records import Arena, Configuration, Plan
from bench.store import Store
from bench.store.table_file import StoredTable
from mlp import Array, Network

Weights = Mapping[str, Array | None]  # by run, as the store gives them


@dataclass(frozen=True, eq=False)
class Fit:
    """The mean of some networks, and the rows that they were trained on."""

    problem: Problem
    rows: Split  # as positions in the table
    network: Network
    weights: Array  # a row for each network

    @cached_property
    def predictor(self) -> Predictor:
        return predictor(self.problem.coding, self.network, self.weights)

    @property
    def judged(self) -> tuple[Positions, Rows]:
        """Its validation rows, or else its held-out ones, with their positions in the table."""
        if len(self.rows.validation):
            return self.rows.validation, self.problem.validation
        return self.rows.heldout, self.problem.heldout

    def predict(self, rows: Rows) -> Array:
        """For one of its problem's sets of rows: values in the data's units, or an output for each class."""
        outputs = sum(self.network.predict(each, rows.x) for each in self.weights) / len(self.weights)
        return self.problem.coding.unscaled(rows, np.asarray(outputs))


def fits(
    arena: Arena, configuration: Configuration, problems: Sequence[Problem], splits: Sequence[Split], weights: Weights
) -> list[Fit]:
    """One for each of an arena's folds on which this configuration has a run that ended with finite weights."""
    found: list[list[Array]] = [[] for _ in problems]
    for number, run in enumerate(configuration.runs[: configuration.planned_runs[0]]):
        if (own := weights.get(run)) is not None:
            found[number % configuration.restarts % len(problems)].append(own)
    networks = [arena.network_for(each.facts) for each in problems]
    return [
        Fit(problem, split, network, without_chance_drift(problem.coding, network, np.array(own)))
        for problem, split, network, own in zip(problems, splits, networks, found, strict=True)
        if own
    ]


@dataclass(frozen=True, eq=False)
class Recipe:
    """Each part is read from the store when it is first asked for."""

    store: Store
    plan: Plan  # one that has a recommendation

    @property
    def table(self) -> SplitTable:
        return self._stored.table

    @cached_property
    def final(self) -> Fit:
        """The model itself, trained on all rows."""
        assert self.plan.recommendation
        arena = self.plan.recommendation.final
        return self._fits(arena, arena.configurations[0], [all_rows(self.table.rows)])[0]

    @cached_property
    def checked(self) -> Fit | None:
        """Trained on all but the held-out rows, if there are any."""
        arena = self.plan.recommendation and self.plan.recommendation.checked
        return self._fits(arena, arena.configurations[0], [without_validation(self.table.rows)])[0] if arena else None

    @cached_property
    def folds(self) -> list[Fit]:
        """The first has the table's own validation rows. In a series, each of the others has an earlier block."""
        assert self.plan.recommendation
        return self._fits(*self.plan.recommendation.chosen_among(self.plan.arenas), self._stored.folds)

    @cached_property
    def _stored(self) -> StoredTable:
        return self.store.table(self.plan)

    @cached_property
    def _weights(self) -> Weights:
        """Of all three parts, since the store reads every run's weights to find any."""
        model = self.plan.recommendation
        assert model
        parts = (model.chosen_among(self.plan.arenas)[1], *(each.configurations[0] for each in model.arenas))
        return self.store.weights([run for each in parts for run in each.runs])

    def _fits(self, arena: Arena, configuration: Configuration, splits: Sequence[Split]) -> list[Fit]:
        if not self._weights.keys() >= set(configuration.runs):
            raise Failure(f"Some runs of the model of {self.plan.name} are not in its store. Repeat its sweep.")
        problems = [self.store.problem(arena.digest_of(fold)) for fold in range(len(splits))]
        return fits(arena, configuration, problems, splits, self._weights)
