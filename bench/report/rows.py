"""The figures that have a row for each configuration. Each takes a tidy table, and gives each arena a panel."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from bench.analyse.outcomes import INCOMPARABLE, LEVEL
from bench.analyse.progress import MOST_POINTS
from bench.costs import COSTS
from bench.report import alt_text
from bench.report.axes import add_strip, log_axis, span
from bench.report.chart import ArenaGroup, Chart, chart
from bench.report.layout import LINE, Canvas, by_arena, figure_width, inches, shape, with_legend, wrapped
from bench.report.looks import Look
from bench.report.marks import CROSS, RING, jitter, legend_key
from bench.report.names import Names
from bench.report.numbers import factor
from bench.report.style import FAINT, INK, SMALL, STRIPE, styled
from bench.report.wording import UNTRAINED, capped_note, goal, pairing, runs_each

_VECTOR_POINTS = 1000  # more are drawn as a bitmap, which keeps the files small and quick to open
_NO_SPEEDUP = {outcome: outcome for outcome in INCOMPARABLE} | {"neither reached the target": "neither solved"}


def _best_first(table: pd.DataFrame, canvas: Canvas, result: pd.Series) -> list[str]:
    """By mean rank over the arenas. Ties stay in the canvas's order."""
    each = table[["arena", "configuration"]].assign(result=result).drop_duplicates(["arena", "configuration"])
    ranks = each.groupby("arena")["result"].rank(na_option="bottom").groupby(each["configuration"]).mean()
    return sorted(canvas.names(table), key=ranks.to_dict().__getitem__)


def name_rows(axes: Axes, labels: list[str], looks: list[Look]) -> None:
    """Stripes, and the `labels` if there are any."""
    stripes = [[(0, row - 0.5), (1, row - 0.5), (1, row + 0.5), (0, row + 0.5)] for row in range(0, len(looks), 2)]
    shading = PolyCollection(stripes, color=STRIPE, linewidth=0, zorder=0, transform=axes.get_yaxis_transform())
    axes.add_collection(shading, autolim=False)
    axes.set_ylim(len(looks) - 0.4, -0.6)
    axes.tick_params(axis="y", left=False, gridOn=False)
    axes.set_yticks(range(len(labels)), labels, linespacing=1.0)
    axes.spines["left"].set_visible(False)
    for label, look in zip(axes.get_yticklabels(), looks, strict=False):
        label.set(**emphasis(look, looks))


def emphasis(look: Look, among: Iterable[Look]) -> dict[str, str]:
    """The style of a name. Among grey configurations, one in colour is named in its colour."""
    return {"color": look.text_colour, "weight": "bold"} if not look.muted and any(each.muted for each in among) else {}


def row_panels(
    table: pd.DataFrame, canvas: Canvas, result: pd.Series
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]], dict[str, int]]:
    """Panels that share one row for each configuration, the lowest `result` first; and the row of each."""
    names, count = _best_first(table, canvas, result), table["arena"].nunique()
    width = figure_width(canvas, count)
    room = min(0.53 * width, width - 1.25) if count == 1 else 0.28 * width
    labels = [wrapped(canvas.printed(name), room) for name in names]
    margin = max(map(inches, labels))
    tallest = max(label.count("\n") + 1 for label in labels)
    pitch = max(LINE * tallest + 0.02, 0.22 if len(names) < 8 else 0.145 if count == 1 else 0.125)
    figure, panels = by_arena(table, canvas, 0.42 + pitch * (len(names) + 0.2), margin)
    for place, (axes, _) in enumerate(panels):
        name_rows(axes, labels if place % shape(count)[1] == 0 else [], [canvas.looks[name] for name in names])
        if count == 1 and width - margin < 1.55:  # a centred label would run off the edge
            axes.xaxis.label.set(x=1, ha="right")
    return figure, panels, {name: row for row, name in enumerate(names)}


