"""What each column of a typed table holds. A cell with a type keeps it, and text is read alike from any source."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.errors import BadInput
from bench.problems.dataset import MAX_LEVELS, Notation, Refusal, match_key, setting
from bench.problems.dates import Clock
from bench.problems.encoding import NO_VALUE, fold, is_code
from bench.problems.frames import as_text
from bench.problems.numbers import (
    TextAmongNumbers,
    are_grouped,
    is_gap,
    matches,
    plain_numbers,
    read_numerals,
    refuse_infinite,
    shown_marks,
    to_numbers,
)
from bench.problems.spec import ProblemSpec
from bench.problems.timeline import Timeline, read_timeline, text_timeline


def name_columns(table: pd.DataFrame, targets: tuple[str, ...]) -> tuple[pd.DataFrame, list[str]]:
    """A distinct name for each column that has a name or any content, and those that had none while others did."""
    kept: dict[str, int] = {}
    unnamed = []
    for at, (written, values) in enumerate(table.items()):
        name = " ".join(written.split())
        if re.fullmatch(r"|unnamed: \d+", name.lower()):
            if (values.isna() | values.isin([""])).all():
                continue
            name = f"column{at + 1}"
            unnamed.append(name)
        if name in kept:
            if values.equals(table.iloc[:, kept[name]]):
                continue
            if match_key(name) in map(match_key, targets):
                raise BadInput(f"Columns {kept[name] + 1} and {at + 1} are both named {name}, and differ. Rename one.")
            name = f"{name} (column {at + 1})"
        kept[name] = at
    return table.iloc[:, list(kept.values())].set_axis(list(kept), axis=1), unnamed if any(table.columns) else []


def read_columns(
    table: pd.DataFrame,
    needed: list[str],
    categories: tuple[str, ...],
    spec: ProblemSpec,
    trained: Notation | None = None,
) -> tuple[pd.DataFrame, dict[str, Timeline], list[str], dict[str, Refusal], Notation]:
    """Each column as floats, dates or text, the times of the dates, notes, refusals by column, and the notation.

    Nothing is a fault in a column that is not `needed`, but it may still tell the time. Where no column shows a decimal
    mark, that of the `trained` table holds, unless it would take a mark for thousands and that table had none.
    """
    separator, encoding = table.attrs.get("separator"), table.attrs.get("encoding")
    if spec.missing:
        table = table.apply(lambda values: values.mask(is_code(values, spec.missing)))
    read, dates, numerals, notes = dict(table.items()), {}, [], []
    refusals: dict[str, Refusal] = {}
    for name, values in table.items():
        if name in categories:
            read[name] = _without_gaps(as_text(values)).str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
        elif values.dtype.kind in "iuf":
            read[name] = values.astype(float)
        elif values.dtype.kind == "M":
            dates[name] = read_timeline(Clock((name,), "ymd", zone=pa.array(values[:0]).type.tz or ""), table)
        elif timeline := text_timeline(text := as_text(values), spec.dates):
            read[name], dates[name] = text, timeline
        elif name not in needed:
            read[name] = text if (plain := plain_numbers(text)).isna().all() else plain
        else:
            try:
                column = values.dtype != "category" and read_numerals(text, _typed_numbers(values).notna().to_numpy())
            except TextAmongNumbers as error:
                read[name], refusals[name] = text.mask(is_gap(text)), _with_cures(error, text, spec)
                continue
            if column:
                numerals.append(column)
                continue
            read[name] = _one_spelling(written := _without_gaps(text))
            if read[name].nunique() < written.nunique():
                notes.append(f"In {name}, values that differ only in case, spacing or a full stop count as one.")
    usual = trained.decimal if trained and (trained.grouped or not are_grouped(numerals, trained.decimal)) else None
    for name, numbers in to_numbers(numerals, spec.decimal, separator, usual).items():
        read[name] = numbers.fillna(_typed_numbers(table[name]))
    for name in (name for name in read if read[name].dtype.kind == "f"):
        infinite = np.isinf(read[name].to_numpy())
        refuse_infinite(table[name], infinite & (name in needed))
        gaps = infinite | is_code(read[name], spec.missing or ())
        read[name] = read[name].mask(gaps) + 0.0  # the sum turns -0 into 0
    marks, units = shown_marks(numerals), {each.text.name: each.unit for each in numerals if each.unit}
    decimal = marks.pop() if len(marks) == 1 else None
    notation = Notation(separator, encoding, decimal, are_grouped(numerals, decimal), units)
    return pd.DataFrame(read), dates, notes, refusals, notation


def _with_cures(error: TextAmongNumbers, text: pd.Series, spec: ProblemSpec) -> Refusal:
    """Offers only the settings that would work for this column."""
    is_target = match_key(text.name) in map(match_key, spec.target)
    advice = []
    if len(error.spellings) <= 3 and max(map(len, error.spellings)) <= 30:
        advice.append(f"If it means a gap, add {setting('missing', *spec.missing or (), *error.spellings)}.")
    if text.nunique() <= MAX_LEVELS and not (is_target and len(spec.target) > 1):
        advice.append(f"If the column is a category, add {setting('categories', *spec.categories, text.name)}.")
    if not is_target:
        advice.append(f"To do without it, add {setting('ignore', *spec.ignore, text.name)}.")
    return Refusal(str(error), tuple(advice))


def _typed_numbers(values: pd.Series) -> pd.Series:
    """Those among text, whose decimal mark is in no doubt. NaN for the text."""
    numbers = [cell if isinstance(cell, float) else np.nan for cell in values] if values.dtype == object else np.nan
    return pd.Series(numbers, values.index, float)


def _without_gaps(text: pd.Series) -> pd.Series:
    text = text.mask(matches(text, f"(?i:{NO_VALUE})"))
    # Among codes such as EU and APAC, NA is North America or Namibia.
    others = pd.Series(text[text != "NA"].dropna().unique())
    are_codes = (
        len(others) > 0 and matches(others, "[A-Z]{2,5}").all() and not others.isin(["TRUE", "YES", "MALE"]).any()
    )
    return text if are_codes else text.mask(text == "NA")


def _one_spelling(text: pd.Series) -> pd.Series:
    """Each value as it is most often spelled."""
    counts = text.value_counts()
    if len(counts) > 10 * MAX_LEVELS:
        return text
    commonest = {fold(spelling): spelling for spelling in counts.index[::-1]}
    return text.map({spelling: commonest[fold(spelling)] for spelling in counts.index}).astype(text.dtype)
