"""What a rule can do with numbers and arrays in lanes. Importing this module registers it.

Anything else fails to compile, and the rule is then trained one run at a time.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing import templates

from mlp import arithmetic
from mlp.compiled import elementwise
from mlp.compiled.compiler import INLINE, always, inline, intrinsic, type_of_pointer
from mlp.compiled.elementwise import FLOATS, FUNCTIONS, InLanes, LaneArray, Lanes, in_every_lane
from mlp.compiled.fused import SIZES_DIFFER, fill, is_array, item_type, parts, vector_at
from mlp.compiled.vectors import LANES

ARRAY = LaneArray(FLOATS)

extending.lower_cast(types.Number, Lanes)(lambda c, b, kind, _, value: in_every_lane(c, b, kind, value))
extending.lower_cast(types.Boolean, Lanes)(lambda c, b, kind, _, value: in_every_lane(c, b, kind, value))
extending.make_attribute_wrapper(LaneArray, "nitems", "size")
extending.make_attribute_wrapper(LaneArray, "data", "start")


def _allocate(context: Any, builder: Any, kind: LaneArray, length: Any) -> Any:
    array = parts(context, builder, kind, None)
    array.meminfo = context.nrt.meminfo_alloc_aligned(builder, builder.mul(length, length.type(8 * LANES)), 64)
    array.data = builder.bitcast(context.nrt.meminfo_data(builder, array.meminfo), array.data.type)
    array.nitems = length
    return array._getvalue()


@intrinsic
def _empty(_: Any, length: Any) -> Any:
    return ARRAY(types.int64), lambda context, builder, _, values: _allocate(context, builder, ARRAY, values[0])


@intrinsic
def lane_view(_: Any, start: Any, length: Any) -> Any:
    """An array over memory that it does not own."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array = parts(context, builder, ARRAY, None)
        array.data, array.nitems = values
        return array._getvalue()

    return ARRAY(type_of_pointer, types.int64), code


@intrinsic
def first_lane(_: Any, number: Any) -> Any:
    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.extract_element(in_every_lane(context, builder, number, values[0]), cgutils.int32_t(0))

    return types.float64(number), code


def _register(function: Any, count: int, result: Callable[..., Any], code: Callable[..., Any]) -> None:
    """For calls with some argument in lanes."""

    def generic(template: Any, kinds: Any, keywords: Any) -> Any:
        is_ours = len(kinds) == count and not keywords and any(isinstance(each, InLanes) for each in kinds)
        found = result(template.context, kinds) if is_ours else None
        return None if found is None else found(*kinds)

    templates.infer_global(function)(type("Typing", (templates.AbstractTemplate,), {"generic": generic}))
    others = (types.Number, types.Boolean, types.Array, *([types.SliceType] if function is operator.setitem else []))
    for classes in itertools.product((InLanes, *others), repeat=count):
        if InLanes in classes:
            extending.lower_builtin(function, *classes)(code)


def _fill_checked(context: Any, builder: Any, formula: Any, kinds: Any, values: Any) -> None:
    length, *others = (
        parts(context, builder, *each).nitems for each in zip(kinds, values, strict=True) if is_array(each[0])
    )
    for other in others:
        with cgutils.if_unlikely(builder, builder.icmp_signed("!=", other, length)):
            context.call_conv.return_user_exc(builder, ValueError, (SIZES_DIFFER,))
    fill(context, builder, formula, kinds, values)


def _define_elementwise(function: Any, meaning: Any, in_place: bool = False) -> None:
    count = elementwise.operand_count(meaning)
    formula = (FUNCTIONS.index(meaning), *range(1, count + 1))

    def result(typing: Any, kinds: Any) -> Any:
        item = item_type(typing, formula, (None, *kinds))
        if item is None or not any(map(is_array, kinds)):
            return item
        found = LaneArray(item)
        return None if in_place and is_array(kinds[0]) and kinds[0] != found else found

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, kind = signature.args, signature.return_type
        if not isinstance(kind, LaneArray):
            return elementwise.apply(context, builder, meaning, kinds, values)
        if in_place and is_array(kinds[0]):
            _fill_checked(context, builder, formula, (kind, *kinds), (values[0], *values))
            return impl_ret_borrowed(context, builder, kind, values[0])
        length = next(
            parts(context, builder, *each).nitems for each in zip(kinds, values, strict=True) if is_array(each[0])
        )
        target = _allocate(context, builder, kind, length)
        _fill_checked(context, builder, formula, (kind, *kinds), (target, *values))
        return target

    _register(function, count, result, code)


for _function in FUNCTIONS:
    _define_elementwise(_function, _function)
for _name in ("add", "sub", "mul", "truediv", "pow"):
    _define_elementwise(getattr(operator, f"i{_name}"), getattr(operator, _name), in_place=True)


