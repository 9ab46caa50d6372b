"""Changing a function's syntax tree before it is compiled."""

import ast
import linecache
from collections.abc import Sequence
from types import CodeType
from typing import Any

from numba import extending, types

from mlp.compiled.compiler import INLINE
from mlp.reach import code_within


def rewritten(code: CodeType, transformers: Sequence[ast.NodeTransformer]) -> CodeType:
    """`code` as the transformers leave it, which must add no functions. Unchanged if its source is not to be had."""

    def codes(tree: ast.Module) -> list[CodeType]:
        return list(code_within(compile(ast.fix_missing_locations(tree), code.co_filename, "exec", dont_inherit=True)))

    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
        position = codes(tree).index(code)
    except (SyntaxError, ValueError):
        return code
    for transformer in transformers:
        tree = transformer.visit(tree)
    return codes(tree)[position]


def call(name: str, *arguments: ast.expr, at: ast.AST) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), list(arguments), []), at)


class FloatPowers(ast.NodeTransformer):
    """Numba makes 2 ** -k zero and lets 2 ** k overflow, and schedules are full of both."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        is_power = isinstance(node.op, ast.Pow) and not isinstance(node.right, ast.Constant)
        return call("_power_", node.left, node.right, at=node) if is_power else node


def power(base: Any, exponent: Any) -> Any: ...


@extending.overload(power, jit_options=INLINE, strict=False)  # type: ignore[untyped-decorator]
def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, types.Integer) and isinstance(exponent, types.Integer):
        return lambda base, exponent: float(base) ** exponent
    return lambda base, exponent: base**exponent
