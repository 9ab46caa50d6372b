import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from bench.analyse import analyse
from bench.report.bibliography import bibliography
from bench.report.latex import escape, table_float
from bench.report.table import as_markdown
from bench.report.tables import tables
from tests.bench import made_up
from tests.bench.made_up import Method
from tests.bench.report.studies import DEGENERATE, NAMES, awkward, printed_answer

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def analysed(results):
    return analyse(results, results.plan.report)


def named(results):
    return {table.name: table for table in tables(analysed(results))}


def rows(table):
    return [row for _, section in table.sections for row in section]


def compiled(folder, body, options="twocolumn", preamble=r"\usepackage{booktabs,graphicx}"):
    """The log of a document that compiled with nothing out of its margins."""
    source = rf"\documentclass[{options}]{{article}}{preamble}\begin{{document}}Text. {body}\end{{document}}"
    (folder / "paper.tex").write_text(source)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.findall(r"Overfull.*|Float too large.*", done.stdout)
    return done.stdout


def test_the_tables_print_the_known_figures():
    four = Method("four", iterations=(10, 20, 30, 40, 500, 500))
    two = Method("two", iterations=(10, 20, 500, 500, 500, 500))
    found = named(made_up.results([four, two], restarts=6, cap=100))
    assert [row[:3] for row in rows(found["summary"])] == [("four", "4/6", "30 (10–∞)"), ("two", "2/6", "> cap")]
    estimates = [cell.partition(" (")[0] for cell in rows(found["iterations"])[0]]
    assert estimates == ["four", "1–2", "67%", "30", "50", "75"]
    assert "pooled RMSPE ≤ 1% within 100 iterations" in found["summary"].caption


def test_a_comparison_names_the_cheaper_side():
    slow, fast = Method("slow", iterations=(400,) * 8), Method("fast", iterations=(100,) * 8)
    (row,) = rows(named(made_up.results([slow, fast], restarts=8))["comparisons-iterations"])
    assert row == ("fast", "slow", "4.0 (4.0–4.0)", "0.008", "A is faster")  # p = 2 / 2**8


def test_a_side_that_solved_nothing_gets_no_factor():
    (row,) = rows(named(made_up.results([Method("wild", diverged=1), Method("tame")]))["comparisons-seconds"])
    assert (row[2], row[4]) == ("B solved none", "A is faster")


@pytest.mark.parametrize("study", DEGENERATE)
def test_a_degenerate_study_prints_no_nan(study):
    analysis = analysed(DEGENERATE[study]())
    printed = [
        printed_answer(analysis),
        *(show(table) for table in tables(analysis) for show in (as_markdown, table_float)),
    ]
    assert printed[0]
    assert not re.findall(r"\b(?:nan|NaN|inf|NA)\b", "\n".join(printed))


def test_ours_stand_beside_the_papers():
    (row, _) = (row for row in rows(named(made_up.paper())["paper"]) if row[0] == "Momentum, batch")
    assert (row[1], row[2], row[4], row[6]) == ("α = 0.01", "30/30", "40,795", "51.2")


def test_rows_are_sorted_by_result_under_printed_names():
    costs = {"momentum": (900, 1e-5), "lbfgs": (100, 5e-5), "rprop": (300, 1e-5)}
    methods = [Method(name, iterations=(n,) * 6, seconds_per_iteration=pace) for name, (n, pace) in costs.items()]
    found = named(made_up.results(methods, restarts=6))
    assert [row[0] for row in rows(found["summary"])] == ["Rprop", "L-BFGS", "Momentum"]
    assert [row[0] for row in rows(found["iterations"])] == ["L-BFGS", "Rprop", "Momentum"]
    assert rows(found["comparisons-iterations"])[0][:2] == ("L-BFGS", "Rprop")
    assert list(found["summary"].data["configuration"]) == ["rprop", "lbfgs", "momentum"]


def test_the_console_stays_short_and_sends_no_control_codes():
    text = printed_answer(analysed(made_up.results(200, restarts=2)))
    assert re.search(r"These are \d+ of 200 configurations", " ".join(text.split()))
    assert len(text.splitlines()) < 45
    assert "\x1b" not in printed_answer(analysed(awkward()))


