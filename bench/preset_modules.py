"""The modules of bench/presets/, which are plug-ins: general code reaches one only by a preset's `analysis:` key."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

from bench.errors import BadInput
from bench.phrases import listed
from bench.records import Plan

_FOLDER = Path(__file__).with_name("presets")


def analyses() -> list[str]:
    return [each.name for each in iter_modules([str(_FOLDER)])]


def require_analysis(name: str | None) -> None:
    """Refuse an unknown `analysis:`, without importing any."""
    if name and name not in analyses():
        raise BadInput(f"Unknown analysis {name!r}. Choose {listed(analyses(), 'or')}, or leave the key out.")


def preset_module(analysis: str | None, part: str = "") -> ModuleType | None:
    """That preset's module, or a `part` of its package, if it has one."""
    require_analysis(analysis)
    if not analysis or (part and not (_FOLDER / analysis / f"{part}.py").exists()):
        return None
    return import_module(f"bench.presets.{analysis}.{part}".rstrip("."))


def ask_preset(plan: Plan, function: str, *arguments: object, part: str = "") -> Any:
    """Call that function of the plan's preset. None if there is none. bench/presets/__init__.py lists them."""
    found = getattr(preset_module(plan.analysis, part), function, None)
    return found(*arguments) if found else None
