"""The `paper` preset: our runs beside the paper's table, and whether its headline claim holds.

The methods are found by algorithm and mode, so that this survives any override of the preset.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from bench.analyse import words
from bench.analyse.analysis import Detail
from bench.analyse.comparisons import Comparison
from bench.analyse.estimates import Estimate
from bench.analyse.family import Pair
from bench.analyse.findings import Findings, champion
from bench.analyse.sample import Sample
from bench.phrases import count

Judgement = Literal["holds", "does not hold", "undecided", "not tested"]


class Method(NamedTuple):
    """A row of the paper's table, which has one run of each."""

    name: str
    prose: str
    algorithm: str
    mode: str
    iterations: int
    seconds: float
    seconds_per_iteration: float
    error: float = 0.99


INCREMENTAL = Method("Momentum, incremental", "incremental momentum", "momentum", "incremental", 15_885, 29.7, 0.0019)
BATCH = Method("Momentum, batch", "batch momentum", "momentum", "batch", 40_795, 51.2, 0.0013)
COSINE = Method("Cosine momentum, batch", "the cosine rule", "cosine_momentum", "batch", 2_121, 2.3, 0.0011)
CLAIMED = {BATCH: 19.0, INCREMENTAL: 7.5}
COMMON_RATE = 0.01

ABOUT = 0.8  # a claimed factor is confirmed if the interval reaches it and starts within this share of it
MOSTLY = 0.9  # with more runs unsolved, a speed-up tells of the cap more than of the method

_OURS = (
    "runs",
    "reached",
    "median_iterations",
    "median_seconds",
    "seconds_per_iteration",
    "median_error",
    "median_status",
)
PAPER = (
    *("arena", "configuration", "method", "setting", *_OURS),
    *("paper_iterations", "paper_seconds", "paper_seconds_per_iteration", "paper_error"),
)


class Setting(NamedTuple):
    rate: float | None
    tuned: bool

    @property
    def name(self) -> str:
        return ", ".join([*([] if self.rate is None else [f"α = {self.rate:g}"]), *(["tuned"] if self.tuned else [])])

    @property
    def prose(self) -> str:
        if self.rate is None:
            return "when each method is equally tuned"
        return f"at the common learning rate {self.rate:g}{' with the rest tuned' if self.tuned else ''}"


class Rate(NamedTuple):
    """A row of `Analysis.rates`."""

    arena: str
    rival: str
    learning_rate: float
    tuned: bool
    speedup: float
    speedup_low: float
    speedup_high: float
    p_holm: float
    capped: bool
    outcome: str
    paper_speedup: float
    rival_failed: bool


def _rival_fails(test: Comparison) -> bool:
    return test.reached_b < MOSTLY * test.pairs


def judge(test: Comparison, claimed: float) -> Judgement:
    """Whether `a` is about `claimed` times as fast as `b`, or more."""
    if test.outcome in ("too few restarts", "target too loose", "not paired", "neither reached the target"):
        return "undecided"
    if _rival_fails(test):
        return "undecided"
    if test.speedup_high < claimed:
        return "does not hold"
    confirmed = test.winner == test.a and test.speedup_low >= ABOUT * claimed
    return "holds" if confirmed and test.reached_a >= MOSTLY * test.pairs else "undecided"


def finding(test: Comparison, a: str, b: str) -> str:
    """A comparison as a clause, with the successes where the cap has a say in it."""
    text = words.statement(test, a, b)
    if test.capped and test.reached_a and test.reached_b and test.outcome in ("faster", "no difference shown"):
        solved = [
            (name, reached) for name, reached in [(a, test.reached_a), (b, test.reached_b)] if reached < test.pairs
        ]
        counts = words.listing([f"{name} solving {reached:,}" for name, reached in solved])
        text += f", with {counts} of {test.pairs:,} runs"
    return text


def pairs(samples: list[Sample]) -> list[Pair]:
    return [pair for rival in CLAIMED for pair in _against(samples, rival).values()]


def paper_rows(found: Findings, summary: list[dict[str, object]]) -> Iterator[tuple[object, ...]]:
    ours = dict(zip(found.samples, summary, strict=True))
    by_method = {method: _settings(found.samples, method) for method in (INCREMENTAL, BATCH, COSINE)}
    for setting in _headline([setting for each in by_method.values() for setting in each]):
        for method, settings in by_method.items():
            if (sample := settings.get(setting)) is not None:
                figures = (ours[sample].get(name, math.nan) for name in _OURS)
                yield found.arena.label, sample.label, method.name, setting.name, *figures, *method[4:]


