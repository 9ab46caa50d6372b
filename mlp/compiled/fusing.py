"""Rewrite a rule's array statements to try `fused` first. Where that declines, the statement runs as it was written.

    x -= a * b      becomes     if not fused(..., x, a, b):
                                    x -= a * b

    x = a * b       becomes     if not fused(..., kept, a, b):
                                    kept = a * b
                                x = kept

The second form writes over the array that the statement made last time, so nothing but `x` may be able to hold that.
"""

import ast
import operator
from collections import Counter
from types import FunctionType
from typing import Any

from mlp.compiled import fused
from mlp.compiled.borrowing import called, is_kept
from mlp.compiled.elementwise import FUNCTIONS, operand_count
from mlp.compiled.rewriting import call

NAMES = {"_fused_": fused.fused, "_unset_": fused.unset, "_is_same_array_": fused.is_same_array}

_OPERATORS: dict[type[ast.AST], Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.Pow: operator.pow, ast.USub: operator.neg, ast.BitAnd: operator.and_, ast.BitOr: operator.or_,
    ast.Invert: operator.invert, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip


def elementwise_call(node: ast.AST, function: FunctionType) -> tuple[int, list[ast.expr]] | None:
    """The place in FUNCTIONS of what an expression does, and its arguments."""
    match node:
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            found, arguments = _OPERATORS.get(type(op)), [left, right]
        case ast.UnaryOp(op, operand):
            found, arguments = _OPERATORS.get(type(op)), [operand]
        case ast.Call(args=arguments, keywords=[]) if not any(isinstance(each, ast.Starred) for each in arguments):
            found = called(node, function)
        case _:
            return None
    places = (at for at, each in enumerate(FUNCTIONS) if each is found and operand_count(each) == len(arguments))
    return next(((at, arguments) for at in places), None)


class Fusing(ast.NodeTransformer):
    def __init__(self, function: FunctionType) -> None:
        self._function, self._names, self._loops = function, 0, 0
        self._kept: list[str] = []
        self._assignments = Counter[str]()
        self._reusable: set[str] | None = None  # None outside the function

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        code = self._function.__code__
        if self._reusable is not None:
            return node
        if min([node.lineno, *(each.lineno for each in node.decorator_list)]) != code.co_firstlineno:
            return self.generic_visit(node)
        self._reusable = {name for name in code.co_varnames if not is_kept(name, node, self._function)}
        self._assignments = Counter(
            each.arg if isinstance(each, ast.arg) else each.id
            for each in ast.walk(node)
            if isinstance(each, ast.arg) or (isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load))
        )
        self.generic_visit(node)
        node.body[:0] = (_assign(name, call("_unset_", at=node)) for name in self._kept)
        self._reusable = None
        return node

    def visit_While(self, node: ast.While | ast.For) -> ast.AST:
        self._loops += 1
        self.generic_visit(node)
        self._loops -= 1
        return node

    visit_For = visit_While

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        if self._reusable is None or not _is_variable(node.target) or type(node.op) not in _OPERATORS:
            return node
        before, operands = list[ast.stmt](), [_read(node.target)]
        formula, node.value = self._split(node.value, operands, before)
        formula = (FUNCTIONS.index(_OPERATORS[type(node.op)]), 0, formula)
        return [*before, _unless_fused(node, False, formula, operands)]

    def visit_Assign(self, node: ast.Assign) -> Any:
        if self._reusable is None or not elementwise_call(node.value, self._function):
            return node
        before: list[ast.stmt] = []
        match node.targets:
            case [ast.Subscript(array, ast.Slice(None, None, None))] if _is_variable(array):
                operands = [_read(array)]
                formula, node.value = self._split(node.value, operands, before)
                return [*before, _unless_fused(node, False, formula, operands)]
            case [ast.Name(name)] if self._loops and name in self._reusable:
                return self._reusing(name, node.value)
        return node

    def _reusing(self, name: str, value: ast.expr) -> list[ast.stmt]:
        """Assigning an array counts references, which takes a tenth of a small step, so it is seldom done."""
        kept = name if self._assignments[name] == 1 else self._new_name()
        self._kept.append(kept)
        statements, operands = list[ast.stmt](), list[ast.expr]([ast.Name(kept, ast.Load())])
        formula, value = self._split(value, operands, statements)
        statements.append(_unless_fused(_assign(kept, value), True, formula, operands))
        if kept == name:
            return statements
        handing_over = _assign(name, ast.copy_location(operands[0], value))
        if isinstance(value, ast.BinOp) and name in map(ast.unparse, operands):
            handing_over = _unless(
                call("_is_same_array_", ast.Name(name, ast.Load()), operands[0], at=value), handing_over
            )
        return [*statements, handing_over]

    def _new_name(self) -> str:
        self._names += 1
        return f"_fused_{self._names}_"

    def _split(
        self, node: ast.expr, operands: list[ast.expr], before: list[ast.stmt]
    ) -> tuple[fused.Formula, ast.expr]:
        """An expression as a formula, and as itself over operands that are worked out once, `before` both."""
        if found := elementwise_call(node, self._function):
            formulas, arguments = zip(*(self._split(each, operands, before) for each in found[1]), strict=True)
            match node:
                case ast.BinOp():
                    node.left, node.right = arguments
                case ast.Compare():
                    node.left, *node.comparators = arguments
                case ast.UnaryOp():
                    [node.operand] = arguments
                case ast.Call():
                    node.args = list(arguments)
            return (found[0], *formulas), node
        if not isinstance(node, ast.Name | ast.Constant):
            before.append(_assign(name := self._new_name(), node))
            node = ast.copy_location(ast.Name(name, ast.Load()), node)
        operands.append(node)
        return len(operands) - 1, node


def _is_variable(node: ast.expr) -> bool:
    return isinstance(node.value if isinstance(node, ast.Attribute) else node, ast.Name)


def _read(target: ast.expr) -> ast.expr:
    if isinstance(target, ast.Attribute):
        return ast.Attribute(target.value, target.attr, ast.Load())
    return ast.Name(ast.unparse(target), ast.Load())


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), value)


def _unless_fused(statement: ast.stmt, is_new: bool, formula: fused.Formula, operands: list[ast.expr]) -> ast.stmt:
    return _unless(call("_fused_", ast.Constant(repr((is_new, formula))), *operands, at=statement), statement)


def _unless(condition: ast.expr, statement: ast.stmt) -> ast.stmt:
    # Numba cancels an array's counting of references only within one block, so the short way needs a block too.
    nothing = _assign("_fused_done_", ast.copy_location(ast.Constant(True), statement))
    return ast.copy_location(ast.If(condition, [nothing], [statement]), statement)
