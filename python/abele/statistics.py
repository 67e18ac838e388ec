"""Spreads, running totals and the places of extremes. Sums, means and extremes are methods of `Tensor`."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from ._native import constant
from ._views import Shape
from .arrange import along
from .elementwise import sqrt
from .tensor import NUMPY_NAMES, Tensor, cast


def _variance(x: Tensor, axis: Shape | None, ddof: float, keepdims: bool) -> Tensor:
    x = cast(x, np.float32) if x.dtype == np.float16 else x
    deviations = x - x.mean(axis, keepdims=True)
    total = deviations._reduce("SQUARE_ADD", axis, keepdims, deviations.dtype)
    return total / float(max(x.size // max(total.size, 1) - ddof, 0))


def var(x: Tensor, axis: Shape | None = None, *, ddof: float = 0, keepdims: bool = False) -> Tensor:
    return cast(_variance(x, axis, ddof, keepdims), np.ones(1, x.dtype).var().dtype)


def std(x: Tensor, axis: Shape | None = None, *, ddof: float = 0, keepdims: bool = False) -> Tensor:
    return cast(sqrt(_variance(x, axis, ddof, keepdims)), np.ones(1, x.dtype).std().dtype)


def _accumulate(operation: str, x: Tensor, axis: int | None, dtype: DTypeLike) -> Tensor:
    source, dim = along(cast(x, np.ones(1, x.dtype).cumsum(dtype=dtype).dtype), axis)
    return source._make("numpy_accumulate", source._view, dim, constant(operation))


def cumsum(x: Tensor, axis: int | None = None, dtype: DTypeLike = None) -> Tensor:
    return _accumulate("OP_ADD", x, axis, dtype)


def cumprod(x: Tensor, axis: int | None = None, dtype: DTypeLike = None) -> Tensor:
    return _accumulate("OP_MULTIPLY", x, axis, dtype)


def _extreme(x: Tensor, axis: int | None, greatest: bool) -> Tensor:
    source, dim = along(x, axis)
    return source._make("numpy_find_extreme", source._view, dim, greatest)


def argmax(x: Tensor, axis: int | None = None) -> Tensor:
    return _extreme(x, axis, True)


def argmin(x: Tensor, axis: int | None = None) -> Tensor:
    return _extreme(x, axis, False)


NUMPY_NAMES.update(argmax=argmax, argmin=argmin, cumprod=cumprod, cumsum=cumsum, std=std, var=var)
