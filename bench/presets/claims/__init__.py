"""The `claims` preset: each of the paper's five claims, judged by a rule that docs/claims.md states."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from bench.analyse.analysis import Analysis
from bench.analyse.comparisons import Comparison
from bench.analyse.family import Pair
from bench.analyse.findings import Findings
from bench.analyse.outcomes import DECIDED
from bench.analyse.sample import Sample
from bench.phrases import count
from bench.presets.paper.claimed import (
    BATCH,
    CLAIMED,
    COSINE,
    INCREMENTAL,
    MOSTLY,
    PAPER,
    Judgement,
    Method,
    judge,
    result_of,
)
from bench.report.answer import Answer
from bench.report.columns import text
from bench.report.notes import caveat_notes
from bench.report.numbers import factor
from bench.report.questions import DIFFERENCES, PREDICTION, SPEED, TARGETS, TUNING, Question
from bench.report.sentences import Paragraph, interval, listing
from bench.report.table import Bold, Column, Table
from bench.report.verdict import shortened
from bench.report.verdict import verdict as whole_verdict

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
_PLURALS = {
    "holds": "hold",
    "holds only in part": "hold only in part",
    "holds as far as it could be decided": "hold as far as they could be decided",
    "does not hold": "do not hold",
    "is undecided": "are undecided",
    "is not tested": "are not tested",
}


class Claim(NamedTuple):
    """One part of one of the paper's five claims."""

    arena: str
    claim: int
    statement: str
    outcome: Judgement
    evidence: str


class _PairClaim(NamedTuple):
    """A part of a claim that one comparison in iterations decides."""

    claim: int
    statement: str
    a: tuple[str, Sample | None]  # a name for the sentence, and the runs if the study has them
    b: tuple[str, Sample | None]
    rule: Callable[[Comparison], Judgement]


def pairs(samples: list[Sample]) -> list[Pair]:
    sides = [(part.a[1], part.b[1]) for part in _pair_claims(samples)]
    sides.append((INCREMENTAL.first(samples), COSINE.first(samples)))
    return [(a, b) for a, b in sides if a is not None and b is not None]


def claim_rows(findings: list[Findings]) -> list[Claim]:
    """The first arena decides all but the claim on rows."""
    found = findings[0]
    rows = [_decide(found, part) for part in _pair_claims(found.samples)]
    rows += [_more_rows(findings, method) for method in (BATCH, COSINE)]
    rows += [*_high_momentum(found, COSINE, safe=True), *_high_momentum(found, BATCH, safe=False)]
    return sorted(rows, key=lambda row: row.claim)


ROWS = {"claims": (Claim, claim_rows)}


def verdict(analysis: Analysis, paragraphs: Iterator[Paragraph]) -> list[Paragraph]:
    """The claims are the whole question, and the other pairs mean nothing, so only the caveats stay."""
    own: list[Paragraph] = []
    for claim, group in groupby(claim_rows(analysis.findings), lambda row: row.claim):
        parts = list(group)
        first = f"Claim {claim} {_overall({row.outcome for row in parts})}."
        rest = (f"{_OPENINGS[row.outcome]} {row.statement}: {row.evidence}." for row in parts)
        own.append(Paragraph("preset", None, (first, *rest)))
    return own + [each for each in paragraphs if each.topic == "caveat"]


def tables(analysis: Analysis) -> list[Table]:
    columns = [text(name.capitalize(), name) for name in ("claim", "statement", "outcome", "evidence")]
    return [Table("claims", analysis.claims, columns, "The paper's claims, and what the runs show.")]


def questions(analysis: Analysis) -> list[Question]:
    """A ranking of variants that were swept to test the claims would mean nothing."""
    own = Question("claims", "What is the evidence for each claim?", ("preset",), ("claims",))
    return [own, SPEED, DIFFERENCES, TARGETS, PREDICTION, TUNING]


def answer(analysis: Analysis) -> Answer:
    rows, claims = analysis.claims, defaultdict(list)
    for claim, parts in rows.groupby("claim"):
        claims[_overall(set(parts["outcome"]))].append(str(claim))
    clauses = [
        f"claims {listing(numbers, 5)} {_PLURALS[outcome]}" if numbers[1:] else f"claim {numbers[0]} {outcome}"
        for outcome, numbers in claims.items()
    ]
    columns = [
        Column("Claim", lambda row: f"{row.claim}: {row.statement}", numeric=False),
        Column("Outcome", lambda row: (Bold if row.outcome == "does not hold" else str)(row.outcome), numeric=False),
    ]
    return Answer(
        question=f"Which claims hold, of the five in {PAPER}?",
        sentences=(f"{'; '.join(clauses).capitalize()}.",),
        table=Table("outcomes", rows, columns, "Claim 1 is the paper's main result."),
        figure="claims",
        notes=tuple(caveat_notes(analysis, shortened(whole_verdict(analysis)))),
    )


def _overall(outcomes: set[Judgement]) -> str:
    if "does not hold" in outcomes:
        return "holds only in part" if "holds" in outcomes else "does not hold"
    if "holds" in outcomes:
        return "holds" if len(outcomes) == 1 else "holds as far as it could be decided"
    return "is undecided" if "undecided" in outcomes else "is not tested"


def _variants(samples: list[Sample], method: Method, name: str) -> dict[float, Sample]:
    """The method's first configuration, and those that differ from it in one hyperparameter, by its value."""

    def rest(sample: Sample) -> tuple[object, ...]:
        each = sample.configuration
        return each.algorithm, each.mode, each.shuffle, each.hyperparameters | {name: 0}

    first = method.first(samples)
    alike = [each for each in samples if first is not None and rest(each) == rest(first)]
    values = ((s.configuration.hyperparameters.get(name), s) for s in alike)
    return {value: s for value, s in values if isinstance(value, int | float)}


