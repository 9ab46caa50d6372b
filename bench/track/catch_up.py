"""Brings an experiment up to date with a store. MLflow itself says what it has, so any fault can be made good."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from bench.records import Arena, Configuration, Plan, Results
from bench.store import Store
from bench.track import entries, view
from bench.track.attachments import Attachments
from bench.track.backend import TRIALS, Backend, Column, Logged
from bench.track.ledger import ABSENT, HALF_WRITTEN, Ledger, without_twins
from bench.track.summaries import highlighted, summaries
from mlp import digest

if TYPE_CHECKING:
    from bench.analyse import Analysis
    from bench.publish import Published

LAYOUT = "2:"  # begins a parent's `CONTENT`. A new one has what earlier releases wrote brought up to date


def is_outdated(backend: Backend) -> bool:
    """Whether an earlier release tracked the study last. Parents are renewed after its views and runs."""
    parents = [each for each in backend.logged("configuration") if each.finished and not each.deleted]
    return any(not (each.content or "").startswith(LAYOUT) for each in parents)


class CatchUp:
    """Valid while nobody else writes to the experiment, and until the first fault."""

    def __init__(self, store: Store, backend: Backend, experiment: str | None = None) -> None:
        self._store, self._backend = store, backend
        self.experiment_id = backend.create(view.tags(store.plans(), store.name, experiment))
        self._parents, _ = without_twins(backend.logged("configuration"))
        self._start(store.plans())

    def runs(self) -> Iterator[int]:
        """Write the runs that are missing, a chunk at a time, and yield how many each chunk held."""
        if (plans := self._store.plans()) != self._plans:
            self._start(plans)
        parts = [part for part in self._store.parts() if part not in self._parts_read]
        waiting: list[pa.Table] = []
        for missing in self._missing(parts):
            table, size = pa.concat_tables([*waiting, missing]), self._backend.chunk
            for start in range(0, whole := len(table) - len(table) % size, size):
                yield self._write(table.slice(start, size))
            waiting = [table.slice(whole)] if whole < len(table) else []
        for table in waiting:
            yield self._write(table)
        self._parts_read.update(parts)

    def summaries(self, published: Published | None = None, files: Attachments | None = None) -> None:
        """Give each parent the summary of its latest plan, at the target that its runs were trained to."""
        waiting = {key: parent for key, parent in self._parents.items() if not parent.deleted}
        for plan in reversed(self._plans):
            analysed = cache(partial(self._analysed, plan, published))
            first = highlighted(analysed()[1]) if plan is self._plans[-1] else set()
            stale = []
            for arena, each in plan.configurations():
                if parent := waiting.pop(each.id, None):
                    runs, labels = (*each.tuning_runs, *each.runs), (arena.label, each.label)
                    facts = (self._store.name, *labels, labels in first, plan.recommendation is None, runs)
                    content = LAYOUT + digest(facts, self.ledger.starts(runs))[:32]
                    if not parent.finished or parent.content != content:
                        stale.append((parent, arena, each, content))
            if not stale:
                continue
            results, analysis = analysed()
            with nullcontext(files) if files and files.results is results else Attachments(results) as own:
                for key, path in own.trials([each.id for _, _, each, _ in stale]).items():
                    self._backend.attach(self._parents[key].id, {TRIALS: path})
            found, renewed = summaries(analysis), {}
            for parent, arena, each, content in stale:
                labels = arena.label, each.label
                entry = entries.summarised(arena, each, found[labels], labels in first, content)
                renewed[parent.id] = replace(entry, name=parent.name) if self._user_named(parent) else entry
            self._backend.update(renewed)

    def _analysed(self, plan: Plan, published: Published | None) -> tuple[Results, Analysis]:
        from bench.analyse import analyse

        if published and published.results.plan == plan:
            results, settings = published.results, published.analysis.settings
            if settings.target is None and settings.max_iterations is None:
                return results, published.analysis
        else:
            results, settings = self._store.results(plan), plan.report
        return results, analyse(results, replace(settings, target=None, baseline=None, max_iterations=None))

    def _user_named(self, parent: Logged) -> bool:
        """Whether it has a name that no plan gave it."""
        return bool(parent.name) and (parent.key, parent.name) not in self._names

    def _start(self, plans: list[Plan]) -> None:
        self._plans, self.ledger = plans, Ledger(plans)
        self._parts_read: set[str] = set()
        self._backend.remove(self.ledger.note_logged(self._backend.logged("run")))
        self._backend.rename(self.ledger.new_names)
        self._names = {
            (each.id, entries.parent(arena, each).name) for plan in plans for arena, each in plan.configurations()
        }

    def _missing(self, parts: Sequence[str]) -> Iterator[pa.Table]:
        for part in parts:
            for ids in self._store.batches(["run", "started"], [part]):
                places, due = self.ledger.note_stored(ids)
                self._start_parents(self.ledger.configurations(places[places >= 0])[0])
                for batch in self._store.batches(entries.COLUMNS, [part]) if due.any() else ():
                    yield batch.append_column("place", pa.array(places)).filter(due)

    def _write(self, runs: pa.Table) -> int:
        places: Column = runs["place"].to_numpy()
        configurations, owners = self.ledger.configurations(places)
        parents = [self._parents[each.id].id for _, each in configurations]
        states, old = self.ledger.states[places], self.ledger.logged_as[places]
        if (half := states == HALF_WRITTEN).any():
            again = entries.children(runs.filter(half), configurations, parents, owners[half])
            self._backend.update(dict(zip(np.char.decode(old[half]).tolist(), again, strict=True)))
        self._backend.remove(np.char.decode(old[(states == ABSENT) & (old != b"")]).tolist())
        if not half.all():
            self._backend.add_all(entries.children(runs.filter(~half), configurations, parents, owners[~half]))
        self.ledger.note_written(places)
        return len(runs)

    def _start_parents(self, places: Iterable[tuple[Arena, Configuration]]) -> None:
        if started := {each.id: entries.parent(arena, each) for arena, each in places if each.id not in self._parents}:
            for key, run in zip(started, self._backend.add(list(started.values())), strict=True):
                self._parents[key] = Logged(run, key, started[key].start, finished=False)
