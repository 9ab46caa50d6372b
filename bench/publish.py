"""From a study's results to the files in its folder, and the text that ends a command."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bench.records import ReportSettings, Results
from bench.report import manifest
from bench.report.drawers import Drawers, helper_count

if TYPE_CHECKING:
    from bench.analyse.analysis import Analysis

# Files whose names begin so show the user's data. They are in the study's folder, but never in the page or MLflow.
PRIVATE = ("predictions.", "forecast.")
Files = Callable[[], dict[str, bytes]]


@dataclass(frozen=True)
class Published:
    results: Results = field(repr=False)
    paths: tuple[Path, ...]  # every file that may be shared, whether written now or earlier
    edited: tuple[Path, ...]  # those of them that the user has changed
    console: str
    key: str  # a hash of the results, the settings and the code that reports on them
    changed: bool  # some file had to be written
    analysed: Callable[[], Analysis] = field(repr=False)

    @property
    def analysis(self) -> Analysis:
        """If nothing changed, it is worked out only when first asked for."""
        return self.analysed()


def drawers_for(settings: ReportSettings, recommends: bool, n_jobs: int = -1) -> Drawers:
    """A model's report has too few figures to repay a helper's start."""
    return Drawers(helper_count(n_jobs) if settings.enabled and not recommends else 0)


def _write(
    so_far: Published,
    folder: Path,
    announce: Callable[[str], None],
    drawers: Drawers,
    private: Files,
    meanwhile: Callable[[Published], None],
) -> list[str]:
    """Nothing in the folder is touched until all is drawn."""
    with drawers:
        drawers.start()  # during the analysis
        from bench.analyse.files import csv_files
        from bench.report.answering import answer
        from bench.report.console import console

        made = answer(analysis := so_far.analysis)
        announce(verdict := console(analysis.plan, made))

        def while_drawing() -> dict[str, bytes]:
            meanwhile(so_far)
            return csv_files(analysis)

        if analysis.settings.enabled:
            from bench.report.render import render

            files = render(analysis, made, while_drawing, drawers)
        else:
            files = while_drawing()
    files |= {name: data for name, data in private().items() if name.startswith(PRIVATE)}
    return manifest.update(folder, files, so_far.key, verdict, keep_others=not analysis.settings.enabled)


def _file_list(heading: str, folder: Path, names: Iterable[str]) -> list[str]:
    lines = [f"  {manifest.shown(folder)}/{name}" for name in names]
    return [heading, *lines] if lines else []


def _top_level(names: Iterable[str]) -> Iterable[str]:
    return dict.fromkeys("".join(name.partition("/")[:2]) for name in names)


def publish(
    results: Results,
    folder: Path,
    settings: ReportSettings,
    announce: Callable[[str], None] | None = None,
    drawers: Drawers | None = None,
    private: Files = dict,
    meanwhile: Callable[[Published], None] = lambda _: None,
) -> Published:
    """Write the CSV files and, if enabled, the report. What is there already and up to date costs nothing.

    The verdict goes to `announce` as soon as it is known, or else heads the console's text.
    `meanwhile` is given the analysis, with no files as yet, while helpers that draw keep the other cores busy.
    """
    lines: list[str] = []

    def say(verdict: str) -> None:
        (announce or lines.append)(f"{verdict}\n")

    @cache
    def analysed() -> Analysis:
        from bench.analyse import analyse

        return analyse(results, settings)

    folder = folder.absolute()
    key, listed, notes = manifest.key_of(results, settings), manifest.read(folder), []
    changed = key != listed.key or not all((folder / name).is_file() for name in listed.files)
    if changed:
        drawers = drawers or drawers_for(settings, recommends=bool(results.plan.recommendation))
        so_far = Published(results, (), (), "", key, changed, analysed)
        notes = _write(so_far, folder, say, drawers, private, meanwhile)
        listed = manifest.read(folder)
    else:
        say(listed.console)
    # The page is looked for even if the list was lost.
    stale = [name for name in ("report.html", *listed.earlier) if name not in listed.files and (folder / name).exists()]
    edited = manifest.edited(folder, listed)
    lines += [
        *_file_list("Written:" if changed else "Up to date:", folder, _top_level(listed.files)),
        *_file_list("Out of date, from an earlier report (report.enabled=false):", folder, _top_level(stale)),
        *_file_list("Left as you edited them (delete one to get ours back):", folder, edited),
        *notes,
    ]
    paths, edits = (
        tuple(folder / name for name in names if not name.startswith(PRIVATE)) for names in (listed.files, edited)
    )
    return Published(results, paths, edits, "\n".join(lines), key, changed, analysed)
