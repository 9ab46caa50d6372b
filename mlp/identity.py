"""Hashes of the code that decides a result, and the cache that is keyed on them."""

import os
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType

import numpy as np

from mlp.algorithm import Algorithm
from mlp.errors import PRIVATE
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
    files = sorted(set(package.rglob("*.py")) - set(package.glob("algorithms/*.py")))
    return digest([file.read_bytes() for file in files], [version(name) for name in ("numba", "numpy", "scipy")])[:20]


_known: dict[type[Algorithm], str] = {}


def fingerprint(rule: type[Algorithm]) -> str:
    """Changes whenever the code behind a rule's results does."""
    if rule in _known:
        return _known[rule]
    fields = [(each.name, each.kind.__name__) for each in rule.hyperparameters()]
    functions = [
        _describe([*code_within(function.__code__), function.__defaults__, function.__kwdefaults__, values])
        for function, values in reach(rule).items()
    ]
    source = rule.source
    texts = source and (source.name, source.text, [(each.name, each.text) for each in source.modules])
    found = digest(core_fingerprint(), texts, source and source.libraries(), fields, repr(functions))[:20]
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
    if isinstance(value, FunctionType | type | ModuleType | np.ufunc | BuiltinFunctionType):
        if (name := value.__name__).startswith(PRIVATE) or str(getattr(value, "__module__", "")).startswith(PRIVATE):
            return name.partition(".")[2]  # its text is in the rule's source
        file = own_file(value) if isinstance(value, type | ModuleType) else None
        return Path(file).read_bytes() if file and Path(file).is_file() else name
    return value if isinstance(value, int | float | complex | str | bytes) else None
