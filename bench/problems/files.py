"""The file formats. Each is a function from a path to a typed table, as frames.py describes it."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from bench.errors import BadInput
from bench.phrases import listed
from bench.problems.dataset import check_size, match_key
from bench.problems.encoding import fold, label
from bench.problems.frames import TEXT, as_text, from_frame
from bench.problems.layout import HEAD, find_table
from bench.problems.spec import ProblemSpec

MAX_BYTES = 500_000_000
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1250", "cp1251")


def read_file(path: Path, spec: ProblemSpec) -> pd.DataFrame:
    read = FORMATS.get(path.suffix.lower(), _delimited)
    if not path.is_file():
        raise BadInput(_not_found(path))
    if spec.sheet is not None and read is not _workbook:
        raise BadInput(f"problem.sheet is for workbooks, and {path.name} is not one.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path.name} is larger than the limit of {MAX_BYTES // 10**6} MB.")
        return read(path, spec)
    except (OSError, csv.Error, pa.ArrowException) as error:
        raise BadInput(f"Cannot read {path}: {error}") from error


def _not_found(path: Path) -> str:
    folder = path if path.is_dir() else path.parent
    tables = sorted(each.name for each in folder.glob("*") if each.suffix.lower() in FORMATS)
    there = f" Tables in {folder}: {listed(tables)}." if tables else ""
    return f"problem.path: {path} {'is a folder' if folder == path else 'does not exist'}.{there}"


def _delimited(path: Path, spec: ProblemSpec) -> pd.DataFrame:
    import chardet

    data = path.read_bytes()
    encoding = spec.encoding or chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)["encoding"]
    try:
        text = data.decode(str(encoding))  # None, for binary data, is no codec
    except (UnicodeError, LookupError) as error:
        raise BadInput(
            f"{path.name} is not text in {encoding or 'a usual encoding'}. If it is a CSV file, name its encoding, "
            "such as problem.encoding=cp932. An Excel or Parquet file needs its usual extension."
        ) from error
    guessed = not spec.encoding and not text.isascii() and str(encoding).lower().startswith(("windows", "cp"))
    notes = [f"Read the file as {encoding}. If letters look wrong, set problem.encoding."] if guessed else []
    separator = spec.separator or _separator(text)
    rows = text.count("\n") or text.count("\r")
    if separator != " " and '"' not in text:  # then a count is exact, and far quicker than parsing
        check_size(rows, text.count(separator) // max(rows, 1) + 1)
    return find_table(_text_grid(_records(text, separator), "line"), spec.target, notes, separator)


def _separator(text: str) -> str:
    import clevercsv

    sample = "\n".join(re.split(r"\r\n?|\n", text[:30_000].replace("\0", ""))[:HEAD])
    spaced = len(re.findall(r"(?m)^.*\S +\S", sample)) > sample.count("\n") / 2
    marks = [mark for mark in ",;\t|" if mark in sample] or [" " if spaced else ","]
    dialect = clevercsv.Detector().detect(sample, delimiters=marks)
    if dialect is None and sample.strip():
        raise BadInput("Cannot tell what separates the columns. Set problem.separator to comma, semicolon or tab.")
    return str(dialect.delimiter if dialect and dialect.delimiter else marks[0])


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    source = io.StringIO(text, newline="")
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        # An unclosed quote would swallow the rows after it without a word.
        if reader.line_num > line and _swallows_rows(cells, separator):
            raise BadInput(f"A quotation mark on line {line} is not closed before line {reader.line_num}.")
        yield line, cells
        line = reader.line_num + 1


def _swallows_rows(cells: list[str], separator: str) -> bool:
    number_field = rf"[\r\n]-?[\d.]+[{separator}]|[{separator}]-?[\d.]+[\r\n]"
    return separator != " " and any(re.search(number_field, cell) for cell in cells)


def _text_grid(records: Iterator[tuple[int, list[str]]], word: str) -> pd.DataFrame:
    """Packs rows of any lengths, a batch at a time, since Python's strings take ten times the room."""
    tables: list[pa.Table] = []
    numbers: list[int] = []
    width = 0
    while batch := dict(itertools.islice(records, 500)):
        numbers.extend(batch)
        width = max(width, *map(len, batch.values()))
        check_size(len(numbers), width)
        columns = list(itertools.zip_longest(*batch.values())) or [(None,) * len(batch)]
        tables.append(pa.table({str(at): pa.array(cells, pa.large_string()) for at, cells in enumerate(columns)}))
    whole = pa.concat_tables(tables, promote_options="default").columns if tables else []
    rows = pd.Index(numbers, name=word)
    return pd.DataFrame({at: as_text(pd.Series(each.combine_chunks(), rows, TEXT)) for at, each in enumerate(whole)})


def _workbook(path: Path, spec: ProblemSpec) -> pd.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            name = _sheet_name(book, spec)
            merges = path.suffix.lower() != ".ods"  # the library cannot read those of this format
            sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
            check_size(sheet.height, sheet.width)
            rows, first = _unmerged(sheet) if merges else sheet.to_python(), (sheet.start or (0, 0))[0] + 1
            notes = [f"Read the sheet {name}."] if len(book.sheet_names) > 1 else []
    except CalamineError as error:
        cause = str(error).rstrip(".")
        raise BadInput(f"Cannot read {path.name} as a workbook: {cause}. Is it a CSV file by another name?") from error
    text = _text_grid(enumerate(([label(cell) for cell in row] for row in rows), first), "row")
    table = find_table(text, spec.target, notes)
    typed = from_frame(pd.DataFrame([rows[at - first] for at in table.index], columns=table.columns, dtype=object))
    typed.attrs = table.attrs
    return typed.set_axis(table.index)


def _unmerged(sheet: Any) -> list[list[Any]]:
    """A cell that is merged with those below it gives its value to each of their rows."""
    rows: list[list[Any]] = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _sheet_name(book: Any, spec: ProblemSpec) -> str:
    names: list[str] = book.sheet_names
    if spec.sheet is not None:
        found = [name for name in names if fold(name) == fold(spec.sheet)]
        if not found:
            raise BadInput(f"problem.sheet: there is no sheet {spec.sheet!r}. The sheets are {listed(names)}.")
        return found[0]
    if len(names) == 1:
        return names[0]
    heads = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=HEAD) for name in names}
    filled = [name for name in names if heads[name]] or names[:1]
    wanted = {match_key(each) for each in spec.target}
    found = [
        name for name in filled if any(wanted <= {match_key(label(cell)) for cell in row} for row in heads[name][:-2])
    ] or filled
    if len(found) > 1:
        raise BadInput(f"The table could be on the sheet {listed(found, 'or')}. Choose one with problem.sheet.")
    return found[0]


def _parquet(path: Path, spec: ProblemSpec) -> pd.DataFrame:
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        size = pq.read_metadata(file)
        check_size(size.num_rows, size.num_columns)
        try:  # NumPy's types cannot hold all of Arrow's, and Arrow's no periods in a MultiIndex
            return from_frame(pd.read_parquet(file, dtype_backend="pyarrow"))
        except pa.ArrowNotImplementedError:
            return from_frame(pd.read_parquet(file))


# By extension. A file with any other is read as text.
FORMATS: dict[str, Callable[[Path, ProblemSpec], pd.DataFrame]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), _delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _workbook),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
}