def rate_rows(found: Findings) -> Iterator[Rate]:
    for rival, claimed in CLAIMED.items():
        for (rate, tuned), test in _tests(found, rival).items():
            failed = test.reached_a > 0 == test.reached_b
            speedup = Estimate(test.speedup, test.speedup_low, test.speedup_high) if test.has_factor else Estimate()
            place = found.arena.label, rival.name, math.nan if rate is None else rate, tuned
            yield Rate(*place, *speedup, test.p_holm, test.capped and test.has_factor, test.outcome, claimed, failed)


def paper_verdict(found: Findings) -> Iterator[tuple[str, ...]]:
    for rival, claimed in CLAIMED.items():
        claim = f"{COSINE.prose} needs {claimed:g} times fewer iterations than {rival.prose}"
        if tests := _tests(found, rival):
            yield tuple(_claim(tests, rival, claim))
        elif rival is BATCH:
            need = "a target" if found.target is None else "both methods at one learning rate, or both tuned"
            yield (f"The paper's claim that {claim} is not tested here: that needs {need}.",)
    yield tuple(_in_seconds(found))


def _in_seconds(found: Findings) -> Iterator[str]:
    by_method = {method: _settings(found.samples, method) for method in (INCREMENTAL, BATCH, COSINE)}
    clauses = []
    for setting in _headline([setting for each in by_method.values() for setting in each]):
        rivals = {each[setting]: method.prose for method, each in by_method.items() if setting in each}
        if len(rivals) > 1 and found.comparisons["seconds"]:
            winner = champion(list(rivals), found.comparisons["seconds"])
            clauses.append(
                f"{f'{rivals[winner]} is fastest' if winner else 'there is no clear winner'} {setting.prose}"
            )
    if clauses:
        yield f"In seconds, {', and '.join(clauses)}."


def _claim(tests: dict[Setting, Comparison], rival: Method, claim: str) -> Iterator[str]:
    verbs = {"holds": "holds", "does not hold": "does not hold", "undecided": "is neither confirmed nor ruled out"}
    settings = _headline(list(tests))
    for setting in settings:
        subject = f"The paper's claim that {claim}" if setting == settings[0] else "It"
        test = tests[setting]
        verb = verbs[judge(test, CLAIMED[rival])]
        yield f"{subject} {verb} {setting.prose}: {finding(test, COSINE.prose, rival.prose)}."
    rates = {key.rate: test for key, test in tests.items() if key.rate is not None and key.tuned == settings[0].tuned}
    if len(rates) > 1:
        yield from _across_rates(rates, rival)


def _across_rates(tests: dict[float, Comparison], rival: Method) -> Iterator[str]:
    def rates(chosen: Iterable[float]) -> str:
        return words.listing([f"{rate:g}" for rate in sorted(chosen)], 8)

    failing = {rate: test for rate, test in tests.items() if _rival_fails(test)}
    known = sorted((test.speedup, rate) for rate, test in tests.items() if rate not in failing and test.has_factor)
    if len(known) > 1:
        low, high = (
            f"{words.factor(speedup)} at {rate:g}{' (capped)' if tests[rate].capped else ''}"
            for speedup, rate in (known[0], known[-1])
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


def _settings(samples: list[Sample], method: Method) -> dict[Setting, Sample]:
    """The method's first configuration at each setting."""
    found: dict[Setting, Sample] = {}
    for sample in samples:
        each = sample.configuration
        if (each.algorithm, each.mode) == (method.algorithm, method.mode):
            found.setdefault(Setting(each.hyperparameters.get("learning_rate"), each.tuning is not None), sample)
    return found


def _against(samples: list[Sample], rival: Method) -> dict[Setting, Pair]:
    cosine, rivals = _settings(samples, COSINE), _settings(samples, rival)
    shared = sorted(cosine.keys() & rivals.keys(), key=lambda each: (each.tuned, each.rate or math.inf))
    return {setting: (cosine[setting], rivals[setting]) for setting in shared}


def _tests(found: Findings, rival: Method) -> dict[Setting, Comparison]:
    tests = {setting: found.between(*pair) for setting, pair in _against(found.samples, rival).items()}
    return {setting: test for setting, test in tests.items() if test is not None}


def _headline(settings: list[Setting]) -> list[Setting]:
    """The setting nearest to the untuned common rate, and the most fully tuned one."""
    common = [each for each in settings if each.rate is not None]
    tuned = [each for each in settings if each.tuned]

    def distance(setting: Setting) -> float:
        return -1 if setting.rate is None else abs(math.log(setting.rate / COMMON_RATE))

    chosen = sorted(common, key=lambda each: (each.tuned, distance(each)))[:1] + sorted(tuned, key=distance)[:1]
    return list(dict.fromkeys(chosen))
