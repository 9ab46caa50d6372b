"""A whole array expression as one loop that allocates nothing. `fusing` puts the calls into a rule."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates

from mlp.compiled.compiler import intrinsic
from mlp.compiled.elementwise import FLOATS, FUNCTIONS, LaneArray, apply, constant, in_every_lane, result_type
from mlp.compiled.vectors import LANES, VECTOR, first_lanes

# An operand's place, or a function's place in FUNCTIONS followed by the formulas of its arguments.
Formula = int | tuple[Any, ...]

_INT, _ALIGNMENT = ir.IntType(64), ir.IntType(32)(8)
SIZES_DIFFER = "operands could not be broadcast together"


def is_array(kind: Any) -> bool:
    """Whether it is an array that a loop here can read."""
    if isinstance(kind, types.Array):
        return bool((kind.dtype, kind.ndim, kind.layout) == (types.float64, 1, "C"))
    return isinstance(kind, LaneArray)


def parts(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    """With its `data` and `nitems`."""
    return cgutils.create_struct_proxy(kind)(context, builder, value=array)


def vector_at(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [builder.mul(index, _INT(LANES))]), VECTOR.as_pointer())


def item_type(typing: Any, formula: Formula, kinds: Sequence[Any]) -> Any:
    """Of the formula's value at one place. None if it has no such meaning."""
    if isinstance(formula, int):
        return getattr(kinds[formula], "item", FLOATS) if is_array(kinds[formula]) else kinds[formula]
    return result_type(typing, FUNCTIONS[formula[0]], [item_type(typing, each, kinds) for each in formula[1:]])


def _masked(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.{name}.v{LANES}f64.p0")
    return builder.call(function, values)


def fill(context: Any, builder: Any, formula: Formula, kinds: Sequence[Any], values: Sequence[Any]) -> None:
    """Write a formula's value into operand 0, which all arrays among the operands match in length."""
    arrays = {at: parts(context, builder, kind, values[at]) for at, kind in enumerate(kinds) if is_array(kind)}
    starts, length = {at: each.data for at, each in arrays.items()}, arrays[0].nitems

    def found(read: Callable[[int], Any]) -> Any:
        def value(part: Formula) -> Any:
            if isinstance(part, int):
                return read(part) if part in arrays else values[part]
            if part in settled:
                return settled[part]
            inner = [item_type(context.typing_context, each, kinds) for each in part[1:]]
            return apply(context, builder, FUNCTIONS[part[0]], inner, [value(each) for each in part[1:]])

        return value

    def settle(part: Formula) -> bool:
        """Work out before the loop what is the same at every place."""
        if isinstance(part, int):
            return part not in arrays
        if sum(map(settle, part[1:])) == len(part) - 1:
            settled[part] = found(int)(part)
        return part in settled

    def vector(read: Callable[[int], Any]) -> Any:
        return in_every_lane(context, builder, item_type(context.typing_context, formula, kinds), found(read)(formula))

    settled: dict[Formula, Any] = {}
    settle(formula)
    in_lanes = isinstance(kinds[0], LaneArray)
    whole = length if in_lanes else builder.udiv(length, _INT(LANES))
    with cgutils.for_range(builder, whole) as loop:

        def read_whole(at: int) -> Any:
            if in_lanes and not isinstance(kinds[at], LaneArray):
                number = builder.load(builder.gep(starts[at], [loop.index]))
                return in_every_lane(context, builder, types.float64, number)
            return builder.load(vector_at(builder, starts[at], loop.index), align=8)

        builder.store(vector(read_whole), vector_at(builder, starts[0], loop.index), align=8)
    if not in_lanes:
        mask = first_lanes(builder, builder.urem(length, _INT(LANES)))
        ends = {at: vector_at(builder, start, whole) for at, start in starts.items()}
        rest = vector(lambda at: _masked(builder, "load", VECTOR, ends[at], _ALIGNMENT, mask, constant(1)))
        _masked(builder, "store", ir.VoidType(), rest, ends[0], _ALIGNMENT, mask)


def _can_fill(typing: Any, formula: Formula, kinds: Sequence[Any], is_new: bool) -> bool:
    target, *operands = kinds
    if not is_array(target) or item_type(typing, formula, kinds) != getattr(target, "item", FLOATS):
        return False
    if isinstance(target, types.Array) and not (target.mutable and all(map(_is_one_runs, operands))):
        return False
    return any(map(is_array, operands)) or not is_new


def _is_one_runs(kind: Any) -> bool:
    return isinstance(kind, types.Array | types.Number | types.Boolean)


def fused(formula: str, target: Any, *operands: Any) -> bool:
    """Write the formula's value into `target` and return True, or do nothing and return False.

    It does nothing unless the arrays are of floats, equally long, and either apart from the target or the same as it.
    The formula is the `repr` of a pair: whether the target stands for a new array, and a `Formula`.
    """
    raise NotImplementedError


@templates.infer_global(fused)
class _Typing(templates.AbstractTemplate):  # type: ignore[misc]
    prefer_literal = True

    def generic(self, kinds: Any, _: Any) -> Any:
        return types.boolean(*kinds) if isinstance(kinds[0], types.StringLiteral) else None


@extending.lower_builtin(fused, types.StringLiteral, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _lowering(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (is_new, formula), kinds, values = (
        ast.literal_eval(signature.args[0].literal_value),
        signature.args[1:],
        arguments[1:],
    )
    if not _can_fill(context.typing_context, formula, kinds, is_new):
        return cgutils.false_bit
    target = parts(context, builder, kinds[0], values[0])
    fits, span = builder.icmp_signed(">", target.nitems, _INT(0)), builder.mul(target.nitems, _INT(8))
    for kind, value in zip(kinds[1:], values[1:], strict=True):
        if is_array(kind):
            operand = parts(context, builder, kind, value)
            is_as_long = builder.icmp_signed("==", operand.nitems, target.nitems)
            if not is_new:  # Numba would read past the end
                is_single = builder.icmp_signed("==", operand.nitems, _INT(1))
                with cgutils.if_unlikely(builder, builder.not_(builder.or_(is_as_long, is_single))):
                    context.call_conv.return_user_exc(builder, ValueError, (SIZES_DIFFER,))
            # Each vector is read before it is written, so only an operand that starts a little earlier is spoilt.
            lead = builder.sub(builder.ptrtoint(target.data, _INT), builder.ptrtoint(operand.data, _INT))
            is_safe = builder.icmp_unsigned(">=", builder.sub(lead, _INT(1)), builder.sub(span, _INT(1)))
            fits = builder.and_(fits, builder.and_(is_as_long, is_safe))
    with cgutils.if_likely(builder, fits):
        fill(context, builder, formula, kinds, values)
    return fits


class _Unset(types.Opaque):  # type: ignore[misc]
    def unify(self, _: Any, other: Any) -> Any:
        return other


extending.register_model(_Unset)(extending.models.OpaqueModel)
extending.lower_cast(_Unset, types.Any)(lambda context, builder, _, kind, value: context.get_constant_null(kind))


@intrinsic
def unset(_: Any) -> Any:
    """A variable's first value, which takes the type of the later ones. As an array it is empty."""
    return _Unset("unset")(), lambda context, *_: context.get_dummy_value()
