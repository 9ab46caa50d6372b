"""Finds installed fonts for the characters that a text's own font lacks."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import get_data_path
from matplotlib.font_manager import FontEntry, FontProperties, findfont, findSystemFonts, fontManager, get_font
from matplotlib.ft2font import FT2Font

_SHIPPED = "DejaVu Sans"  # with matplotlib, so it is tried first
_HAN = "Noto Sans CJK SC"  # by the alphabet, it would lose to its sister with Hong Kong's forms
_BLOCK = 256  # characters that are looked up together
# These claim every character, and draw a box or nothing.
_PLACEHOLDER = re.compile(r"last ?resort|adobe (blank|notdef)", re.IGNORECASE)


def with_fallbacks(font: FontProperties, text: str) -> FontProperties:
    """`font`, followed by as many other families as `text` needs and this machine has."""
    families = list(font.get_family())
    # Line breaks, joiners and marks of direction have no glyph to look for.
    missing = {char for char in text if unicodedata.category(char) not in ("Cc", "Cf")}
    for family in families:
        missing -= _drawn(font, family, missing)
    for char in sorted(missing):
        if char in missing and (found := _family_for(font, char)):
            families.append(found)
            missing -= _drawn(font, found, missing)
    return _in_families(font, families)


def _in_families(font: FontProperties, families: list[str]) -> FontProperties:
    changed = font.copy()
    changed.set_family(families)
    return changed


def _drawn(font: FontProperties, family: str, chars: set[str]) -> set[str]:
    """Those that the family has in this weight and slant. A bold or italic face often has fewer than the regular."""
    face = get_font(findfont(_in_families(font, [family])))
    return {char for char in chars if face.get_char_index(ord(char))}


def _family_for(font: FontProperties, char: str) -> str | None:
    if _drawn(font, _SHIPPED, {char}):
        return _SHIPPED
    for entry in _installed():
        if _has(entry, char) and _drawn(font, entry.name, {char}):
            return entry.name
    return None


def _has(entry: FontEntry, char: str) -> bool:
    block, place = divmod(ord(char), _BLOCK)
    return bool(_coverage(entry, block) >> place & 1)


@cache
def _coverage(entry: FontEntry, block: int) -> int:
    """A bit for each character of the block. A machine can have thousands of fonts, too many to keep open."""
    face = FT2Font(entry.fname, face_index=entry.index)
    return sum(1 << place for place in range(_BLOCK) if face.get_char_index(block * _BLOCK + place))


@cache
def _installed() -> list[FontEntry]:
    """The machine's fonts, best first. matplotlib's own list dates from its first use, so new ones are added."""
    for path in sorted(set(findSystemFonts()) - {entry.fname for entry in fontManager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # damaged, or made of bitmaps
            fontManager.addfont(path)
    usable = (
        entry
        for entry in fontManager.ttflist
        if Path(entry.fname).exists()
        and not Path(entry.fname).is_relative_to(get_data_path())  # its fonts for formulas have encodings of their own
        and not _PLACEHOLDER.search(entry.name)
    )
    return sorted(usable, key=lambda entry: (entry.name != _HAN, entry.name, entry.fname))
