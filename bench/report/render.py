"""All the files of a report, as bytes."""

from collections.abc import Callable, Mapping

from bench.analyse import to_csv
from bench.analyse.analysis import Analysis
from bench.report import archive
from bench.report.answer import Answer
from bench.report.answering import warnings
from bench.report.bibliography import bibliography
from bench.report.drawers import Drawers
from bench.report.gallery import charts
from bench.report.latex import figure_float, table_float
from bench.report.page import Picture, Section, page
from bench.report.questions import question_of, question_on, questions
from bench.report.table import as_markdown
from bench.report.tables import tables
from bench.report.verdict import verdict


def render(
    analysis: Analysis, made: Answer, csvs: Callable[[], Mapping[str, bytes]], drawers: Drawers
) -> dict[str, bytes]:
    """By their paths in the study's folder. They include the `csvs`, which are made while the helpers draw."""
    asked = questions(analysis)
    every = charts(analysis, brief=True)
    shown = next((name for name in every if name in (made.figure, f"{made.figure}-1")), None)
    found = {name: chart for name, chart in every.items() if name == shown or question_of(name, asked)}
    drawers.begin(found)

    offered, files = csvs(), {"tables/references.bib": bibliography(analysis).encode()}
    first = [made.table] if made.table else []
    others = [each for each in tables(analysis) if question_of(each.name, asked)]
    others = [each for each in others if each.name not in (table.name for table in first)]
    for table in (*first, *others):
        files[f"tables/{table.name}.tex"] = table_float(table).encode()
        files[f"tables/{table.name}.md"] = as_markdown(table).encode()
        files[f"tables/{table.name}.csv"] = to_csv(table.data)

    pictures, drawn = {}, drawers.finish()
    for name, chart in found.items():
        formats, _, width, _ = drawn[name]
        wide = width > analysis.settings.width
        files |= {f"figures/{name}.{suffix}": content for suffix, content in formats.items()}
        files[f"figures/{name}.tex"] = figure_float(name, chart.caption, width, wide).encode()
        files[f"figures/{name}.csv"] = to_csv(chart.data)
        pictures[name] = Picture(chart, drawn[name])

    paragraphs, top = verdict(analysis), Section("answer", "", [], [pictures.pop(shown)] if shown else [], first)
    sections = [
        Section(
            question.key,
            question.title,
            [each for each in paragraphs if question_on(each.topic, asked) == question],
            [each for name, each in pictures.items() if question_of(name, asked) == question],
            [each for each in others if question_of(each.name, asked) == question],
        )
        for question in asked
    ]
    opening = [*warnings(paragraphs), made.question, " ".join(made.sentences), " ".join(made.notes)]
    floats = {each.title: each.floats for each in (top, *sections)}
    files[archive.NAME] = archive.latex_archive(analysis.plan.name, opening, floats, files)
    files |= offered
    return {"report.html": page(analysis, made, paragraphs, top, sections, files).encode(), **files}