def label_right(axes: Axes, row: int, text: str, bold: bool = False) -> None:
    """A row's figure, to the right of the panel."""
    label = axes.annotate(text, (1, row), (3, 0), ("axes fraction", "data"), "offset points")
    label.set(size=SMALL, va="center", weight="bold" if bold else "normal")


def explain_empty_row(axes: Axes, row: int, text: str) -> None:
    """Why a row has no mark."""
    label = axes.text(0.02, row, text, transform=axes.get_yaxis_transform(), in_layout=False, clip_on=True)
    ground = {"facecolor": "white" if row % 2 else STRIPE, "linewidth": 0, "pad": 0.5}
    label.set(size=SMALL - 1, color=FAINT, style="italic", va="center", bbox=ground)


def draw_estimate(axes: Axes, row: int, value: float, ends: tuple[float, float], look: Look, width: float) -> None:
    axes.plot(np.clip(ends, *axes.get_xlim()), [row, row], color=look.colour, linewidth=width)
    axes.plot(max(value, axes.get_xlim()[0]), row, **look.points())


@styled()
def costs(table: pd.DataFrame, canvas: Canvas, cost: str) -> Figure:
    """`Analysis.spread`, for one cost."""
    figure, panels, places = row_panels(table, canvas, table["median"])
    dots: dict[str, Any] = {"linestyle": "", "clip_on": False, "in_layout": False}
    dots["rasterized"] = len(table) > _VECTOR_POINTS
    for axes, rows in panels:
        solved = rows["status"] == "reached"
        low, high = span(rows.loc[solved, "value"])
        log_axis(axes.xaxis, (low, high))
        axes.xaxis.set_label_text(f"{cost.capitalize()} to the target")
        if not solved.all():
            add_strip(axes.xaxis, 0.14)
        if not solved.any():
            axes.set_xticks([])
        for name, runs in rows.groupby("configuration", sort=False):
            values, row = runs.loc[runs["status"] == "reached", "value"].clip(lower=low), places[name]
            size, alpha = (2.6, 0.75) if len(runs) <= 50 else (1.8, 0.6)
            points = canvas.looks[name].points(size)
            points.update(markeredgewidth=0.45, alpha=alpha)
            axes.plot(values, row + 0.64 * jitter(len(values)), **dots, **points)
            # Above all the dots, which then make one bitmap and not one for each row.
            if (median := runs["median"].iloc[0]) < math.inf:
                axes.plot([max(median, low)] * 2, [row - 0.42, row + 0.42], color=INK, zorder=2.1)
            if unsolved := len(runs) - len(values):
                across = 0.885 + 0.1 * (np.arange(unsolved) + 0.5) / unsolved
                crosses = CROSS | dots
                crosses.update(markersize=size, alpha=alpha, transform=axes.get_yaxis_transform())
                axes.plot(across, row + 0.64 * jitter(unsolved), **crosses)
                label_right(axes, row, f"{runs['unsolved'].iloc[0]:,}")
            if values.empty:
                explain_empty_row(axes, row, "none solved")
    legend = {"median": legend_key(linestyle="", marker="|", markersize=6)}
    if (table["status"] != "reached").any():
        legend["unsolved, and how many"] = legend_key(**CROSS)
    return with_legend(figure, legend)


def _apart(speedup: float, solved: float) -> bool:
    """Whether the speed-up on the starts that both solved needs a mark of its own."""
    return solved > 0 and not math.isclose(speedup, solved, rel_tol=0.05)


