"""Hashes of the code that decides a result, and the cache that is keyed on them."""

import os
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType

import numpy as np

from mlp.algorithm import Algorithm
from mlp.hashing import digest
from mlp.reach import code_within, own_file, reach


def cache_dir() -> Path:
    """Where compiled code is kept. It can be deleted at any time."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("MLPBENCH_CACHE") or user_cache_path("mlpbench")).absolute()


@cache
def core_fingerprint() -> str:
    """Of all of `mlp` but its algorithms, and of the libraries that it computes with."""
    from importlib.metadata import version

    package = Path(__file__).parent
    files = sorted([*package.glob("*.py"), *package.glob("compiled/*.py")])
    return digest([file.read_bytes() for file in files], [version(name) for name in ("numba", "numpy", "scipy")])[:20]


_known: dict[type[Algorithm], str] = {}


def fingerprint(rule: type[Algorithm]) -> str:
    """Changes whenever the code behind a rule's results does."""
    if rule in _known:
        return _known[rule]
    fields = [(each.name, each.kind.__name__) for each in rule.hyperparameters()]
    functions = [
        (list(map(_describe, code_within(function.__code__))), _describe(function.__defaults__), _describe(values))
        for function, values in reach(rule).items()
    ]
    found = digest(core_fingerprint(), rule.source, fields, repr(functions))[:20]
    # In a script or a notebook, what a rule reads can change between two runs.
    if rule.source is not None or rule.__module__.startswith("mlp."):
        _known[rule] = found
    return found


def _describe(value: object) -> object:
    """Something whose `repr` is the same in every process, and changes with the value."""
    if isinstance(value, CodeType):
        constants = [each for each in value.co_consts if not isinstance(each, CodeType)]
        return value.co_code, value.co_names, _describe(constants)
    if isinstance(value, dict):
        return [(str(key), _describe(each)) for key, each in value.items()]
    if isinstance(value, tuple | list):
        return list(map(_describe, value))
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, type | ModuleType) and (file := own_file(value)) and Path(file).is_file():
        return Path(file).read_bytes()
    if isinstance(value, FunctionType | ModuleType | np.ufunc | BuiltinFunctionType):
        return value.__name__
    return value if isinstance(value, int | float | complex | str | bytes) else None