def _place(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array, index = parts(context, builder, kinds[0], values[0]), context.cast(builder, values[1], kinds[1], types.int64)
    index = builder.select(cgutils.is_neg_int(builder, index), builder.add(index, array.nitems), index)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, array.nitems)):
        context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    return vector_at(builder, array.data, index)


def _item(_: Any, kinds: Any) -> Any:
    return kinds[0].item if isinstance(kinds[0], LaneArray) and isinstance(kinds[1], types.Integer) else None


def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kinds = signature.args
    if isinstance(kinds[1], types.Integer):
        builder.store(in_every_lane(context, builder, kinds[2], values[2]), _place(context, builder, kinds, values), 8)
    else:
        part, length = (
            context.make_helper(builder, kinds[1], values[1]),
            parts(context, builder, ARRAY, values[0]).nitems,
        )
        is_part = builder.or_(cgutils.is_not_null(builder, part.start), builder.icmp_signed("<", part.stop, length))
        with cgutils.if_unlikely(builder, is_part):
            context.call_conv.return_user_exc(builder, NotImplementedError, ("a part of an array in lanes",))
        _fill_checked(context, builder, 1, kinds[::2], values[::2])
    return context.get_dummy_value()


def _settable(typing: Any, kinds: Any) -> Any:
    array, index, value = kinds
    is_number = isinstance(value, Lanes | types.Integer | types.Float | types.Boolean)
    is_slice = isinstance(index, types.SliceType) and not index.has_step
    fits = (isinstance(index, types.Integer) and is_number) or (is_slice and (is_number or is_array(value)))
    return types.none if array == ARRAY and fits else None


_register(operator.getitem, 2, _item, lambda c, b, call, values: b.load(_place(c, b, call.args, values), align=8))
_register(operator.setitem, 3, _settable, _set_item)


def choose(condition: Any, then: Any, otherwise: Any) -> Any:
    """`then if condition else otherwise`, in each lane."""


@extending.overload(choose, jit_options=INLINE, strict=False)  # type: ignore[untyped-decorator]
def _choice(condition: Any, then: Any, otherwise: Any) -> Any:
    if not isinstance(condition, Lanes):
        return lambda condition, then, otherwise: then if condition else otherwise
    if all(isinstance(each, Lanes | types.Number) for each in (then, otherwise)):
        return lambda condition, then, otherwise: np.where(condition, then, otherwise)
    return None


def _for_arrays(*functions: Any, method: str = "") -> Callable[[Any], Any]:
    """Give functions this body where their first argument is an array of floats in lanes."""

    def register(body: Any) -> Any:
        def overload(*kinds: Any) -> Any:
            return body if kinds[0] == ARRAY else None

        overload.__wrapped__ = body  # type: ignore[attr-defined]
        for function in functions:
            extending.overload(function, jit_options=INLINE, strict=False)(overload)
        if method:
            extending.overload_method(LaneArray, method, jit_options=INLINE, strict=False)(overload)
        return inline(body)

    return register


_register(
    len,
    1,
    lambda _, kinds: types.int64 if is_array(kinds[0]) else None,
    lambda c, b, call, values: parts(c, b, call.args[0], values[0]).nitems,
)
extending.overload_attribute(LaneArray, "shape", jit_options=INLINE, strict=False)(always(lambda a: (a.size,)))


@inline
def filled(like: Any, value: Any) -> Any:
    found = _empty(len(like))
    found[:] = value
    return found


_for_arrays(np.copy, method="copy")(lambda a: filled(a, a))


@_for_arrays(np.sum, method="sum")
def _sum(a: Any) -> Any:
    found = 0.0
    for i in range(len(a)):
        found += a[i]
    return found


@_for_arrays(np.max, method="max")
def _max(a: Any) -> Any:
    found = a[0]
    for i in range(len(a)):
        found = np.maximum(found, a[i])
    return found


@_for_arrays(arithmetic.dot, np.dot, operator.matmul, method="dot")
def _dot(a: Any, b: Any) -> Any:
    if len(a) != len(b):
        raise ValueError(SIZES_DIFFER)
    found = 0.0
    for i in range(len(a)):
        found += a[i] * b[i]
    return found


@_for_arrays(arithmetic.cosine)
def _cosine(a: Any, b: Any) -> Any:
    if len(a) != len(b):
        raise ValueError(SIZES_DIFFER)
    across = first = second = 0.0
    for i in range(len(a)):
        across, first, second = across + a[i] * b[i], first + a[i] * a[i], second + b[i] * b[i]
    lengths = np.sqrt(first) * np.sqrt(second)
    return choose(lengths > 0, across / lengths, 0.0)


_for_arrays(np.mean, method="mean")(lambda a: _sum(a) / len(a))
_for_arrays(np.linalg.norm)(lambda a: np.sqrt(_dot(a, a)))
