"""What every place that trains has in common."""

from collections.abc import Callable
from dataclasses import dataclass

import joblib

from bench.execute.cores import Train

STREAMING = {"return_as": "generator_unordered", "batch_size": 1}


@dataclass(frozen=True)
class Pool:
    parallel: joblib.Parallel
    train: Train  # what joblib calls
    workers: Callable[[], int]  # how many runs train at once just now; raises a Failure when none ever will
    interrupt: Callable[[], None]  # end the runs in progress
