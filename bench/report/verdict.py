"""The order of the verdict's paragraphs, and those about the whole study."""

import math
from collections import Counter
from collections.abc import Iterator

from bench.analyse.across import FEWEST_PROBLEMS, Rank, problems_for_all_pairs
from bench.analyse.analysis import Analysis
from bench.analyse.estimates import ALPHA
from bench.analyse.findings import Findings
from bench.phrases import count
from bench.preset_modules import ask_preset
from bench.report.caveats import caveats, study_caveats
from bench.report.error_verdict import budget_verdict, prediction_verdict
from bench.report.qualifications import flattery
from bench.report.sentences import Detail, Paragraph, alike, listing
from bench.report.speed_verdict import speed_verdict


def verdict(analysis: Analysis) -> list[Paragraph]:
    """In reading order. Those of one arena stand together, but for a paragraph on prediction that opens the report."""
    findings = analysis.findings
    own = [list(caveats(found)) for found in findings]
    shared = [sentence for sentence in own[0] if all(sentence in each for each in own)] if own else []
    opening: list[Paragraph] = []
    body = [Paragraph("overall", None, each) for each in _overall(findings, analysis.ranked)]
    for found, sentences in zip(findings, own, strict=True):
        for paragraph in _arena(found):
            (opening if paragraph.topic == "prediction" and _prediction_comes_first(found) else body).append(paragraph)
        body.append(Paragraph("caveat", found.arena.label, tuple(each for each in sentences if each not in shared)))
    body.append(Paragraph("caveat", None, (*analysis.plan.notes, *shared, *study_caveats(findings))))
    paragraphs = ask_preset(analysis.plan, "verdict", analysis, opening + body) or opening + body
    paragraphs = [Paragraph("speed", None, tuple(flattery(findings))), *paragraphs]
    return [each for each in paragraphs if each.sentences]


def shortened(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """The sentences of a verdict that a reader can quote, and the caveats that must go with them."""
    kept: list[Paragraph] = []
    for each in paragraphs:
        sentences = tuple(sentence for sentence in each.sentences if not isinstance(sentence, Detail))
        if each.runs_on:
            sentences = kept.pop().sentences + sentences
        if sentences:
            kept.append(each._replace(sentences=sentences))
    return kept


def as_plain_text(analysis: Analysis, paragraph: Paragraph) -> str:
    return f"{paragraph.arena}: {paragraph.text}" if paragraph.arena and len(analysis.findings) > 1 else paragraph.text


def _prediction_comes_first(found: Findings) -> bool:
    """On a user's data it is the main finding, unless a loose target kept the networks from training."""
    best = found.best_prediction
    return found.own_data and best is not None and best.linear_is_enough and not found.too_loose


def _arena(found: Findings) -> Iterator[Paragraph]:
    label = found.arena.label
    if not any(map(len, found.samples)):
        yield Paragraph("speed", label, ("No run has finished, so there is no verdict.",))
        return
    if found.target is None:
        yield Paragraph("speed", label, tuple(budget_verdict(found)))
    else:
        yield from (Paragraph("speed", label, sentences) for sentences in speed_verdict(found, found.target))
    yield Paragraph("prediction", label, tuple(prediction_verdict(found)))


def _overall(findings: list[Findings], ranks: list[Rank]) -> Iterator[tuple[str, ...]]:
    if not any(row.solved for row in ranks):
        return

    def sentences(cost: str, scope: str = "") -> tuple[str, ...]:
        rows = [row for row in ranks if row.cost == cost]
        return *_ranked(rows, scope), _arenas_won(findings, cost), *_own_ranks(findings[0], rows)

    for costs in alike(dict.fromkeys(row.cost for row in ranks), sentences):
        yield sentences(costs[0], listing(costs))
    if math.isnan(ranks[0].p_friedman):
        yield (f"With fewer than {FEWEST_PROBLEMS} problems, ranks only describe and are not tested.",)


def _ranked(rows: list[Rank], costs: str) -> Iterator[str]:
    first = rows[0]
    leaders = [row.configuration for row in rows if math.isclose(row.mean_rank, first.mean_rank)]
    yield (
        f"In {costs}, {listing(leaders)} {'has' if len(leaders) == 1 else 'share'} the best mean rank by "
        f"expected running time over {first.arenas:,} arenas, {first.mean_rank:.1f} of {len(rows):,}."
    )
    if first.p_friedman >= ALPHA:
        yield "The differences in rank may be chance."
    elif first.p_friedman < ALPHA:
        (against,) = (row for row in rows if row.configuration == first.against)
        better = [row.configuration for row in rows if row.p_holm < ALPHA and row.mean_rank < against.mean_rank]
        worse = [row.configuration for row in rows if row.p_holm < ALPHA and row.mean_rank > against.mean_rank]
        if first.problems < (needed := problems_for_all_pairs(len(rows))):
            yield f"Each was tested only against the baseline, {first.against} (see report.baseline)."
            yield Detail(f"To test all pairs of {len(rows):,} configurations takes {needed} problems.")
        for names, side in [(better, "worse"), (worse, "better")]:
            if names:
                yield f"{first.against} ranks significantly {side} than {listing(names)}."
        if not better + worse:
            yield f"The ranks differ by more than chance, but none is shown to differ from that of {first.against}."


def _own_ranks(found: Findings, rows: list[Rank]) -> Iterator[str]:
    own = {each.label for each in found.own_rules}
    for row in rows[1:]:
        if row.configuration in own:
            place = 1 + sum(each.mean_rank < row.mean_rank for each in rows)
            yield f"{row.configuration} is in place {place:,}, with a mean rank of {row.mean_rank:.1f}."


def _arenas_won(findings: list[Findings], cost: str) -> str:
    wins = Counter(filter(None, (found.winner(cost) for found in findings)))
    tally = [f"{label} in {count(times, 'arena')}" for label, times in wins.most_common()]
    return f"The clear winner is {listing(tally)}." if tally else "No arena has a clear winner."
