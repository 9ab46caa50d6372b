"""The CSV files."""

import io
import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bench.analyse.analysis import Analysis

# A spreadsheet may take ";", a tab or a line break for the start of a new cell, so a formula can begin there too.
_FORMULA = re.compile(r'(^|[;\t\n])([ "]*[=+\-@＝＋－＠])')
_PLAIN_TEXT, _PLAIN_NUMBER = r"^\w*$", r"^-?([1-9]\d*\.|0\.0{0,3}[1-9])\d*$"
_ROWS_AT_ONCE = 20_000


def to_csv(table: pd.DataFrame) -> bytes:
    """A table as CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""
    file = io.BytesIO()
    file.write(f"{','.join(_text(str(name)) for name in table.columns)}\n".encode())
    for start in range(0, len(table), _ROWS_AT_ONCE):
        cells = [_cells(column) for _, column in table.iloc[start : start + _ROWS_AT_ONCE].items()]
        lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
        lines = pc.if_else(pc.equal(lines, ""), '""', lines)  # readers skip an empty line
        file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer())
        file.write(b"\n")
    return file.getvalue()


def csv_files(analysis: Analysis) -> dict[str, bytes]:
    """By their names in the study's folder."""
    names = ["runs", "summary", "comparisons"]
    names += ["overall"] * (len(analysis.findings) > 1) + ["overall_by_tag"] * bool(len(analysis.overall_by_tag))
    return {f"{name}.csv": to_csv(getattr(analysis, name)) for name in names}


def _cells(column: pd.Series) -> pa.Array:
    """As pandas would write them, but each distinct value only once."""
    numeric = pd.api.types.is_numeric_dtype(column)
    values = pa.table({"cells": column if numeric else column.astype("string")})["cells"].combine_chunks()
    if pa.types.is_integer(values.type):
        return values.cast(pa.string())
    encoded = values.dictionary_encode()
    texts = encoded.dictionary.cast(pa.string())
    # Arrow is many times as fast as Python, which gets only what the two would write differently.
    plain = _PLAIN_NUMBER if numeric else _PLAIN_TEXT
    special = pc.invert(pc.match_substring_regex(texts, plain))
    written = map(str if numeric else _text, encoded.dictionary.filter(special).to_pylist())
    return pc.replace_with_mask(texts, special, pa.array(written, pa.string())).take(encoded.indices)


def _text(value: str) -> str:
    safe = _FORMULA.sub(r"\1'\2", value.replace("\r", "\n"))
    return '"' + safe.replace('"', '""') + '"' if re.search('[,"\n]', safe) else safe
