"""All the files of a report, as bytes."""

from collections.abc import Mapping

from bench.analyse import to_csv
from bench.analyse.analysis import Analysis
from bench.report.bibliography import bibliography
from bench.report.gallery import charts
from bench.report.latex import figure_float, table_float
from bench.report.page import page
from bench.report.style import rendered
from bench.report.table import as_markdown
from bench.report.tables import tables


def render(analysis: Analysis, csvs: Mapping[str, bytes]) -> dict[str, bytes]:
    """By their paths in the study's folder. The page offers the `csvs` for download."""
    files = {"tables/references.bib": bibliography(analysis).encode()}
    supported = tables(analysis)
    for table in supported:
        files[f"tables/{table.name}.tex"] = table_float(table).encode()
        files[f"tables/{table.name}.md"] = as_markdown(table).encode()
        files[f"tables/{table.name}.csv"] = to_csv(table.data)

    pictures = []
    for name, chart in charts(analysis).items():
        figure = chart.draw()
        width, height = figure.get_size_inches()
        wide = width > analysis.settings.width
        files |= {f"figures/{name}.{suffix}": content for suffix, content in rendered(figure).items()}
        files[f"figures/{name}.tex"] = figure_float(name, chart.caption, width, wide).encode()
        files[f"figures/{name}.csv"] = to_csv(chart.data)
        pictures.append((chart, width, height))

    return {"report.html": page(analysis, supported, pictures, {**csvs, **files}).encode(), **files}
