"""All the code and constants that a rule's `run` reaches. They decide its results, and compiling freezes them."""

import builtins
import sys
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType

from mlp.algorithm import Algorithm
from mlp.errors import PRIVATE
from mlp.source import is_installed

Reach = dict[FunctionType, dict[str, object]]


def reach(rule: type[Algorithm]) -> Reach:
    """`run` and each helper that it calls, however indirectly, with the values that each reads from outside itself.

    An attribute of one of the user's own modules is listed after it, as `module.name`.
    """
    found: Reach = {}
    waiting: list[object] = [rule.run]
    while waiting:
        function = waiting.pop()
        if isinstance(function, FunctionType) and function not in found:
            found[function] = outer_values(function)
            waiting.extend(each for each in found[function].values() if is_own(each))
    return found


def copied(
    reached: Reach, code: Callable[[FunctionType], CodeType], value: Callable[[object], object], **names: object
) -> list[FunctionType]:
    """Copies that call each other and read today's values, each passed through `value`. The first is `run`."""
    copies = {}
    for function in reached:
        cells = tuple(CellType() for _ in function.__code__.co_freevars)
        scope = {"__name__": function.__module__, "__builtins__": builtins, **names}
        copies[function] = FunctionType(code(function), scope, None, function.__defaults__, cells)
        copies[function].__kwdefaults__ = function.__kwdefaults__
    for function, copy in copies.items():
        scopes = {"": copy.__globals__}
        for path, each in reached[function].items():
            if isinstance(each, ModuleType) and is_own(each):
                each = ModuleType(each.__name__)
                scopes[path] = vars(each)
            else:
                each = copies[each] if isinstance(each, FunctionType) and each in copies else value(each)
            module, _, name = path.rpartition(".")
            scopes[module][name] = each
        for name, cell in zip(copy.__code__.co_freevars, copy.__closure__ or (), strict=True):
            cell.cell_contents = copy.__globals__[name]
    return list(copies.values())


def is_own(value: object) -> bool:
    """Whether a function, class or module is the user's or a built-in rule's, and not a library's."""
    if not isinstance(value, FunctionType | type | ModuleType):
        return False
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return name == "__main__" or str(name).startswith(("mlp.algorithms.", PRIVATE)) or own_file(value) is not None


def own_file(value: FunctionType | type | ModuleType) -> str | None:
    """Its file, or its folder if it is a package with no `__init__.py`. None if it is a library's."""
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    file = value.__code__.co_filename if isinstance(value, FunctionType) else getattr(module, "__file__", None)
    file = file or next(iter(getattr(module, "__path__", ())), None)
    return None if not file or is_installed(file) else file


def code_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_within(constant)


def outer_values(function: FunctionType) -> dict[str, object]:
    """The globals and enclosing variables that a function reads, and those attributes of own modules among them."""
    names = sorted({name for code in code_within(function.__code__) for name in code.co_names})

    def with_attributes(path: str, value: object, above: tuple[object, ...]) -> Iterator[tuple[str, object]]:
        # A helper that the user has compiled with Numba is compiled again with the rule, under the rule's checks.
        yield path, getattr(value, "py_func", value) if callable(value) else value
        if isinstance(value, ModuleType) and is_own(value) and value not in above:
            for name in filter(vars(value).__contains__, names):
                yield from with_attributes(f"{path}.{name}", vars(value)[name], (*above, value))

    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    values = {name: function.__globals__[name] for name in names if name in function.__globals__}
    values |= {name: cell.cell_contents for name, cell in cells}
    return dict(pair for name, value in values.items() for pair in with_attributes(name, value, ()))
