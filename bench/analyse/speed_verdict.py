"""The verdict on speed in one arena. It never says more than was tested."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from bench.analyse import words
from bench.analyse.analysis import COSTS, Cost, Detail
from bench.analyse.comparisons import Comparison, met_at_start, met_by_mean, too_loose
from bench.analyse.estimates import ALPHA, median
from bench.analyse.family import TUNED, Group
from bench.analyse.findings import Findings, champion, tests_of
from bench.analyse.looser import looser_targets, reachable_target
from bench.analyse.paired import FEWEST_REPEATS, fewest_restarts
from bench.analyse.sample import Sample
from bench.analyse.summary import counted, median_error, median_status, ranking
from bench.phrases import count

MOST_GROUPS = 12


def speed_verdict(found: Findings, target: float) -> Iterator[tuple[str, ...]]:
    """Paragraphs, for an arena with a target and some finished runs."""
    samples, groups = found.samples, found.family.groups
    goal = f"the target of {words.level(target, found.arena.stop.metric)}"
    if any(too_loose(each) for each in samples):
        yield _too_loose(found, goal)
    elif not any(each.solved.any() for each in samples):
        yield (*_nothing_solved(found, goal), *reachable_target(found))
    elif len(samples) == 1:
        yield _record(samples[0], goal, found.cpu), "With one configuration there is nothing to compare."
    elif len(groups) > 1:
        yield tuple(_briefly(found, goal))
    else:
        leaders = {cost: _leader(found, groups[0], cost) for cost in COSTS}
        for cost, leader in leaders.items():
            if leader is not None:
                sentences = list(_in_full(found, groups[0], cost, leader))
                looser = looser_targets(found, cost, [(leader, groups[0])])
                won = champion(_contenders(found, groups[0], cost), found.comparisons[cost])
                sentences += looser if won else map(Detail, looser)
                if cost == "iterations" or leader is not leaders["iterations"]:
                    sentences.append(Detail(_record(leader, goal, found.cpu)))
                yield *sentences, *_own_rules(found, groups[0], cost, leader)


def _own_rules(found: Findings, group: Group, cost: Cost, leader: Sample) -> Iterator[str]:
    for sample in found.own_rules:
        tests = tests_of(sample, group.members, found.comparisons[cost])
        if sample is leader or not tests:
            continue
        if len(tests) == 1:
            yield f"{words.statement(tests[0])}."
            continue
        won, lost = sum(test.winner == test.a for test in tests), [test.b for test in tests if test.winner == test.b]
        yield (
            f"{sample.label} is shown to be faster than {f'{won:,}' if won else 'none'} of the other {len(tests):,}, "
            f"and slower than {words.listing(lost) if lost else 'none'}."
        )


def _too_loose(found: Findings, goal: str) -> tuple[str, ...]:
    metric = found.arena.stop.metric
    if met_by_mean(found.samples[0]):
        mean = words.error(found.arena.problem.mean.training.get(metric) or 0.0, metric)
        cause = f"Predicting the mean already meets {goal}, with an error of {mean}."
    else:
        sample = max(filter(too_loose, found.samples), key=len)
        cause = f"The initial weights met {goal} before any training in {met_at_start(sample):,} of "
        cause += f"{count(len(sample), 'restart')}."
    return cause, "Reaching it says nothing about training, so there is no winner.", "Choose a tighter target."


def _nothing_solved(found: Findings, goal: str) -> Iterator[str]:
    ends = Counter(status for each in found.samples for status in each.status.tolist())
    if set(ends) == {"diverged"}:
        yield f"Every run diverged before it reached {goal}, so there is no winner."
        yield "A smaller learning rate or momentum may help."
        return
    who = "Of the two configurations, neither" if len(found.samples) == 2 else "No run"
    cap = count(found.arena.stop.max_iterations, "iteration")
    yield f"{who} reached {goal} within {cap}, so there is no winner."
    if early := [f"{ends[status]:,} {status}" for status in ("diverged", "stalled") if ends[status]]:
        yield f"Of {count(ends.total(), 'run')}, {words.listing(early)}."
    nearest = ranking(found.samples, "iterations", found.cpu)[0]
    if math.isfinite(error := median_error(nearest)):
        yield f"The lowest median error was {words.error(error, found.arena.stop.metric)}, by {nearest.label}."


def _record(sample: Sample, goal: str, cpu: str) -> str:
    text = f"{sample.label} reached {goal} in {sample.solved.sum():,} of {count(len(sample), 'run')}"
    iterations = median(np.where(sample.solved, sample.iterations, np.inf)).value
    if (status := median_status(sample)) in ("diverged", "stalled"):
        return f"{text}, and {status} in {(sample.status == status).sum():,}."
    if not math.isfinite(iterations):
        return f"{text}, so its median lies beyond the cap of {count(sample.cap, 'iteration')}."
    seconds = median(np.where(sample.solved, sample.seconds, np.inf)[counted(sample, "seconds", cpu)]).value
    timed = f" and {words.duration(seconds)}" if math.isfinite(seconds) else ""
    return f"{text}, after {'a median of ' if len(sample) > 1 else ''}{count(int(iterations), 'iteration')}{timed}."


def _contenders(found: Findings, group: Group, cost: Cost) -> list[Sample]:
    """The members that took part in any test of this cost."""
    labels = {each.label for each in group.members}
    pairs = ({test.a, test.b} for test in found.comparisons[cost])
    tested = {label for pair in pairs if pair <= labels for label in pair}
    return [each for each in group.members if each.label in tested]


def _leader(found: Findings, group: Group, cost: Cost) -> Sample | None:
    members = _contenders(found, group, cost)
    if not members:
        return None
    if not found.family.complete and (gains := _gains(found, group, cost)):
        return next(each for each in members if each.label == gains[0].b)
    return champion(members, found.comparisons[cost]) or ranking(members, cost, found.cpu)[0]


def _gains(found: Findings, group: Group, cost: Cost) -> list[Comparison]:
    """The baseline's lost tests, the heaviest loss first."""
    tests = tests_of(group.baseline, group.members, found.comparisons[cost])
    return sorted((test for test in tests if test.winner == test.b), key=lambda test: test.speedup)


