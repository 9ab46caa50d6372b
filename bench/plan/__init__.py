"""From conf/ and overrides to a checked plan. Only this package imports Hydra."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bench.plan.request import Request


def compose(overrides: Sequence[str], config_dir: str | Path | None = None, data: object = None) -> Request:
    """Plan the study that `mlpbench sweep OVERRIDES` runs. Raises BadInput, and writes nothing.

    `data`, a DataFrame or a tuple (X, y), takes the place of problem.path.
    """
    from bench.plan.study import plan_study  # here, so that importing a Request does not load Hydra

    return plan_study(overrides, config_dir, data)
