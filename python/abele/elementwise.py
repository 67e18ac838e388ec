"""Element-wise functions, with NumPy's names, broadcasting and promotion of types.

NumPy's own functions of these names accept tensors too. A number takes the type of the tensors beside it,
unless it is of a higher kind.
"""

from collections.abc import Callable, Sequence
from typing import Any, Union

import numpy as np

from ._native import Array, DType
from .errors import DTypeError
from .tensor import NUMPY_NAMES, Operand, Tensor, as_tensor, cast, expression, number, recorder_of

_BOOL = np.dtype(bool)
_RANKS = {"b": 0, "i": 1, "u": 1}


def _is_number(operand: Operand) -> bool:
    return not isinstance(operand, Tensor) and np.ndim(operand) == 0


def _common_type(operands: Sequence[Any]) -> DType:
    types = [a.dtype if isinstance(a, Tensor) else np.asarray(a).dtype for a in operands]
    strong = [dtype for dtype, a in zip(types, operands) if not _is_number(a)] or types
    rank = _RANKS.get(np.result_type(*strong).kind, 2)
    return np.result_type(*strong, *(dtype for dtype in types if _RANKS.get(dtype.kind, 2) > rank))


def _convert(operands: Sequence[Operand], dtype: DType, *beside: Operand) -> list[Union[Tensor, Array]]:
    recorder = recorder_of([*operands, *beside])
    return [number(a, dtype) if _is_number(a) else cast(as_tensor(recorder, a), dtype) for a in operands]


def _apply(operation: str, rule: str, operands: Sequence[Operand]) -> Tensor:
    dtype = _common_type(operands)
    if rule in ("floating", "classify"):
        dtype = np.result_type(dtype, np.float16)
    elif rule == "divide" and dtype.kind != "f":
        dtype = np.dtype(float)
    elif rule == "logical":
        dtype = _BOOL
    elif rule.isupper() and dtype == _BOOL:
        operation = rule
    elif operation in ("SUBTRACT", "NEGATE") and dtype == _BOOL:
        raise DTypeError("bools cannot be subtracted or negated; use ^ or ~, or convert them with astype")
    result = _BOOL if rule in ("compare", "classify") else dtype
    return expression(operation, _convert(operands, dtype), result)


# A rule says how types are chosen. One in capitals is the operation that bools get instead.
def _unary(name: str, operation: str, rule: str = "same") -> Callable[[Operand], Tensor]:
    def function(x: Operand, /) -> Tensor:
        return _apply(operation, rule, [x])
    function.__name__ = function.__qualname__ = name
    NUMPY_NAMES[name] = function
    return function


def _binary(name: str, operation: str, rule: str = "same") -> Callable[[Operand, Operand], Tensor]:
    def function(a: Operand, b: Operand, /) -> Tensor:
        return _apply(operation, rule, [a, b])
    function.__name__ = function.__qualname__ = name
    NUMPY_NAMES[name] = function
    return function


absolute = _unary("absolute", "ABS")
negative = _unary("negative", "NEGATE")
sign = _unary("sign", "SIGN")
square = _unary("square", "SQUARE")
relu = _unary("relu", "RELU")
invert = _unary("invert", "BIT_NOT", "NOT")
logical_not = _unary("logical_not", "NOT", "logical")
isfinite = _unary("isfinite", "IS_FINITE", "classify")
isinf = _unary("isinf", "IS_INF", "classify")
isnan = _unary("isnan", "IS_NAN", "classify")
sqrt = _unary("sqrt", "SQRT", "floating")
rsqrt = _unary("rsqrt", "RSQRT", "floating")
cbrt = _unary("cbrt", "CBRT", "floating")
ceil = _unary("ceil", "CEIL", "floating")
floor = _unary("floor", "FLOOR", "floating")
trunc = _unary("trunc", "TRUNC", "floating")
rint = _unary("rint", "ROUND_EVEN", "floating")
exp = _unary("exp", "EXP", "floating")
exp2 = _unary("exp2", "EXP2", "floating")
expm1 = _unary("expm1", "EXPM1", "floating")
log = _unary("log", "LOG", "floating")
log1p = _unary("log1p", "LOG1P", "floating")
sin = _unary("sin", "SIN", "floating")
cos = _unary("cos", "COS", "floating")
tan = _unary("tan", "TAN", "floating")
arcsin = _unary("arcsin", "ASIN", "floating")
tanh = _unary("tanh", "TANH", "floating")
erf = _unary("erf", "ERF", "floating")
sigmoid = _unary("sigmoid", "SIGMOID", "floating")
gelu = _unary("gelu", "GELU", "floating")

