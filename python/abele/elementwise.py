"""Element-wise functions. NumPy's own functions of these names accept tensors too.

NumPy chooses the types, and abele/numpy.h the operations.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Union

import numpy as np

from ._native import Array, DType, c, ffi
from .errors import ArgumentError, DTypeError, as_abele_errors
from .tensor import NUMPY_NAMES, Operand, Tensor, as_tensor, cast, expression, is_number, number, recorder_of


def _own_types(operands: Sequence[Any]) -> list[DType]:
    """A number has the type that it would give the result."""
    samples: list[Any] = [np.empty(0, a.dtype) if isinstance(a, Tensor) else a if np.isscalar(a) else np.asarray(a)
                          for a in operands]
    for given, sample in zip(operands, samples):
        if np.asarray(sample).dtype.kind not in "biuf":
            raise DTypeError(f"{given!r} is not a real number that Abele can hold")
    return [np.result_type(*samples) if is_number(a) else sample.dtype for a, sample in zip(operands, samples)]


def _convert(operands: Sequence[Operand], types: Sequence[DType]) -> list[Union[Tensor, Array]]:
    recorder = recorder_of(operands)
    return [number(a, dtype) if is_number(a) else cast(as_tensor(recorder, a), dtype)
            for a, dtype in zip(operands, types)]


def _apply(operation: str, typed_as: np.ufunc, *operands: Operand) -> Tensor:
    given = _own_types(operands)
    with as_abele_errors():
        *types, result = typed_as.resolve_dtypes((*given, None))  # type: ignore[attr-defined]
    return expression(operation, _convert(operands, types), result)


def _unary(name: str, typed_as: np.ufunc | None = None) -> Callable[[Operand], Tensor]:
    """NumPy's ufunc, or else the C operation of this name."""
    def function(x: Operand, /) -> Tensor:
        return _apply(name.upper(), typed_as, x) if typed_as else _apply(name, getattr(np, name), x)
    function.__name__ = function.__qualname__ = name
    NUMPY_NAMES[name] = function
    return function


def _binary(name: str) -> Callable[[Operand, Operand], Tensor]:
    def function(a: Operand, b: Operand, /) -> Tensor:
        return _apply(name, getattr(np, name), a, b)
    function.__name__ = function.__qualname__ = name
    NUMPY_NAMES[name] = function
    return function


absolute = _unary("absolute")
arcsin = _unary("arcsin")
cbrt = _unary("cbrt")
ceil = _unary("ceil")
cos = _unary("cos")
exp = _unary("exp")
exp2 = _unary("exp2")
expm1 = _unary("expm1")
floor = _unary("floor")
invert = _unary("invert")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
log = _unary("log")
log1p = _unary("log1p")
logical_not = _unary("logical_not")
negative = _unary("negative")
rint = _unary("rint")
sign = _unary("sign")
sin = _unary("sin")
sqrt = _unary("sqrt")
square = _unary("square")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")

erf = _unary("erf", np.exp)
gelu = _unary("gelu", np.exp)
rsqrt = _unary("rsqrt", np.exp)
sigmoid = _unary("sigmoid", np.exp)
relu = _unary("relu", np.absolute)

add = _binary("add")
arctan2 = _binary("arctan2")
bitwise_and = _binary("bitwise_and")
bitwise_or = _binary("bitwise_or")
bitwise_xor = _binary("bitwise_xor")
divide = _binary("divide")
equal = _binary("equal")
floor_divide = _binary("floor_divide")
fmax = _binary("fmax")
fmin = _binary("fmin")
fmod = _binary("fmod")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
left_shift = _binary("left_shift")
less = _binary("less")
less_equal = _binary("less_equal")
logaddexp = _binary("logaddexp")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("multiply")
not_equal = _binary("not_equal")
remainder = _binary("remainder")
right_shift = _binary("right_shift")
subtract = _binary("subtract")


def power(a: Operand, b: Operand, /) -> Tensor:
    """As in NumPy, an integer to a negative power is an error. If the power is a tensor, that ends the run."""
    if isinstance(a, Tensor) and a.dtype.kind == "f" and type(b) in (int, float) and b in (0.5, 2):
        return square(a) if b == 2 else sqrt(a)
    result, fault = _apply("power", np.power, a, b), "an integer has no negative powers; convert it with astype(float)"
    if result.dtype.kind == "i" and isinstance(b, Tensor) and b.dtype.kind == "i":
        result._recorder.add(c.program_if((b < 0).any()._view, c.program_abort(fault, 0, ffi.NULL),
                                          c.program_sequence(0, ffi.NULL)))
    elif result.dtype.kind == "i" and not isinstance(b, Tensor) and np.any(np.less(b, 0)):
        raise ArgumentError(fault)
    return result


def where(condition: Operand, a: Operand, b: Operand) -> Tensor:
    dtype = np.result_type(*_own_types([a, b]))
    return expression("SELECT", _convert([a, b, condition], [dtype, dtype, np.dtype(bool)]), dtype)


def clip(x: Operand, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    raised = x if min is None else maximum(x, min)
    return as_tensor(recorder_of([raised]), raised).copy() if max is None else minimum(raised, max)


def round(x: Tensor, decimals: int = 0) -> Tensor:
    """Ties go to the even neighbour."""
    if x.dtype.kind in "iu" and decimals >= 0:
        return x.copy()
    scale = 10.0 ** abs(decimals)
    result = rint(x) if decimals == 0 else rint(x * scale) / scale if decimals > 0 else rint(x / scale) * scale
    return result if x.dtype.kind == "b" else cast(result, x.dtype)


NUMPY_NAMES.update(around=round, clip=clip, power=power, round=round, round_=round, where=where)
