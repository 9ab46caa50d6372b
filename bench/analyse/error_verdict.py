"""The verdicts on final errors: which network predicts best, and which fits best on a fixed budget."""

import math
from collections.abc import Iterator

from bench.analyse import words
from bench.analyse.analysis import Detail
from bench.analyse.comparisons import inverse
from bench.analyse.estimates import median
from bench.analyse.findings import Findings, champion, tests_of
from bench.analyse.prediction import ErrorTest, Prediction, Rows, column, metric_on
from bench.analyse.sample import Sample
from bench.analyse.summary import median_error
from bench.phrases import count

MEMORISED = 5  # held-out error over training error, each as a share of the error of predicting the mean


def linear_is_enough(found: Findings) -> bool:
    rows = [row for row in found.predictions if row.rows == "heldout" and math.isfinite(row.error)]
    return bool(rows) and math.isfinite(rows[0].linear_error) and not any(row.beats_linear for row in rows)


def prediction_verdict(found: Findings) -> Iterator[str]:
    problem = found.arena.problem
    if not problem.heldout_rows:
        yield Detail("No rows are held out, so this says nothing about how well the networks predict.")
        return
    scored = [pair for pair in zip(found.samples, found.predictions, strict=True) if math.isfinite(pair[1].error)]
    if not scored:
        yield "Most runs of every configuration diverged, so there is no verdict on prediction."
        return
    sample, best = min(scored, key=lambda pair: pair[1].error)
    rows = f"the {count(problem.heldout_rows, 'held-out row')}"
    useful = [row for row in found.predictions if row.beats_linear and row.beats_mean]
    if linear_is_enough(found):
        name = column("heldout", best.metric)
        ever = any((each.errors(name) < best.linear_error).any() for each in found.samples)
        beats = "is shown to beat" if best.error < best.linear_error else "reliably beats" if ever else "beats"
        yield f"No network {beats} a linear fit at predicting {rows}."
    elif useful:
        some = f" of {len(useful):,} of the {len(found.samples):,} configurations" * (len(useful) < len(found.samples))
        yield f"The networks{some} predict {rows} better than a linear fit and the mean."
    elif not any(row.beats_mean for row in found.predictions):
        yield f"No network is shown to beat the mean at predicting {rows}."
    yield _beside_references(best, len(scored) > 1)
    if problem.classification and math.isfinite(best.accuracy + best.linear_accuracy):
        yield f"It classes {best.accuracy:.1%} of those rows right, and the linear fit {best.linear_accuracy:.1%}."
    yield from map(Detail, _memorising(sample, best))
    # Which network predicts best matters little if none predicts well.
    lowest = _lowest(found, sample, "heldout")
    yield from lowest if useful else map(Detail, lowest)


def budget_verdict(found: Findings) -> Iterator[str]:
    stop = found.arena.stop
    budget = count(stop.max_iterations, "iteration")
    yield f"There is no target, so the runs are compared by their error after a budget of {budget}."
    scored = [each for each in found.samples if math.isfinite(median_error(each))]
    if not scored:
        every = all((each.status == "diverged").all() for each in found.samples)
        yield f"{'Every run' if every else 'Most runs of every configuration'} diverged, so there is no winner."
        return
    best = min(scored, key=median_error)
    lowest = "lowest " if len(found.samples) > 1 else ""
    yield f"The {lowest}median training error is {words.error(median_error(best), stop.metric)}, by {best.label}."
    yield from _lowest(found, best, "training")
    if len(found.samples) > 1:
        yield "Equal iterations are not equal time: summary.csv gives the seconds for each iteration."
    else:
        yield "With one configuration there is nothing to compare."


def _beside_references(best: Prediction, several: bool) -> str:
    references = [
        f"{words.error(error, best.metric)} for {name}"
        for error, name in [(best.linear_error, "the linear fit"), (best.mean_error, "predicting the mean")]
        if math.isfinite(error)
    ]
    return (
        f"The {'lowest ' if several else ''}median held-out {words.METRIC_NAMES[best.metric]} is "
        f"{words.error(best.error, best.metric)}, by {best.configuration}, against {words.listing(references)}."
    )


def _memorising(sample: Sample, best: Prediction) -> Iterator[str]:
    problem = sample.arena.problem
    # With validation rows the held-out error is not that of the weights that gave the training error.
    if problem.validation_rows or best.error <= best.linear_error:
        return
    fitted, scale = median(sample.errors(best.metric)).value, problem.mean.training.get(best.metric)
    if scale and best.error * scale > MEMORISED * fitted * best.mean_error:
        yield (
            f"The network memorises its {count(problem.training_rows, 'training row')}, where its error is "
            f"{words.error(fitted, best.metric, 2)}: a low training error here does not mean predicting well."
        )


def _lowest(found: Findings, leader: Sample, rows: Rows) -> Iterator[str]:
    """What the paired tests say of the configuration with the lowest median."""
    kind = "held-out" if rows == "heldout" else "training"
    if len(found.samples) == 1:
        return
    winner = champion(found.samples, found.errors[rows])
    leader = winner or leader
    medians = {
        each.label: median(each.errors(column(rows, metric_on(found.arena, rows)))).value for each in found.samples
    }

    def distance(test: ErrorTest) -> tuple[bool, float]:
        return not test.n, medians[test.b] * inverse(medians[test.a]) if math.isnan(test.ratio) else test.ratio

    tests = sorted(tests_of(leader, found.samples, found.errors[rows]), key=distance)
    unbeaten = [test for test in tests if test.winner != leader.label]
    if winner:
        verb = "predicts those rows" if rows == "heldout" else "fits"
        rival = f"{tests[0].b}{', the nearest,' if len(tests) > 1 else ''}"
        yield f"{leader.label} {verb} best: the error of {rival} is {_times(tests[0])}."
        if math.isnan(tests[0].ratio):
            yield f"There is no factor to give, since {_no_ratio(tests[0])}."
        if rows == "heldout":
            yield "That allows for the luck of the restarts only, so other rows could give another order."
    elif len(tests) < len(found.samples) - 1:
        sentence = f"Not every pair was tested, and there is no overall winner in {kind} error."
        yield Detail(sentence) if rows == "heldout" else sentence
    else:
        yield f"There is no clear winner in {kind} error."
        first = unbeaten[0]
        if first.detectable == math.inf:
            yield f"{words.units(first.n, first.unit)} cannot show a difference."
        elif first.ratio_low == first.ratio_high == 1:
            yield f"{first.a} and {first.b} tied exactly."
        else:
            rivals = words.listing([test.b for test in unbeaten], joint="or")
            yield Detail(f"{first.a} is not shown to beat {rivals}.")
            if rows == "training":
                yield words.not_equal(first.detectable)


def _times(test: ErrorTest) -> str:
    shown = words.evidence(test.ratio_low, test.ratio_high, test.p, test.p_holm)
    return f"larger ({shown})" if math.isnan(test.ratio) else f"{words.factor(test.ratio)} times as large ({shown})"


def _no_ratio(test: ErrorTest) -> str:
    sides = [(test.a, test.diverged_a), (test.b, test.diverged_b)]
    diverged = [f"{name} diverged in {runs:,}" for name, runs in sides if runs]
    return f"{words.listing(diverged)} of {count(test.pairs, 'run')}" if diverged else "some errors are exactly 0"
