"""Arithmetic on a vector of numbers at once, with the very rounding that each would have alone.

The numbers are neighbours in one run's array (see `fused`), or the same number of several runs (see `lane_rules`).
Unlike a tile's, this arithmetic never joins a product and a sum.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.errors import NumbaError

from mlp.compiled.compiler import type_of_pointer
from mlp.compiled.vectors import LANES, VECTOR, splat


class InLanes(types.Type):  # type: ignore[misc]
    """Has no truth value, so code that branches on it does not compile."""


class Lanes(InLanes):
    """A float or a flag in each lane. Flags are held as 0.0 and 1.0."""

    def unify(self, _: Any, other: Any) -> Any:
        return self if (_is_plain(other) if self == FLOATS else isinstance(other, types.Boolean)) else None


class LaneArray(InLanes):
    """An array of one dimension, of `Lanes`."""

    def __init__(self, item: Lanes) -> None:
        self.item = item
        super().__init__(f"LaneArray({item})")


FLOATS, FLAGS = Lanes("Floats"), Lanes("Flags")
extending.register_model(Lanes)(lambda manager, kind: extending.models.PrimitiveModel(manager, kind, VECTOR))


@extending.register_model(LaneArray)
class _LaneArrayModel(extending.models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LaneArray) -> None:
        members = [("meminfo", types.MemInfoPointer(types.float64)), ("data", type_of_pointer), ("nitems", types.int64)]
        super().__init__(manager, kind, members)


def _is_plain(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Boolean) or kind == types.float64


def in_every_lane(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return value if isinstance(kind, Lanes) else splat(builder, context.cast(builder, value, kind, types.float64))


def constant(number: float) -> Any:
    return ir.Constant(VECTOR, [number] * LANES)


def _llvm(name: str) -> Callable[..., Any]:
    kind, name = ir.FunctionType(VECTOR, [VECTOR]), f"llvm.{name}.v{LANES}f64"
    return lambda b, x: b.call(cgutils.get_or_insert_function(b.module, kind, name), [x])


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda b, x, y: b.uitofp((b.fcmp_unordered if sign == "!=" else b.fcmp_ordered)(sign, x, y), VECTOR)


def _extreme(sign: str) -> Callable[..., Any]:
    """NumPy's, which is NaN if either is."""
    return lambda b, x, y: b.select(b.or_(b.fcmp_ordered(sign, x, y), b.fcmp_unordered("uno", x, x)), x, y)


def _sign(b: Any, x: Any) -> Any:
    unless_positive = b.select(b.fcmp_ordered("<", x, constant(0)), constant(-1), b.fadd(x, constant(0)))
    return b.select(b.fcmp_ordered(">", x, constant(0)), constant(1), unless_positive)


_COMPARISONS = {
    operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">=", operator.eq: "==", operator.ne: "!=",
}  # fmt: skip
_LOGIC: dict[Any, Callable[..., Any]] = {
    operator.and_: ir.IRBuilder.fmul,
    operator.or_: _extreme(">="),
    operator.invert: lambda b, x: b.fsub(constant(1), x),
}
_INSTRUCTIONS: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys((operator.add, np.add), ir.IRBuilder.fadd),
    **dict.fromkeys((operator.sub, np.subtract), ir.IRBuilder.fsub),
    **dict.fromkeys((operator.mul, np.multiply), ir.IRBuilder.fmul),
    **dict.fromkeys((operator.truediv, np.divide), ir.IRBuilder.fdiv),
    **dict.fromkeys((operator.neg, np.negative), ir.IRBuilder.fneg),
    **dict.fromkeys((abs, np.abs, np.fabs, math.fabs), _llvm("fabs")),
    **dict.fromkeys((np.sqrt, math.sqrt), _llvm("sqrt")),
    **{function: _comparison(sign) for function, sign in _COMPARISONS.items()},
    **_LOGIC,
    np.square: lambda b, x: b.fmul(x, x),
    np.sign: _sign,
    np.maximum: _extreme(">="),
    np.minimum: _extreme("<="),
    np.clip: lambda b, x, low, high: _extreme("<=")(b, _extreme(">=")(b, x, low), high),
    np.where: lambda b, flag, x, y: b.select(b.fcmp_unordered("!=", flag, constant(0)), x, y),
}
# These have no vector instruction, so each lane gets Numba's own code.
_LANE_BY_LANE = (
    operator.pow, pow, min, max, math.exp, math.log, math.tanh, math.copysign,
    np.power, np.exp, np.expm1, np.log, np.log1p, np.tanh, np.arctan, np.sin, np.cos, np.cbrt, np.hypot, np.copysign,
)  # fmt: skip
FUNCTIONS: tuple[Any, ...] = (*_INSTRUCTIONS, *_LANE_BY_LANE)


