"""What tracking needs from MLflow, whether it writes to the tables or goes through the client."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from bench.errors import Failure

Level = Literal["configuration", "run", "report"]

# An entry's tag `level` names its kind, and the tag named here identifies it within its experiment.
KEYS: dict[Level, str] = {"configuration": "mlpbench.configuration", "run": "run", "report": "mlpbench.report"}
STUDY = "study"  # several can share an experiment. A run without this tag is of the study that it is named for
CONTENT = "mlpbench.content"  # a digest of what a parent was last written from, or what kind of files a report has
NAME = "mlflow.runName"
PARENT = "mlflow.parentRunId"
ARTIFACTS = ".mlartifacts"  # beside the database. No study has a name that begins with a dot

RESULTS = "results.parquet"  # the artifact of a report from which it can be made again
# A database's artifacts lie on one user's disk, so the results are also in a table of our own. MLflow ignores it.
RESULTS_TABLE = "mlpbench_results"
PART_BYTES = 2**19  # of a row there: within the packet of any MySQL
NO_RESULTS = (
    "its results are neither in the database nor among its artifacts. Run `mlpbench report` where its store is, "
    f"as a user who may write the table {RESULTS_TABLE}"
)


@dataclass(frozen=True, slots=True)
class Entry:
    """What one MLflow run should hold. Times are in milliseconds since 1970."""

    name: str
    tags: dict[str, str]
    start: int
    end: int | None = None  # None: still running. Metrics carry this time
    params: dict[str, str] = field(default_factory=dict)
    metrics: Sequence[tuple[str, float, int]] = ()  # key, finite value, step; each key's steps ascend


@dataclass(frozen=True, slots=True)
class Logged:
    """An MLflow run that is already there."""

    id: str
    key: str
    start: int
    finished: bool
    deleted: bool = False
    content: str | None = None


class Unavailable(Failure):
    """MLflow cannot be read or written just now. The message holds no credentials."""


class DeletedExperiment(Exception):
    """Its argument is the experiment's id."""


class Backend(Protocol):
    """One study's part of an experiment. Call `find` or `create` first."""

    chunk: int  # how many entries to give `add` at a time

    def cpu_seconds(self) -> float:
        """A clock of the processor time used by this thread and by those that wrote for it."""

    def find(self) -> str | None:
        """The experiment's id, if it exists. Raises `DeletedExperiment`."""

    def create(self, tags: Mapping[str, str]) -> str:
        """Like `find`, but makes the experiment if need be, and sets these tags on it."""

    def logged(self, level: Level) -> list[Logged]:
        """The study's runs of one level, deleted ones too, oldest first."""

    def add(self, entries: Sequence[Entry]) -> list[str]:
        """Write new runs and return their ids. A run is marked finished only when all of it is written."""

    def update(self, entries: Mapping[str, Entry]) -> None:
        """Bring existing runs, given by id, to these values."""

    def remove(self, runs: Sequence[str]) -> None: ...

    def attach(self, run: str, files: Mapping[str, bytes]) -> None:
        """Log artifacts, given by their relative paths. `RESULTS` is among them."""

    def holds(self, run: str, name: str) -> bool:
        """Whether an artifact is still there."""

    def results(self, run: str) -> bytes:
        """The `RESULTS` that were attached."""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and then each that led to it."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def parts(data: bytes) -> Iterator[tuple[int, bytes]]:
    return enumerate(data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES))


def write_artifacts(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
