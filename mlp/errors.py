"""Faults in a rule, told by its file and line."""

import linecache
import traceback

# Users' modules are loaded under this prefix, and their code's files lie in a folder of that name.
PRIVATE = "mlp_rule_"


class RuleError(Exception):
    """An algorithm cannot be loaded, compiled or trusted, or raised an exception. The message names its line."""


def place(filename: str, line: int | None) -> str:
    """A rule's file and line, with the line's text."""
    name = filename.rpartition(PRIVATE)[2].partition("/")[2] if PRIVATE in filename else filename.rpartition("/")[2]
    return f"{name}, line {line}: {linecache.getline(filename, line).strip()}" if line else name


def explain(error: BaseException, filename: str) -> RuleError:
    """An exception raised under a rule's code, pointing at the innermost line of that file or of its helpers."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [(each.filename, each.lineno) for each in frames if each.filename == filename or PRIVATE in each.filename]
    if isinstance(error, SyntaxError) and error.filename:
        return RuleError(f"{place(error.filename, error.lineno)}\n{type(error).__name__}: {error.msg}")
    return RuleError(f"{place(*lines[-1] if lines else (filename, None))}\n{type(error).__name__}: {error}")
