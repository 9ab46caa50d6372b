"""The CSV files."""

import pandas as pd

from bench.analyse.analysis import Analysis

# A spreadsheet may take ";", a tab or a line break for the start of a new cell, so a formula can begin there too.
_FORMULA = r'(^|[;\t\n])([ "]*[=+\-@＝＋－＠])'


def to_csv(table: pd.DataFrame) -> bytes:
    """A table as CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""
    texts = table.select_dtypes(include=["object", "string"])
    safe = table.assign(**{name: _escape_formulas(texts[name]) for name in texts})
    return bytes(safe.to_csv(index=False, lineterminator="\n").encode())


def csv_files(analysis: Analysis) -> dict[str, bytes]:
    """By their names in the study's folder."""
    return {f"{name}.csv": to_csv(getattr(analysis, name)) for name in ("runs", "summary", "comparisons")}


def _escape_formulas(column: pd.Series) -> pd.Series:
    # The CSV writer leaves a lone carriage return unquoted, which would split the row.
    return column.astype("string").str.replace("\r", "\n").str.replace(_FORMULA, r"\1'\2", regex=True)
