import io
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTCollection
from matplotlib.figure import Figure
from PIL import Image

from bench.report import fonts
from bench.report.style import cover_scripts, rendered, styled

# For private use, so no font of the machine has them.
FIRST, SECOND = "\U0010ab01", "\U0010ac02"

DRAW = """
import pathlib, sys
from matplotlib.figure import Figure
from bench.report.style import rendered, styled
with styled():
    figure = Figure(figsize=(3, 1))
    figure.text(0, 0.1, sys.argv[1], size=36, weight="bold")
for suffix, content in rendered(figure).items():
    pathlib.Path("figure." + suffix).write_bytes(content)
"""


def font_of_squares(family, chars, side):
    """Each of the characters is a filled square, `side` thousandths of an em wide."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, side), (side, side), (side, 0)):
        pen.lineTo(corner)
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap({ord(char): "square" for char in chars})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1200, 0)})
    builder.setupHorizontalHeader(ascent=1000, descent=0)
    builder.setupNameTable({"familyName": family, "styleName": "Regular", "psName": family.replace(" ", "")})
    builder.setupOS2()
    builder.setupPost()
    return builder.font


def square_inches_of_ink(png):
    return (np.asarray(Image.open(io.BytesIO(png)).convert("L")) < 128).sum() / 300**2


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """A folder with a figure whose fonts were installed after matplotlib had listed the machine's."""
    home = tmp_path_factory.mktemp("home")
    installed = home / "fonts"
    installed.mkdir()
    env = os.environ | {"MPLCONFIGDIR": str(home), "XDG_DATA_HOME": str(home)}
    font_of_squares("A Removed Font", FIRST, 100).save(installed / "removed.ttf")
    subprocess.run([sys.executable, "-c", "import matplotlib.font_manager"], env=env, check=True)
    assert "A Removed Font" in next(home.glob("fontlist*.json")).read_text()

    (installed / "removed.ttf").unlink()
    (installed / "damaged.ttf").write_bytes(b"not a font")
    font_of_squares("LastResort", FIRST + SECOND, 100).save(installed / "boxes.ttf")
    collection = TTCollection()
    collection.fonts = [font_of_squares("Squares", FIRST, 1000), font_of_squares("Tiles", SECOND, 500)]
    collection.save(installed / "both.ttc")
    done = subprocess.run([sys.executable, "-c", DRAW, FIRST + SECOND], env=env, cwd=home, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return home


INK = 0.5**2 + 0.25**2  # at 36 points an em is half an inch


def test_new_fonts_draw_the_png(drawn):
    assert square_inches_of_ink((drawn / "figure.png").read_bytes()) == pytest.approx(INK, rel=0.03)


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs poppler")
def test_new_fonts_draw_the_pdf(drawn):
    png = subprocess.check_output(["pdftoppm", "-png", "-r", "300", drawn / "figure.pdf"])
    assert square_inches_of_ink(png) == pytest.approx(INK, rel=0.03)


def test_new_fonts_draw_the_svg(drawn):
    svg = (drawn / "figure.svg").read_text(encoding="utf-8")
    assert 'href="#Squares-' in svg and 'href="#Tiles-' in svg and "LastResort" not in svg


def labelled(label, **properties):
    with styled():
        figure = Figure(figsize=(2, 1))
        return figure, figure.text(0, 0.5, label, **properties)


def test_chinese_is_not_drawn_as_boxes():
    if not shutil.which("fc-list") or not subprocess.check_output(["fc-list", ":lang=zh-cn"]):
        pytest.skip("needs a Chinese font")
    assert b"LastResort" not in rendered(labelled("销售额 (元)", weight="bold")[0])["svg"]


def test_a_character_that_only_the_regular_face_has_is_found_for_the_bold():
    assert b"LastResort" not in rendered(labelled("⊕ ⌘ ⇈ ★", weight="bold")[0])["svg"]


def test_a_character_that_no_font_has_is_a_box():
    assert b"LastResort" in rendered(labelled(FIRST)[0])["svg"]


@pytest.mark.parametrize("label", ["momentum", "Łódź, Ränta\nα × 10 − β", "продажи"])
def test_text_that_our_font_covers_keeps_it_and_starts_no_search(label):
    figure, text = labelled(label)
    searches = fonts._installed.cache_info()
    cover_scripts(figure)
    assert text.get_fontfamily() == ["STIXGeneral"]
    assert fonts._installed.cache_info() == searches
