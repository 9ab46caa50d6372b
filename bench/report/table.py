"""A table of finished text, and its plain renderings."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pandas as pd
from tabulate import tabulate

from bench.analyse.analysis import Analysis
from bench.report.wording import printable

MAX_ROWS = 400

Row = tuple[str, ...]

# An underscore between two letters or digits is never emphasis, and names read better without the backslash.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Column:
    title: str  # may hold a line break
    cell: Callable[[Any], str]  # from a row of a tidy table, as a named tuple
    numeric: bool = True


@dataclass(frozen=True)
class Table:
    name: str
    data: pd.DataFrame
    columns: Sequence[Column]
    caption: str
    by_arena: bool = False  # the study has several arenas, so each one's rows stand under its label

    @property
    def note(self) -> str:
        """The caption, and what a very long table leaves out."""
        if len(self.data) <= MAX_ROWS:
            return self.caption
        return f"{self.caption} These are the first {MAX_ROWS} of {len(self.data):,} rows; {self.name}.csv has all."

    def sections(self) -> Iterator[tuple[str, list[Row]]]:
        """Each heading, which is empty if there is no need of one, with the rows under it."""
        rows = self.data.head(MAX_ROWS).itertuples(index=False)
        for heading, group in groupby(rows, key=lambda row: row.arena if self.by_arena else ""):
            yield printable(heading), [tuple(printable(each.cell(row)) for each in self.columns) for row in group]


def table_of(analysis: Analysis, name: str, data: pd.DataFrame, columns: Sequence[Column], caption: str) -> Table:
    return Table(name, data, columns, caption.strip(), by_arena=len(analysis.findings) > 1 and "arena" in data)


def _aligned(table: Table, titles: Sequence[str], rows: Sequence[Row], style: str) -> str:
    sides = ["right" if column.numeric else "left" for column in table.columns]
    return tabulate(rows, titles, tablefmt=style, colalign=sides, disable_numparse=True)


def as_text(table: Table) -> str:
    titles = [column.title for column in table.columns]
    blocks = (f"{heading}\n{_aligned(table, titles, rows, 'simple')}" for heading, rows in table.sections())
    return "\n\n".join(block.lstrip("\n") for block in blocks)


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], printable(text))


def as_markdown(table: Table) -> str:
    titles = [_escaped(column.title) for column in table.columns]
    blocks = [_escaped(table.note)]
    for heading, rows in table.sections():
        if heading:
            blocks.append(f"### {_escaped(heading)}")
        blocks.append(_aligned(table, titles, [tuple(map(_escaped, row)) for row in rows], "pipe"))
    return "\n\n".join(blocks) + "\n"
