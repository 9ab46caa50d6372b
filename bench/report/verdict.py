"""The order of the verdict's paragraphs."""

from collections.abc import Iterator

from bench.analyse.analysis import Analysis
from bench.analyse.findings import Findings
from bench.preset_modules import ask_preset
from bench.records import Plan
from bench.report.caveats import caveats, giveaways, study_caveats
from bench.report.error_verdict import budget_verdict, prediction_verdict
from bench.report.names import Names, printed_names
from bench.report.network_verdict import network_verdict
from bench.report.overall_verdict import overall_verdict
from bench.report.qualifications import flattery
from bench.report.sentences import Detail, Paragraph
from bench.report.speed_verdict import speed_verdict


def verdict(analysis: Analysis) -> list[Paragraph]:
    """In reading order."""
    paragraphs = [
        Paragraph("warning", None, tuple(giveaways(analysis.plan))),
        Paragraph("speed", None, tuple(flattery(analysis.findings, printed_names(analysis.plan)))),
        *(ask_preset(analysis.plan, "verdict", analysis, _ordinary(analysis)) or _ordinary(analysis)),
    ]
    return [each for each in paragraphs if each.sentences]


def _ordinary(analysis: Analysis) -> Iterator[Paragraph]:
    """Those of one arena stand together, but for a paragraph on prediction that opens the report.

    None is worked out for a preset that reads none.
    """
    findings, names = analysis.findings, printed_names(analysis.plan)
    own = [list(caveats(found, names)) for found in findings]
    shared = [sentence for sentence in own[0] if all(sentence in each for each in own)] if own else []
    opening = list(network_verdict(analysis))
    body = [Paragraph("overall", None, each) for each in overall_verdict(analysis, names)]
    for found, sentences in zip(findings, own, strict=True):
        for paragraph in _arena(analysis.plan, found, names):
            (opening if paragraph.topic == "prediction" and _prediction_comes_first(found) else body).append(paragraph)
        body.append(Paragraph("caveat", found.arena.label, tuple(each for each in sentences if each not in shared)))
    body.append(Paragraph("caveat", None, (*analysis.plan.notes, *shared, *study_caveats(findings, names))))
    yield from opening + body


def shortened(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """The sentences of a verdict from which an answer may take its own, and its caveats."""
    kept = ((each, tuple(one for one in each.sentences if not isinstance(one, Detail))) for each in paragraphs)
    return [each._replace(sentences=sentences) for each, sentences in kept if sentences]


def as_plain_text(analysis: Analysis, paragraph: Paragraph) -> str:
    return f"{paragraph.arena}: {paragraph.text}" if paragraph.arena and len(analysis.findings) > 1 else paragraph.text


def _prediction_comes_first(found: Findings) -> bool:
    """On a user's data it is the main finding, unless a loose target kept the networks from training."""
    best = found.best_prediction
    return found.own_data and best is not None and bool(best.unbeaten) and not found.too_loose


def _arena(plan: Plan, found: Findings, names: Names) -> Iterator[Paragraph]:
    label = found.arena.label
    if not any(map(len, found.samples)):
        yield Paragraph("speed", label, ("No run has finished, so there is no verdict.",))
        return
    if found.target is None:
        yield Paragraph("speed", label, tuple(budget_verdict(found, names)))
    else:
        yield from (Paragraph("speed", label, sentences) for sentences in speed_verdict(found, found.target, names))
    yield Paragraph("prediction", label, tuple(prediction_verdict(plan, found, names)))
