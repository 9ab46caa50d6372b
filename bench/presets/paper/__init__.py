"""The `paper` preset: our runs beside the paper's table, and whether its headline claim holds."""

import math
from collections.abc import Iterable, Iterator

from bench.analyse.analysis import Analysis
from bench.analyse.comparisons import Comparison
from bench.analyse.findings import Findings
from bench.analyse.outcomes import DECIDED
from bench.phrases import count
from bench.presets.paper import outcome, rows
from bench.presets.paper.claimed import BATCH, CLAIMED, COSINE, VERBS, Method, judge, result_of, rival_fails
from bench.report import numbers
from bench.report.columns import HOLM, SOLVED, plain, speedup, text, unsolved
from bench.report.questions import ORDINARY, Question
from bench.report.sentences import Detail, Paragraph, listing
from bench.report.table import Column, Table, table_of
from bench.report.wording import capped_note, goal, pairing, runs_each

ROWS = {"paper": (rows.PaperRow, rows.paper_rows), "rates": (rows.Rate, rows.rate_rows)}
pairs = rows.pairs
answer = outcome.answer


def questions(analysis: Analysis) -> list[Question]:
    own = Question("paper", "How do our runs compare with the paper's?", ("preset",), ("paper", "rates", "headline"))
    return [own, *ORDINARY]


def verdict(analysis: Analysis, paragraphs: Iterator[Paragraph]) -> list[Paragraph]:
    """The paper's own paragraphs give the verdict on speed. Where they have no winner, the usual ones say why."""
    findings = analysis.findings
    tests = (test for found in findings for rival in CLAIMED for test in rows.tests_against(found, rival).values())
    answered = {test.arena for test in tests if test.winner}
    own = [Paragraph("preset", found.arena.label, each) for found in findings for each in _answers(found)]
    for each in paragraphs:
        folded = each.topic == "speed" and each.arena in answered
        own.append(each._replace(sentences=tuple(map(Detail, each.sentences))) if folded else each)
    return own


def _beside_the_paper(analysis: Analysis) -> Table:
    columns = [
        text("Method", "method"),
        text("Setting", "setting"),
        SOLVED,
        plain("Iterations,\nours", "median_iterations", numbers.whole, unsolved("iterations")),
        plain("Iterations,\npaper", "paper_iterations", numbers.whole),
        plain("Seconds,\nours", "median_seconds", infinite=unsolved("seconds")),
        plain("Seconds,\npaper", "paper_seconds"),
    ]
    caption = (
        f"Our medians to {goal(analysis.arenas)}, {runs_each(analysis.paper)}, beside the paper's single runs. "
        "The paper used other data, another machine and settings that it does not give: compare ratios, not costs."
    )
    return table_of(analysis, "paper", analysis.paper, columns, caption)


def tables(analysis: Analysis) -> list[Table]:
    columns = [
        text("Rival", "rival"),
        Column("Learning rate", lambda row: "both tuned" if row.tuned else numbers.setting(row.learning_rate)),
        Column("Speed-up", lambda row: "rival solved none" if row.rival_failed else speedup(row)),
        HOLM,
        plain("Paper", "paper_speedup", numbers.setting),
    ]
    caption = (
        "The cosine rule's speed-up in iterations over each rival, with its 95% interval "
        f"({pairing(analysis.comparisons)}): above 1, the cosine rule is cheaper. {capped_note(analysis.rates)}"
    )
    return [_beside_the_paper(analysis), table_of(analysis, "rates", analysis.rates, columns, caption)]


def _answers(found: Findings) -> Iterator[tuple[str, ...]]:
    for rival, claimed in CLAIMED.items():
        claim = f"{COSINE.prose} needs {claimed:g} times fewer iterations than {rival.prose}"
        if tests := rows.tests_against(found, rival):
            yield tuple(_claim(tests, rival, claim))
        elif rival is BATCH:
            need = "a target" if found.target is None else "both methods at one learning rate, or both tuned"
            yield (f"The paper's claim that {claim} is not tested here: that needs {need}.",)
    yield tuple(_in_seconds(found))


def _in_seconds(found: Findings) -> Iterator[str]:
    clauses = []
    for setting, samples in rows.headline_samples(found):
        if len(samples) > 1 and found.comparisons["seconds"]:
            names = {sample.label: method.prose for method, sample in samples.items()}
            tests = [test for test in found.comparisons["seconds"] if test.a in names and test.b in names]
            beaten = {test.loser for test in tests}
            first = [name for label, name in names.items() if label not in beaten] or list(names.values())
            rivals = [test for test in tests if not {test.a, test.b} <= beaten]
            if len(rivals) >= len(names) - 1 and all(test.outcome in DECIDED for test in rivals):
                said = f"{listing(first)} {'leads' if len(first) == 1 else 'share the lead'}"
            else:
                said = f"{listing(first, joint='or')} may lead"
            clauses.append(f"{said} {setting.prose}")
    if clauses:
        yield f"In seconds, {', and '.join(clauses)}."


def _claim(tests: dict[rows.Setting, Comparison], rival: Method, claim: str) -> Iterator[str]:
    settings = rows.headline(list(tests))
    for setting in settings:
        subject = f"The paper's claim that {claim}" if setting == settings[0] else "It"
        test = tests[setting]
        verb = VERBS[judge(test, CLAIMED[rival])]
        yield f"{subject} {verb} {setting.prose}: {result_of(test, COSINE.prose, rival.prose)}."
    rates = {key.rate: test for key, test in tests.items() if key.rate is not None and key.tuned == settings[0].tuned}
    if len(rates) > 1:
        yield from _across_rates(rates, rival)


def _across_rates(tests: dict[float, Comparison], rival: Method) -> Iterator[str]:
    def rates(chosen: Iterable[float]) -> str:
        return listing([f"{rate:g}" for rate in sorted(chosen)], 8)

    failing = {rate: test for rate, test in tests.items() if rival_fails(test)}
    factors = ((test.factor.value, rate) for rate, test in tests.items() if rate not in failing)
    known = sorted(each for each in factors if not math.isnan(each[0]))
    if len(known) > 1:
        low, high = (
            f"{numbers.factor(value)} at {rate:g}{' (capped)' if tests[rate].capped else ''}"
            for value, rate in (known[0], known[-1])
        )
        yield Detail(f"Across {len(known)} common rates, the cosine rule's speed-up runs from {low} to {high}.")
    if failing:
        solved, runs = sum(test.reached_b for test in failing.values()), sum(test.pairs for test in failing.values())
        yield Detail(
            f"At {rates(failing)}, {rival.prose} solved {solved:,} of {count(runs, 'run')}, "
            "too few to judge a factor by."
        )
    if holds := [rate for rate, test in tests.items() if judge(test, CLAIMED[rival]) == "holds"]:
        yield f"Of {len(tests)} common rates, the claim holds at {rates(holds)}."
    else:
        yield Detail(f"The claim is confirmed at none of the {len(tests)} common rates.")
