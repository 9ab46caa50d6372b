"""Each run's curve and crossings, as pandas columns that stay compressed until some of their rows are asked for.

Unpacked, they are five times the size of all else that is known of a run.
"""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take

from bench.store.schema import RUNS

_BLOCK_ROWS, _CACHED_BLOCKS = 512, 160
_BYTES_IN_MEMORY = 16_000_000  # of a column; more goes to a temporary file
_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class Blocks:
    """The lists of one column, numbered as they were added."""

    def __init__(self, kind: pa.DataType) -> None:
        self._kind, self._lock = kind, threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._first_rows, self._first_bytes = [0], [0]

    def add(self, lists: pa.ChunkedArray) -> None:
        for batch in pa.table([lists], ["lists"]).to_batches(_BLOCK_ROWS):
            with pa.ipc.new_stream(self._file, batch.schema, options=_COMPRESSED) as stream:
                stream.write_batch(batch)
            self._first_rows.append(self._first_rows[-1] + len(batch))
            self._first_bytes.append(self._file.tell())

    def take(self, rows: NDArray[np.intp]) -> pa.Array:
        """A negative row gives null."""
        first_rows, wanted = np.array(self._first_rows), np.sort(rows[rows >= 0])
        blocks, starts = np.unique(first_rows.searchsorted(wanted, "right") - 1, return_index=True)
        pieces = [
            _unpacked(weakref.ref(self), block).take(within - first_rows[block])
            for block, within in zip(blocks.tolist(), np.split(wanted, starts)[1:], strict=True)
        ]
        found = pa.concat_arrays([pa.array([], self._kind), *pieces])
        return found if np.array_equal(wanted, rows) else found.take(pa.array(wanted.searchsorted(rows), mask=rows < 0))

    def read(self, block: int) -> pa.Array:
        with self._lock:
            self._file.seek(start := self._first_bytes[block])
            data = self._file.read(self._first_bytes[block + 1] - start)
        return pa.ipc.open_stream(data, options=pa.ipc.IpcReadOptions(use_threads=False)).read_next_batch()[0]


@lru_cache(_CACHED_BLOCKS)
def _unpacked(blocks: Any, block: int) -> pa.Array:
    return blocks().read(block)


class ListsDtype(ExtensionDtype):  # type: ignore[misc]
    name, type, na_value = "lists", np.ndarray, None

    @classmethod
    def construct_array_type(cls) -> Any:
        return Lists


class Lists(ExtensionArray):  # type: ignore[misc]
    """Each cell is a NumPy array, or None. To choose rows unpacks nothing."""

    dtype = ListsDtype()

    def __init__(self, blocks: Blocks, rows: NDArray[np.intp]) -> None:
        self._blocks, self._rows = blocks, rows

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Lists:
        return _packed(pa.chunked_array([pa.array(scalars)]))

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Lists]) -> Lists:
        return _packed(pa.chunked_array(map(pa.array, to_concat)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _packed, (pa.chunked_array([pa.array(self)]),)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, key: Any) -> Any:
        rows = self._rows[pd.api.indexers.check_array_indexer(self, key)]
        return Lists(self._blocks, rows) if rows.ndim else np.asarray(Lists(self._blocks, rows[None]))[0]

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), 20 * _BLOCK_ROWS):
            yield from np.asarray(self[start : start + 20 * _BLOCK_ROWS])

    def __arrow_array__(self, type: pa.DataType | None = None) -> pa.Array:
        return self._blocks.take(self._rows)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return pa.array(self).to_numpy(zero_copy_only=False)

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes

    def isna(self) -> Any:
        return pa.array(self).is_null().to_numpy(zero_copy_only=False)

    def equals(self, other: object) -> bool:
        return isinstance(other, Lists) and bool(pd.Series(np.asarray(self)).equals(pd.Series(np.asarray(other))))

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: None = None) -> Lists:
        return Lists(self._blocks, take(self._rows, indices, allow_fill=allow_fill, fill_value=-1))

    def copy(self) -> Lists:
        return Lists(self._blocks, self._rows)


def _packed(lists: pa.ChunkedArray) -> Lists:
    blocks = Blocks(lists.type)
    blocks.add(lists)
    return Lists(blocks, np.arange(len(lists)))


def flattened(runs: Mapping[str, Any], column: str) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The numbers of a column of lists end to end, and the length of each list."""
    array = pa.array(runs[column], RUNS.field(column).type)
    return array.flatten().to_numpy(zero_copy_only=False), array.value_lengths().to_numpy()
