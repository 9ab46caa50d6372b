"""Numbers, lists and single comparisons, as they stand in sentences."""

import math
from collections.abc import Sequence

import numpy as np

from bench.analyse.comparisons import Comparison
from bench.analyse.estimates import ALPHA
from bench.phrases import count, listed

NOTABLE = 1.25
METRIC_NAMES = {"rmse": "RMSE", "rmspe": "RMSPE", "pooled_rmspe": "pooled RMSPE"}


def number(value: float, digits: int = 3) -> str:
    """With at least so many significant digits, and every digit of a whole number."""
    if not 1e-6 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def factor(value: float) -> str:
    """Two significant digits, and a third just above 1."""
    if 0.1 <= value < 1.095:
        return f"{value:.2f}"
    return f"{value:.1f}" if 1 <= value < 10 else number(value, 2)


def error(value: float, metric: str, digits: int = 3) -> str:
    return number(value, digits) + ("" if metric == "rmse" else "%")


def level(value: float, metric: str) -> str:
    """A target, in full, so that it can be typed again."""
    return f"{value:.12g}" + ("" if metric == "rmse" else "%")


def duration(seconds: float) -> str:
    scale, prefix = (1, "") if seconds >= 0.1 else (1e3, "milli") if seconds >= 1e-4 else (1e6, "micro")
    return f"{number(seconds * scale, 2)} {prefix}seconds"


def listing(names: Sequence[str], most: int = 3, joint: str = "and") -> str:
    """One name too many is shown, since "1 more" would be no shorter."""
    return listed(names, joint, most if len(names) > most + 1 else most + 1)


def interval(low: float, high: float) -> str:
    ends = factor(low), factor(high)
    if ends[0] == ends[1] and number(low) != number(high):
        ends = number(low), number(high)
    return " to ".join(ends)


def evidence(low: float, high: float, p: float, p_holm: float) -> str:
    """The interval is not corrected for multiple tests, so a corrected p says that it is."""
    if p_holm < 0.001:
        chance = "p < 0.001"
    else:
        shown = f"{p_holm:.4f}" if abs(p_holm - ALPHA) < 0.001 else number(p_holm, 2)
        chance = f"{'p' if p == p_holm else 'corrected p'} = {shown}"
    return f"95% interval {interval(low, high)}, {chance}" if low > 0 and math.isfinite(high) else chance


def speed_evidence(test: Comparison) -> str:
    return evidence(test.speedup_low, test.speedup_high, test.p, test.p_holm) + in_cpu_time(test)


def in_cpu_time(test: Comparison) -> str:
    """Only where waiting for a processor changed the factor by enough to matter."""
    differs = not 1 / NOTABLE <= test.cpu_speedup / test.speedup <= NOTABLE and not math.isnan(test.cpu_speedup)
    return f"; {factor(test.cpu_speedup)} times in CPU time" if differs else ""


def statement(test: Comparison, a: str | None = None, b: str | None = None) -> str:
    """One comparison as a clause, whatever its outcome. `a` and `b` are names to use in place of the labels.

    It starts with a name, which keeps its case, so it can open a sentence as well as follow a colon.
    """
    a, b = a or test.a, b or test.b
    if test.speedup < 1 or test.reached_b > test.reached_a == 0:
        test, a, b = test.seen_from(test.b), b, a
    times = f"{factor(test.speedup)} times as fast as {b}{' at this cap' * test.capped}"
    match test.outcome:
        case "faster" | "no difference shown" | "too few restarts" | "machine too busy" if not test.reached_b:
            # Any factor would be the cap's, and not the method's.
            doubt = "" if test.winner else ", which may be chance"
            return (
                f"{a} reached the target in {test.reached_a:,} of {count(test.pairs, 'run')} and {b} in none{doubt} "
                f"({evidence(math.nan, math.nan, test.p, test.p_holm)})"
            )
        case "cap too short":
            return f"{b} was stopped by the cap too soon to show that {a} takes less time"
        case "faster":
            return f"{a} is {times} ({speed_evidence(test)})"
        case "faster but solves fewer":
            return (
                f"{a} is {times} ({speed_evidence(test)}) but reached the target in fewer runs, "
                f"{test.reached_a:,} against {test.reached_b:,} of {test.pairs:,}"
            )
        case "no difference shown":
            return f"{a} was {times}, which may be chance ({speed_evidence(test)})"
        case "too few restarts":
            return f"{a} was {times}, but {units(test.n, test.unit)} cannot tell that from chance"
        case "machine too busy":
            return f"{a} was {times}, but the machine was busy, and their CPU times do not bear that out"
        case "tied":
            return f"{a} and {b} tied exactly"
        case "neither reached the target":
            return f"{a} cannot be compared with {b}, since neither reached the target"
        case "target too loose":
            return f"{a} cannot be compared with {b}, since the target is too loose"
        case "not paired":
            return f"{a} and {b} have no finished runs from the same starts"


def units(n: int, unit: str) -> str:
    return count(n, unit) + (" of the tuning" if unit == "repeat" else "")


def not_equal(detectable: float) -> str:
    missed = f"a factor below {factor(detectable)}" if detectable < 1000 else "even a very large difference"
    return f"That does not make them equal: this study could miss {missed}."


def without(label: str, group: str) -> str:
    """A label without the settings that its whole group shares."""
    name, bracket, rest = label.partition(" (")
    parts = [part for part in rest.removesuffix(")").split(", ") if part not in group.split(", ")]
    return label if not (bracket and rest.endswith(")")) else f"{name} ({', '.join(parts)})" if parts else name
