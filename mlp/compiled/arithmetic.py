"""The compiled forms of `mlp.arithmetic`. Importing this module registers them."""

from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from mlp import arithmetic
from mlp.compiled.compiler import implements, inline, intrinsic
from mlp.compiled.machine import address
from mlp.compiled.vectors import LANES, load, total, zeros
from mlp.names import Array

_PREFIX = "mlp_blas_"
for _module, _name in (("cython_blas", "dsyrk"), ("cython_lapack", "dposv")):
    llvm.add_symbol(_PREFIX + _name, extending.get_cython_function_address(f"scipy.linalg.{_module}", _name))


@intrinsic
def _fortran(_: Any, name: Any, arguments: Any) -> Any:
    """Call BLAS or LAPACK, which take everything by reference, and return what the last argument holds afterwards."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        references = []
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[1]), strict=True):
            if not isinstance(kind, types.CPointer):
                # These machines are little-endian, so one 64-bit integer serves as a char and as either size of int.
                value = cgutils.alloca_once_value(builder, value)
            references.append(value)
        routine = ir.FunctionType(ir.VoidType(), [each.type for each in references])
        builder.call(cgutils.get_or_insert_function(builder.module, routine, _PREFIX + name.literal_value), references)
        return builder.load(references[-1])

    return types.int64(name, arguments), code


@inline
def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("the arrays' sizes do not match")


@inline
def _is_packed(a: Array) -> bool:
    return a.strides[0] == 8


@implements(arithmetic.dot)
def dot(a: Array, b: Array) -> float:
    _require(len(a) == len(b))
    found, whole = zeros(1, 1), len(a) - len(a) % LANES if _is_packed(a) and _is_packed(b) else 0
    for i in range(0, whole, LANES):
        found += load(found, address(a) + i, 0, 0) * load(found, address(b) + i, 0, 0)
    rest = 0.0
    for i in range(whole, len(a)):
        rest += a[i] * b[i]
    return float(total(found)) + rest


inline(arithmetic.cosine)


@implements(arithmetic.add)
def add(a: Array, factor: float, b: Array, out: Array) -> None:
    _require(len(a) == len(b) == len(out))
    for i in range(len(out)):
        out[i] = a[i] + factor * b[i]


@implements(arithmetic.copy)
def copy(a: Array, out: Array) -> None:
    _require(len(a) == len(out))
    for i in range(len(out)):
        out[i] = a[i]


def _linear_algebra() -> Any:
    """Importing it compiles it, so that waits for a rule that needs it."""
    from mlp.compiled import linear_algebra

    return linear_algebra


@intrinsic
def _tiled(typing: Any, name: Any, arguments: Any) -> Any:
    """Call a function of `linear_algebra`."""
    if not isinstance(name, types.StringLiteral):
        return None
    module = _linear_algebra()
    typing.refresh()  # to learn of what the import has registered
    function = typing.resolve_value_type(getattr(module, name.literal_value))
    signature = typing.resolve_function_type(function, tuple(map(types.unliteral, arguments)), {})

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        # A caller that is read from the disk cache skips all of this, but Numba calls these before it links one.
        context.active_code_library._reload_init.add(_linear_algebra)
        return context.get_function(function, signature)(builder, cgutils.unpack_tuple(builder, values[1]))

    return types.void(name, arguments), code


# The orders at which tiles beat OpenBLAS, with AVX2 and with AVX-512. `make speed ARGS=rules` times both.
_TILED_WIDE_FROM, _TILED_GRAM_UP_TO, _TILED_SOLVE_UP_TO = 16, 400, 600

# Fortran reads our upper triangle as its lower one.
_LOWER, _AS_IS, _TRANSPOSED = ord("L"), ord("N"), ord("T")


@inline
def blas_add_gram(gram: Array, jacobian: Array, depth: int, wide: bool) -> None:
    order, form = len(gram), _AS_IS if wide else _TRANSPOSED
    _fortran("dsyrk", (_LOWER, form, order, depth, 1.0, address(jacobian), len(jacobian), 1.0, address(gram), order))


@inline
def lapack_solve(gram: Array, damping: float, right: Array, factor: Array, solution: Array) -> bool:
    order = len(right)
    for i in range(order):
        arithmetic.copy(gram[i, i:], factor[i, i:])
        factor[i, i] += damping
    arithmetic.copy(right, solution)
    return bool(_fortran("dposv", (_LOWER, order, 1, address(factor), order, address(solution), order, 0)) == 0)


@implements(arithmetic.add_gram)
def add_gram(gram: Array, jacobian: Array, wide: bool) -> None:
    residuals, weights = jacobian.shape
    order, depth = (residuals, weights) if wide else (weights, residuals)
    _require(gram.shape == (order, order) and gram.flags.c_contiguous and jacobian.flags.f_contiguous)
    if order <= _TILED_GRAM_UP_TO and (order >= _TILED_WIDE_FROM or not wide):
        _tiled("add_gram", (gram, jacobian, depth, wide))
    else:
        blas_add_gram(gram, jacobian, depth, wide)


@implements(arithmetic.solve_damped)
def solve_damped(gram: Array, damping: float, right: Array, factor: Array, solution: Array) -> bool:
    order = len(right)
    _require(gram.shape == factor.shape == (order, order) and len(solution) == order)
    _require(factor.flags.c_contiguous and _is_packed(solution))
    if order <= _TILED_SOLVE_UP_TO and gram.flags.c_contiguous and _is_packed(right):
        _tiled("solve", (gram, damping, right, solution))
    elif not lapack_solve(gram, damping, right, factor, solution):
        return False
    return bool(np.isfinite(arithmetic.dot(solution, solution)))
