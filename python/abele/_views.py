"""NumPy's ways of naming axes and elements, as calls that make C views."""

import operator
from collections.abc import Sequence
from math import prod
from typing import Any, SupportsIndex, Union

import numpy as np

from ._native import Pointer, c
from .errors import BoundsError, ShapeError

Shape = Union[SupportsIndex, Sequence[SupportsIndex]]


def integers(given: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, given if np.iterable(given) else [given]))


def extents(shape: Shape) -> tuple[int, ...]:
    result = integers(shape)
    if min(result, default=0) < 0:
        raise ShapeError(f"the shape {result} has a negative extent")
    return result


def shape_of(view: Pointer) -> tuple[int, ...]:
    return tuple(c.tensor_shape(view)[0:c.tensor_rank(view)])


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise BoundsError(f"axis {axis} is out of bounds for a tensor of {rank} dimensions")
    return axis % rank


def axes_of(axes: Shape, rank: int) -> list[int]:
    return [axis_of(axis, rank) for axis in integers(axes)]


def reshape(view: Pointer, shape: Shape) -> Pointer:
    wanted, count = list(integers(shape)), c.tensor_count(view)
    if wanted.count(-1) == 1:
        known = -prod(wanted)
        if known <= 0 or count % known:
            raise ShapeError(f"cannot reshape a tensor of {count} elements to {tuple(wanted)}")
        wanted[wanted.index(-1)] = count // known
    return c.tensor_reshape(view, len(wanted), extents(wanted))


def _slice(view: Pointer, dim: int, kept: range) -> Pointer:
    if not kept:
        return c.tensor_slice(view, dim, 0, 0)
    low, high = sorted((kept[0], kept[-1]))
    view = c.tensor_slice(view, dim, low, high + 1)
    if kept.step < 0:
        view = c.tensor_reverse(view, dim)
    return c.tensor_subsample(view, dim, abs(kept.step)) if len(kept) > 1 else view


def index(view: Pointer, key: Any) -> Pointer:
    """NumPy's basic indexing."""
    items = list(key) if isinstance(key, tuple) else [key]
    shape = shape_of(view)
    spare = len(shape) - sum(item is not None and item is not ... for item in items)
    if spare < 0:
        raise BoundsError(f"too many indices for a tensor of shape {shape}")
    if sum(item is ... for item in items) > 1:
        raise BoundsError("an index may have only one ellipsis")
    dim = axis = 0  # of the result and of the original
    for item in items:
        if item is ...:
            dim, axis = dim + spare, axis + spare
        elif item is None:
            view = c.tensor_expand(view, 1, [dim])
            dim += 1
        elif isinstance(item, slice):
            view = _slice(view, dim, range(shape[axis])[item])
            dim, axis = dim + 1, axis + 1
        elif isinstance(item, (int, np.integer)) and not isinstance(item, bool):
            if not -shape[axis] <= item < shape[axis]:
                raise BoundsError(f"index {item} is out of bounds for axis {axis} of shape {shape}")
            place = int(item) % shape[axis]
            view = c.tensor_squeeze(c.tensor_slice(view, dim, place, place + 1), 1, [dim])
            axis += 1
        else:
            raise BoundsError(f"an index is an integer, a slice, ... or None, not a {type(item).__name__}; "
                              "use abele.take for arrays of indices, and abele.where for masks")
    return view
