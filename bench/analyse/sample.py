"""A configuration's evaluation runs as arrays, at its stop target or at any level that was kept."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.analyse.estimates import Flags, Integers, median
from bench.costs import CROSSINGS, Cost
from bench.errors import BadInput
from bench.records import Arena, Configuration
from mlp import Array

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Sample:
    """The finished runs, in the order of their seeds and restarts."""

    arena: Arena
    configuration: Configuration
    stored: Columns  # each column as the store has it, at the stop target
    trials: Columns  # likewise, the tuning runs
    cpu: str  # the commonest processor model in the arena
    target: float | None
    runs: Columns  # as `stored`, with the status and the costs at `target`

    def __len__(self) -> int:
        return len(self.solved)

    @property
    def label(self) -> str:
        return self.configuration.label

    @property
    def cap(self) -> int:
        return self.arena.stop.max_iterations

    @property
    def units(self) -> Integers | None:
        """Each run's repeat of the tuning."""
        tuning = self.configuration.tuning
        return self.stored["restart"] % tuning.repeats if tuning else None

    @property
    def status(self) -> NDArray[Any]:
        return self.runs["status"]

    @cached_property
    def solved(self) -> Flags:
        return np.asarray(self.status == "reached")

    @property
    def median_error(self) -> float:
        return median(self.errors(self.arena.stop.metric)).value

    @property
    def mean_error(self) -> float | None:
        """That of predicting the mean of the training rows."""
        return self.arena.problem.mean.training.get(self.arena.stop.metric)

    @property
    def met_by_mean(self) -> bool:
        return self.mean_error is not None and self.target is not None and bool(self.mean_error <= self.target)

    @property
    def met_at_start(self) -> int:
        """How many runs met the target before any training."""
        return int((self.solved & (self.runs["iterations"] == 0)).sum())

    @property
    def too_loose(self) -> bool:
        return self.met_by_mean or 2 * self.met_at_start > len(self)

    def errors(self, column: str) -> Array:
        """A final error of each run. Infinite where it diverged, unless that of weights which it had kept by then."""
        kept = self.arena.problem.validation_rows > 0 and column.startswith(("validation_", "heldout_"))
        return final_errors(self.stored, column, kept)

    def spent(self, cost: Cost) -> Array:
        return self.runs[cost.column].astype(float)

    def comparable(self, cost: Cost) -> Flags:
        """The runs whose cost may stand beside that of the arena's other runs."""
        return np.asarray(((self.stored["cpu"] == self.cpu) & self.configuration.compiled) | (not cost.clocked))

    def log_costs(self, cost: Cost, most: float) -> Array:
        """What the tests compare. A diverged run ends early, so an unsolved one is charged the cap or the `most`."""
        # A start that meets the target meets it for every configuration, so that pair is a tie.
        needed = np.where(self.runs["iterations"] > 0, self.spent(cost), 0)
        charge = self.cap + 1 if cost.unsolved == "cap" else most
        return np.log(np.maximum(np.where(self.solved, needed, charge), cost.least))

    def levels(self, cost: Cost) -> Array:
        """The cost to each of the arena's levels; infinite where it was never crossed."""
        spent = np.array(self.stored[CROSSINGS[cost.column]].tolist(), dtype=float)
        return np.where(spent >= 0, spent, np.inf).reshape(len(self), len(self.arena.levels))

    def waiting(self, cost: Cost) -> Array:
        """The part of a clocked cost in which other work had the processor."""
        wall, cpu = self.stored["wall_seconds"], self.stored["cpu_seconds"]
        # A coarse CPU clock reads zero for a short run, which tells nothing.
        working = np.divide(cpu, wall, out=np.ones(len(self)), where=(cpu > 0) & (cpu < wall))
        return np.asarray(self.spent(cost) * (1 - working))

    def at(self, level: float) -> Sample:
        """The runs as they would have been with a looser target."""
        index = self.arena.levels.index(level)
        ends = {total: np.array([each[index] for each in self.stored[name]]) for total, name in CROSSINGS.items()}
        solved = ends["iterations"] >= 0
        ends |= {"status": np.array("reached"), "cpu_seconds": np.array(np.nan)}
        changed = {name: np.where(solved, values, self.stored[name]) for name, values in ends.items()}
        return replace(self, target=level, runs=self.stored | changed)


def final_errors(runs: Columns, column: str, kept: bool = False) -> Array:
    lost = np.isnan(runs[column]) | ((runs["status"] == "diverged") & (not kept))
    return np.where(lost, np.inf, runs[column])


def samples(arenas: tuple[Arena, ...], runs: pd.DataFrame, target: float | None) -> list[list[Sample]]:
    """Each arena's samples, at `target`, or at the stop target if that is None."""
    columns = {name: runs[name].to_numpy() for name in runs.columns if name != "started"}
    columns["started"] = runs["started"].to_numpy("datetime64[ms]")
    columns["row"] = np.arange(len(runs))
    # Runs with the same start began from the same weights.
    columns["start"] = runs.groupby(["seed", "restart"]).ngroup().to_numpy()
    places = runs.groupby(["arena", "configuration", "stage"], sort=False).indices

    def select(arena: Arena, configuration: Configuration, stage: str) -> Columns:
        rows = places.get((arena.id, configuration.id, stage), np.arange(0))
        if configuration.tuned:
            rows = rows[[not isinstance(each, str) or each == "iterations" for each in columns["goal"][rows]]]
        rows = rows[np.argsort(columns["start"][rows], kind="stable")]
        return {name: values[rows] for name, values in columns.items()}

    def of_arena(arena: Arena) -> list[Sample]:
        level = kept_level(arena, target)
        evaluated = [select(arena, each, "evaluate") for each in arena.configurations]
        cpu = commonest(cpu for stored in evaluated for cpu in stored["cpu"])
        whole = [
            Sample(arena, each, stored, select(arena, each, "tune"), cpu, arena.stop.target, stored)
            for each, stored in zip(arena.configurations, evaluated, strict=True)
        ]
        return whole if level is None else [each.at(level) for each in whole]

    return list(map(of_arena, arenas))


def commonest(cpus: Iterable[str]) -> str:
    counts = Counter(cpus)
    return str(max(sorted(counts), key=counts.__getitem__, default=""))


def kept_level(arena: Arena, target: float | None) -> float | None:
    """The level that `target` names, or None for the stop target itself. Raises BadInput if it was not kept."""
    stop = arena.stop.target
    if target is None or (stop is not None and math.isclose(target, stop)):
        return None
    for level in arena.levels:
        if math.isclose(target, level):
            return level
    kept = sorted([*arena.levels, *([] if stop is None else [stop])])
    nearest = [each for each in kept if each < target][-1:] + [each for each in kept if each > target][:1]
    names = " and ".join(f"{each:.12g}" for each in nearest)
    offer = ("It kept none.", f"The nearest is {names}.", f"The nearest are {names}.")[len(nearest)]
    raise BadInput(
        f"report.target={target:.12g} is not among the error levels that {arena.label} kept. {offer} "
        f"For this one, sweep again with stop.target={target:.12g}."
    )
