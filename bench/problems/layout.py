"""Find the table in a text file or a sheet: its header, and its rows without titles, units, totals and footnotes."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator

import pandas as pd

from bench.errors import BadInput
from bench.problems.dataset import lines, match_key
from bench.problems.encoding import fold
from bench.problems.numbers import is_gap, looks_numeric

HEAD = 100  # rows in which to look for the separator and the header
_TOTAL = re.compile(
    r"(grand |sub-?)?totals?\b.*|.* total|(sum|mean|average|avg|median|min(imum)?|max(imum)?|count|all|overall"
    r"|sd|std|st(d|andard)?\.? ?dev\w*|variance|summe|gesamt\w*|mittelwert|razem|suma|ogółem|średnia|summa"
    r"|totalt|totale|totaal|somme|moyenne|celkem|összesen|итого|всего"
    r"|合計|合计|总计):?"
)
_REMARK = re.compile(r"[#*]|(source|note)s?\b")


def find_table(grid: pd.DataFrame, targets: tuple[str, ...], notes: list[str], separator: str = "") -> pd.DataFrame:
    """From a grid of text with numbered columns. A column's name is "" if it has none."""
    used = grid[(grid != "").any(axis=1)]
    if used.empty:
        raise BadInput("The file has no rows.")
    header, body = _header(used, targets)
    if len(above := used.index[used.index < body.index[0]][: -1 if header else None]):
        notes = [*notes, f"Skipped {lines(above)}, above the table."]
    if header and separator:
        header = _check_width(header, body, separator)
    filled = (body != "").any()
    if sum(map(bool, header)) == 1 and filled.sum() == 1:
        body = grid.loc[body.index[0] : body.index[-1]]  # in a single column, an empty line is a gap
    header = header or [""] * len(filled)
    for reason, skipped in _other_rows(body.loc[:, filled | pd.Series(header).astype(bool)], header):
        if len(skipped):
            notes = [*notes, f"Skipped {lines(skipped)}, {reason}."]
            body = body.drop(skipped)
    if body.empty:
        raise BadInput("The file has no rows below its header.")
    body.attrs = {"notes": notes, "separator": separator}
    return body.set_axis(header, axis=1)


def _header(rows: pd.DataFrame, wanted: tuple[str, ...]) -> tuple[list[str], pd.DataFrame]:
    """The fullest early row that names a target, and the rows below it. The header is empty if there is none."""
    head: list[list[str]] = rows.head(HEAD).to_numpy().tolist()
    fullness = [len(set(row) - {""}) for row in head]
    width = Counter(sum(map(bool, row)) for row in head).most_common(1)[0][0]
    keys = {match_key(each) for each in wanted}
    naming = [at for at, row in enumerate(head) if keys & set(map(match_key, row))]
    if not naming and wanted and all(re.fullmatch(r"column\d+", key) for key in keys):
        return [], rows.iloc[next(at for at, row in enumerate(head) if sum(map(bool, row)) >= width) :]
    if naming:
        at = max(naming, key=fullness.__getitem__)
    else:  # to list the columns in the refusal
        at = next(at for at, row in enumerate(head) if sum(map(bool, row)) >= max(width - (not row[0]), min(width, 2)))
        if looks_numeric(pd.Series([cell for cell in head[at] if cell])).mean() > 0.5:
            return [], rows.iloc[at:]
    if at == len(rows) - 1:
        raise BadInput("The file has no rows below its header.")
    return head[at], rows.iloc[at + 1 :]


def _check_width(header: list[str], body: pd.DataFrame, separator: str) -> list[str]:
    """A number to the right of the last name means that a stray separator has shifted its row's cells."""
    width = max(at for at, name in enumerate(header) if name) + 1
    beyond = pd.DataFrame({at: looks_numeric(body[at]) for at in body.columns[width:]}, index=body.index).any(axis=1)
    if len(header) == width + 1 and (body[width] != "").all():
        counted = body[0].tolist() == [str(number + 1) for number in range(len(body))]
        if header[0] and (counted or (body[0].is_unique and body[0].str.match("[A-Za-z]").all() and separator != ",")):
            return ["", *header[:-1]]  # R writes no name above its row names
    shifted = beyond & (body[width - 1] != "") & ~body[0].str.lower().str.match(_REMARK.pattern)
    if shifted.any():
        raise BadInput(
            f"Line {shifted.idxmax()} has more cells than the header has names ({width}), when split at {separator!r}. "
            "Put quotes around a value that holds that mark, name every column, or set problem.separator."
        )
    return header


def _other_rows(body: pd.DataFrame, header: list[str]) -> Iterator[tuple[str, pd.Index]]:
    """Lines below the header that are not data, by reason."""
    sample = body.iloc[:: len(body) // HEAD + 1]
    numeric = [name for name in body if looks_numeric(sample[name]).mean() > 0.5]
    names = set(header) - {""}
    repeats = body[body[header.index(max(header))].isin(names)] if names else body[:0]
    repeated = repeats.index[[set(row) - {""} == names for row in repeats.to_numpy()]]
    yield "repeating the header", repeated
    body = body.drop(repeated)

    def has_no_number(row: pd.Series) -> bool:
        return bool(numeric) and not looks_numeric(row[numeric]).any()

    def is_units(row: pd.Series) -> bool:
        # With one numeric column, a slip such as "1O.5" must not pass for a unit.
        words = row[numeric][~is_gap(row[numeric])]
        return has_no_number(row) and len(words) > 0 and (len(words) > 1 or not words.str.match(r"[-+]?\d").any())

    def is_footnote(row: pd.Series) -> bool:
        cells = row[row != ""]
        if cells.empty or is_gap(cells).all() or re.match(r"[-+]?\d\S*$", cells.iloc[0]):
            return False
        short = len(cells) < len(row) and (has_no_number(row) or (len(cells) == 1 and len(row) > 2))
        return short or (bool(_REMARK.match(fold(cells.iloc[0]))) and is_new(row))

    def is_new(row: pd.Series) -> bool:
        name = (row != "").idxmax()
        lead = row[name].split()[0].rstrip(":")
        return bool(sample[name].str.startswith(lead).iloc[: len(sample) // 2].sum() == 0)

    def is_total(row: pd.Series) -> bool:
        # "Total" or "average" may just as well be one value of a category.
        return any(_TOTAL.fullmatch(fold(cell)) and (body[name] == cell).sum() == 1 for name, cell in row.items())

    top = _leading(body.head(3), is_units)
    yield "for holding words, such as units, where numbers belong", top
    below = _leading(body.drop(top).tail(HEAD)[::-1], lambda row: is_total(row) or is_footnote(row))
    yield "as totals or notes below the table", below
    first = body.iloc[:, 0].drop([*top, *below]).str.lower()
    yield "as subtotals or comments", first.index[first.str.match(r"sub-?totals?\b|# ")]


def _leading(rows: pd.DataFrame, holds: Callable[[pd.Series], bool]) -> pd.Index:
    return rows.index[: len(list(itertools.takewhile(holds, (row for _, row in rows.iterrows()))))]
