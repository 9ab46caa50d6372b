"""The tidy table of runs: its id, _LABELS, a column for each hyperparameter, and _AFTER.

Evaluation runs have their status and costs at the report's target, and no `cpu_seconds` if that cut them back. One that
the report's cap cut back has no cost but its iterations. Errors are always those at a run's real end. A
hyperparameter that is named like another column is `algorithm.<name>`. A study with `weight_decay` has that column too,
and one with folds has `fold`.
"""

from collections import defaultdict

import msgspec
import numpy as np
import pandas as pd

from bench.analyse.sample import Sample
from bench.costs import CROSSINGS
from bench.overrides import show
from bench.records import WEIGHT_DECAY
from bench.store.schema import SCORES

_LABELS = ("arena", "configuration", "problem", "algorithm", "mode", "batch_size", "tuned_for")
_AFTER = (
    *("stage", "seed", "restart", "repeat", "trial", "target", "max_iterations", "status", "iterations"),
    *("iterations_to_target", "evaluations", "wall_seconds", "cpu_seconds"),
    *SCORES,
    "cpu",
)


def runs_table(stored: pd.DataFrame, samples: list[Sample]) -> pd.DataFrame:
    owner, target = np.full(len(stored), -1), np.full(len(stored), np.nan)
    names = ("status", "max_iterations", "cpu_seconds", *CROSSINGS)
    changed = {name: stored[name].to_numpy(copy=True) for name in names}
    changed["evaluations"] = changed["evaluations"].astype(float)
    samples = [each for sample in samples for each in sample.tunings]
    for index, sample in enumerate(samples):
        rows, trials = sample.stored["row"], sample.trials["row"]
        owner[rows] = owner[trials] = index
        target[rows], target[trials] = sample.target, sample.arena.stop.target
        for name, values in changed.items():
            values[rows] = sample.runs[name]
    labels = pd.DataFrame([_labels(sample) for sample in samples], columns=_LABELS).astype({"batch_size": "Int64"})
    table = stored[["run", *(name for name in _AFTER if name in stored)]].reset_index(drop=True)
    table = table.assign(target=target, **changed).astype(dict.fromkeys(("repeat", "trial"), "Int64"))
    table["evaluations"] = table["evaluations"].astype("Int64" if table["evaluations"].hasnans else int)
    table["iterations_to_target"] = table["iterations"].astype("Int64").where(table["status"] == "reached")
    hyperparameters = _hyperparameters(stored["hyperparameters"])
    labels = labels.take(owner).reset_index(drop=True)
    decays = np.array([each.configuration.weight_decay for each in samples], float)[owner]
    if decays.any() or WEIGHT_DECAY in hyperparameters:
        tuned = hyperparameters.pop(WEIGHT_DECAY) if WEIGHT_DECAY in hyperparameters else decays
        labels["weight_decay"] = np.where(np.isnan(tuned), decays, tuned)
        hyperparameters = hyperparameters.rename(columns={"weight_decay": "algorithm.weight_decay"})
    if any(folds := [len(each.arena.folds) for each in samples]):
        labels["fold"] = table["restart"] % np.array(folds)[owner]
    parts = [table[["run"]], labels, hyperparameters, table[list(_AFTER)]]
    whole = pd.concat(parts, axis="columns")
    return whole if (owner >= 0).all() else whole[owner >= 0].reset_index(drop=True)


def _labels(sample: Sample) -> tuple[object, ...]:
    each = sample.configuration
    names = sample.arena.label, each.label, sample.arena.problem.name
    return *names, each.algorithm, each.mode, each.batch_size, ",".join(sample.tuned_for) or None


def _hyperparameters(texts: pd.Series) -> pd.DataFrame:
    codes, distinct = pd.factorize(texts)
    rows = msgspec.json.decode(f"[{','.join(distinct.tolist())}]")
    given: dict[str, dict[int, object]] = defaultdict(dict)  # most rows have few of the names
    for place, row in enumerate(rows):
        for name, value in row.items():
            given[name][place] = value
    values = pd.DataFrame({name: _column(each) for name, each in given.items()}, index=range(len(rows)))
    taken = {"run", "fold", *_LABELS, *_AFTER}
    values.columns = [f"algorithm.{name}" if name in taken else name for name in values.columns]
    return values.take(codes).reset_index(drop=True)


def _column(values: dict[int, object]) -> pd.Series:
    """Numbers or flags if all are, and else text, as it is typed."""
    places, given = np.fromiter(values, int), list(values.values())
    kinds = set(map(type, given)) - {type(None)}
    if kinds <= {int, float}:
        return pd.Series(np.array(given, float), places)
    if kinds == {bool}:
        return pd.Series(given, places, "boolean")
    return pd.Series([None if each is None else show(each) for each in given], places, "str")
