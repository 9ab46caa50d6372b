"""The source against docs/architecture.md. Imports inside functions count, and those for type checking do not."""

import ast
import re
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# From the top down. A part imports only from the layers below its own.
LAYERS = [
    "bench.__main__",
    "bench.cli",
    "bench.__init__",
    "bench.api",
    "bench.sweep bench.replay bench.export",
    "bench.plan bench.execute bench.publish",
    "bench.track bench.report",
    "bench.analyse",
    "bench.store",
    "bench.problems",
    "bench.tracking_uri",
    "bench.records bench.errors bench.phrases",
    "mlp",
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer.split()}

HOMES = {
    "hydra": ("bench/plan/",),
    "omegaconf": ("bench/plan/",),
    "joblib": ("bench/execute/",),
    "distributed": ("bench/execute/",),
    "mlflow": ("bench/track/", "bench/export.py"),
    "matplotlib": ("bench/report/",),
    "seaborn": ("bench/report/",),
    "numba": ("mlp/compiled/",),
    "llvmlite": ("mlp/compiled/",),
}


def imported(node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        if not node.level:  # a relative import stays within its part
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
    else:
        for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
        for child in node.orelse if for_types else ast.iter_child_nodes(node):
            yield from imported(child)


@cache
def imports():
    """(file, dotted name) for every import in the source."""
    return [
        (path.relative_to(ROOT).as_posix(), name)
        for package in ("bench", "mlp")
        for path in sorted((ROOT / package).rglob("*.py"))
        for name in imported(ast.parse(path.read_bytes()))
    ]


def part(name):
    package, module, *_ = *re.split(r"[./]", name), "__init__"
    return package if package == "mlp" else f"{package}.{module}"


def test_imports_run_one_way():
    own = [(file, name) for file, name in imports() if name.split(".")[0] in ("bench", "mlp")]
    crossings = [(file, name) for file, name in own if part(file) != part(name)]

    assert {part(each) for pair in crossings for each in pair} == DEPTH.keys()
    assert [(file, name) for file, name in crossings if DEPTH[part(name)] <= DEPTH[part(file)]] == []


def test_only_mlp_reaches_into_its_compiled_code():
    assert {part(file) for file, name in imports() if name.startswith("mlp.compiled")} == {"mlp"}


@pytest.mark.parametrize("library", HOMES)
def test_a_heavy_library_stays_in_its_folder(library):
    files = {file for file, name in imports() if name.split(".")[0] == library}

    assert files
    assert [file for file in files if not file.startswith(HOMES[library])] == []


def test_the_manual_gives_the_same_folders():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    said = {
        (library, folder)
        for folder, last_cell in re.findall(r"^\| `(\S+/)` \|.*\|(.*)\|$", page, re.MULTILINE)
        for library in re.findall(r"\w+", last_cell.lower())
        if library in HOMES
    }

    assert len(said) >= 6
    assert said <= {(library, homes[0]) for library, homes in HOMES.items()}


def test_every_dependency_is_imported():
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    libraries = {name.split(".")[0] for _, name in imports()} - sys.stdlib_module_names
    providers = packages_distributions()
    used = {each.lower().replace("_", "-") for library in libraries for each in providers.get(library, ())}

    assert {re.match(r"[\w-]+", requirement)[0] for requirement in requirements} - used == set()
