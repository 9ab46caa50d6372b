"""The run that carries a study's report and results, and the way back from it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bench.errors import BadInput
from bench.records import Results
from bench.store import pack, unpack
from bench.track import database, entries
from bench.track.backend import KEYS, Backend, Entry, Unavailable
from bench.track.connect import connect
from bench.tracking_uri import locate, redact

if TYPE_CHECKING:
    from bench.publish import Published

RESULTS = "results.parquet"


def is_logged(backend: Backend, key: str) -> bool:
    reports = [run for run in backend.logged("report") if not run.deleted]
    return [(run.key, run.finished) for run in reports] == [(key, True)] and backend.holds(reports[0].id, RESULTS)


def log(backend: Backend, key: str, folder: Path, published: Published) -> None:
    """Replace the logged report. The old one goes only once the new one is whole."""
    older = [run.id for run in backend.logged("report") if not run.deleted]
    entry = Entry("report", {"level": "report", KEYS["report"]: key}, entries.now())
    [run] = backend.add([entry])
    files = {path.relative_to(folder.absolute()).as_posix(): path for path in published.paths}
    backend.attach(run, {**files, RESULTS: pack(published.results)})
    backend.update({run: replace(entry, end=entries.now())})
    backend.remove(older)


def fetch(uri: str, name: str, experiment: str | None = None) -> Results:
    """The results that the study `name` last logged at `uri`."""
    place, shown = locate(uri), redact(uri)
    if isinstance(place, Path) and not database.exists(place):
        raise BadInput(f"There is no MLflow database at {place}.")
    try:
        with connect(place, experiment or name, Path.cwd()) as backend:
            if backend.find() is None:
                raise BadInput(f"There is no study named {name} in MLflow at {shown}.")
            reports = [run for run in backend.logged("report") if run.finished and not run.deleted]
            if not reports:
                raise BadInput(
                    f"The study {name} has no results in MLflow at {shown} yet. "
                    "They are logged at the end of its sweep, or by `mlpbench report` where its store is."
                )
            data = backend.read(reports[-1].id, RESULTS)
    except (Unavailable, OSError) as error:
        raise Unavailable(f"Cannot read the study {name} from MLflow at {shown}: {error}.") from None
    return unpack(data)
