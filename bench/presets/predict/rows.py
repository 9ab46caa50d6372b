"""A recommendation as tidy tables."""

import math

import pandas as pd

from bench.records import Plan, Recommendation
from bench.report.names import printed_names
from mlp import Network

MODEL = "this model"


def network_name(network: Network) -> str:
    hidden = network.sizes[1:-1]
    return f"{'-'.join(map(str, hidden))} {network.hidden}" if hidden else "linear"


def candidates(plan: Plan) -> pd.DataFrame:
    """The chosen one first. `network` is the arena's label where arenas differ in more than that."""
    assert plan.recommendation
    names = {each.label: network_name(each.network) for each in plan.arenas}
    if len(set(names.values())) < len(names):
        names = {label: label for label in names}
    found = {(arena.label, each.label): (arena, each) for arena, each in plan.configurations()}
    table, printed = [], printed_names(plan)
    for candidate in plan.recommendation.candidates:
        arena, each = found[candidate.arena, candidate.configuration]
        table.append(
            {
                "arena": arena.label,
                "network": names[arena.label],
                "configuration": each.label,
                "line": f"{names[arena.label]}, {printed(each.label_without_decay or each.algorithm)}",
                "weight_decay": each.weight_decay,
                "iterations": arena.stop.max_iterations,
                "finished": candidate.error is not None,
                "error": math.nan if candidate.error is None else candidate.error,
            }
        )
    return pd.DataFrame(table)


def errors(model: Recommendation) -> pd.DataFrame:
    """The model and each reference, the lowest error first."""
    pooled = [each for each in model.errors if not each.target]
    own = {
        each.metric + end: value
        for each in pooled
        for end, value in (("", each.value), ("_low", each.low), ("_high", each.high))
    }
    others = {
        name: {each.metric: score.get(each.metric) for each in pooled} for name, score in model.references.items()
    }
    table = pd.DataFrame.from_dict({MODEL: own, **others}, orient="index").astype(float)
    return table.sort_values(pooled[0].metric, kind="stable").rename_axis("predictor").reset_index()
