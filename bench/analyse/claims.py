"""The `claims` preset: each of the paper's five claims, judged by a rule that docs/claims.md states."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from bench.analyse import words
from bench.analyse.analysis import Detail, Paragraph
from bench.analyse.comparisons import Comparison, too_loose
from bench.analyse.estimates import success_rate
from bench.analyse.family import Pair
from bench.analyse.findings import Findings
from bench.analyse.paper import BATCH, CLAIMED, COSINE, INCREMENTAL, MOSTLY, Judgement, Method, finding, judge
from bench.analyse.sample import Sample
from bench.phrases import count

INCREMENTAL_COSINE = COSINE._replace(prose="the incremental cosine rule", mode="incremental")
SAFE, RUINED = 0.8, 0.2  # success rates
LITTLE = 1.5  # the largest factor that counts as a small cost
LARGE_ADAPTATION = 0.1
_OPENINGS = {
    "holds": "It is true here that",
    "does not hold": "It is not true here that",
    "undecided": "It is undecided whether",
    "not tested": "It is not tested whether",
}


class Claim(NamedTuple):
    """A row of `Analysis.claims`."""

    arena: str
    claim: int
    statement: str
    outcome: Judgement
    evidence: str


class _Side(NamedTuple):
    name: str
    sample: Sample | None


class _Duel(NamedTuple):
    """A part of a claim that one comparison in iterations decides."""

    claim: int
    statement: str
    a: _Side
    b: _Side
    rule: Callable[[Comparison], Judgement]


def pairs(samples: list[Sample]) -> list[Pair]:
    sides = [(duel.a.sample, duel.b.sample) for duel in _duels(samples)]
    sides.append((_first(samples, INCREMENTAL).sample, _first(samples, COSINE).sample))
    return [(a, b) for a, b in sides if a is not None and b is not None]


def claim_rows(findings: list[Findings]) -> list[Claim]:
    """The first arena decides all but the claim on rows."""
    found = findings[0]
    rows = [_decide(found, duel) for duel in _duels(found.samples)]
    rows += [_more_rows(findings, method) for method in (BATCH, COSINE)]
    rows += [*_high_momentum(found, COSINE), *_high_momentum(found, BATCH)]
    return sorted(rows, key=lambda row: row.claim)


def claims_verdict(rows: list[Claim]) -> Iterator[Paragraph]:
    for claim in sorted({row.claim for row in rows}):
        parts = [row for row in rows if row.claim == claim]
        sentences = (
            (str if row.outcome == "does not hold" else Detail)(
                f"{_OPENINGS[row.outcome]} {row.statement}: {row.evidence}."
            )
            for row in parts
        )
        yield Paragraph("claim", None, (f"Claim {claim} {_overall({row.outcome for row in parts})}.", *sentences))


def _overall(outcomes: set[Judgement]) -> str:
    if "does not hold" in outcomes:
        return "holds only in part" if "holds" in outcomes else "does not hold"
    if "holds" in outcomes:
        return "holds" if len(outcomes) == 1 else "holds as far as it could be decided"
    return "is undecided" if "undecided" in outcomes else "is not tested"


def _first(samples: list[Sample], method: Method) -> _Side:
    own = (s for s in samples if (s.configuration.algorithm, s.configuration.mode) == (method.algorithm, method.mode))
    return _Side(method.prose, next(own, None))


def _variants(samples: list[Sample], method: Method, name: str) -> dict[float, Sample]:
    """The method's first configuration, and those that differ from it in one hyperparameter, by its value."""

    def rest(sample: Sample) -> tuple[object, ...]:
        each = sample.configuration
        return each.algorithm, each.mode, each.shuffle, each.hyperparameters | {name: 0}

    first = _first(samples, method).sample
    alike = [each for each in samples if first is not None and rest(each) == rest(first)]
    return {s.configuration.hyperparameters[name]: s for s in alike if name in s.configuration.hyperparameters}


def _duels(samples: list[Sample]) -> Iterator[_Duel]:
    cosine, batch, incremental = (_first(samples, method) for method in (COSINE, BATCH, INCREMENTAL))
    for rival, claimed in CLAIMED.items():
        statement = f"the cosine rule needs {claimed:g} times fewer iterations than {rival.prose}"
        yield _Duel(1, statement, cosine, _first(samples, rival), _about(claimed))
    yield _Duel(2, "incremental momentum beats batch momentum", incremental, batch, _beats)
    others = {value: s for value, s in _variants(samples, COSINE, "adaptation").items() if s is not cosine.sample}
    adapting = cosine._replace(name="the usual adaptation")
    yield _Duel(4, "adaptation=0 costs little", adapting, _Side("adaptation=0", others.get(0)), _costs_little)
    large = {f"adaptation={value:g}": each for value, each in others.items() if value >= LARGE_ADAPTATION}
    for name in large or ["a large adaptation"]:
        yield _Duel(4, f"{name} does harm", adapting, _Side(name, large.get(name)), _beats)
    yield _Duel(5, "the cosine rule helps in batch mode", cosine, batch, _beats)
    yield _Duel(
        5,
        "the cosine rule is worse than momentum in incremental mode",
        incremental,
        _first(samples, INCREMENTAL_COSINE),
        _beats,
    )