@styled()
def speedups(table: pd.DataFrame, canvas: Canvas) -> Figure:
    """`Analysis.speedups`, for one cost."""
    figure, panels, places = row_panels(table, canvas, -table["speedup"])
    for axes, rows in panels:
        ends = (
            rows.loc[rows["reached"] > 0, ["speedup", "speedup_low", "speedup_high", "solved_speedup"]]
            .to_numpy()
            .ravel()
        )
        log_axis(axes.xaxis, span([0.8, 1.25, *ends], 0.06))
        axes.xaxis.set_label_text(f"Speed-up in {rows['cost'].iloc[0]}")
        axes.axvline(1, color=INK, linewidth=0.5, zorder=1)
        for each in rows.itertuples():
            look, row, won = canvas.looks[each.configuration], places[each.configuration], bool(each.winner)
            if each.outcome in _NO_SPEEDUP or (math.isnan(each.speedup) and math.isnan(each.solved_speedup)):
                unsolved = "the baseline solved none" if each.reached else "none solved"
                explain_empty_row(axes, row, _NO_SPEEDUP.get(each.outcome, unsolved))
                continue
            if _apart(each.speedup, each.solved_speedup):
                axes.plot(each.solved_speedup, row, **RING)
            if each.speedup > 0:
                draw_estimate(axes, row, each.speedup, (each.speedup_low, each.speedup_high), look, 1.6 if won else 0.6)
                mark = "†" * bool(each.capped) + " ≈" * (each.outcome in LEVEL)
                label_right(axes, row, factor(each.speedup) + mark, bold=won)
    baselines = table["baseline"].unique()
    label = f"baseline: {canvas.printed(baselines[0])}" if len(baselines) == 1 else "baseline"
    legend = {label: legend_key(linestyle="", marker="|", markersize=7, markeredgewidth=0.5)}
    if any(map(_apart, table["speedup"], table["solved_speedup"])):
        legend["on the starts that both solved"] = legend_key(**RING)
    return with_legend(figure, legend)


def _baseline(table: pd.DataFrame, match: tuple[str, ...], printed: Names) -> str:
    first, *others = map(printed, table["baseline"].unique())
    kind = f"the baseline with the same {' and '.join(match)}" if match else "each arena's baseline"
    return f"{kind}, such as {first}" if others else first


def charts(group: ArenaGroup) -> Iterator[Chart]:
    analysis, summary = group.analysis, group.summary
    by_cost = {cost: group.select(rows, lines=False) for cost in COSTS if len(rows := group.ranked(cost))}

    for cost, shown in by_cost.items():
        table, size = shown.of(analysis.spread[analysis.spread["cost"] == cost]), runs_each(shown.of(summary))
        if group.needed_training and (table["status"] == "reached").any():
            caption = f"Every run's {cost} to {goal(group.arenas)}; {size}. The median counts unsolved runs too. "
            if summary["runs"].max() > MOST_POINTS:
                caption += f"Of more than {MOST_POINTS} runs, that many are drawn, evenly spaced in rank. "
            caption += UNTRAINED * bool((table.loc[table["status"] == "reached", "value"] == 0).any())
            yield chart(
                f"costs-{cost}",
                caption,
                table,
                partial(costs, cost=cost),
                shown,
                f"Dot plot of each run's {cost} to the target",
                partial(alt_text.medians, cost=cost),
            )

    for cost, shown in by_cost.items():
        table = shown.of(analysis.speedups[analysis.speedups["cost"] == cost])
        compared = table[
            ~table["outcome"].isin(list(_NO_SPEEDUP)) & table[["speedup", "solved_speedup"]].notna().any(axis=1)
        ]
        if len(compared):
            baseline = _baseline(table, analysis.settings.match, group.canvas.printed)
            caption = (
                f"Speed-up in {cost} over {baseline}: the geometric mean of paired ratios, with its 95% interval "
                f"({pairing(table)}). Above 1 is cheaper than the baseline. A bold figure is a difference that the "
                f"verdict accepts, after Holm's correction, and ≈ marks a configuration within a factor of "
                f"{analysis.settings.margin:g} of the baseline. {capped_note(compared)}"
            )
            yield chart(
                f"speedups-{cost}",
                caption,
                table,
                speedups,
                shown,
                f"Dot plot of speed-ups in {cost} over the baseline",
                alt_text.speedups,
            )
