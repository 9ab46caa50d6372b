"""Whether a rule can be lent the loop's own buffers. See `handle`."""

import ast
import inspect
import textwrap
from types import FunctionType

import numpy as np

from mlp import arithmetic
from mlp.errors import PRIVATE

_PURE = (arithmetic.dot, arithmetic.cosine, arithmetic.add, arithmetic.copy, np.dot, np.linalg.norm)


def can_borrow(function: FunctionType) -> bool:
    """Whether a function never replaces `t.weights`, and only computes with `t.gradient` without keeping it."""
    if not function.__module__.startswith(("mlp.algorithms.", PRIVATE)):
        return False  # its file may have changed since it was imported
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):
        return False
    counters = _counters(tree)
    for parent in ast.walk(tree):
        for node in ast.iter_child_nodes(parent):
            match node:
                case ast.Attribute(attr="weights", ctx=ast.Store()) if not isinstance(parent, ast.AugAssign):
                    return False
                case ast.Attribute(attr="gradient", ctx=ast.Store()):
                    return False
                case ast.Attribute(attr="gradient") if not _consumes(parent, function, counters):
                    return False
    return True


def _counters(tree: ast.AST) -> set[str]:
    """The names that only `for name in range(...)` assigns."""
    loops = [node for node in ast.walk(tree) if isinstance(node, ast.For)]
    counting = {loop.target for loop in loops if ast.unparse(loop.iter).startswith("range(")}
    assigned = {node for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return {node.id for node in assigned} - {node.id for node in assigned - counting}


def _consumes(user: ast.AST, function: FunctionType, counters: set[str]) -> bool:
    """Whether an expression's value cannot share memory with the array that it is given."""
    match user:
        case ast.Subscript(slice=ast.Name(id=name)):
            return name in counters
        case ast.Subscript(slice=ast.Constant(value=int())):
            return True
        case ast.Call():
            first, *rest = ast.unparse(user.func).split(".")
            called = function.__globals__.get(first)
            for name in rest:
                called = getattr(called, name, None)
            # A ufunc returns its `out` argument.
            pure_ufunc = isinstance(called, np.ufunc) and len(user.args) == called.nin
            return pure_ufunc or any(called is each for each in _PURE)
    return isinstance(user, ast.BinOp | ast.UnaryOp | ast.Compare | ast.AugAssign)
