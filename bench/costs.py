"""The costs in which configurations are compared. Columns, tests, tables, figures and sentences follow from COSTS."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar


@dataclass(frozen=True)
class Cost:
    name: str  # a plural noun, for columns, file names and sentences
    column: str  # of the stored runs, and a key of CROSSINGS
    # What an unsolved run is charged: the cap, for the cost that it counts, or else the most that any run spent.
    # An iteration is a pass over the rows, so a cost that is counted is charged the cap at the least.
    unsolved: Literal["cap", "most"]
    clocked: bool  # it is in seconds, so it is compared only between compiled rules on one CPU model

    @property
    def least(self) -> float:
        """The smallest amount that can be told from nothing."""
        return 1e-9 if self.clocked else 1


ITERATIONS = Cost("iterations", "iterations", unsolved="cap", clocked=False)
EVALUATIONS = Cost("evaluations", "evaluations", unsolved="most", clocked=False)
SECONDS = Cost("seconds", "wall_seconds", unsolved="most", clocked=True)
COSTS = {each.name: each for each in (ITERATIONS, EVALUATIONS, SECONDS)}

# For each stored total, the column that has its value at the crossing of each error level.
CROSSINGS = {"iterations": "level_iterations", "evaluations": "level_evaluations", "wall_seconds": "level_seconds"}

T = TypeVar("T")
ByCost = Annotated[dict[str, T], COSTS.keys]
