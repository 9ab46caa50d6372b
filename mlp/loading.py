"""A user's algorithm, from the text of one Python file."""

import dataclasses
import linecache
import sys
import traceback
from functools import cache
from types import ModuleType

from mlp.algorithm import Algorithm, RuleError, Source
from mlp.hashing import digest
from mlp.names import MODES

TEMPLATE = '''\
from dataclasses import dataclass

import numpy as np

import mlp


@dataclass(frozen=True)
class MyRule(mlp.Algorithm):
    """RMSProp: divide the gradient by a running mean of its size."""

    learning_rate: float = mlp.hyperparameter(0.01, above=0, tune=mlp.log(1e-4, 0.1))
    decay: float = mlp.hyperparameter(0.9, at_least=0, below=1, tune=mlp.log1m(0.5, 0.999))

    def run(self, t):
        square = np.zeros_like(t.weights)
        while t.next():
            square = self.decay * square + (1 - self.decay) * t.gradient**2
            t.weights -= self.learning_rate * t.gradient / (np.sqrt(square) + 1e-8)
'''


@cache
def load_algorithm(source: Source) -> type[Algorithm]:
    """Run a user's file and return the one algorithm that it defines."""
    module = ModuleType(f"mlp_rule_{digest(source)[:20]}")
    # Two versions of a file may be loaded at once, so each gets a name of its own to look its lines up by.
    module.__file__ = filename = f"{module.__name__}/{source.name}"
    linecache.cache[filename] = (len(source.text), None, source.text.splitlines(keepends=True), filename)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source.text, filename, "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        raise RuleError(f"{place(filename, error.lineno)}\nSyntaxError: {error.msg}") from None
    except (Exception, SystemExit) as error:
        raise explain(error, filename) from error

    classes = {each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__}
    rules = [each for each in classes if issubclass(each, Algorithm)]
    if len(rules) != 1:
        raise RuleError(
            f"{source.name} must define one subclass of mlp.Algorithm, but defines {len(rules)}. "
            "`mlpbench new my_rule.py` writes a working start."
        )
    rule = rules[0]
    if "__dataclass_fields__" not in vars(rule):
        dataclasses.dataclass(frozen=True)(rule)
    rule.source = source
    try:
        _check(rule)
    except (TypeError, ValueError) as error:
        raise RuleError(f"{source.name}: {error}") from None
    return rule


def _check(rule: type[Algorithm]) -> None:
    if rule.run is Algorithm.run:
        raise TypeError(f"{rule.__name__} needs a method `def run(self, t)`")
    if not isinstance(rule.modes, tuple | list) or not rule.modes or not set(rule.modes) <= set(MODES):
        raise ValueError(f"modes must be a tuple of {', '.join(MODES)}, such as ('batch',), not {rule.modes!r}")
    declared = {each.name: each for each in rule.hyperparameters()}
    if taken := sorted(declared.keys() & vars(Algorithm).keys()):
        raise TypeError(f"{taken[0]} cannot be a hyperparameter: rename it, or set it without a type annotation")
    for name, value in vars(rule).items():
        if type(value) in (int, float) and name not in declared and not name.startswith("_"):
            raise TypeError(f"{name} needs a type to be a hyperparameter: write `{name}: float = {value}`")
    for each in declared.values():
        each.check(each.default)
        for search in filter(None, (each.tune, each.tune_incremental)):
            each.check(search.low)
            each.check(search.high)


def place(filename: str, line: int | None) -> str:
    """A rule's file and line, with the line's text."""
    name = filename.rpartition("/")[2]
    return f"{name}, line {line}: {linecache.getline(filename, line).strip()}" if line else name


def explain(error: BaseException, filename: str) -> RuleError:
    """An exception raised under a rule's code, pointing at the innermost line of that file."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    return RuleError(f"{place(filename, lines[-1] if lines else None)}\n{type(error).__name__}: {error}")
