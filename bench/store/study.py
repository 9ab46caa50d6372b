"""One study's store. Anyone may read it at any time; only the sweep that holds its lock writes."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from bench.errors import BadInput, Failure
from bench.records import Configuration, Plan, Results
from bench.store.files import UNFINISHED, checksum, is_intact, sealed_name, write_atomic, writing
from bench.store.migrations import decode
from bench.store.schema import FORMAT_VERSION
from bench.store.tables import RESULT_COLUMNS, in_plan_order, read_columns, require_known_format, to_parquet
from mlp import Source

if TYPE_CHECKING:
    from bench.problems import Problem

_SUFFIXES = {"plans": ".json", "problems": ".bin", "runs": ".parquet"}


@dataclass(frozen=True)
class _Sweep:
    """A plan's file: the plan, and what else it takes to train one of its runs again."""

    plan: Plan
    problems: dict[str, str]  # digest -> file name
    rules: dict[str, Source]  # users' algorithms, by name


class Store:
    def __init__(self, runs_dir: Path, name: str) -> None:
        self.runs_dir = Path(runs_dir)
        self.name = name
        self.folder = self.runs_dir / name
        self._root = self.folder / "store"
        self._intact: dict[Path, bool] = {}
        self._decoded: dict[Path, _Sweep] = {}  # tracking asks for the plans every few seconds
        for version in self._formats():
            require_known_format(version, f"The study in {self.folder}")

    def exists(self) -> bool:
        """Whether a sweep has ever begun here."""
        return bool(self._formats())

    def plan(self) -> Plan:
        """The latest plan."""
        paths = self._files("plans")
        if not paths and self.exists():
            raise BadInput(f"The sweep of {self.name} has not got as far as a plan. Let it finish, or repeat it.")
        if not paths:
            raise BadInput(f"There is no study named {self.name} in {self.runs_dir}.")
        return decode(self._required(paths[-1]), _Sweep).plan

    def plans(self) -> list[Plan]:
        """Every stored plan, oldest first."""
        return [sweep.plan for sweep in self._sweeps()][::-1]

    def problem(self, digest: str) -> Problem:
        from bench.problems import Problem

        for sweep in self._sweeps():
            if digest in sweep.problems:
                return Problem.from_bytes(self._required(self._root / "problems" / sweep.problems[digest]))
        raise Failure(f"No plan in {self.folder} has the problem {digest}.")

    def source(self, configuration: Configuration) -> Source | None:
        """The user's file as it was when this configuration was swept. None for a built-in algorithm."""
        for sweep in self._sweeps():
            if any(each.id == configuration.id for _, each in sweep.plan.configurations()):
                return sweep.rules.get(configuration.algorithm)
        return None

    def parts(self) -> list[str]:
        """The names of the files of runs, oldest first. A name always stands for the same runs."""
        return [path.name for path in self._files("runs")]

    def batches(self, columns: Sequence[str] | None = None, parts: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Every stored run, or those in `parts`, one file at a time. A damaged file is named and passed over."""
        for name in self.parts() if parts is None else parts:
            path = self._root / "runs" / name
            if self._usable(path):
                with path.open("rb") as file:
                    table = read_columns(pq.ParquetFile(file), columns)
                yield table

    def results(self, plan: Plan | None = None) -> Results:
        """A stored plan, by default the latest, with its finished runs."""
        plan = plan or self.plan()
        return Results(plan, in_plan_order(plan, self.batches(RESULT_COLUMNS)))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Become the study's only writer, creating the store or setting its damaged files aside."""
        import filelock

        # The system drops this lock when its process dies, so a killed sweep never blocks the next.
        lock = filelock.FileLock(self._root / "lock", blocking=False)
        with writing(self.folder):
            self._root.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except filelock.Timeout:
                raise Failure(
                    f"Another sweep of the study {self.name} is running in {self.folder}. "
                    "Wait for it to end, or give this one another name with name=NAME."
                ) from None
        try:
            with writing(self.folder):
                (self._root / f"format-{FORMAT_VERSION}").touch()
                self._repair()
            yield
        finally:
            lock.release()

    def append(self, tables: Sequence[pa.Table]) -> None:
        """Publish finished runs as one new file."""
        data = to_parquet([pa.concat_tables(tables)])
        self._publish("runs", str(time.time_ns()), data)

    def save_plan(self, plan: Plan, problems: Mapping[str, Problem], rules: Mapping[str, Source]) -> None:
        """Make `plan` the latest, with the prepared data and users' algorithms that it needs."""
        names = {digest: self._publish("problems", digest, problem.to_bytes()) for digest, problem in problems.items()}
        data = msgspec.json.encode(_Sweep(plan, names, dict(rules)), order="deterministic")
        paths = self._files("plans")
        if paths and paths[-1].stem.endswith(checksum(data)):
            with writing(paths[-1]):
                paths[-1].touch()
        else:
            # Counted, not dated: which plan is the latest must not hang on a clock.
            number = int(paths[-1].name.partition("-")[0]) + 1 if paths else 1
            self._publish("plans", f"{number:06}", data)

    def _formats(self) -> list[int]:
        versions = (path.name.removeprefix("format-") for path in self._root.glob("format-*"))
        return [int(version) for version in versions if version.isdecimal()]

    def _files(self, kind: str) -> list[Path]:
        return sorted((self._root / kind).glob(f"[!.]*{_SUFFIXES[kind]}"))

    def _publish(self, kind: str, prefix: str, data: bytes) -> str:
        path = self._root / kind / sealed_name(prefix, data, _SUFFIXES[kind])
        if not path.exists():
            write_atomic(path, data)
            self._intact[path] = True
        return path.name

    def _sweeps(self) -> Iterator[_Sweep]:
        """Newest first."""
        for path in reversed(self._files("plans")):
            if self._usable(path):
                if path not in self._decoded:
                    self._decoded[path] = decode(path.read_bytes(), _Sweep)
                yield self._decoded[path]

    def _usable(self, path: Path) -> bool:
        if path not in self._intact:
            self._intact[path] = is_intact(path)
            if not self._intact[path]:
                print(f"{path} is damaged and was left out. Repeat the sweep to replace it.", file=sys.stderr)
        return self._intact[path]

    def _required(self, path: Path) -> bytes:
        if not is_intact(path):
            raise Failure(f"{path} is damaged or missing. Repeat the sweep to replace it.")
        return path.read_bytes()

    def _repair(self) -> None:
        self._intact.clear()
        for kind in _SUFFIXES:
            for path in (self._root / kind).glob(UNFINISHED):
                path.unlink()
            for path in self._files(kind):
                if is_intact(path):
                    self._intact[path] = True
                    continue
                aside = self._root / "damaged"
                aside.mkdir(exist_ok=True)
                path.replace(aside / f"{path.name}.damaged")
                again = " Its runs are trained again as they are needed." if kind == "runs" else ""
                print(f"{path} is damaged and was moved to {aside}.{again}", file=sys.stderr)