def _about(claimed: float) -> Callable[[Comparison], Judgement]:
    return lambda test: judge(test, claimed)


def _beats(test: Comparison) -> Judgement:
    return "holds" if test.winner == test.a else "does not hold" if test.winner == test.b else "undecided"


def _costs_little(test: Comparison) -> Judgement:
    if test.outcome not in ("faster", "no difference shown", "tied"):
        return "undecided"
    if test.speedup_high < LITTLE and test.reached_b >= MOSTLY * test.pairs:
        return "holds"
    return "does not hold" if test.speedup_low > LITTLE else "undecided"


def _untested(found: Findings, claim: int, statement: str) -> Claim:
    lacks = "a target" if found.target is None else "the configurations for it"
    return Claim(found.arena.label, claim, statement, "not tested", f"the study lacks {lacks}")


def _decide(found: Findings, duel: _Duel) -> Claim:
    a, b = duel.a.sample, duel.b.sample
    test = None if a is None or b is None else found.between(a, b)
    if test is None:
        return _untested(found, duel.claim, duel.statement)
    return Claim(
        found.arena.label, duel.claim, duel.statement, duel.rule(test), finding(test, duel.a.name, duel.b.name)
    )


def _more_rows(findings: list[Findings], method: Method) -> Claim:
    """Incremental momentum's speed-up over a batch method, on the fewest and the most rows of one problem."""
    statement = f"{method.prose} loses ground as the rows grow"
    series: dict[object, dict[int, tuple[Findings, Comparison]]] = {}
    for found in findings:
        arena, a, b = found.arena, _first(found.samples, INCREMENTAL).sample, _first(found.samples, method).sample
        if (
            a is not None
            and b is not None
            and (test := found.between(a, b))
            and test.has_factor
            and test.speedup_low > 0
        ):
            key = arena.problem.name, arena.network, arena.init, found.target, arena.stop.max_iterations
            series.setdefault(key, {})[arena.problem.training_rows] = found, test
    by_rows = max(series.values(), key=len, default={})
    if len(by_rows) < 2:
        return _untested(findings[0], 2, statement)
    (_, few), (found, many) = by_rows[min(by_rows)], by_rows[max(by_rows)]
    outcome: Judgement = "undecided"
    if all(test.outcome in ("faster", "no difference shown") for test in (few, many)):
        # Unsolved runs of the batch method hide part of the speed-up, which matters on the side that must be smaller.
        if many.speedup_low > few.speedup_high and few.reached_b >= MOSTLY * few.pairs:
            outcome = "holds"
        elif many.speedup_high < few.speedup_low and many.reached_b >= MOSTLY * many.pairs:
            outcome = "does not hold"
    steps = [
        f"{words.factor(test.speedup)} on {rows:,} rows "
        f"({words.interval(test.speedup_low, test.speedup_high)}{', capped' if test.capped else ''})"
        for rows, (_, test) in sorted(by_rows.items())
    ]
    evidence = f"on {found.arena.problem.name}, incremental momentum's speed-up over it is {words.listing(steps, 8)}"
    return Claim(found.arena.label, 2, statement, outcome, evidence)


def _high_momentum(found: Findings, method: Method) -> Iterator[Claim]:
    effect = "is safe for" if method is COSINE else "ruins"
    high = {value: each for value, each in _variants(found.samples, method, "momentum").items() if value >= 1}
    if not high or found.target is None:
        yield _untested(found, 3, f"a momentum of 1 or more {effect} {method.prose}")
        return
    for value, sample in high.items():
        rate = success_rate(sample.solved, sample.units)
        holds, fails = (
            (rate.low > SAFE, rate.high < SAFE) if method is COSINE else (rate.high < RUINED, rate.low > RUINED)
        )
        outcome: Judgement = "holds" if holds else "does not hold" if fails else "undecided"
        evidence = f"it reached the target in {sample.solved.sum():,} of {count(len(sample), 'run')}"
        if diverged := int((sample.status == "diverged").sum()):
            evidence += f", and diverged in {diverged:,}"
        statement = f"momentum={value:g} {effect} {method.prose}"
        yield Claim(found.arena.label, 3, statement, "undecided" if too_loose(sample) else outcome, evidence)
