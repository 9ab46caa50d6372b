"""Runs as Parquet, and a study's results as one portable file."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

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

_RESULTS = RUNS.remove(RUNS.get_field_index("weights"))
RESULT_COLUMNS: list[str] = _RESULTS.names
_FORMAT_KEY, _PLAN_KEY = b"mlpbench.format", b"mlpbench.plan"
_FILES_AT_ONCE = 8
_PACKED_ROWS = 10_000


def require_known_format(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise BadInput(
            f"{what} has format version {version}, and this mlpbench reads up to version {FORMAT_VERSION}. "
            "Upgrade mlpbench to open it."
        )


def to_parquet(tables: Iterable[pa.Table], plan: Plan | None = None) -> bytes:
    """Runs for the store, or with a plan its results."""
    metadata = {_FORMAT_KEY: str(FORMAT_VERSION).encode()}
    if plan is not None:
        metadata[_PLAN_KEY] = msgspec.json.encode(plan)
    schema, file = (RUNS if plan is None else _RESULTS).with_metadata(metadata), io.BytesIO()
    with pq.ParquetWriter(
        file, schema, compression="zstd", use_dictionary=False, write_statistics=False, write_page_checksum=True
    ) as writer:
        for table in tables:
            writer.write_table(table)
    return file.getvalue()


def read_columns(file: pq.ParquetFile, columns: Sequence[str] | None = None) -> pa.Table:
    """A column that was added to the schema after the file was written reads as null."""
    schema = RUNS if columns is None else pa.schema(map(RUNS.field, columns))
    table = file.read([name for name in schema.names if name in file.schema_arrow.names], use_threads=False)
    for each in schema:
        if each.name not in table.column_names:
            table = table.append_column(each, pa.nulls(len(table), each.type))
    return table.select(schema.names).replace_schema_metadata()


def in_plan_order(plan: Plan, batches: Iterable[pa.Table]) -> pd.DataFrame:
    """The runs that `plan` lists, each once."""
    listed = (run for _, each in plan.configurations() for run in (*each.tuning_runs, *each.runs))
    waiting = {run: position for position, run in enumerate(listed)}
    pieces: dict[str, list[pa.Array]] = {name: [] for name in RESULT_COLUMNS}
    positions: list[int] = []
    batches = iter(batches)
    # A long sweep leaves thousands of small files, and each piece of a column has a cost of its own.
    while some := list(islice(batches, _FILES_AT_ONCE)):
        batch = pa.concat_tables(some)
        found = {row: waiting.pop(run) for row, run in enumerate(batch["run"].to_pylist()) if run in waiting}
        kept = batch.take(pa.array(found.keys(), pa.int64()))
        for name, column in pieces.items():
            column.extend(kept[name].chunks)
        positions.extend(found.values())
    order = pa.array(np.argsort(positions))
    columns = []
    # A column at a time, so that there are never two copies of the whole table.
    for field in _RESULTS:
        pa.default_memory_pool().release_unused()
        columns.append(pa.chunked_array(pieces.pop(field.name), field.type).take(order))
    return pa.table(columns, schema=_RESULTS).to_pandas(use_threads=False)


def pack(results: Results) -> bytes:
    """A plan and its runs, without weights or data rows, as one Parquet file."""
    slices = (results.runs.iloc[start : start + _PACKED_ROWS] for start in range(0, len(results.runs), _PACKED_ROWS))
    return to_parquet((pa.Table.from_pandas(each, _RESULTS, preserve_index=False) for each in slices), results.plan)


def unpack(data: bytes) -> Results:
    try:
        file = pq.ParquetFile(io.BytesIO(data), page_checksum_verification=True)
        metadata = file.schema_arrow.metadata or {}
        require_known_format(int(metadata[_FORMAT_KEY]), "This study")
        return Results(decode(metadata[_PLAN_KEY], Plan), read_columns(file, RESULT_COLUMNS).to_pandas())
    except (OSError, KeyError, ValueError, pa.ArrowException, msgspec.DecodeError) as error:
        raise Failure(f"The study's packed results are damaged: {error}") from error
