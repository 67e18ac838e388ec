"""NumPy's ways of naming axes and elements, as calls that make C views.

NumPy itself checks an index or a shape and says what shape comes of it, given an array that takes no memory.
"""

import operator
import reprlib
from collections.abc import Sequence
from typing import Any, SupportsIndex, Union

import numpy as np

from ._native import Array, Pointer, c
from .errors import BoundsError, ShapeError, as_abele_errors

Shape = Union[SupportsIndex, Sequence[SupportsIndex]]


def integers(given: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, given if np.iterable(given) else [given]))


def extents(shape: Shape) -> tuple[int, ...]:
    try:
        result = integers(shape)
    except TypeError:
        raise TypeError(f"a shape or a count is made of integers, not {reprlib.repr(shape)}") from None
    if min(result, default=0) < 0:
        raise ShapeError(f"the shape {result} has a negative extent")
    return result


def shape_of(view: Pointer) -> tuple[int, ...]:
    return tuple(c.tensor_shape(view)[0:c.tensor_rank(view)])


def _stand_in(view: Pointer) -> Array:
    return np.broadcast_to(False, shape_of(view))


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise BoundsError(f"axis {axis} is out of bounds for a tensor of {rank} dimensions")
    return axis % rank


def axes_of(axes: Shape, rank: int) -> list[int]:
    dims = [axis_of(axis, rank) for axis in integers(axes)]
    if len(set(dims)) < len(dims):
        raise ShapeError(f"the axes {axes} name one twice")
    return dims


def reshape(view: Pointer, shape: Shape) -> Pointer:
    with as_abele_errors():
        result = _stand_in(view).reshape(shape).shape
    return c.tensor_reshape(view, len(result), result)


def _keep(view: Pointer, dim: int, kept: range) -> Pointer:
    if not kept:
        return c.tensor_slice(view, dim, 0, 0)
    low, high = sorted((kept[0], kept[-1]))
    view = c.tensor_slice(view, dim, low, high + 1)
    if kept.step < 0:
        view = c.tensor_reverse(view, dim)
    return c.tensor_subsample(view, dim, abs(kept.step)) if len(kept) > 1 else view


def index(view: Pointer, key: Any) -> tuple[Pointer, bool]:
    """NumPy's basic indexing, and whether that gives a number rather than an array."""
    items = [item for item in (key if isinstance(key, tuple) else [key]) if item is not None]
    for item in items:
        if isinstance(item, bool) or not (item is ... or isinstance(item, (slice, int, np.integer))):
            raise BoundsError(f"an index is an integer, a slice, ... or None, not a {type(item).__name__}; "
                              "use abele.take for arrays of indices, abele.where for masks, and abele.dynamic_slice "
                              "or abele.dynamic_update for a place that is computed")
    whole = _stand_in(view)
    with as_abele_errors():
        result = whole[key]
    dim = 0
    for item in items:
        if item is not ...:
            view = _keep(view, dim, range(whole.shape[dim])[item if isinstance(item, slice)
                                                            else slice(item, int(item) + 1 or None)])
        dim += whole.ndim - len(items) + 1 if item is ... else 1
    return c.tensor_reshape(view, result.ndim, result.shape), not isinstance(result, np.ndarray)
