"""What MLflow holds for a run and for a configuration."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import msgspec
import pyarrow as pa

from bench.records import Arena, Configuration, Values
from bench.store.schema import SCORES
from bench.track.backend import CONTENT, KEYS, PARENT, Entry

if TYPE_CHECKING:
    from bench.analyse import Analysis

FIGURES = (
    *("iterations", "evaluations", "wall_seconds", "cpu_seconds"),
    *SCORES,
)
_PLACE = ("seed", "restart", "repeat", "trial", "max_iterations")
COLUMNS = (
    "run",
    "stage",
    "status",
    "hyperparameters",
    "started",
    "curve_iterations",
    "curve_errors",
    *_PLACE,
    *FIGURES,
)
_SETTINGS = ("algorithm", "mode", "batch_size", "shuffle", "problem", "network", "init", *_PLACE)
_NAME_LENGTH = 250  # of the column in MLflow's tables

Figures = list[tuple[str, float, int]]


def now() -> int:
    return time.time_ns() // 10**6


def rows(table: pa.Table) -> list[dict[str, Any]]:
    """Stored runs as `child` takes them."""
    column = table.schema.get_field_index("started")
    found: list[dict[str, Any]] = table.set_column(column, "started", table["started"].cast(pa.int64())).to_pylist()
    return found


def arena_settings(arena: Arena) -> dict[str, str]:
    return _text(
        {
            "problem": arena.problem.name,
            "network": f"{'-'.join(map(str, arena.network.sizes))} {arena.network.hidden} {arena.network.output}",
            "init": arena.init,
            "stop.metric": arena.stop.metric,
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
    }
    return _text(own) | arena_settings(arena)


def child(row: Mapping[str, Any], shared: Mapping[str, str], parent: str) -> Entry:
    values = msgspec.json.decode(row["hyperparameters"])
    params = {**shared, **_hyperparameters(values), **_text({key: row[key] for key in _PLACE})}
    figures = [(key, row[key], 0) for key in FIGURES if row[key] is not None]
    if row["status"] == "reached":
        figures.append(("iterations_to_target", row["iterations"], 0))
    last = row["iterations"]
    curve = zip(row["curve_iterations"], row["curve_errors"], strict=True)
    figures += [("curve", error, step) for step, error in curve if step & (step - 1) == 0 or step == last]
    name = f"{shared['algorithm']} {row['seed']}/{row['restart']}"
    if row["trial"] is not None:
        name += f", trial {row['trial']}"
    tags = {"level": "run", KEYS["run"]: row["run"], "stage": row["stage"], "status": row["status"], PARENT: parent}
    end = row["started"] + math.ceil(1000 * row["wall_seconds"])
    return Entry(name[:_NAME_LENGTH], tags, row["started"], end, params, _finite(figures))


def parent(arena: Arena, configuration: Configuration, summary: Figures | None = None, content: str = "") -> Entry:
    """A configuration's entry, which is running until it has its summary."""
    params = settings(arena, configuration) | _hyperparameters(configuration.hyperparameters)
    tags = {"level": "configuration", KEYS["configuration"]: configuration.id, "arena": arena.label, CONTENT: content}
    if tuning := configuration.tuning:
        params |= _hyperparameters({each.name: "tuned" for each in tuning.ranges})
        params |= _text({"tune.trials": tuning.trials, "tune.restarts": tuning.restarts})
        tags["tune.repeats"] = str(tuning.repeats)  # a later sweep can add repeats, and a parameter cannot change
    end = None if summary is None else now()
    return Entry(configuration.label[:_NAME_LENGTH], tags, now(), end, params, _finite(summary or []))


def summaries(analysis: Analysis) -> Iterator[tuple[tuple[str, str], Figures]]:
    """For each pair of an arena's and a configuration's labels, its numbers in summary.csv and its median curve."""
    labels = ["arena", "configuration"]
    # A rank depends on the rest of the plan, and an experiment holds the configurations of many plans.
    numbers = analysis.summary.set_index(labels).select_dtypes("number").drop(columns="rank").astype(float)
    found = {key: [(name, value, 0) for name, value in row.items()] for key, row in numbers.to_dict("index").items()}
    for row in analysis.prediction.itertuples():
        if row.rows == "heldout":
            found[row.arena, row.configuration].append((f"median_heldout_{row.metric}", float(row.error), 0))
    for row in analysis.curves.itertuples():
        found[row.arena, row.configuration].append(("median_curve", float(row.error), int(row.iteration)))
    yield from found.items()


def _finite(figures: Figures) -> Figures:
    # MLflow would show infinity as 1.8e308.
    return [figure for figure in figures if math.isfinite(figure[1])]


def _text(values: Mapping[str, object]) -> dict[str, str]:
    return {key: str(value) for key, value in values.items() if value is not None}


def _hyperparameters(values: Values | Mapping[str, str]) -> dict[str, str]:
    return {f"algorithm.{key}" if key in _SETTINGS else key: str(value) for key, value in values.items()}
