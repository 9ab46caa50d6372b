"""The last round of a sweep that recommends a model: choose a recipe by its folds, and train it again on more rows."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bench.errors import Failure
from bench.execute import stages
from bench.execute.identity import identified
from bench.execute.runner import Runner
from bench.problems import Problem, Rows
from bench.problems.folds import Folded, all_rows, without_validation
from bench.problems.references import linear_fit
from bench.problems.split import Split
from bench.recipe import Fit, Weights, fits
from bench.records import (
    Arena,
    Candidate,
    Configuration,
    ModelError,
    Plan,
    Recommendation,
    Score,
    linear_margin,
)
from bench.records.facts import reference_names
from bench.rolling import errors_ahead, is_rolled
from bench.store import Store
from bench.store.table_file import StoredTable
from mlp import MEASURES, Array, digest

# The networks that are averaged. Many rows leave less to luck, and cost more.
_MEMBERS, _MEMBERS_ON_MANY_ROWS, _MANY_ROWS = 10, 4, 20_000
_OF_NUMBERS, _OF_CLASSES = ("rmse", "mae"), ("log_loss", "error_rate")  # the errors that are reported


def recommend(
    plan: Plan, tables: Mapping[str, Folded], fingerprints: Mapping[str, str], store: Store, runner: Runner
) -> tuple[Recommendation, StoredTable]:
    """The plan's own runs have been trained. Nothing here is decided by a held-out row."""
    weights = store.weights([run for _, each in plan.configurations() for run in each.runs])
    scored = [
        (_validation_error(*each, tables[each[0].problem.digest], weights), *each) for each in plan.configurations()
    ]
    scored.sort(key=lambda each: each[0])  # of equals, the first that was swept
    scored.insert(0, scored.pop(_chosen([each[:2] for each in scored], tables)))
    error, arena, configuration = scored[0]
    if math.isinf(error):
        runner.raise_for_crashes()
        raise Failure("Every configuration diverged on some fold, so no model can be recommended. Try lower rates.")
    table = tables[arena.problem.digest]
    final = _refit(arena, configuration, table.final, fingerprints)
    checked = _refit(arena, configuration, table.checked, fingerprints) if table.checked else None
    stages.evaluate(filter(None, (checked, final)), runner, "Training the chosen recipe on all rows")
    refitted = store.weights([run for each in (checked, final) if each for run in each.configurations[0].runs])

    def trained(refit: Arena, problem: Problem, rows: Split) -> Fit:
        [own] = refit.configurations
        if not refitted.keys() >= set(own.runs):
            runner.raise_for_crashes()
        for fit in fits(refit, own, [problem], [rows], refitted):
            return fit
        raise Failure(
            f"Every run of {own.label} diverged on all rows, so no model can be recommended. Try lower rates."
        )

    folds = fits(arena, configuration, table.folds, table.splits, weights)
    rolling = list(folds)
    if checked and table.checked:
        fit = trained(checked, table.checked, without_validation(table.table.rows))
        rolling.append(fit)
        judges = [fit]
        references = {name: each.heldout for name, _, each in fit.problem.facts.references}
    else:
        judges, references = folds, _pooled_references(folds)
    errors = tuple(_errors(checked or arena, *_validated(judges)))
    model = trained(final, table.final, all_rows(table.table.rows))
    recommendation = Recommendation(
        candidates=tuple(Candidate(one.label, each.label, _finite(error)) for error, one, each in scored),
        final=final,
        checked=checked,
        errors=errors,
        references=references,
        validated_rows=sum(len(each.rows.validation) for each in folds),
        ahead=errors_ahead(table.table, rolling),
        known_inputs=tuple(sorted(model.predictor.known_inputs)) if table.table.lagged else (),
        members=len(model.weights),
        rows_digest=digest(table.table.data.frame.index.to_numpy("<i8").tobytes())[:16],
        beyond_luck={} if arena.problem.naive or table.table.lagged else _beyond_luck(errors[0].metric, judges),
    )
    return recommendation, StoredTable(table.table, table.splits)


def _chosen(ranked: Sequence[tuple[float, Arena]], tables: Mapping[str, Folded]) -> int:
    """The first, but a forecast is linear unless hidden units clearly help: fed its own outputs, a bend goes astray."""
    for place, (error, arena) in enumerate(ranked):
        table = tables[arena.problem.digest]
        margin = linear_margin(sum(len(each.validation) for each in table.splits))
        if len(arena.network.sizes) == 2 and is_rolled(table.table) and error <= (1 + margin) * ranked[0][0]:
            return place
    return 0


