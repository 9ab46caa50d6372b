"""From sweeps to arenas, each with its own configurations, and none of either twice."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any, Literal

import mlp
from bench.errors import BadInput
from bench.plan import configurations, counts, decays, folding, labels, limits
from bench.plan.grammar import Axes
from bench.plan.keys import listed
from bench.plan.objective import out_of_range, output_and_metric, require_measurable
from bench.plan.rules import Rule, defaults_of
from bench.problems.spec import ProblemSpec
from bench.records import Arena, Configuration, Stop

if TYPE_CHECKING:
    import pandas as pd

    from bench.problems import Problem
    from bench.problems.folds import Folded

Point = dict[str, Any]  # one value for each of an arena's keys


_PILOTED: tuple[Literal["target", "max_iterations"], ...] = ("target", "max_iterations")
_TOO_MANY = "Sweep fewer values, lower restarts or tune.repeats, or split it into several studies."


@dataclass(frozen=True)
class Expansion:
    arenas: tuple[Arena, ...]
    specs: tuple[ProblemSpec, ...]
    problems: dict[str, Problem]  # by digest
    skipped: tuple[str, ...]
    notes: tuple[str, ...]
    folded: dict[str, Folded]


@dataclass(frozen=True)
class _Draft:
    point: Point  # the first settings that led to this arena
    members: dict[Hashable, Configuration] = field(default_factory=dict)


def expand(
    sweeps: Sequence[Axes], rules: Mapping[str, Rule], table: pd.DataFrame | None = None, recommend: bool = False
) -> Expansion:
    # All that can be checked without data comes first, since a large file takes a while to read.
    _require_size(sweeps, rules)
    skipped = [reason for sweep in sweeps for reason in configurations.unusable(sweep, rules)]
    candidates = [configurations.expand(sweep, rules) for sweep in sweeps]
    work = [
        (point, _spec(point), members)
        for sweep, members in zip(sweeps, candidates, strict=True)
        for point in (_points(sweep) if members else ())
    ]
    from bench.problems.folds import folded  # here, since these load pandas
    from bench.problems.preparation import fitted, split_table

    problems: dict[str, Problem] = {}
    tables: dict[str, Folded] = {}

    @cache
    def prepared(spec: ProblemSpec, metric: str) -> Problem:
        problem = fitted(split := split_table(spec, table), metric)
        if recommend and len(problem.validation) and problem.facts.digest not in tables:
            tables[problem.facts.digest] = folded(split, problem)
        return problems.setdefault(problem.facts.digest, problem)  # settings that give the same data are one problem

    drafts: dict[Arena, _Draft] = {}
    for point, spec, members in work:
        arena = _arena(point, prepared(spec, point["stop.metric"]), recommend)
        for rule, own in members.items():
            if reason := _too_large(rule, arena):
                skipped.append(reason)
            else:
                _merge(drafts.setdefault(arena, _Draft(point)).members, decays.with_decays(own, arena))
    for arena, draft in drafts.items():
        skipped.extend(_drop_batch_twins(draft.members, arena))
    reasons = tuple(dict.fromkeys(skipped))
    if not drafts:
        raise BadInput(" ".join(("Nothing is left to train.", *reasons)))
    used = {arena.problem.digest: problems[arena.problem.digest] for arena in drafts}
    notes = dict.fromkeys(filter(None, (out_of_range(arena, used[arena.problem.digest]) for arena in drafts)))
    if modeless := labels.modes_by_arena([draft.members.values() for draft in drafts.values()]):
        notes["A label leaves out a mode that changes from arena to arena. It is in summary.csv."] = None
    arenas = _labelled(drafts, rules, modeless)
    if tables := {digest: each for digest, each in tables.items() if digest in used}:
        folding.require_one_question(arenas, tables.values())
        tables = folding.in_common(tables)
        arenas = tuple(folding.with_folds(arena, tables[arena.problem.digest]) for arena in arenas)
        used |= {
            one.facts.digest: one for each in tables.values() for one in (*each.folds, each.checked, each.final) if one
        }
    arenas = tuple(map(counts.counted, arenas))
    runs = sum(sum(each.planned_runs) for arena in arenas for each in arena.configurations)
    limits.require_at_most(limits.RUNS, runs, "This study", "runs", _TOO_MANY)
    return Expansion(arenas, tuple(dict.fromkeys(spec for _, spec, _ in work)), used, reasons, tuple(notes), tables)


def _arena_axes(sweep: Axes) -> Axes:
    return {key: each for key, each in sweep.items() if key.startswith(("problem.", "network.", "init", "stop."))}


def _require_size(sweeps: Sequence[Axes], rules: Mapping[str, Rule]) -> None:
    planned = runs = 0
    for sweep in sweeps:
        arenas = math.prod(map(len, _arena_axes(sweep).values()))
        own_configurations, own_runs = configurations.count(sweep, rules)
        planned += arenas * own_configurations
        runs += arenas * own_runs
    limits.require_at_most(limits.RUNS, runs, "This study", "runs", _TOO_MANY)
    limits.require_at_most(limits.CONFIGURATIONS, planned, "This study", "configurations", _TOO_MANY)


def _points(sweep: Axes) -> Iterator[Point]:
    axes = _arena_axes(sweep)
    axes["network.hidden"] = tuple(map(listed, axes["network.hidden"]))
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def _spec(point: Point) -> ProblemSpec:
    return ProblemSpec(**{key.partition(".")[2]: each for key, each in point.items() if key.startswith("problem.")})


def _arena(point: Point, problem: Problem, recommend: bool) -> Arena:
    """An arena without a label or configurations, and so equal to any other that trains alike."""
    facts, hidden = problem.facts, point["network.hidden"]
    sizes = (facts.n_inputs, *hidden, facts.n_outputs)
    weights = sum((below + 1) * above for below, above in pairwise(sizes))
    subject = f"A {labels.shape(sizes)} network"
    limits.require_at_most(limits.WEIGHTS, weights, subject, "weights", "Choose a smaller network.hidden.")
    output, metric = output_and_metric(point["network.output"], point["stop.metric"], facts, recommend)
    network = mlp.Network(sizes, point["network.activation"] if hidden else "tanh", output)
    target, cap = point["stop.target"], point["stop.max_iterations"]
    auto = tuple(name for name in _PILOTED if point[f"stop.{name}"] == "auto")
    stop = Stop(metric, None if target == "auto" else target, 0 if cap == "auto" else cap, auto, "", point["stop.rows"])
    require_measurable(stop, facts)
    if problem.coding.is_transformed and target is not None:
        raise BadInput(
            "With problem.differences or problem.logarithm, runs cannot stop at an error. Add stop.target=null."
        )
    if recommend:
        folding.require_refittable(stop, facts)
    return Arena("", facts, network, point["init"], stop, ())


def _too_large(rule: Rule, arena: Arena) -> str:
    needed = rule.memory(arena.network, arena.problem.training_rows)
    if needed <= limits.RUN_BYTES:
        return ""
    return (
        f"{rule.name()} is skipped on {arena.problem.name} with a {labels.shape(arena.network.sizes)} network: "
        f"each run would need {needed / 1e9:,.2f} GB of memory, and the limit is {limits.RUN_BYTES / 1e9:g} GB."
    )


def _drop_batch_twins(members: dict[Hashable, Configuration], arena: Arena) -> Iterator[str]:
    """A minibatch of all the rows is batch mode again, and a configuration can never beat its twin."""
    rows = arena.problem.training_rows
    for key, each in list(members.items()):
        twin = replace(each, mode="batch", batch_size=None, shuffle=True)
        if each.batch_size is not None and each.batch_size >= rows and configurations.identity(twin) in members:
            del members[key]
            yield (
                f"Minibatches of {each.batch_size} are skipped on {arena.problem.name}: "
                f"with {rows:,} training rows, they would repeat batch mode."
            )


def _merge(members: dict[Hashable, Configuration], candidates: Iterable[Configuration]) -> None:
    """Pool the seeds of equal configurations. A seed counted twice would pass one run off as two."""
    for each in candidates:
        key = configurations.identity(each)
        if (known := members.setdefault(key, each)) is not each:
            seeds = tuple(dict.fromkeys((*known.seeds, *each.seeds)))
            both = known.restarts, each.restarts
            members[key] = replace(known, seeds=seeds, restarts=counts.AUTO if counts.AUTO in both else max(both))


def _labelled(drafts: Mapping[Arena, _Draft], rules: Mapping[str, Rule], modeless: set[str]) -> tuple[Arena, ...]:
    # Labelled across the whole study, so that a configuration can be followed from arena to arena.
    distinct = {key: each for draft in drafts.values() for key, each in draft.members.items()}
    texts = labels.configuration_labels(list(distinct.values()), defaults_of(rules), modeless)
    label = dict(zip(distinct, texts, strict=True))

    def labelled(key: Hashable, each: Configuration) -> Configuration:
        return replace(each, label=label[key][0], label_without_decay=label[key][1])

    names = labels.arena_labels([each.problem.name for each in drafts], [each.point for each in drafts.values()])
    return tuple(
        replace(arena, label=name, configurations=tuple(labelled(*each) for each in draft.members.items()))
        for name, (arena, draft) in zip(names, drafts.items(), strict=True)
    )
