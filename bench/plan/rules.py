"""From the names in `algorithm=` and `include=` to classes."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

import mlp
from bench.errors import BadInput
from bench.plan.nearest import unknown
from bench.plan.paths import typed_path
from bench.records import Values

Rule = type[mlp.Algorithm]


def load_rules(names: Iterable[str]) -> dict[str, Rule]:
    """The class of each built-in name and user's file, by the text that named it."""
    rules = {name: _load(name) for name in dict.fromkeys(names)}
    first: dict[str, str] = {}
    for typed, rule in rules.items():
        other = first.setdefault(rule.name(), typed)
        if mlp.fingerprint(rules[other]) != mlp.fingerprint(rule):
            raise BadInput(f"{other} and {typed} would both be called {rule.name()} in the results. Rename one.")
        rules[typed] = rules[other]
    return rules


def defaults_of(rules: Mapping[str, Rule]) -> dict[str, Values]:
    """Each algorithm's default hyperparameters, by its name."""
    return {rule.name(): {each.name: each.default for each in rule.hyperparameters()} for rule in rules.values()}


def write_template(file_name: str) -> str:
    """Start a user's rule, and say how to use it."""
    path = typed_path(file_name)
    if path.suffix != ".py":
        raise BadInput(f"An algorithm's file ends in .py, as in my_rule.py, not {path}.")
    _require_free_name(path)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(mlp.TEMPLATE)
    except FileExistsError:
        raise BadInput(f"{path} exists already, and was left as it is.") from None
    except (FileNotFoundError, NotADirectoryError):
        raise BadInput(f"There is no folder {path.parent}.") from None
    return f"Wrote {path}. Edit its rule, then run:\n  mlpbench sweep study=compare {shlex.quote(f'include={path}')}"


def _require_free_name(path: Path) -> None:
    if path.stem in mlp.ALGORITHMS:
        raise BadInput(f"{path} would share its name with the built-in {path.stem}. Call it my_{path.name}.")


def _load(name: str) -> Rule:
    if name in mlp.ALGORITHMS:
        return mlp.ALGORITHMS[name]
    if not name.endswith(".py"):
        raise unknown("algorithm", name, mlp.ALGORITHMS, "A rule of your own is named by its file, as in my_rule.py.")
    path = typed_path(name)
    _require_free_name(path)
    try:
        return mlp.load_file(path)
    except mlp.RuleError as error:
        raise BadInput(str(error)) from None
