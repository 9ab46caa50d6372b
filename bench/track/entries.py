"""What MLflow holds for a run and for a configuration."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import cast

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.overrides import show
from bench.records import VALIDATION, WEIGHT_DECAY, Arena, Configuration, Results, Values
from bench.store.schema import SCORES
from bench.track.backend import CONTENT, KEYS, PARENT, Column, Entries, Entry, Logged
from bench.track.summaries import Figures, Summary
from mlp import MEASURES

ORDER = "mlpbench.order"  # the tag by which configurations are listed
VALUES = "tuned_values"  # a tag, since more repeats can change them
FIGURES = (
    *("iterations", "evaluations", "wall_seconds", "cpu_seconds"),
    *SCORES,
)
_PLACE = ("seed", "restart", "repeat", "trial", "max_iterations")
COLUMNS = (
    "run",
    "stage",
    "status",
    "goal",
    "hyperparameters",
    "started",
    "curve_iterations",
    "curve_errors",
    *_PLACE,
    *FIGURES,
)
_SETTINGS = ("algorithm", "mode", "batch_size", "shuffle", "weight_decay", "problem", "network", "init", *_PLACE)
_OF_A_TRIAL = ("seed", "restart", "max_iterations", "status", *FIGURES[:4], *MEASURES)
_NAME_LENGTH = 250  # of the column in MLflow's tables
_LABEL_LENGTH, _ID_LENGTH = 190, 8  # in a run's name
_EARLIER_NAME = re.compile(r"(.+) (\d+/\d+(?:, trial \d+)?)")


def now() -> int:
    return time.time_ns() // 10**6


def arena_settings(arena: Arena) -> dict[str, str]:
    return _text(
        {
            "problem": arena.problem.name,
            "network": f"{'-'.join(map(str, arena.network.sizes))} {arena.network.hidden} {arena.network.output}",
            "init": arena.init,
            "stop.metric": arena.stop.metric,
            "stop.rows": None if arena.stop.rows == "training" else arena.stop.rows,
            "stop.target": arena.stop.target,
            "max_iterations": arena.stop.max_iterations,
        }
    )


def settings(arena: Arena, configuration: Configuration) -> dict[str, str]:
    """The parameters that a configuration shares with its runs."""
    own = {
        "algorithm": configuration.algorithm,
        "mode": configuration.mode,
        "batch_size": configuration.batch_size,
        "shuffle": None if configuration.mode == "batch" else configuration.shuffle,
        "weight_decay": configuration.weight_decay or None,
    }
    return _text(own) | arena_settings(arena)


def children(
    runs: pa.Table, configurations: Sequence[tuple[Arena, Configuration]], parents: Sequence[str], owners: Column
) -> Entries:
    """Stored runs. `owners` says for each which of the `configurations` it is of, and so which of the `parents`."""
    runs, count = runs.combine_chunks(), len(runs)
    texts = runs["hyperparameters"].chunk(0).dictionary_encode()
    values = [_hyperparameters(msgspec.json.decode(text)) for text in texts.dictionary.to_pylist()]
    params = _columns([settings(*each) for each in configurations], owners)
    for key, own in _columns(values, texts.indices.to_numpy()).items():
        # One configuration may tune the weight decay that another has as a setting.
        params[key] = np.where(own.astype(bool), own, params[key]) if key in params else own
    place = {key: runs[key].cast(pa.string()) for key in _PLACE}
    params |= {key: column.to_numpy() for key, column in place.items() if column.null_count < count}

    goals = runs["goal"].chunk(0).dictionary_encode(null_encoding="encode")
    purposes = [_tuned_for(*each, goal) for each in configurations for goal in goals.dictionary.to_pylist()]
    tags = {"level": np.full(count, "run", object), PARENT: np.array(parents, object)[owners]}
    tags |= {key: runs[key].to_numpy() for key in (KEYS["run"], "stage", "status")}
    tags |= _columns(purposes, owners * len(goals.dictionary) + goals.indices.to_numpy())

    metrics = {key: runs[key].to_numpy().astype(float) for key in FIGURES if runs[key].null_count < count}
    metrics["iterations_to_target"] = np.where(tags["status"] == "reached", metrics["iterations"], np.nan)
    metrics = {key: np.where(np.isfinite(column), column, np.nan) for key, column in metrics.items()}
    steps, errors = (pc.list_flatten(runs[key]).to_numpy() for key in ("curve_iterations", "curve_errors"))
    curves = pc.list_parent_indices(runs["curve_iterations"]).to_numpy()
    kept = ((steps & (steps - 1) == 0) | (steps == metrics["iterations"][curves])) & np.isfinite(errors)

    join = pc.binary_join_element_wise
    labels = pa.array([each.label[:_LABEL_LENGTH] for _, each in configurations]).take(owners)
    start = join(place["seed"], place["restart"], "/")
    start = pc.coalesce(join(start, place["trial"], ", trial "), start)
    # A label and a start can recur in another arena, tuning or sweep.
    names = join(labels, start, pc.utf8_slice_codeunits(runs["run"], 0, _ID_LENGTH), " ")
    starts = runs["started"].cast(pa.int64()).to_numpy()
    ends = starts + np.ceil(1000 * metrics["wall_seconds"]).astype(int)
    series = {"curve": (curves[kept], steps[kept], errors[kept])}
    return Entries(names.to_numpy(), tags, starts, ends, params, metrics, series)


def _columns(rows: Sequence[Mapping[str, str]], chosen: Column) -> dict[str, Column]:
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: np.array([row.get(key) for row in rows], object)[chosen] for key in keys}


def _tuned_for(arena: Arena, configuration: Configuration, goal: object) -> dict[str, str]:
    """As in runs.csv. A run of format 1 has no goal, and its configuration only one tuning."""
    if not configuration.tuned:
        return {}
    tuned = next((each for each in configuration.tuned if each.costs[0] == goal), configuration.tuned[0])
    for_error = arena.stop.target is None and tuned.costs != (VALIDATION,)
    return {"tuned_for": "error" if for_error else ",".join(tuned.costs)}


def trials(results: Results, configurations: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """The tuning runs of those of these configurations that have any, as CSV files."""
    import pandas as pd

    from bench.analyse import to_csv

    runs = results.runs
    found = runs.groupby(["configuration", "stage"]).indices if configurations else {}
    for arena, each in results.plan.configurations():
        if each.id in configurations and (each.id, "tune") in found:
            own = runs.take(found[each.id, "tune"]).reset_index(drop=True)
            values = pd.DataFrame(list(map(msgspec.json.decode, own["hyperparameters"].tolist())))
            taken = values.columns.intersection([*_SETTINGS, *own.columns, "tuned_for"])
            codes, goals = own["goal"].factorize(use_na_sentinel=False)
            purposes = pd.DataFrame([_tuned_for(arena, each, goal) for goal in goals]).take(codes).set_axis(own.index)
            parts = own["run"], purposes, own[["repeat", "trial"]].astype("Int64")
            values = values.rename(columns={key: f"algorithm.{key}" for key in taken} | {WEIGHT_DECAY: "weight_decay"})
            validated = each.tuning is not None and each.tuning.goal == VALIDATION
            figures = own[[*_OF_A_TRIAL, *([f"validation_{arena.stop.metric}"] if validated else [])]]
            yield each.id, to_csv(pd.concat([*parts, values, figures], axis="columns"))


def parent(arena: Arena, configuration: Configuration) -> Entry:
    """A configuration's entry while it is running."""
    params = settings(arena, configuration) | _hyperparameters(configuration.hyperparameters)
    tags = {"level": "configuration", KEYS["configuration"]: configuration.id, "arena": arena.label}
    if tuning := configuration.tuning:
        params |= _text({"tune.trials": tuning.trials, "tune.restarts": tuning.restarts})
        tags["tune.repeats"] = str(tuning.repeats)  # a later sweep can add repeats, and a parameter cannot change
    return Entry(configuration.label[:_NAME_LENGTH], tags, now(), None, params)