def _pair_claims(samples: list[Sample]) -> Iterator[_PairClaim]:
    side = {method: (method.prose, method.first(samples)) for method in (*CLAIMED, COSINE, INCREMENTAL_COSINE)}
    for rival, claimed in CLAIMED.items():
        statement = f"the cosine rule needs {claimed:g} times fewer iterations than {rival.prose}"
        yield _PairClaim(1, statement, side[COSINE], side[rival], partial(judge, claimed=claimed))
    yield _PairClaim(2, "incremental momentum beats batch momentum", side[INCREMENTAL], side[BATCH], _beats)
    usual = "the usual adaptation", COSINE.first(samples)
    others = {value: each for value, each in _variants(samples, COSINE, "adaptation").items() if each is not usual[1]}
    yield _PairClaim(4, "adaptation=0 costs little", usual, ("adaptation=0", others.get(0)), _costs_little)
    large = {f"adaptation={value:g}": each for value, each in others.items() if value >= LARGE_ADAPTATION}
    for name in large or ["a large adaptation"]:
        yield _PairClaim(4, f"{name} does harm", usual, (name, large.get(name)), _beats)
    yield _PairClaim(5, "the cosine rule helps in batch mode", side[COSINE], side[BATCH], _beats)
    statement = "the cosine rule is worse than momentum in incremental mode"
    yield _PairClaim(5, statement, side[INCREMENTAL], side[INCREMENTAL_COSINE], _beats)


def _beats(test: Comparison) -> Judgement:
    return "holds" if test.winner == test.a else "does not hold" if test.outcome in DECIDED else "undecided"


def _costs_little(test: Comparison) -> Judgement:
    if test.outcome not in (*DECIDED, "no difference shown"):
        return "undecided"
    if test.speedup.high < LITTLE and test.reached_b >= MOSTLY * test.pairs:
        return "holds"
    return "does not hold" if test.speedup.low > LITTLE else "undecided"


def _untested(found: Findings, claim: int, statement: str) -> Claim:
    lacks = "a target" if found.target is None else "the configurations for it"
    return Claim(found.arena.label, claim, statement, "not tested", f"the study lacks {lacks}")


def _decide(found: Findings, part: _PairClaim) -> Claim:
    (name_a, a), (name_b, b) = part.a, part.b
    if (test := found.between(a, b)) is None:
        return _untested(found, part.claim, part.statement)
    return Claim(found.arena.label, part.claim, part.statement, part.rule(test), result_of(test, name_a, name_b))


def _more_rows(findings: list[Findings], method: Method) -> Claim:
    """Incremental momentum's speed-up over a batch method, on the fewest and the most rows of one problem."""
    statement = f"{method.prose} loses ground as the rows grow"
    series: dict[object, dict[int, tuple[Findings, Comparison]]] = {}
    for found in findings:
        arena, test = found.arena, found.between(INCREMENTAL.first(found.samples), method.first(found.samples))
        if test and test.factor.low > 0:
            key = arena.problem.name, arena.network, arena.init, found.target, arena.stop.max_iterations
            series.setdefault(key, {})[arena.problem.training_rows] = found, test
    by_rows = max(series.values(), key=len, default={})
    if len(by_rows) < 2:
        return _untested(findings[0], 2, statement)
    (_, few), (found, many) = by_rows[min(by_rows)], by_rows[max(by_rows)]
    outcome: Judgement = "undecided"
    if all(test.outcome in (*DECIDED, "no difference shown") for test in (few, many)):
        # Unsolved runs of the batch method hide part of the speed-up, which matters on the side that must be smaller.
        if many.speedup.low > few.speedup.high and few.reached_b >= MOSTLY * few.pairs:
            outcome = "holds"
        elif many.speedup.high < few.speedup.low and many.reached_b >= MOSTLY * many.pairs:
            outcome = "does not hold"
    steps = [
        f"{factor(test.speedup.value)} on {rows:,} rows ({interval(test.speedup)}{', capped' if test.capped else ''})"
        for rows, (_, test) in sorted(by_rows.items())
    ]
    evidence = f"on {found.arena.problem.name}, incremental momentum's speed-up over it is {listing(steps, 8)}"
    return Claim(found.arena.label, 2, statement, outcome, evidence)


def _high_momentum(found: Findings, method: Method, safe: bool) -> Iterator[Claim]:
    effect = "is safe for" if safe else "ruins"
    high = {value: each for value, each in _variants(found.samples, method, "momentum").items() if value >= 1}
    if not high or found.target is None:
        yield _untested(found, 3, f"a momentum of 1 or more {effect} {method.prose}")
        return
    for value, sample in high.items():
        row = found.summary[sample.label]
        rate = row.success_rate
        holds, fails = (rate.low > SAFE, rate.high < SAFE) if safe else (rate.high < RUINED, rate.low > RUINED)
        outcome: Judgement = "holds" if holds else "does not hold" if fails else "undecided"
        evidence = f"it reached the target in {row.reached:,} of {count(row.runs, 'run')}"
        if row.diverged:
            evidence += f", and diverged in {row.diverged:,}"
        statement = f"momentum={value:g} {effect} {method.prose}"
        yield Claim(found.arena.label, 3, statement, "undecided" if sample.too_loose else outcome, evidence)
