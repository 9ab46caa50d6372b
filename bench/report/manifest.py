"""The list of what was last published in a folder, by which its files are told from a user's own."""

from __future__ import annotations

from importlib.metadata import version
from pathlib import Path

import msgspec

from bench.records import ReportSettings, Results
from bench.store.files import writing
from mlp import digest

NAME = ".published.json"

_BENCH = Path(__file__).parents[1]
_CODE = ("publish.py", "phrases.py", "analyse/**/*.py", "presets/**/*.py", "report/*.*")
_LIBRARIES = ("matplotlib", "numpy", "pandas", "scipy", "seaborn")


class Manifest(msgspec.Struct, frozen=True):
    key: str = ""
    console: str = ""
    files: dict[str, str] = {}  # path within the folder -> hash of what was written there


def key_of(results: Results, settings: ReportSettings) -> str:
    """A hash of all that decides what is published."""
    from pandas.util import hash_pandas_object

    # A run's id fixes its curve and its crossings, and its times change whenever it is trained again.
    scalars = [name for name in results.runs if not name.startswith(("level_", "curve_"))]
    runs = hash_pandas_object(results.runs[scalars], index=False).to_numpy().tobytes()
    code = (path.read_bytes() for path in sorted(path for pattern in _CODE for path in _BENCH.glob(pattern)))
    return digest(results.plan, settings, [version(name) for name in _LIBRARIES], runs, *code)


def read(folder: Path) -> Manifest:
    try:
        return msgspec.json.decode((folder / NAME).read_bytes(), type=Manifest)
    except (FileNotFoundError, msgspec.DecodeError):
        return Manifest()


def withdraw(folder: Path, manifest: Manifest) -> None:
    """Remove the listed files, but for any that the user has changed since, and then the list."""
    with writing(folder):
        for name, written in manifest.files.items():
            path = folder / name
            if path.is_file() and digest(path.read_bytes()) == written:
                path.unlink()
        (folder / NAME).unlink(missing_ok=True)
