"""A whole array expression as one loop that allocates nothing. `fusing` puts the calls into a rule."""

import ast
from collections.abc import Collection, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates

from mlp.compiled.compiler import intrinsic
from mlp.compiled.elementwise import FLOATS, FUNCTIONS, LaneArray, apply, in_every_lane, result_type
from mlp.compiled.vectors import LANES, VECTOR, splat

# An operand's place, or a function's place in FUNCTIONS followed by the formulas of its arguments.
Formula = int | tuple[Any, ...]

_INT = ir.IntType(64)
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


def fill(context: Any, builder: Any, formula: Formula, kinds: Sequence[Any], values: Sequence[Any]) -> None:
    """Write a formula's value into operand 0, which all arrays among the operands match in length."""
    arrays = {at: parts(context, builder, kind, values[at]) for at, kind in enumerate(kinds) if is_array(kind)}
    starts, length = {at: each.data for at, each in arrays.items()}, arrays[0].nitems
    known: dict[Formula, Any] = {at: value for at, value in enumerate(values) if at not in arrays}

    def kind_of(part: Formula) -> Any:
        return item_type(context.typing_context, part, kinds)

    def value(part: Any, items: dict[Formula, Any]) -> Any:
        if part in items:
            return items[part]
        function, *inner = part
        return apply(context, builder, FUNCTIONS[function], [*map(kind_of, inner)], [value(x, items) for x in inner])

    def settle(part: Formula) -> None:
        """Work out before the loop what is the same at every place."""
        if isinstance(part, tuple):
            for each in part[1:]:
                settle(each)
            if all(each in known for each in part[1:]):
                known[part] = value(part, known)

    def result(index: Any, vectors: Collection[int]) -> Any:
        """From the vectors at `index` of some arrays, and the single numbers there of the others."""
        items = dict(known)
        for at, start in starts.items():
            if at in vectors:
                items[at] = builder.load(vector_at(builder, start, index), align=8)
            else:
                items[at] = splat(builder, builder.load(builder.gep(start, [index])))
        return in_every_lane(context, builder, kind_of(formula), value(formula, items))

    settle(formula)
    in_lanes = [at for at in arrays if isinstance(kinds[at], LaneArray)]
    whole = length if in_lanes else builder.udiv(length, _INT(LANES))
    with cgutils.for_range(builder, whole) as loop:
        builder.store(result(loop.index, in_lanes or arrays), vector_at(builder, starts[0], loop.index), align=8)
    if not in_lanes:
        with cgutils.for_range(builder, length, start=builder.mul(whole, _INT(LANES))) as loop:
            number = builder.extract_element(result(loop.index, ()), _INT(0))
            builder.store(number, builder.gep(starts[0], [loop.index]))


def _can_fill(typing: Any, formula: Formula, kinds: Sequence[Any], is_new: bool) -> bool:
    target, *operands = kinds
    if not is_array(target) or item_type(typing, formula, kinds) != getattr(target, "item", FLOATS):
        return False
    if isinstance(target, types.Array) and not (target.mutable and all(map(_is_not_in_lanes, operands))):
        return False
    return any(map(is_array, operands)) or not is_new


def _is_not_in_lanes(kind: Any) -> bool:
    return isinstance(kind, types.Array | types.Number | types.Boolean)


def fused(formula: str, target: Any, *operands: Any) -> bool:
    """Write the formula's value into `target` and return True, or do nothing and return False.

    It does nothing unless the arrays are of floats, equally long, and none starts a little before the target.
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
    is_new, formula = ast.literal_eval(signature.args[0].literal_value)
    kinds, values = signature.args[1:], arguments[1:]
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


@intrinsic
def is_same_array(_: Any, a: Any, b: Any) -> Any:
    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if a != b or not is_array(a):
            return cgutils.false_bit
        first, second = (parts(context, builder, a, each) for each in values)
        same_start = builder.icmp_unsigned("==", first.data, second.data)
        return builder.and_(same_start, builder.icmp_signed("==", first.nitems, second.nitems))

    return types.boolean(a, b), code


class _Unset(types.Opaque):  # type: ignore[misc]
    def unify(self, _: Any, other: Any) -> Any:
        return other


extending.register_model(_Unset)(extending.models.OpaqueModel)
extending.lower_cast(_Unset, types.Any)(lambda context, builder, _, kind, value: context.get_constant_null(kind))


@intrinsic
def unset(_: Any) -> Any:
    """A variable's first value, which takes the type of the later ones. As an array it is empty."""
    return _Unset("unset")(), lambda context, *_: context.get_dummy_value()