def summarised(arena: Arena, configuration: Configuration, summary: Summary, first: bool, content: str) -> Entry:
    """A finished configuration's entry. In its arena, it is listed by its result, or else among the `first`."""
    running = parent(arena, configuration)
    place = f"{int(not first)} {summary.order}"
    tags = running.tags | {CONTENT: content, ORDER: place if summary.across_arenas else f"{arena.label} {place}"}
    ranges = configuration.tuning.ranges if configuration.tuning else ()
    winners = {each.name: value for each, value in zip(ranges, summary.winners, strict=False)}
    if winners:
        tags[VALUES] = ", ".join(f"{_parameter(name)}={value:.4g}" for name, value in winners.items())
    params = running.params | _hyperparameters(dict(winners))
    figures = _finite([*summary.figures, *_winners(configuration)])
    return replace(running, tags=tags, end=now(), params=params, metrics=figures)


def renamed(run: Logged, configuration: Configuration) -> str | None:
    """A new name for a run that earlier releases named by its algorithm and place alone, and not for a user's own."""
    if not (found := _EARLIER_NAME.fullmatch(run.name)) or found[1] != configuration.algorithm:
        return None
    return f"{configuration.label[:_LABEL_LENGTH]} {found[2]} {run.key[:_ID_LENGTH]}"


def _winners(configuration: Configuration) -> Figures:
    """Each repeat is a step."""
    return [
        (
            f"winner.{tuned.costs[0]}.{_parameter(name) if WEIGHT_DECAY in values else name}",
            float(cast(float, value)),
            repeat,
        )
        for tuned in configuration.tuned
        for repeat, values in enumerate(tuned.winners)
        for name, value in values.items()
    ]


def _finite(figures: Figures) -> Figures:
    # MLflow would show infinity as 1.8e308.
    return [figure for figure in figures if math.isfinite(figure[1])]


def _text(values: Mapping[str, object]) -> dict[str, str]:
    return {key: str(value) for key, value in values.items() if value is not None}


def _hyperparameters(values: Values) -> dict[str, str]:
    texts = {key: str(value) if isinstance(value, float) else show(value) for key, value in values.items()}
    return {_parameter(key): text for key, text in texts.items()}


def _parameter(name: str) -> str:
    """A tuned weight decay has the setting's name, and a rule's hyperparameter makes way for any setting."""
    return "weight_decay" if name == WEIGHT_DECAY else f"algorithm.{name}" if name in _SETTINGS else name