add = _binary("add", "ADD", "OR")
subtract = _binary("subtract", "SUBTRACT")
multiply = _binary("multiply", "MULTIPLY", "AND")
divide = _binary("divide", "DIVIDE", "divide")
power = _binary("power", "POWER")
fmod = _binary("fmod", "REMAINDER")
fmin = _binary("fmin", "MIN")
fmax = _binary("fmax", "MAX")
arctan2 = _binary("arctan2", "ATAN2", "floating")
logaddexp = _binary("logaddexp", "LOG_ADD", "floating")
bitwise_and = _binary("bitwise_and", "BIT_AND", "AND")
bitwise_or = _binary("bitwise_or", "BIT_OR", "OR")
bitwise_xor = _binary("bitwise_xor", "BIT_XOR", "NOT_EQUAL")
left_shift = _binary("left_shift", "SHIFT_LEFT")
right_shift = _binary("right_shift", "SHIFT_RIGHT_SIGNED")
logical_and = _binary("logical_and", "AND", "logical")
logical_or = _binary("logical_or", "OR", "logical")
equal = _binary("equal", "EQUAL", "compare")
not_equal = _binary("not_equal", "NOT_EQUAL", "compare")
less = _binary("less", "LESS", "compare")
less_equal = _binary("less_equal", "LESS_EQUAL", "compare")
greater = _binary("greater", "GREATER", "compare")
greater_equal = _binary("greater_equal", "GREATER_EQUAL", "compare")


def where(condition: Operand, a: Operand, b: Operand) -> Tensor:
    dtype = _common_type([a, b])
    arguments = _convert([a, b], dtype, condition) + _convert([condition], _BOOL, a, b)
    return expression("SELECT", arguments, dtype)


def _spreading_nans(result: Tensor, a: Operand, b: Operand) -> Tensor:
    if result.dtype.kind != "f":
        return result
    x: Any = a
    y: Any = b
    return where((x != x) | (y != y), np.nan, result)


def minimum(a: Operand, b: Operand) -> Tensor:
    return _spreading_nans(fmin(a, b), a, b)


def maximum(a: Operand, b: Operand) -> Tensor:
    return _spreading_nans(fmax(a, b), a, b)


def clip(x: Operand, low: Operand, high: Operand) -> Tensor:
    return minimum(maximum(x, low), high)


def _truncated(a: Operand, b: Operand) -> tuple[Tensor, Tensor]:
    """C's remainder, and whether its quotient is above the floor."""
    rest = fmod(a, b)
    divisor: Any = b if isinstance(b, Tensor) else np.asarray(b)
    return rest, (rest != 0) & ((rest < 0) != (divisor < 0))


def remainder(a: Operand, b: Operand) -> Tensor:
    rest, is_above = _truncated(a, b)
    return where(is_above, rest + b, rest)


def floor_divide(a: Operand, b: Operand) -> Tensor:
    rest, is_above = _truncated(a, b)
    if rest.dtype.kind != "f":
        return _apply("DIVIDE", "same", [a, b]) - is_above
    return where(isnan(rest), divide(a, b), rint(subtract(a, rest) / b) - is_above)


NUMPY_NAMES.update(clip=clip, floor_divide=floor_divide, maximum=maximum, minimum=minimum, remainder=remainder,
                   where=where)
