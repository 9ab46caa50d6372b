"""The files that MLflow's runs carry of a study's results. Each is made once, in a temporary folder."""

from __future__ import annotations

import tempfile
from collections.abc import Collection
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from bench.records import Results
from bench.store.tables import write_packed
from bench.track import entries
from bench.track.backend import RESULTS, TRIALS


class Attachments(ExitStack):
    def __init__(self, results: Results) -> None:
        super().__init__()
        self.results = results
        self._trials: dict[str, Path] = {}

    def make_all(self) -> None:
        _ = self.packed, self.trials([each.id for _, each in self.results.plan.configurations()])

    @cached_property
    def packed(self) -> Path:
        with (path := self._folder / RESULTS).open("wb") as file:
            write_packed(self.results, file)
        return path

    def trials(self, configurations: Collection[str]) -> dict[str, Path]:
        """Of those of these configurations that have tuning runs."""
        for configuration, table in entries.trials(self.results, set(configurations) - set(self._trials)):
            (path := self._folder / configuration / TRIALS).parent.mkdir(exist_ok=True)
            path.write_bytes(table)
            self._trials[configuration] = path
        return {each: self._trials[each] for each in configurations if each in self._trials}

    @cached_property
    def _folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory()))