def _distance(test: Comparison) -> tuple[bool, bool, float]:
    """How far a rival is behind. One that diverged at once took little time, but is not near."""
    return not test.n, not test.reached_b, test.speedup


def _in_full(found: Findings, group: Group, cost: Cost, leader: Sample) -> Iterator[str]:
    members = _contenders(found, group, cost)
    tests = sorted(tests_of(leader, members, found.comparisons[cost]), key=_distance)
    scope = f"In {cost}" + ("" if len(members) == len(group.members) else ", among those that can be timed")
    if champion(members, found.comparisons[cost]) is leader:
        if len(tests) == 1:
            yield f"{scope}, {words.statement(tests[0])}."
        else:
            yield f"{scope}, {leader.label} is faster than each of the other {len(tests):,} configurations."
            yield f"Against the nearest, {words.statement(tests[0], a='it')}."
        yield from _capped(tests[0], cost)
    elif found.family.complete:
        yield f"{scope}, there is no clear winner."
        yield from _undecided(leader, tests, len(found.comparisons[cost]))
    else:
        yield from _against_baseline(found, group, cost, scope)


def _capped(test: Comparison, cost: Cost) -> Iterator[str]:
    if not (test.capped and test.reached_b):
        return
    if cost == "iterations":
        solved = f"{test.reached_a:,} and {test.reached_b:,} of {count(test.pairs, 'run')}"
        yield f"They solved {solved}, so this factor depends on the cap."
    else:
        yield "Some runs are unsolved, so this factor depends on the cap."


def _undecided(leader: Sample, tests: list[Comparison], family: int) -> Iterator[str]:
    unbeaten = [test for test in tests if test.winner != leader.label]
    for outcome in dict.fromkeys(test.outcome for test in unbeaten):
        first, *others = (test for test in unbeaten if test.outcome == outcome)
        if outcome == "tied":
            yield f"{words.listing([leader.label, first.b, *(test.b for test in others)])} tied exactly."
            continue
        yield f"{words.statement(first)}."
        if outcome == "no difference shown":
            yield words.not_equal(first.detectable)
            if first.cost == "iterations" and first.capped and first.reached_b:
                shown = ", a significant difference" if first.p_success * family < ALPHA else ""
                solved = f"{first.reached_a:,} of {count(first.pairs, 'run')}"
                yield (str if shown else Detail)(f"{first.a} solved {solved} and {first.b} {first.reached_b:,}{shown}.")
        if outcome == "too few restarts":
            yield _needed(first, family)
        if others:
            rivals = words.listing([test.b for test in others], joint="or")
            yield Detail(f"Nor is {leader.label} shown to beat {rivals}.")
    if beaten := [test.b for test in tests if test.winner == leader.label]:
        rivals = words.listing(beaten) if len(beaten) < 3 else f"{len(beaten):,} of the other {len(tests):,}"
        yield f"{leader.label} is faster than {rivals}."


