"""Brings an experiment up to date with a store. MLflow itself says what it has, so any fault can be made good."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bench.records import Arena, Configuration, Plan
from bench.store import Store
from bench.track import entries, view
from bench.track.backend import Backend, Entry, Level, Logged
from mlp import digest

if TYPE_CHECKING:
    from bench.analyse import Analysis
    from bench.publish import Published


def configurations_by_run(plans: Sequence[Plan]) -> dict[str, tuple[Arena, Configuration]]:
    """Every run that a plan lists, with its place in the latest plan that does."""
    found: dict[str, tuple[Arena, Configuration]] = {}
    for plan in plans:
        for arena, configuration in plan.configurations():
            found |= dict.fromkeys((*configuration.tuning_runs, *configuration.runs), (arena, configuration))
    return found


def recorded(store: Store) -> set[str]:
    """The runs that belong in MLflow: those both planned and finished."""
    listed = configurations_by_run(store.plans())
    return {run for batch in store.batches(["run"]) for run in batch["run"].to_pylist() if run in listed}


class CatchUp:
    """Valid while nobody else writes to the experiment, and until the first fault."""

    def __init__(self, store: Store, backend: Backend, experiment: str | None = None) -> None:
        self._store, self._backend = store, backend
        self.experiment_id = backend.create(view.tags(store.plans(), store.name, experiment))
        self._parents = self._deduplicated("configuration")
        self._logged = self._deduplicated("run")
        # A run that someone deleted in MLflow stays deleted, until it is trained again.
        self.tracked = {key for key, run in self._logged.items() if run.finished or run.deleted}
        self._started: dict[str, int] = {}  # of each listed run met in the store
        self._plans: list[Plan] = []
        self._configurations: dict[str, tuple[Arena, Configuration]] = {}
        self._parts_read: set[str] = set()

    def runs(self) -> Iterator[int]:
        """Write the runs that are missing, a chunk at a time, and yield how many each chunk held."""
        if (plans := self._store.plans()) != self._plans:
            self._plans, self._configurations, self._parts_read = plans, configurations_by_run(plans), set()
        parts = [part for part in self._store.parts() if part not in self._parts_read]
        chunk: list[dict[str, Any]] = []
        for row in self._missing(parts):
            chunk.append(row)
            if len(chunk) == self._backend.chunk:
                yield self._write(chunk)
                chunk = []
        if chunk:
            yield self._write(chunk)
        self._parts_read.update(parts)

    def summaries(self, published: Published) -> None:
        """Give each parent the summary of its latest plan, at the target that its runs were trained to."""
        waiting = {key: parent for key, parent in self._parents.items() if not parent.deleted}
        for plan in reversed(self._plans):
            stale = []
            for arena, each in plan.configurations():
                if parent := waiting.pop(each.id, None):
                    starts = [self._started.get(run) for run in each.runs]
                    content = digest((self._store.name, arena.label, each.label, each.runs, starts))[:32]
                    if not parent.finished or parent.content != content:
                        stale.append((parent.id, arena, each, content))
            if stale:
                figures = dict(entries.summaries(self._analysis(plan, published)))
                self._backend.update(
                    {
                        run: entries.parent(arena, each, figures[arena.label, each.label], content)
                        for run, arena, each, content in stale
                    }
                )

    def _analysis(self, plan: Plan, published: Published) -> Analysis:
        from bench.analyse import analyse

        latest = published.results.plan == plan
        if latest and published.analysis.settings.target is None:
            return published.analysis
        results = published.results if latest else self._store.results(plan)
        return analyse(results, replace(plan.report, target=None, baseline=None))

    def _deduplicated(self, level: Level) -> dict[str, Logged]:
        """One MLflow run for each key. A request that arrived after it was given up on can leave an empty copy."""
        found: dict[str, Logged] = {}
        duplicates = []
        for run in sorted(self._backend.logged(level), key=lambda run: (run.deleted, not run.finished, -run.start)):
            if found.setdefault(run.key, run) is not run and level == "run" and not run.deleted:
                duplicates.append(run.id)
        self._backend.remove(duplicates)
        return found

    def _missing(self, parts: Sequence[str]) -> Iterator[dict[str, Any]]:
        for part in parts:
            for ids in self._store.batches(["run", "started"], [part]):
                wanted = [self._is_missing(row["run"], row["started"]) for row in entries.rows(ids)]
                for batch in self._store.batches(entries.COLUMNS, [part]) if any(wanted) else ():
                    missing = batch.filter(wanted)
                    for start in range(0, len(missing), self._backend.chunk):
                        yield from entries.rows(missing.slice(start, self._backend.chunk))

    def _is_missing(self, run: str, started: int) -> bool:
        if run not in self._configurations or run in self._started:
            return False
        self._started[run] = started
        # Trained again, after its file was damaged or deleted, a run keeps its id but has new times.
        if (old := self._logged.get(run)) and old.start < started:
            self.tracked.discard(run)
        return run not in self.tracked

    def _write(self, rows: list[dict[str, Any]]) -> int:
        places = {self._configurations[row["run"]][1].id: self._configurations[row["run"]] for row in rows}
        self._start_parents(place for key, place in places.items() if key not in self._parents)
        shared = {key: entries.settings(*place) for key, place in places.items()}
        new: list[Entry] = []
        half_written: dict[str, Entry] = {}
        outdated: list[str] = []
        for row in rows:
            key, old = self._configurations[row["run"]][1].id, self._logged.get(row["run"])
            entry = entries.child(row, shared[key], self._parents[key].id)
            if old and old.start == entry.start:
                half_written[old.id] = entry
            else:
                new.append(entry)
                outdated += [old.id] if old and not old.deleted else []
        self._backend.update(half_written)
        self._backend.remove(outdated)
        self._backend.add(new)
        self.tracked.update(row["run"] for row in rows)
        return len(rows)

    def _start_parents(self, places: Iterable[tuple[Arena, Configuration]]) -> None:
        if started := {each.id: entries.parent(arena, each) for arena, each in places}:
            for key, run in zip(started, self._backend.add(list(started.values())), strict=True):
                self._parents[key] = Logged(run, key, started[key].start, finished=False)
