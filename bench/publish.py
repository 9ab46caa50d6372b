"""From a study's results to the files in its folder, and the text that ends a command."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from bench.records import ReportSettings, Results
from bench.report import manifest
from bench.report.manifest import Manifest
from bench.store import write_atomic
from mlp import digest

if TYPE_CHECKING:
    from bench.analyse.analysis import Analysis


@dataclass(frozen=True)
class Published:
    results: Results = field(repr=False)
    paths: tuple[Path, ...]  # every file, whether written now or earlier
    console: str
    key: str  # a hash of the results, the settings and the code that reports on them
    changed: bool  # some file had to be written
    analysed: Callable[[], Analysis] = field(repr=False)

    @property
    def analysis(self) -> Analysis:
        """If nothing changed, it is worked out only when first asked for."""
        return self.analysed()


def _analyse(results: Results, settings: ReportSettings) -> Analysis:
    from bench.analyse import analyse

    return analyse(results, settings)


def _write(analysis: Analysis, folder: Path, key: str, earlier: Manifest) -> Manifest:
    from bench.analyse import write_tables
    from bench.report.console import console

    if key != earlier.key:
        manifest.withdraw(folder, earlier)
    csvs = {path.name: path.read_bytes() for path in write_tables(analysis, folder)}
    report = {}
    if analysis.settings.enabled:
        from bench.report.render import render

        report = render(analysis, csvs)
    # The list goes first: whatever an interruption leaves unwritten is then seen to be missing.
    listed = Manifest(key, console(analysis), {name: digest(data) for name, data in (report | csvs).items()})
    write_atomic(folder / manifest.NAME, msgspec.json.encode(listed))
    for name, data in report.items():
        if key != earlier.key or not (folder / name).exists():
            write_atomic(folder / name, data)
    return listed


def _where(folder: Path, listed: Manifest) -> str:
    shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    names = dict.fromkeys("".join(name.partition("/")[:2]) for name in listed.files)
    return "\n".join(f"  {shown}/{name}" for name in names)


def publish(results: Results, folder: Path, settings: ReportSettings) -> Published:
    """Write the CSV files and, if enabled, the report. What is there already and up to date costs nothing."""
    folder = folder.absolute()
    analysed = cache(partial(_analyse, results, settings))
    key, listed = manifest.key_of(results, settings), manifest.read(folder)
    changed = key != listed.key or not all((folder / name).exists() for name in listed.files)
    if changed:
        listed = _write(analysed(), folder, key, listed)
    text = f"{listed.console}\n\n{'Written' if changed else 'Up to date'}:\n{_where(folder, listed)}"
    return Published(results, tuple(folder / name for name in listed.files), text, key, changed, analysed)
