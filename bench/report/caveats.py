"""What a reader must know before quoting a verdict."""

from collections.abc import Iterator

from bench.analyse.findings import Findings
from bench.phrases import count
from bench.report.numbers import level
from bench.report.sentences import Detail, listing


def caveats(found: Findings) -> Iterator[str]:
    yield from _retargeted(found)
    yield from _tuning(found)
    if found.target is not None:
        yield from _seconds(found)
        if (early := max(each.met_at_start for each in found.samples)) and not found.too_loose:
            yield f"In {count(early, 'restart')} the initial weights met the target before any training."


def study_caveats(findings: list[Findings]) -> Iterator[str]:
    """Those that a reader must see even if no single arena's verdict is shown."""
    rows = [row for found in findings for row in found.summary.values()]
    if missing := sum(row.missing for row in rows):
        planned = count(missing + sum(row.runs for row in rows), "planned run")
        yield f"{missing:,} of {planned} did not finish. Missing runs are left out, not counted as unsolved."
        yield "Slow runs are the likeliest to be missing, so run the sweep again to finish it before you quote this."
    if any(found.busy for found in findings):
        yield "The machine was busy: before you quote seconds, sweep again under another name on a quiet one."
        yield Detail("Other work inflates the seconds of long runs most.")


def _retargeted(found: Findings) -> Iterator[str]:
    stop = found.arena.stop
    if found.retargeted:
        original = "the whole budget" if stop.target is None else f"the target of {level(stop.target, stop.metric)}"
        yield f"The runs were trained for {original}, and their final and held-out errors belong to that."
        if any(each.configuration.tuning for each in found.samples):
            yield f"The hyperparameters were tuned for {original}, not for this target."


def _tuning(found: Findings) -> Iterator[str]:
    untuned = [each.label for each in found.samples if not each.configuration.tuning]
    budgets = {(tuning.trials, tuning.restarts) for each in found.samples if (tuning := each.configuration.tuning)}
    if not budgets:
        subject = "These configurations are" if len(untuned) > 1 else "This configuration is"
        yield f"{subject} untuned, so the results are about the settings as much as the algorithms."
        yield Detail("For a fair comparison of algorithms, fix no hyperparameter and set tune.trials=16.")
    elif untuned and any(bool(a.configuration.tuning) != bool(b.configuration.tuning) for a, b in found.family.pairs):
        yield f"Beside the tuned configurations, {listing(untuned)} ran untuned."
    elif untuned:
        ran = count(len(untuned), "configuration")
        yield Detail(f"{ran} ran untuned; those results hold for their settings only.")
    if len(budgets) > 1:
        yield "The tuning budgets differ, which favours the configurations with more trials."
    if edges := [f"a {row.edge} {row.hyperparameter} for {row.configuration}" for row in found.tuned if row.edge]:
        yield Detail(f"Tuning often chose the edge of a range, so a wider one may help: {listing(edges)}.")


def _seconds(found: Findings) -> Iterator[str]:
    if uncompiled := [each.label for each in found.samples if not each.configuration.compiled]:
        yield f"Seconds are not compared for {listing(uncompiled)}, which ran uncompiled."
    if len(found.cpus) > 1:
        yield f"The runs come from {len(found.cpus)} CPU models, and seconds are compared only within one of them."
    if test := found.trained_apart:
        yield (
            f"{test.a} and {test.b} were trained at different times, "
            "so the machine's load may explain their small difference in seconds."
        )