def test_names_stay_text_in_markdown():
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(as_markdown(named(awkward())["summary"]))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for cell in cells for child in cell} == {"text"}
    assert {name.replace("\x1b", " ") for name in NAMES} <= {cell[0].content for cell in cells}


def test_latex_escapes():
    assert escape("50% of R&D_1") == r"50\% of R\&D\_1"
    assert escape("Ra\u0308nta, Łódź") == r"R\"{a}nta, \L{}\'{o}d\'{z}"
    assert escape(r"\input{x}") == r"\ensuremath{\backslash}input\ensuremath{\{}x\ensuremath{\}}"
    assert escape("α=1e-3 --x") == r"\ensuremath{\alpha}=1e-3 -{}-x"
    assert escape("продажи") == "prodazhi"


@needs_latex
@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}\usepackage{lmodern}"])
def test_any_character_compiles(tmp_path, preamble):
    codes = [*range(0x530), *range(0x1E00, 0x2300), 0x4E2D, 0xD800, 0xFF04, 0xFF3C, 0x1F600]
    text = "".join(f"{escape(chr(code))}\\par\n" for code in codes)
    assert text.isascii()
    assert "Output written" in compiled(tmp_path, text, preamble=preamble)


@needs_latex
def test_the_archive_compiles_as_it_is(awkward_folder, tmp_path):
    shutil.unpack_archive(awkward_folder / "latex.zip", tmp_path)
    floats = re.findall(r"\\input\{(.*?)\}", (tmp_path / "main.tex").read_text())
    assert {awkward_folder / f"{each}.tex" for each in floats} == set(awkward_folder.glob("*/*.tex"))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "main"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert "Output written on main.pdf" in done.stdout, done.stdout[-2000:]


@needs_latex
@pytest.mark.parametrize("options", ["twocolumn", "12pt"])
def test_a_whole_report_compiles_within_the_margins(awkward_folder, tmp_path, options):
    folder = shutil.copytree(awkward_folder, tmp_path / "copy")
    parts = sorted(path.relative_to(folder) for path in folder.glob("*/*.tex"))
    assert len(parts) > 15
    compiled(folder, "".join(rf"\input{{{part}}}" for part in parts), options)


@needs_latex
def test_long_tables_continue_on_further_pages(tmp_path):
    found = named(made_up.results(100, arenas=3, restarts=2))
    assert table_float(found["summary"]).count("learning") == 300
    source = "".join(map(table_float, found.values()))
    assert source.count(r"\caption") > 52  # more than LaTeX can hold back at once
    compiled(tmp_path, source)


@needs_latex
def test_the_main_table_marks_the_best_and_compiles(tmp_path):
    costs = {"a": (100, 100, 100), "b": (110, 110, 999), "c": (300, 300, 300), "d": (50, 999, 999)}
    methods = [Method(label, iterations=each) for label, each in costs.items()]
    studies = [made_up.results(methods[:kept], restarts=3, cap=500) for kept in (4, 4, 3)]
    table = named(made_up.joined(studies))["main-iterations"]
    assert [each.title for each in table.columns] == ["Problem", "Best", "a", "b", "c", "d"]
    assert rows(table)[0] == ("problem_0", "100", "1.0", "1.1†", "3.0", "33%")
    assert rows(table)[2][-1] == "–"
    assert as_markdown(table).count("**") == 2 * table_float(table).count(r"\textbf") == 12
    compiled(tmp_path, table_float(table))


def test_the_bibliography_holds_what_was_used_once():
    def keys(results):
        return re.findall(r"@\w+\{(\w+),", bibliography(analysed(results)))

    plain, tuned = keys(made_up.results(26, restarts=2)), keys(made_up.results(2, arenas=2, tuned=True, restarts=10))
    assert len(plain) == len(set(plain)) == 13 + 4
    assert set(keys(made_up.results(2, restarts=10))) - set(plain) == {"efron1979bootstrap", "hesterberg2015teachers"}
    assert {"holm1979simple", "wilson1927probable", "mcnemar1947note"} < set(plain)
    assert {key for key in tuned if key not in plain} == {"dolan2002benchmarking"}
