"""What the same runs say at looser targets."""

import math
from collections.abc import Iterator

import numpy as np

from bench.analyse import words
from bench.analyse.analysis import Cost, Detail
from bench.analyse.comparisons import Comparison, compare, too_loose
from bench.analyse.family import Family, Group
from bench.analyse.findings import Findings, tests_of
from bench.analyse.sample import Sample

LOOSER_BY = (2, 5, 10)


def looser_targets(found: Findings, cost: Cost, leaders: list[tuple[Sample, Group]]) -> Iterator[str]:
    """Whether the leaders' wins hold. No new win is looked for: each further look would add false verdicts."""
    named = {each.label: each for each in found.samples}
    wins = [
        (leader, named[test.b])
        for leader, group in leaders
        for test in tests_of(leader, group.members, found.comparisons[cost])
        if test.winner == leader.label
    ]
    if not wins:
        return
    held, unconfirmed = [], []
    reversal: tuple[str, Comparison] | None = None
    for level in _levels(found):
        at = {sample: sample.at(level) for sample in {each for pair in wins for each in pair}}
        if any(too_loose(each) for each in at.values()):
            break
        again = Family((), {(at[a], at[b]): "" for a, b in wins}, complete=False)
        tests = compare(again, cost, len(found.comparisons[cost]))
        name = words.level(level, found.arena.stop.metric)
        if all(test.winner == test.a for test in tests):
            held.append(name)
        elif lost := [test for test in tests if test.winner == test.b]:
            reversal = reversal or (name, lost[0])
        else:
            unconfirmed.append(name)
    one = len(wins) == 1 and len(found.family.groups) == 1
    if held:
        subject = "That lead" if one else f"Each of those wins in {cost}"
        yield Detail(f"{subject} also holds at {_targets(held)}.")
    if unconfirmed:
        doubt = "That lead is not" if one else f"Not all of those wins in {cost} are"
        yield Detail(f"{doubt} confirmed at {_targets(unconfirmed)}.")
    if reversal:
        yield f"At {_targets([reversal[0]])} the order in {cost} changes: {words.statement(reversal[1])}."


def reachable_target(found: Findings) -> Iterator[str]:
    """Where nothing was solved: the tightest level that most runs of some configuration crossed."""
    crossed = [2 * np.isfinite(each.levels("iterations")).sum(axis=0) > len(each) for each in found.samples]
    levels = [level for level, most in zip(found.arena.levels, np.any(crossed, axis=0), strict=True) if most]
    if levels and not any(too_loose(each.at(levels[-1])) for each in found.samples):
        yield f"To compare the same runs at a target within reach, report again with report.target={levels[-1]:.12g}."


def _levels(found: Findings) -> list[float]:
    """The kept levels nearest to a few multiples of the target, tightest first."""
    arena = found.arena
    looser = [level for level in arena.levels if found.target is not None and level > found.target]
    if not looser:
        return []
    base = found.target or min(looser)
    # On noisy data twice the target can be worse than predicting the mean, so the steps shrink to stay short of that.
    room = (arena.problem.mean.training.get(arena.stop.metric) or math.inf) / base
    wanted = [base * min(times, room ** (step / (len(LOOSER_BY) + 1))) for step, times in enumerate(LOOSER_BY, 1)]
    return sorted({min(looser, key=lambda level: abs(math.log(level / each))) for each in wanted})


def _targets(names: list[str]) -> str:
    return f"the looser target{'s' if len(names) > 1 else ''} of {words.listing(names)}"
