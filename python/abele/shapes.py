"""NumPy's shorthands for indexing, joining and multiplying. Each gives a view or a copy, as NumPy's does."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ._views import Shape, axes_of, axis_of, integers
from .arrange import broadcast_to, concatenate
from .elementwise import where
from .errors import ArgumentError, ShapeError
from .tensor import NUMPY_NAMES, Operand, Tensor, promote


def expand_dims(x: Tensor, axis: Shape) -> Tensor:
    rank = x.ndim + len(integers(axis))
    new = axes_of(axis, rank)
    return x[(*(None if d in new else slice(None) for d in range(rank)), ...)]


def flip(x: Tensor, axis: Shape | None = None) -> Tensor:
    dims = axes_of(range(x.ndim) if axis is None else axis, x.ndim)
    return x[tuple(slice(None, None, -1 if d in dims else 1) for d in range(x.ndim))]


def _at_least(rank: int, x: Tensor) -> Tensor:
    return x.reshape((1,) * (rank - x.ndim) + x.shape)


def hstack(tensors: Sequence[Operand]) -> Tensor:
    parts = [_at_least(1, part) for part in promote(tensors)]
    return concatenate(parts, min(parts[0].ndim - 1, 1))


def vstack(tensors: Sequence[Operand]) -> Tensor:
    return concatenate([_at_least(2, part) for part in promote(tensors)])


def column_stack(tensors: Sequence[Operand]) -> Tensor:
    return concatenate([part.reshape(part.size, 1) if part.ndim < 2 else part for part in promote(tensors)], 1)


def tile(x: Tensor, reps: Shape) -> Tensor:
    """Repeats the whole tensor. It has nothing to do with the tiles of a graph."""
    x = _at_least(len(integers(reps)), x)
    pairs = list(zip((1,) * (x.ndim - len(integers(reps))) + integers(reps), x.shape))
    copies = broadcast_to(expand_dims(x, range(0, 2 * x.ndim, 2)), [extent for pair in pairs for extent in pair])
    return copies.reshape([count * extent for count, extent in pairs]).copy()


def diff(x: Tensor, n: int = 1, axis: int = -1) -> Tensor:
    if n < 0:
        raise ArgumentError(f"a difference cannot have the order {n}")
    for _ in range(n):
        before = (slice(None),) * axis_of(axis, x.ndim)
        later, earlier = x[(*before, slice(1, None))], x[(*before, slice(-1))]
        x = later != earlier if x.dtype == bool else later - earlier
    return x


def outer(a: Operand, b: Operand) -> Tensor:
    left, right = promote([a, b])
    return left.ravel()[:, None] * right.ravel()


def diagonal(x: Tensor, offset: int = 0) -> Tensor:
    """Of the first two axes. The view can be written."""
    if x.ndim < 2:
        raise ShapeError(f"a tensor of shape {x.shape} has no diagonal")
    corner = x[max(-offset, 0):, max(offset, 0):]
    n = min(corner.shape[:2])
    return corner[:n, :n].reshape(n * n, *x.shape[2:])[::n + 1].transpose(*range(1, x.ndim - 1), 0)


def trace(x: Tensor, offset: int = 0) -> Tensor:
    return diagonal(x, offset).sum(-1)


def diag(x: Tensor, k: int = 0) -> Tensor:
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ShapeError(f"diag needs a vector or a matrix, not a tensor of shape {x.shape}")
    row = concatenate([np.zeros(max(k, 0), x.dtype), x, np.zeros(max(-k, 0), x.dtype)])
    return where(np.eye(len(row), k=k, dtype=bool), row, np.zeros(1, x.dtype))


NUMPY_NAMES.update(column_stack=column_stack, diag=diag, diagonal=diagonal, diff=diff, expand_dims=expand_dims,
                   flip=flip, hstack=hstack, outer=outer, tile=tile, trace=trace, vstack=vstack)
