"""What is trained: an arena, with its stop rule and its configurations."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from bench.records.facts import ProblemFacts, Reference, Score
from mlp import ALGORITHMS, Mode, Network, Range, StopRows

Stage = Literal["pilot", "tune", "evaluate"]
BUILT_IN = "builtin_"  # before the name of a built-in algorithm, in a study where a user's file has that name
# Among tuned values, the objective's weight decay. A rule may have a hyperparameter that is named `weight_decay`.
WEIGHT_DECAY = "objective.weight_decay"
VALIDATION = "validation"  # as the goal of a tuning, in place of a cost
# A rule's are numbers, flags and words. An optimiser's may also be None or a list.
Values = dict[str, float | int | bool | str | tuple[float | int | None, ...] | None]


def in_value_order(value: object) -> tuple[str, float]:
    """A key to sort a hyperparameter's values by: numbers first, and then the rest as text."""
    return ("", value) if isinstance(value, int | float) else (repr(value), 0)


def error_column(rows: str, measure: str) -> str:
    """Its name among a run's stored errors."""
    return measure if rows == "training" else f"{rows}_{measure}"


@dataclass(frozen=True)
class Stop:
    metric: str
    target: float | None
    max_iterations: int
    # The fields that a pilot chooses. Until it has run, their values here are placeholders.
    auto: tuple[Literal["target", "max_iterations"], ...] = ()
    reason: str = ""  # what the pilot chose and why
    rows: StopRows = "training"

    @property
    def column(self) -> str:
        """The stored error that the target is on."""
        return error_column(self.rows, self.metric)

    def error_of(self, reference: Reference) -> float | None:
        score: Score = getattr(reference, self.rows)
        return score.get(self.metric)


@dataclass(frozen=True)
class Tuning:
    trials: int
    restarts: int
    repeats: int
    ranges: tuple[Range, ...]  # without the hyperparameters that the user fixed
    goal: Literal["cost", "validation"] = "cost"


@dataclass(frozen=True)
class Tuned:
    """The outcome of tuning a configuration for one cost, or for its validation error."""

    costs: tuple[str, ...]  # whose verdicts use it. The first is the one that was minimised: its runs' `goal`
    winners: tuple[Values, ...]  # the tuned values of each repeat


@dataclass(frozen=True)
class Configuration:
    label: str  # unique in its arena, and names only what differs there
    algorithm: str
    mode: Mode
    batch_size: int | None  # None unless the mode is minibatch
    shuffle: bool
    hyperparameters: Values  # every one that is not tuned, defaults included
    seeds: tuple[int, ...]
    restarts: int  # for each seed
    tuning: Tuning | None = None
    weight_decay: float = 0.0
    citation: str = ""  # the algorithm's BibTeX entry
    display_name: str = ""  # the algorithm's, if it gives one
    compiled: bool = True  # seconds of an uncompiled rule are never compared
    own: bool = False  # its algorithm is a user's file or an import path, which may have a built-in one's name
    label_without_decay: str = ""  # shared by those that differ only in their weight decay
    # Filled in by the sweep, once the stop rule is settled.
    id: str = ""
    runs: tuple[str, ...] = ()  # ids of the evaluation runs: every seed and restart, for each of `tuned` if any
    tuning_runs: tuple[str, ...] = ()
    tuned: tuple[Tuned, ...] = ()  # between them they cover every cost
    crashed: int = 0  # runs, of tuning too, in which its rule raised an exception

    @property
    def built_in(self) -> str | None:
        """The built-in algorithm that it trains with, if any."""
        name = self.algorithm.removeprefix(BUILT_IN)
        return name if name in ALGORITHMS and not self.own else None

    @property
    def decay_is_tuned(self) -> bool:
        return self.tuning is not None and any(each.name == WEIGHT_DECAY for each in self.tuning.ranges)

    @property
    def planned_runs(self) -> tuple[int, int]:
        """Of evaluation and of tuning, if one tuning serves every cost."""
        tuning = self.tuning
        return len(self.seeds) * self.restarts, tuning.trials * tuning.restarts * tuning.repeats if tuning else 0


@dataclass(frozen=True)
class Fold:
    """One of the splits of a problem into training and validation rows."""

    digest: str
    n_inputs: int  # its training rows may lack a rare category
    training_rows: int


@dataclass(frozen=True)
class Arena:
    label: str  # unique in its plan
    problem: ProblemFacts
    network: Network
    init: str
    stop: Stop
    configurations: tuple[Configuration, ...]
    counts_reason: str = ""  # what `auto` repeats and restarts came to, and why
    # Filled in by the sweep, once the stop rule is settled.
    id: str = ""
    levels: tuple[float, ...] = ()  # the falling ladder of errors, above the target, whose crossings are kept
    # Restarts take these in turn, and keep their last weights, as a run on all rows must. The first is `problem`.
    folds: tuple[Fold, ...] = ()

    def network_for(self, problem: ProblemFacts) -> Network:
        """With the inputs and outputs of another split of its rows."""
        return replace(self.network, sizes=(problem.n_inputs, *self.network.sizes[1:-1], problem.n_outputs))

    def digest_of(self, restart: int) -> str:
        """Of the problem that a run trains on."""
        return self.folds[restart % len(self.folds)].digest if self.folds else self.problem.digest
