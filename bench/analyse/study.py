"""Analyse a study: find what each arena shows, then lay it out as tables and sentences."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from bench.analyse import across, claims, paper, progress, tuning
from bench.analyse.analysis import COSTS, Analysis, Paragraph
from bench.analyse.comparisons import Comparison, too_loose
from bench.analyse.estimates import with_interval
from bench.analyse.family import Pair
from bench.analyse.findings import Findings, champion, find, tests_of
from bench.analyse.methods import methods
from bench.analyse.prediction import BestRun, ErrorTest, Prediction, best_run
from bench.analyse.runs import runs_table
from bench.analyse.sample import Sample, samples
from bench.analyse.summary import SUMMARY, summarise
from bench.analyse.verdict import verdict
from bench.records import ReportSettings, Results

ARENAS = (
    *("arena", "problem", "metric", "cap", "target", "retargeted", "baseline", "family"),
    *("winner_iterations", "winner_seconds", "winner_prediction", *BestRun._fields, "cpus"),
)
_SPEEDUP = ("cost", *with_interval("speedup"), "p_holm", "capped", "unit", "n", "winner", "outcome")
SPEEDUPS = ("arena", "configuration", "baseline", "group", "reached", *_SPEEDUP)


def analyse(results: Results, settings: ReportSettings) -> Analysis:
    """Raises BadInput for a target that was not kept."""
    plan = results.plan
    by_arena = [each for each in samples(plan.arenas, results.runs, settings.target) if each]
    findings = [find(each, settings, _required(plan.preset, each)) for each in by_arena]
    every = [(found, sample) for found in findings for sample in found.samples]
    runs, hyperparameters = runs_table(results.runs, [sample for _, sample in every])

    summaries = [summarise(found.samples, found.family, found.cpu) for found in findings]
    summary = _table((row for rows in summaries for row in rows), SUMMARY)
    informative = summary[~summary["arena"].isin([found.arena.label for found, each in every if too_loose(each)])]
    ratios = {cost: across.ratios_to_best(informative, cost) for cost in COSTS}
    baseline = findings[0].family.groups[0].baseline.label if findings else ""
    ranks = [row for cost in COSTS for row in across.ranks(ratios[cost], cost, baseline)]

    of_paper = list(zip(findings, summaries, strict=True)) if plan.preset == "paper" else []
    claim_rows = claims.claim_rows(findings) if plan.preset == "claims" else []
    answers = [Paragraph("paper", found.arena.label, s) for found, _ in of_paper for s in paper.paper_verdict(found)]
    points = [point for _, sample in every for point in tuning.trial_points(sample)]
    points += [point for found in findings for point in tuning.swept_points(found.samples)]
    return Analysis(
        plan=plan,
        settings=settings,
        verdict=verdict(plan, findings, ranks, [*answers, *claims.claims_verdict(claim_rows)]),
        methods=methods(plan, settings, findings),
        hyperparameters=hyperparameters,
        arenas=_table(map(_arena_row, findings), ARENAS),
        runs=runs,
        summary=summary,
        comparisons=_table((t for found in findings for c in COSTS for t in found.comparisons[c]), Comparison._fields),
        speedups=_table((row for found in findings for row in _speedup_rows(found)), SPEEDUPS),
        solved=_table((row for f in findings for row in progress.solved_shares(f.samples, f.cpu)), progress.SOLVED),
        curves=_table((row for _, sample in every for row in progress.median_curve(sample)), progress.CURVES),
        targets=_table(
            (row for f, sample in every for row in progress.cost_by_target(sample, f.cpu)), progress.TARGETS
        ),
        prediction=_table((row for found in findings for row in found.predictions), Prediction._fields),
        errors=_table((t for found in findings for tests in found.errors.values() for t in tests), ErrorTest._fields),
        tuning=_table((row for found in findings for row in found.tuned), tuning.Tuned._fields),
        sensitivity=_table(points, tuning.Point._fields),
        profiles=_table((row for cost in COSTS for row in across.profiles(ratios[cost], cost)), across.PROFILES),
        ranks=_table(ranks, across.Rank._fields),
        paper=_table((row for found, rows in of_paper for row in paper.paper_rows(found, rows)), paper.PAPER),
        rates=_table((row for found, _ in of_paper for row in paper.rate_rows(found)), paper.Rate._fields),
        claims=_table(claim_rows, claims.Claim._fields),
    )


def _table(rows: Iterable[Any], columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(columns))


def _required(preset: str | None, arena: list[Sample]) -> list[Pair]:
    return paper.pairs(arena) if preset == "paper" else claims.pairs(arena) if preset == "claims" else []


def _arena_row(found: Findings) -> tuple[object, ...]:
    arena, family = found.arena, found.family
    winners = [champion(found.samples, found.comparisons[cost]) for cost in COSTS]
    winners.append(champion(found.samples, found.errors["heldout"]))
    return (
        *(arena.label, arena.problem.name, arena.stop.metric, arena.stop.max_iterations),
        *(math.nan if found.target is None else found.target, found.retargeted, family.groups[0].baseline.label),
        "none" if not family.pairs else "all pairs" if family.complete else "baseline",
        *("" if each is None else each.label for each in winners),
        *best_run(found.samples),
        "; ".join(sorted({cpu for each in found.samples for cpu in set(each.stored["cpu"].tolist())})),
    )


def _speedup_rows(found: Findings) -> Iterator[tuple[object, ...]]:
    for group in found.family.groups:
        for cost in COSTS:
            for test in tests_of(group.baseline, group.members, found.comparisons[cost]):
                turned = test.seen_from(test.b)
                if not test.has_factor:
                    turned = turned._replace(speedup=math.nan, speedup_low=math.nan, speedup_high=math.nan)
                yield (
                    test.arena,
                    test.b,
                    test.a,
                    group.name,
                    turned.reached_a,
                    *(getattr(turned, name) for name in _SPEEDUP),
                )
