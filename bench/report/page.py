"""report.html: one page that needs no other file and runs no script."""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.analyse.analysis import Analysis
from bench.overrides import name_argument
from bench.phrases import count
from bench.records import Plan, ReportSettings
from bench.report import archive
from bench.report.answer import Answer
from bench.report.answering import warnings
from bench.report.chart import Chart
from bench.report.commands import command_line
from bench.report.drawers import Drawn
from bench.report.methods import methods
from bench.report.notes import MOST_ARENAS
from bench.report.numbers import number, setting
from bench.report.sentences import Paragraph
from bench.report.table import Bold, Table
from bench.report.using import export_commands
from bench.report.wording import metric_name

MAX_PLAIN = 30_000  # bytes; a larger text is carried as a ZIP file
MAX_CARRIED = 400_000  # bytes; a larger download is a link into the study's folder
MAX_ARCHIVE = 1_500_000  # the same, for the archive of all figures and tables

_TYPES = {"pdf": "application/pdf", "png": "image/png", "svg": "image/svg+xml", "zip": "application/zip"}


class Picture(NamedTuple):
    chart: Chart
    drawn: Drawn

    @property
    def address(self) -> str:
        return min(_address(".svg", self.drawn.formats["svg"]), _address(".png", self.drawn.preview), key=len)


class Section(NamedTuple):
    key: str
    title: str
    paragraphs: Sequence[Paragraph]
    pictures: Sequence[Picture]
    tables: Sequence[Table]

    @property
    def floats(self) -> list[str]:
        """Their paths, without a suffix."""
        return [*(f"figures/{each.chart.name}" for each in self.pictures), *(f"tables/{t.name}" for t in self.tables)]


def _address(name: str, content: bytes) -> str:
    kind = _TYPES.get(name.rpartition(".")[2], "text/plain;charset=utf-8")
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _download(study: str, path: str, content: bytes) -> tuple[str, str]:
    """Its address, and a name that no other download has: none for a link into the study's folder."""
    name = re.sub(r"[^\w.]+", "-", f"{study}/{path}").strip("-.")
    if MAX_PLAIN < len(content) < 10 * MAX_CARRIED and not name.endswith((".pdf", ".zip")):
        name, content = f"{name}.zip", archive.zipped({name: content})
    fits = len(content) <= (MAX_ARCHIVE if path == archive.NAME else MAX_CARRIED)
    return (_address(name, content), name) if fits else (path, "")


def _by_arena(paragraphs: Sequence[Paragraph]) -> dict[str | None, list[str]]:
    texts: dict[str | None, list[str]] = {}
    for each in paragraphs:
        texts.setdefault(each.arena, []).append(each.text)
    return texts


def report_command(plan: Plan, settings: ReportSettings) -> str:
    """The command that turns the sweep's own report into this one, or "" if they are the same."""
    changed = {
        key: f"[{','.join(value)}]" if isinstance(value, tuple) else "null" if value is None else value
        for key, value in vars(settings).items()
        if value != getattr(plan.report, key) and key != "enabled"
    }
    overrides = [f"report.{key}={value}" for key, value in changed.items()]
    return command_line(plan, "report", name_argument(plan.name), *overrides) if changed else ""


def page(
    analysis: Analysis,
    answer: Answer,
    paragraphs: Sequence[Paragraph],
    top: Section,
    sections: Sequence[Section],
    files: Mapping[str, bytes],
) -> str:
    """`files` holds what the page may offer for download, by its path in the study's folder."""
    plan = analysis.plan
    environment = Environment(
        loader=PackageLoader("bench.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, setting=setting, plural=count, metric=metric_name, by_arena=_by_arena)
    environment.tests["bold"] = lambda cell: isinstance(cell, Bold)
    drawn = {name for each in (top, *sections) for one in each.pictures for name in one.chart.data.get("arena", ())}
    return environment.get_template("page.html.jinja").render(
        analysis=analysis,
        plan=plan,
        answer=answer,
        warnings=warnings(paragraphs),
        top=top,
        sections=[each for each in sections if each.paragraphs or each.floats],
        caveats=[each for each in paragraphs if each.topic == "caveat"],
        methods=methods(analysis),
        folded=len(plan.arenas) > MOST_ARENAS,
        arenas=list(zip(plan.arenas, analysis.arenas.itertuples(), strict=True)),
        evaluated=int((analysis.runs["stage"] == "evaluate").sum()),
        undrawn=len(plan.arenas) - len(drawn),
        files=files,
        offered=lambda path: _download(plan.name, path, files[path]),
        report_command=report_command(plan, analysis.settings),
        exports=lambda arena: export_commands(analysis, arena),
    )