def operand_count(function: Any) -> int:
    if isinstance(function, np.ufunc):
        return function.nin
    unary = (operator.neg, operator.invert, abs, math.fabs, math.sqrt, math.exp, math.log, math.tanh)
    return 1 if function in unary else 3 if function in (np.where, np.clip) else 2


def _numbas_signature(typing: Any, function: Any, kinds: Sequence[Any]) -> Any:
    alone = tuple(types.float64 if isinstance(kind, Lanes) else types.unliteral(kind) for kind in kinds)
    try:
        return typing.resolve_function_type(typing.resolve_value_type(function), alone, {})
    except NumbaError:
        return None


def result_type(typing: Any, function: Any, kinds: Sequence[Any]) -> Any:
    """None unless each lane would get just what it gets alone: whole numbers are never kept in lanes."""
    if len(kinds) != operand_count(function) or not all(isinstance(each, Lanes) or _is_plain(each) for each in kinds):
        return None
    if not any(isinstance(each, Lanes) for each in kinds):
        signature = _numbas_signature(typing, function, kinds)
        return signature.return_type if signature and _is_plain(signature.return_type) else None
    if function in _COMPARISONS:
        return FLAGS
    if function in _LOGIC:
        return FLAGS if all(each in (FLAGS, types.boolean) for each in kinds) else None
    numbers = kinds[1:] if function is np.where else kinds
    return FLOATS if FLOATS in numbers or types.float64 in numbers else None


def apply(context: Any, builder: Any, function: Any, kinds: Sequence[Any], values: Sequence[Any]) -> Any:
    """The instructions for a call that has a `result_type`."""

    def alone(numbers: Sequence[Any]) -> Any:
        signature = _numbas_signature(context.typing_context, function, kinds)
        given = (types.float64 if isinstance(kind, Lanes) else kind for kind in kinds)
        arguments = [context.cast(builder, *each) for each in zip(numbers, given, signature.args, strict=True)]
        return context.get_function(context.typing_context.resolve_value_type(function), signature)(builder, arguments)

    if not any(isinstance(each, Lanes) for each in kinds):
        return alone(values)
    vectors = [in_every_lane(context, builder, *each) for each in zip(kinds, values, strict=True)]
    if function in _INSTRUCTIONS:
        return _INSTRUCTIONS[function](builder, *vectors)

    result, is_square = cgutils.alloca_once_value(builder, builder.fmul(vectors[0], vectors[0])), cgutils.false_bit
    if function is operator.pow and isinstance(kinds[1], types.Integer):  # LLVM settles this where it is written out
        is_square = builder.icmp_signed("==", values[1], values[1].type(2))
    with builder.if_then(builder.not_(is_square)), cgutils.for_range(builder, cgutils.intp_t(LANES)) as lane:
        pairs = zip(kinds, values, strict=True)
        found = alone([builder.extract_element(x, lane.index) if isinstance(kind, Lanes) else x for kind, x in pairs])
        builder.store(builder.insert_element(builder.load(result), found, lane.index), result)
    return builder.load(result)