def _needed(test: Comparison, family: int) -> str:
    if test.unit == "repeat":
        return (
            f"There are too few repeats for any verdict: it needs the same tune.repeats on both sides, "
            f"{FEWEST_REPEATS} or more, and at least as many restarts."
        )
    tests = f"with {family:,} tests " if family > 1 else ""
    return f"There are too few restarts for any verdict: {tests}it needs restarts={fewest_restarts(family)} or more."


def _against_baseline(found: Findings, group: Group, cost: Cost, scope: str) -> Iterator[str]:
    baseline = group.baseline.label
    tests = tests_of(group.baseline, group.members, found.comparisons[cost])
    gains = _gains(found, group, cost)
    losses = sum(test.winner == baseline for test in tests)
    if cost == "iterations":
        yield f"With {len(group.members):,} configurations, each was tested only against the baseline, {baseline}."
    yield (
        f"{scope}, {len(gains):,} of {len(tests):,} proved faster than the baseline and {losses:,} slower; "
        f"for {len(tests) - len(gains) - losses:,} there is no verdict, which does not make them equal to it."
    )
    if tests and all(test.detectable == math.inf for test in tests):
        yield _needed(max(tests, key=lambda test: test.n), len(tests))
    else:
        yield from _typically_missed(tests)
    if gains:
        yield f"The largest gain: {words.statement(gains[0], a='the baseline')}."
        yield from _capped(gains[0].seen_from(gains[0].b), cost)
        yield "It was picked on these runs and not tested against the others, so it is not shown to be the fastest."


def _typically_missed(tests: list[Comparison]) -> Iterator[str]:
    undecided = [test.detectable for test in tests if test.outcome == "no difference shown"]
    if factors := list(filter(math.isfinite, undecided)):
        yield Detail(f"A typical undecided test could miss a factor below {words.factor(float(np.median(factors)))}.")


def _briefly(found: Findings, goal: str) -> Iterator[str]:
    groups = [group for group in found.family.groups if len(group.members) > 1]
    if not groups:
        yield "No two configurations agree on the settings in report.match, so none were compared."
        return
    yield f"Only configurations with matching settings were compared, on their way to {goal}."
    won: dict[Cost, list[tuple[Sample, Group]]] = {cost: [] for cost in COSTS}
    for group in groups[:MOST_GROUPS]:
        clauses: dict[str, list[str]] = {}
        for cost in COSTS:
            if members := _contenders(found, group, cost):
                if winner := champion(members, found.comparisons[cost]):
                    won[cost].append((winner, group))
                subject, rest = _clause(found, group, cost, members, winner)
                clauses.setdefault(subject, []).append(rest)
        said = "; ".join(f"{subject} {' and '.join(dict.fromkeys(rests))}" for subject, rests in clauses.items())
        said = said.replace("no clear winner in iterations and in seconds", "no clear winner")
        yield f"{'When tuned' if group.name == TUNED else f'With {group.name}'}, {said}."
    if len(groups) > MOST_GROUPS:
        yield f"See comparisons.csv for the other {count(len(groups) - MOST_GROUPS, 'group')}."
    tests = found.comparisons["iterations"]
    if few := [test for test in tests if test.outcome == "too few restarts"]:
        yield _needed(few[0], len(tests)).replace("any verdict", "a verdict")
    every = [test for cost in COSTS for test in found.comparisons[cost]]
    if any(test.outcome == "no difference shown" for test in every):
        yield "No winner does not mean equal."
    yield from _typically_missed(every)
    for cost in COSTS:
        yield from looser_targets(found, cost, won[cost])


def _clause(found: Findings, group: Group, cost: Cost, members: list[Sample], winner: Sample | None) -> tuple[str, str]:
    """In two halves, so that the clauses on both costs can share the first."""
    if winner:
        nearest = min(tests_of(winner, members, found.comparisons[cost]), key=_distance)
        among = "" if len(members) == len(group.members) else " among those that can be timed"
        margin = f"{words.factor(nearest.speedup)} times as fast as the next{', at this cap' if nearest.capped else ''}"
        margin = margin + words.in_cpu_time(nearest) if nearest.reached_b else "the next solved no run"
        return f"{words.without(winner.label, group.name)} wins", f"in {cost}{among} ({margin})"
    if not any(each.solved.any() for each in members):
        return "no run", "reached the target"
    if not found.family.complete and len(members) > 2:
        gains = len(_gains(found, group, cost))
        return "tested only against the baseline,", f"{gains:,} of {len(members) - 1:,} beat it in {cost}"
    return "there is no clear winner", f"in {cost}"
