"""Logarithmic axes with plain, round labels that never collide."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from bench.report.style import FAINT, SMALL


def _plain(value: float) -> str:
    return f"{value:,.9f}".rstrip("0").rstrip(".")


def _scientific(value: float) -> str:
    mantissa, exponent = f"{value:.3e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


def _choices(low: float, high: float) -> Iterator[list[float]]:
    """Sets of round values, from fine to coarse."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    if high < 5 * low:
        for bins in (6, 4, 3, 2):
            yield list(MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high))
    finest = (1, 2, 3, 5, 7) if high < 12 * low else (1, 2, 5)
    for steps in (finest, (1, 2, 5), (1, 3)):
        yield [float(f"{step}e{power}") for power in decades for step in steps]
    for stride in (1, 2, 3, 5, 10, 20, 50):
        for offset in (0, 1):
            yield [float(f"1e{power}") for power in decades if power % stride == offset]
    yield [float(f"{low * (high / low) ** share:.2g}") for share in (0.15, 0.85)]


class _RoundTicks(Locator):
    """The finest set of round values whose labels have room. Minor ticks would take longer to draw than the data."""

    def __init__(self, label: Callable[[float], str]) -> None:
        self._label = label
        self.ceiling = math.inf
        self._known: dict[tuple[float, float, int], list[float]] = {}  # matplotlib asks dozens of times for one axis

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        box, across = self.axis.axes.bbox, isinstance(self.axis, XAxis)
        length = round((box.width if across else box.height) * 72 / self.axis.axes.figure.dpi)
        if (low, high, length) not in self._known:
            self._known[low, high, length] = self._fitting(low, high, length, across)
        return self._known[low, high, length]

    def _fitting(self, low: float, high: float, length: float, across: bool) -> list[float]:
        for choice in _choices(low, high):
            ticks = [tick for tick in choice if low <= tick <= min(high, self.ceiling)]
            room = np.array([SMALL * (0.46 * len(self._label(tick)) + 0.8 if across else 2) for tick in ticks])
            gaps = np.diff(np.log(ticks)) * length / math.log(high / low)
            if len(ticks) > 1 and np.all(gaps >= (room[1:] + room[:-1]) / 2):
                return ticks
        return [float(f"{math.sqrt(low * high):.2g}")]

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        return (v0, v1) if min(v0, v1) > 0 and v0 != v1 else span([v0, v1])


def span(values: ArrayLike, margin: float = 0.04) -> tuple[float, float]:
    """Limits for a log axis that show all of `values` that can be shown."""
    numbers = np.asarray(values, dtype=float).ravel()
    shown = numbers[(numbers > 0) & (numbers < math.inf)].clip(1e-100, 1e100)
    low, high = (float(shown.min()), float(shown.max())) if shown.size else (1.0, 10.0)
    pad = max((high / low) ** margin, 1.5 if high == low else 1.02)
    return low / pad, high * pad


def log_axis(axis: Axis, limits: tuple[float, float], label: Callable[[float], str] | None = None) -> None:
    name = "x" if isinstance(axis, XAxis) else "y"
    label = label or (_plain if min(limits) > 5e-6 and max(limits) < 1e7 else _scientific)
    axis.axes.set(**{f"{name}lim": limits})
    axis.axes.set(**{f"{name}scale": "log"})
    axis.set_major_locator(_RoundTicks(label))
    axis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))
    axis.set_minor_locator(NullLocator())


def add_strip(axis: Axis, share: float) -> None:
    """Set apart the far `share` of a log axis, without ticks, for marks that have no place on its scale."""
    (low, high), ticks, across = axis.get_view_interval(), axis.get_major_locator(), isinstance(axis, XAxis)
    assert isinstance(ticks, _RoundTicks)
    ticks.ceiling = high
    axis.axes.set(**{"xlim" if across else "ylim": (low, low * (high / low) ** (1 / (1 - share)))})
    (axis.axes.axvline if across else axis.axes.axhline)(high, color=FAINT, linewidth=0.4, dashes=(1, 2), zorder=1)
