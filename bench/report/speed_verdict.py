"""The verdict on speed in one arena. It never says more than was tested."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from statistics import median

from bench.analyse.comparisons import Comparison
from bench.analyse.estimates import ALPHA
from bench.analyse.findings import Findings
from bench.analyse.looser import reachable_target
from bench.analyse.paired import FEWEST_REPEATS, fewest_restarts
from bench.analyse.standings import Standing, tests_of
from bench.analyse.summary import Summary
from bench.costs import COSTS, Cost
from bench.phrases import count
from bench.report.numbers import duration, error, factor, level
from bench.report.sentences import Detail, in_cpu_time, listing, not_equal, statement

MOST_GROUPS = 12
_NO_WINNER = "there is no clear winner"


def speed_verdict(found: Findings, target: float) -> Iterator[tuple[str, ...]]:
    """Paragraphs, for an arena with a target and some finished runs."""
    rows, goal = list(found.summary.values()), f"the target of {level(target, found.arena.stop.metric)}"
    if found.too_loose:
        yield _too_loose(found, goal)
    elif not any(row.reached for row in rows):
        yield tuple(_nothing_solved(found, rows, goal))
    elif len(rows) == 1:
        yield _record(found, rows[0], goal), "With one configuration there is nothing to compare."
    elif len(found.family.groups) > 1:
        yield tuple(_group_by_group(found, goal))
    else:
        for standing in found.standings:
            sentences, looser = list(_in_full(found, standing)), _looser_targets(found, standing.cost)
            sentences += looser if standing.won else map(Detail, looser)
            if standing is found.standings[0] or standing.leader is not found.standings[0].leader:
                sentences.append(Detail(_record(found, found.summary[standing.leader.label], goal)))
            yield *sentences, *_own_rules(found, standing)


def _own_rules(found: Findings, standing: Standing) -> Iterator[str]:
    for sample in found.own_rules:
        tests = tests_of(sample.label, standing.contenders, found.comparisons[standing.cost.name])
        if sample is standing.leader or not tests:
            continue
        if len(tests) == 1:
            yield f"{statement(tests[0])}."
            continue
        won, lost = sum(test.winner == test.a for test in tests), [test.b for test in tests if test.winner == test.b]
        yield (
            f"{sample.label} is shown to be faster than {f'{won:,}' if won else 'none'} of the other {len(tests):,}, "
            f"and slower than {listing(lost) if lost else 'none'}."
        )


def _too_loose(found: Findings, goal: str) -> tuple[str, ...]:
    sample = max((each for each in found.samples if each.too_loose), key=len)
    if sample.met_by_mean and sample.mean_error is not None:
        mean = error(sample.mean_error, found.arena.stop.metric)
        cause = f"Predicting the mean already meets {goal}, with an error of {mean}."
    else:
        restarts = f"{sample.met_at_start:,} of {count(len(sample), 'restart')}"
        cause = f"The initial weights met {goal} before any training in {restarts}."
    return cause, "Reaching it says nothing about training, so there is no winner.", "Choose a tighter target."


def _nothing_solved(found: Findings, rows: list[Summary], goal: str) -> Iterator[str]:
    runs, stop = sum(row.runs for row in rows), found.arena.stop
    ends = {"diverged": sum(row.diverged for row in rows), "stalled": sum(row.stalled for row in rows)}
    if ends["diverged"] == runs:
        yield f"Every run diverged before it reached {goal}, so there is no winner."
        yield "A smaller learning rate or momentum may help."
    else:
        who = "Of the two configurations, neither" if len(rows) == 2 else "No run"
        yield f"{who} reached {goal} within {count(stop.max_iterations, 'iteration')}, so there is no winner."
        if early := [f"{number:,} {status}" for status, number in ends.items() if number]:
            yield f"Of {count(runs, 'run')}, {listing(early)}."
        nearest = min(rows, key=lambda row: row.rank)
        if math.isfinite(nearest.median_error):
            yield f"The lowest median error was {error(nearest.median_error, stop.metric)}, by {nearest.configuration}."
    if (reachable := reachable_target(found.samples)) is not None:
        yield f"To compare the same runs at a target within reach, report again with report.target={reachable:.12g}."


def _record(found: Findings, row: Summary, goal: str) -> str:
    text = f"{row.configuration} reached {goal} in {row.reached:,} of {count(row.runs, 'run')}"
    if row.median_status in ("diverged", "stalled"):
        return f"{text}, and {row.median_status} in {getattr(row, row.median_status):,}."
    if row.median_status != "reached":
        return f"{text}, so its median lies beyond the cap of {count(found.arena.stop.max_iterations, 'iteration')}."
    amounts = [
        duration(value) if COSTS[name].clocked else count(int(value), name.removesuffix("s"))
        for name, each in row.costs.items()
        if math.isfinite(value := each.median.value)
    ]
    return f"{text}, after {'a median of ' if row.runs > 1 else ''}{listing(amounts)}."


def _in_full(found: Findings, standing: Standing) -> Iterator[str]:
    tests, everyone = standing.tests, len(standing.contenders) == len(standing.group.members)
    scope = f"In {standing.cost.name}{'' if everyone else ', among those that can be timed'}"
    first = standing is found.standings[0]  # what holds for every cost is said with the first
    if standing.won:
        if len(tests) == 1:
            yield f"{scope}, {statement(tests[0])}."
        else:
            yield f"{scope}, {standing.leader.label} is faster than each of the other {len(tests):,} configurations."
            yield f"Against the nearest, {statement(tests[0], a='it')}."
        yield from _capped(tests[0], first)
    elif found.family.complete:
        yield f"{scope}, there is no clear winner."
        yield from _undecided(standing, len(found.comparisons[standing.cost.name]), first)
    else:
        yield from _against_baseline(standing, scope, first)


def _capped(test: Comparison, first: bool) -> Iterator[str]:
    if test.capped and test.reached_b:
        solved = f"They solved {test.reached_a:,} and {test.reached_b:,} of {count(test.pairs, 'run')}"
        yield f"{solved if first else 'Some runs are unsolved'}, so this factor depends on the cap."


def _undecided(standing: Standing, family: int, first: bool) -> Iterator[str]:
    leader, tests = standing.leader.label, standing.tests
    unbeaten = [test for test in tests if test.winner != leader]
    for outcome in dict.fromkeys(test.outcome for test in unbeaten):
        near, *others = (test for test in unbeaten if test.outcome == outcome)
        if outcome == "tied":
            yield f"{listing([leader, near.b, *(test.b for test in others)])} tied exactly."
            continue
        yield f"{statement(near)}."
        if outcome == "no difference shown":
            yield not_equal(near.detectable)
            if first and near.capped and near.reached_b:
                shown = ", a significant difference" if near.p_success * family < ALPHA else ""
                solved = f"{near.reached_a:,} of {count(near.pairs, 'run')}"
                yield (str if shown else Detail)(f"{near.a} solved {solved} and {near.b} {near.reached_b:,}{shown}.")
        if outcome == "too few restarts":
            yield _too_few(near, family)
        if others:
            yield Detail(f"Nor is {leader} shown to beat {listing([test.b for test in others], joint='or')}.")
    if beaten := [test.b for test in tests if test.winner == leader]:
        rivals = listing(beaten) if len(beaten) < 3 else f"{len(beaten):,} of the other {len(tests):,}"
        yield f"{leader} is faster than {rivals}."


def _too_few(test: Comparison, family: int, verdict: str = "any verdict") -> str:
    if test.unit == "repeat":
        return (
            f"There are too few repeats for {verdict}: it needs the same tune.repeats on both sides, "
            f"{FEWEST_REPEATS} or more, and at least as many restarts."
        )
    tests = f"with {family:,} tests " if family > 1 else ""
    return f"There are too few restarts for {verdict}: {tests}it needs restarts={fewest_restarts(family)} or more."


def _against_baseline(standing: Standing, scope: str, first: bool) -> Iterator[str]:
    group, tests, gains = standing.group, standing.against_baseline, standing.gains
    baseline = group.baseline.label
    losses = sum(test.winner == baseline for test in tests)
    if first:
        yield f"With {len(group.members):,} configurations, each was tested only against the baseline, {baseline}."
    yield (
        f"{scope}, {len(gains):,} of {len(tests):,} proved faster than the baseline and {losses:,} slower; "
        f"for {len(tests) - len(gains) - losses:,} there is no verdict, which does not make them equal to it."
    )
    if tests and all(test.detectable == math.inf for test in tests):
        yield _too_few(max(tests, key=lambda test: test.n), len(tests))
    else:
        yield from _typically_missed(tests)
    if gains:
        yield f"The largest gain: {statement(gains[0], b='the baseline')}."
        yield from _capped(gains[0], first)
        yield "It was picked on these runs and not tested against the others, so it is not shown to be the fastest."


def _typically_missed(tests: list[Comparison]) -> Iterator[str]:
    undecided = [test.detectable for test in tests if test.outcome == "no difference shown"]
    if factors := list(filter(math.isfinite, undecided)):
        yield Detail(f"A typical undecided test could miss a factor below {factor(median(factors))}.")


def _group_by_group(found: Findings, goal: str) -> Iterator[str]:
    groups = [(group, list(each)) for group, each in groupby(found.standings, lambda each: each.group)]
    if not groups:
        yield "No two configurations agree on the settings in report.match, so none were compared."
        return
    yield f"Only configurations with matching settings were compared, on their way to {goal}."
    for group, standings in groups[:MOST_GROUPS]:
        clauses = defaultdict(list)
        for subject, rest in (_clause(found, each) for each in standings):
            clauses[subject].append(rest)
        said = "; ".join(f"{subject} {' and '.join(dict.fromkeys(rests))}" for subject, rests in clauses.items())
        in_every_cost = len(clauses.get(_NO_WINNER, ())) == len(COSTS)
        yield f"{'When tuned' if group.tuned else f'With {group.name}'}, {_NO_WINNER if in_every_cost else said}."
    if len(groups) > MOST_GROUPS:
        yield f"See comparisons.csv for the other {count(len(groups) - MOST_GROUPS, 'group')}."
    every = [test for tests in found.comparisons.values() for test in tests]
    if few := next((test for test in every if test.outcome == "too few restarts"), None):
        yield _too_few(few, len(found.comparisons[few.cost]), "a verdict")
    if any(test.outcome == "no difference shown" for test in every):
        yield "No winner does not mean equal."
    yield from _typically_missed(every)
    for cost in COSTS.values():
        yield from _looser_targets(found, cost)


def _clause(found: Findings, standing: Standing) -> tuple[str, str]:
    """In two halves, so that the clauses on several costs can share the first."""
    contenders, cost = standing.contenders, standing.cost.name
    if standing.won:
        nearest = standing.tests[0]
        among = "" if len(contenders) == len(standing.group.members) else " among those that can be timed"
        margin = f"{factor(nearest.factor.value)} times as fast as the next{', at this cap' * nearest.capped}"
        margin = margin + in_cpu_time(nearest) if nearest.reached_b else "the next solved no run"
        return f"{_short_name(standing)} wins", f"in {cost}{among} ({margin})"
    if not any(found.summary[each.label].reached for each in contenders):
        return "no run", "reached the target"
    if not found.family.complete and len(contenders) > 2:
        gains = f"{len(standing.gains):,} of {len(contenders) - 1:,}"
        return "tested only against the baseline,", f"{gains} beat it in {cost}"
    return _NO_WINNER, f"in {cost}"


def _short_name(standing: Standing) -> str:
    """As little as tells the leader from the rest of its group."""
    own = standing.leader.configuration
    modes = [m.configuration.mode for m in standing.group.members if m.configuration.algorithm == own.algorithm]
    if modes.count(own.mode) > 1:
        return own.label
    return own.algorithm if modes == ["batch"] else f"{own.algorithm} ({own.mode})"


def _looser_targets(found: Findings, cost: Cost) -> Iterator[str]:
    def targets(levels: list[float]) -> str:
        names = [level(each, found.arena.stop.metric) for each in levels]
        return f"the looser target{'s' if len(names) > 1 else ''} of {listing(names)}"

    rows = [row for row in found.looser if row.test.cost == cost.name]
    levels = list(dict.fromkeys(row.target for row in rows))
    lost = [row for row in rows if row.test.winner == row.test.b]
    doubted = {row.target for row in rows if row.test.winner != row.test.a}
    one = len(rows) == len(levels) and len(found.family.groups) == 1
    if held := [each for each in levels if each not in doubted]:
        yield Detail(f"{'That lead' if one else f'Each of those wins in {cost.name}'} also holds at {targets(held)}.")
    if unconfirmed := sorted(doubted - {row.target for row in lost}):
        doubt = "That lead is not" if one else f"Not all of those wins in {cost.name} are"
        yield Detail(f"{doubt} confirmed at {targets(unconfirmed)}.")
    if lost:
        yield f"At {targets([lost[0].target])} the order in {cost.name} changes: {statement(lost[0].test)}."
