"""The folder of a study's runs. A sweep adds a file every few seconds, and merges the small ones when it ends.

A merged file lists the files that it replaces, and the rows of each. So it takes their place at the moment that it
appears, whether or not they are yet deleted, and a reader who was about to open one of them finds its runs there.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from bench.store.files import SealedFiles, flush_folder, writing
from bench.store.tables import FORMAT_KEY, read_columns, to_parquet

# All that one damaged merged file can cost.
MERGED_RUNS, _MERGED_BYTES = 10_000, 32_000_000
_SMALL_BYTES = 1_000_000
_MERGED, _REPLACES_KEY = "-merged", b"mlpbench.replaces"

Replaced = dict[str, tuple[int, int]]  # a file's name -> its first row, and how many it has


class RunFiles(SealedFiles):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, ".parquet")
        self._replaced: dict[str, Replaced] = {}

    def parts(self) -> list[str]:
        """The names of the files that count, oldest first."""
        while True:
            with contextlib.suppress(FileNotFoundError):
                names = [path.name for path in self.paths()]
                replaced = {old for name in names for old in self._replaces(name)}
                # A listing that is made during a merge can miss both the old files and the new.
                if names == [path.name for path in self.paths()]:
                    return [name for name in names if name not in replaced]

    def read(self, name: str, columns: Sequence[str] | None) -> pa.Table | None:
        """None if the file is damaged, or gone with no other in its place."""
        try:
            if not self.is_usable(self.folder / name):
                return None
            with self._opened(name) as file:
                return read_columns(file, columns)
        except FileNotFoundError:
            for merged in self.parts():
                if rows := self._replaces(merged).get(name):
                    table = self.read(merged, columns)
                    return None if table is None else table.slice(*rows)
            return None

    def append(self, tables: Sequence[pa.Table]) -> None:
        self.publish(str(time.time_ns()), to_parquet([pa.concat_tables(tables)]))

    def merge(self) -> None:
        for group in self._groups():
            if len(group) > 1:
                self._merge(group)

    def delete_replaced(self) -> None:
        if replaced := {path.name for path in self.paths()} - set(self.parts()):
            flush_folder(self.folder)  # or a power cut could keep a deletion and lose the merged file
        for name in replaced:
            (self.folder / name).unlink()

    def _groups(self) -> list[list[str]]:
        groups: list[list[str]] = [[]]
        group_runs = group_bytes = 0
        for name in self.parts():
            if (size := (self.folder / name).stat().st_size) > _SMALL_BYTES or not self.is_usable(self.folder / name):
                continue
            with self._opened(name) as file:
                runs, version = file.metadata.num_rows, file.metadata.metadata[FORMAT_KEY]
            if version == b"1":  # the promise of that format is that a file stays
                continue
            if group_runs + runs > MERGED_RUNS or group_bytes + size > _MERGED_BYTES:
                groups.append([])
                group_runs = group_bytes = 0
            groups[-1].append(name)
            group_runs, group_bytes = group_runs + runs, group_bytes + size
        return groups

    def _merge(self, names: Sequence[str]) -> None:
        tables, first = [], 0
        replaced: Replaced = {}
        for name in names:
            with self._opened(name) as file:
                tables.append(table := read_columns(file))
            within = {**self._replaces(name), name: (0, len(table))}
            replaced |= {old: (first + start, rows) for old, (start, rows) in within.items()}
            first += len(table)
        data = to_parquet([pa.concat_tables(tables)], {_REPLACES_KEY: msgspec.json.encode(replaced)})
        self.publish(names[0].partition("-")[0] + _MERGED, data)
        with writing(self.folder):
            self.delete_replaced()

    def _replaces(self, name: str) -> Replaced:
        if _MERGED not in name or not self.is_usable(self.folder / name):
            return {}
        if name not in self._replaced:
            with self._opened(name) as file:
                self._replaced[name] = msgspec.json.decode(file.metadata.metadata[_REPLACES_KEY], type=Replaced)
        return self._replaced[name]

    @contextlib.contextmanager
    def _opened(self, name: str) -> Iterator[pq.ParquetFile]:
        with (self.folder / name).open("rb") as file:
            yield pq.ParquetFile(file)
