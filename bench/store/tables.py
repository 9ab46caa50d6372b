"""Runs as Parquet, and a study's results as one portable file."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.errors import BadInput, Failure
from bench.records import Plan, Results
from bench.store.migrations import decode
from bench.store.schema import FORMAT_VERSION, RUNS

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

_RESULTS = RUNS.remove(RUNS.get_field_index("weights"))
RESULT_COLUMNS: list[str] = _RESULTS.names
FORMAT_KEY, _PLAN_KEY = b"mlpbench.format", b"mlpbench.plan"
_SORTED_BYTES = 16_000_000
_CATEGORIES = ("arena", "configuration", "hyperparameters")  # long texts that many runs share
_PACKED_ROWS = 10_000


def require_known_format(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise BadInput(
            f"{what} has format version {version}, and this mlpbench reads up to version {FORMAT_VERSION}. "
            "Upgrade mlpbench to open it."
        )


def to_parquet(tables: Iterable[pa.Table], metadata: Mapping[bytes, bytes] | None = None) -> bytes:
    """Runs for the store."""
    _write(file := io.BytesIO(), RUNS, tables, metadata or {})
    return file.getvalue()


def _write(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table], metadata: Mapping[bytes, bytes]) -> None:
    schema = schema.with_metadata({FORMAT_KEY: str(FORMAT_VERSION).encode(), **metadata})
    with pq.ParquetWriter(
        file, schema, compression="zstd", use_dictionary=False, write_statistics=False, write_page_checksum=True
    ) as writer:
        for table in tables:
            writer.write_table(table)


def read_columns(file: pq.ParquetFile, columns: Sequence[str] | None = None, group: int | None = None) -> pa.Table:
    """Of all row groups, or of one. A column that was added to the schema after the file was written reads as null."""
    schema = RUNS if columns is None else pa.schema(map(RUNS.field, columns))
    groups, written = range(file.num_row_groups) if group is None else [group], file.schema_arrow.names
    table = file.read_row_groups(groups, [name for name in schema.names if name in written], use_threads=False)
    for each in schema:
        if each.name not in table.column_names:
            table = table.append_column(each, pa.nulls(len(table), each.type))
    return table.select(schema.names).replace_schema_metadata()


def in_plan_order(plan: Plan, batches: Iterable[pa.Table]) -> pd.DataFrame:
    """The runs that `plan` lists, each once."""
    import pandas as pd

    from bench.store.lists import Blocks, Lists

    ids = [run for _, each in plan.configurations() for run in (*each.tuning_runs, *each.runs)]
    listed = pd.Index(ids, dtype=object).unique()
    rows, count = np.full(len(listed), -1), 0  # where each listed run is, among those kept
    lists = {field.name: Blocks(field.type) for field in _RESULTS if pa.types.is_list(field.type)}
    pieces: dict[str, list[pa.Array]] = {name: [] for name in RESULT_COLUMNS if name not in lists}
    for batch in _joined(batches):
        # Sorted, so that a configuration's lists lie together.
        places, first = np.unique(positions(listed, batch["run"]), return_index=True)
        new = places >= 0
        new[new] = rows[places[new]] < 0
        rows[places[new]] = count + np.arange(new.sum())
        count += int(new.sum())
        for name in RESULT_COLUMNS:
            kept = batch[name].take(first[new])
            if name in lists:
                lists[name].add(kept)
            else:
                pieces[name] += (kept.dictionary_encode() if name in _CATEGORIES else kept).chunks
    rows, columns = rows[rows >= 0], {}
    # A column at a time, so that there are never two copies of the whole table.
    for field in _RESULTS:
        if field.name in lists:
            columns[field.name] = Lists(lists[field.name], rows)
            continue
        column = pa.chunked_array(pieces.pop(field.name) or [pa.array([], field.type)]).take(rows).to_pandas()
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.reorder_categories(column.cat.categories.sort_values())
        columns[field.name] = column
    pa.default_memory_pool().release_unused()
    return pd.DataFrame(columns, copy=False)


def positions(listed: pd.Index, runs: pa.ChunkedArray) -> NDArray[np.intp]:
    """Where each of `runs` is among the `listed` ids, or -1."""
    import pandas as pd

    return np.asarray(listed.get_indexer(pd.Index(runs.to_numpy(), dtype=object)))


def _joined(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """An unfinished sweep leaves thousands of small files, and each piece of a column has a cost of its own."""
    some, size = [], 0
    for batch in batches:
        some.append(batch)
        if (size := size + batch.get_total_buffer_size()) > _SORTED_BYTES or len(some) == 100:
            yield pa.concat_tables(some)
            some, size = [], 0
    if some:
        yield pa.concat_tables(some)


def write_packed(results: Results, file: IO[bytes]) -> None:
    """A plan and its runs, without weights or data rows, as one Parquet file."""
    slices = (results.runs.iloc[start : start + _PACKED_ROWS] for start in range(0, len(results.runs), _PACKED_ROWS))
    tables = (pa.Table.from_pandas(each, _RESULTS, preserve_index=False, nthreads=1) for each in slices)
    _write(file, _RESULTS, tables, {_PLAN_KEY: msgspec.json.encode(results.plan)})


def pack(results: Results) -> bytes:
    write_packed(results, file := io.BytesIO())
    return file.getvalue()


def unpack(data: bytes) -> Results:
    try:
        file = pq.ParquetFile(io.BytesIO(data), page_checksum_verification=True)
        metadata = file.schema_arrow.metadata or {}
        require_known_format(int(metadata[FORMAT_KEY]), "This study")
        plan = decode(metadata[_PLAN_KEY], Plan)
        groups = (read_columns(file, RESULT_COLUMNS, group) for group in range(file.num_row_groups))
        return Results(plan, in_plan_order(plan, groups))
    except (OSError, KeyError, ValueError, pa.ArrowException, msgspec.DecodeError) as error:
        raise Failure(f"The study's packed results are damaged: {error}") from error
