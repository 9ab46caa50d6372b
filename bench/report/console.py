"""What a sweep prints at its end: a short table, and the short verdict."""

import textwrap
from dataclasses import replace

from bench.analyse.analysis import Analysis
from bench.costs import COSTS
from bench.preset_modules import ask_preset
from bench.report import tables
from bench.report.columns import CONFIGURATION, plain
from bench.report.numbers import mean_rank
from bench.report.table import Column, Table, as_text
from bench.report.verdict import as_plain_text, shortened, verdict
from bench.report.wording import printable

WIDTH = 100
MAX_ROWS = 16
MAX_ARENAS = 3  # beyond these, only the verdicts on the whole study are printed


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), WIDTH, break_long_words=False, break_on_hyphens=False)


def _best_rows(table: Table) -> str:
    """A table of configurations, best first, cut to a screenful."""
    rows = table.data
    shown = rows.sort_values("rank", kind="stable").head(MAX_ROWS)
    order = {arena: place for place, arena in enumerate(rows["arena"].unique())}
    shown = shown.assign(place=shown["arena"].map(order)).sort_values(["place", "median_iterations", "rank"])
    text = as_text(replace(table, data=shown))
    if len(shown) < len(rows):
        text += f"\nThese are the best {len(shown)} of {len(rows):,} configurations; summary.csv has all."
    return text


def _ranks(analysis: Analysis) -> str:
    """A row for each configuration, with the costs side by side."""
    ranks = analysis.ranks
    by_cost = ranks.pivot(index="configuration", columns="cost", values="mean_rank").reset_index()
    rows = ranks.drop_duplicates("configuration").merge(by_cost)
    columns = [CONFIGURATION, Column("Arenas\nsolved", lambda row: f"{row.solved}/{row.arenas}")]
    columns += [plain(f"Mean rank,\n{cost}", cost, mean_rank) for cost in ranks["cost"].unique()]
    return as_text(Table("ranks", rows, columns, ""))


def _tables(analysis: Analysis) -> list[str]:
    if own := [each for each in ask_preset(analysis.plan, "console_tables", analysis) or () if len(each.data)]:
        return list(map(as_text, own))
    if len(analysis.summary) > MAX_ROWS and 0 < len(analysis.ranks) <= len(COSTS) * MAX_ROWS:
        return [_ranks(analysis)]
    return [_best_rows(table) for table in (tables.summary(analysis), tables.budget(analysis)) if len(table.data)]


def console(analysis: Analysis) -> str:
    said = shortened(verdict(analysis))
    paragraphs = [each for each in said if each.arena is None or len(analysis.arenas) <= MAX_ARENAS]
    blocks = _tables(analysis)
    blocks += [_wrapped(as_plain_text(analysis, each)) for each in paragraphs]
    if len(paragraphs) < len(said):
        later = "" if analysis.settings.enabled else ", which `mlpbench report` writes"
        blocks.append(f"The verdict on each of the {len(analysis.arenas):,} arenas is in the report{later}.")
    return "\n\n".join(blocks)
