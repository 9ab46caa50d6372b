"""Which settings a user's rule is checked at before it enters a study."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import mlp
from bench.errors import BadInput
from bench.execute.interrupts import insistent_ctrl_c
from bench.records import Configuration, Plan, Values


def check_rules(plan: Plan, algorithms: Mapping[str, type[mlp.Algorithm]]) -> None:
    """Every shape is tried, and on the first of each mode the extremes of every hyperparameter. Raises BadInput."""
    shapes: dict[tuple[str, mlp.Mode, int | None, mlp.Network, int], list[Configuration]] = {}
    for arena, each in plan.configurations():
        if algorithms[each.algorithm].source:
            shape = (each.algorithm, each.mode, each.batch_size, arena.network, arena.problem.training_rows)
            shapes.setdefault(shape, []).append(each)
    seen = set()
    for (name, mode, batch_size, network, rows), configurations in shapes.items():
        settings = [configurations[0].hyperparameters]
        if (name, mode) not in seen and algorithms[name].compiled:
            seen.add((name, mode))
            settings += _extremes(configurations)
        try:
            with insistent_ctrl_c():
                for algorithm in dict.fromkeys(algorithms[name](**each) for each in settings):
                    mlp.check_algorithm(algorithm, network, rows, mode, batch_size)
        except mlp.RuleError as error:
            raise BadInput(str(error)) from None


def _extremes(configurations: Sequence[Configuration]) -> Iterator[Values]:
    settings = [
        each.hyperparameters | {searched.name: getattr(searched, end) for searched in ranges}
        for each in configurations
        for ranges in [each.tuning.ranges if each.tuning else ()]
        for end in ("low", "high")
    ]
    settings += [each.hyperparameters | one for each in configurations for by in each.tuned for one in by.winners]
    for name in settings[0]:
        yield min(settings, key=lambda each: each[name])
        yield max(settings, key=lambda each: each[name])