def _validated(folds: Sequence[Fit], predict: Callable[[Fit, Rows], Array] = Fit.predict) -> tuple[Array, Array]:
    """The predicted and actual values of each fit's validation rows, or else held-out rows, in the table's order."""
    parts = [each.judged for each in folds]
    order = np.concatenate([places for places, _ in parts]).argsort()
    predicted = np.concatenate([predict(each, rows) for each, (_, rows) in zip(folds, parts, strict=True)])
    return predicted[order], np.concatenate([rows.actual for _, rows in parts])[order]


def _beyond_luck(metric: str, judges: Sequence[Fit]) -> dict[str, bool]:
    from bench.analyse.row_luck import differ_beyond_luck

    def linear(fit: Fit, rows: Rows) -> Array:
        return fit.problem.coding.unscaled(rows, linear_fit(fit.problem.coding, fit.problem.training)(rows.x))

    def constant(fit: Fit, rows: Rows) -> Array:
        return np.broadcast_to(fit.problem.training.actual.mean(axis=0), rows.actual.shape)

    (own, actual), facts = _validated(judges), judges[0].problem.facts
    return {
        name: differ_beyond_luck(metric, own, _validated(judges, predict)[0], actual, in_time=facts.split == "last")
        for name, predict in zip(reference_names(facts.logistic), (linear, constant), strict=True)
    }


def _validation_error(arena: Arena, configuration: Configuration, table: Folded, weights: Weights) -> float:
    """Of several targets, the geometric mean of each one's error, so that their units do not matter."""
    if any(weights.get(run) is None for run in configuration.runs):
        return math.inf
    predicted, actual = _validated(fits(arena, configuration, table.folds, table.splits, weights))
    columns = [slice(None)] if arena.problem.classification else [[at] for at in range(actual.shape[1])]
    with np.errstate(all="ignore"):
        errors = [MEASURES[arena.stop.metric].function(predicted[:, each], actual[:, each]) for each in columns]
        error = float(np.exp(np.log(errors).mean()))
    return math.inf if math.isnan(error) else error


def _refit(arena: Arena, configuration: Configuration, problem: Problem, fingerprints: Mapping[str, str]) -> Arena:
    """It has no validation rows to stop on, so it gets the iterations that the folds were judged after."""
    members = _MEMBERS if arena.problem.training_rows < _MANY_ROWS else _MEMBERS_ON_MANY_ROWS
    restarts = max(members, configuration.restarts // len(arena.folds))
    recipe = replace(configuration, restarts=restarts, tuned=configuration.tuned[:1], tuning_runs=(), crashed=0)
    refit = replace(arena, problem=problem.facts, network=arena.network_for(problem.facts), folds=())
    [refit] = identified([replace(refit, configurations=(recipe,))], fingerprints)
    return replace(refit, configurations=(stages.with_runs(refit, refit.configurations[0]),))


def _errors(arena: Arena, predicted: Array, actual: Array) -> Iterator[ModelError]:
    from bench.analyse.row_luck import error_with_interval

    facts = arena.problem
    metrics = list(_OF_CLASSES if facts.classification else _OF_NUMBERS)
    if facts.classification and arena.network.output != "softmax":
        metrics.remove("log_loss")
    metrics.sort(key=lambda name: name != arena.stop.metric)
    asked: list[tuple[str, str, slice]] = [(metric, "", slice(None)) for metric in metrics]
    asked += [(metrics[0], name, slice(at, at + 1)) for at, name in enumerate(facts.targets) if len(facts.targets) > 1]
    for metric, target, own in asked:
        found = error_with_interval(metric, predicted[:, own], actual[:, own], in_time=facts.split == "last")
        yield ModelError(metric, target, *map(_finite, found))


def _pooled_references(folds: Sequence[Fit]) -> dict[str, Score]:
    """On the validation rows of all the folds together."""
    scores = [{name: one.validation for name, _, one in each.problem.facts.references} for each in folds]

    def pooled(name: str, metric: str) -> float | None:
        errors, power = np.array([each.get(name, {}).get(metric) for each in scores], float), 1 + (metric == "rmse")
        return _finite(np.average(errors**power, weights=[len(each.rows.validation) for each in folds]) ** (1 / power))

    return {name: {metric: pooled(name, metric) for metric in (*_OF_NUMBERS, *_OF_CLASSES)} for name in scores[0]}


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
