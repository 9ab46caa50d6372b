"""Which settings a user's rule is checked at before it enters a study."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

import mlp
from bench.errors import BadInput
from bench.execute.interrupts import insistent_ctrl_c
from bench.execute.space import Space
from bench.records import Configuration, Plan, Values

_MOST_VALUES = 12  # of one hyperparameter; of more, an even sample


def check_rules(plan: Plan, algorithms: Mapping[str, type[mlp.Algorithm]]) -> None:
    """Every shape is tried, and on the first of each mode each hyperparameter's values. Raises BadInput."""
    shapes: dict[tuple[str, mlp.Mode, int | None, mlp.Network, int], list[Configuration]] = {}
    for arena, each in plan.configurations():
        if algorithms[each.algorithm].source:
            shape = (each.algorithm, each.mode, each.batch_size, arena.network, arena.problem.training_rows)
            shapes.setdefault(shape, []).append(each)
    seen = set()
    for (name, mode, batch_size, network, rows), configurations in shapes.items():
        settings = [configurations[0].hyperparameters]
        is_first = (name, mode) not in seen
        if is_first and algorithms[name].compiled:
            seen.add((name, mode))
            settings += _varied(algorithms[name], configurations)
        try:
            with insistent_ctrl_c():
                for number, algorithm in enumerate(dict.fromkeys(algorithms[name](**each) for each in settings)):
                    mlp.check_algorithm(algorithm, network, rows, mode, batch_size, thorough=not number and is_first)
        except mlp.RuleError as error:
            raise BadInput(str(error)) from None


def _varied(rule: type[mlp.Algorithm], configurations: Sequence[Configuration]) -> Iterator[Values]:
    """Settings that between them have each hyperparameter's swept values, and the extremes of its tuned ones."""
    swept = [each.hyperparameters for each in configurations]
    tuned = [each.hyperparameters | one for each in configurations for by in each.tuned for one in by.winners]
    for each in configurations:
        if each.tuning:  # an end itself is as good as never tried, and may be a pole
            space = Space(rule, each.tuning.ranges)
            ends = space.values(np.repeat([[0.01], [0.99]], space.dimensions, axis=1))
            tuned += [each.hyperparameters | one for one in space.named(ends)]
    for name in (each.name for each in rule.hyperparameters()):
        by_value = sorted({each[name]: each for each in reversed(swept) if name in each}.items())
        yield from (each for _, each in [*by_value[:: 1 + len(by_value) // _MOST_VALUES], *by_value[-1:]])
        yield from (extreme(tuned, key=lambda each: each[name]) for extreme in (min, max) if tuned)
