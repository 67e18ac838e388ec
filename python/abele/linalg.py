"""Products, factors and triangular systems. A matrix is the last two axes; the others list problems."""

from __future__ import annotations

from math import prod

import numpy as np

from ._native import c, ffi, type_of
from ._views import Shape, integers
from .arrange import broadcast_to
from .elementwise import multiply, sqrt
from .errors import ShapeError, UnsupportedError
from .tensor import NUMPY_NAMES, Operand, Tensor, cast, common_shape, promote


def matmul(a: Operand, b: Operand) -> Tensor:
    """`a @ b`, by NumPy's rules."""
    left, right = promote([a, b])
    if not left.ndim or not right.ndim:
        raise ShapeError(f"cannot multiply {left.shape} and {right.shape} as matrices; use * for a scalar")
    rows, columns = left[None] if left.ndim == 1 else left, right[:, None] if right.ndim == 1 else right
    batch = common_shape([rows.shape[:-2], columns.shape[:-2]])
    views = [broadcast_to(matrix, batch + matrix.shape[-2:])._view for matrix in (rows, columns)]
    shape = batch + left.shape[-2:-1] + (right.shape[-1:] if right.ndim > 1 else ())
    return left._make("op_matmul", type_of(left.dtype), *views).reshape(shape)


def dot(a: Operand, b: Operand) -> Tensor:
    """Sums over the last axis of `a`, and the last but one of `b` if it has two."""
    left, right = promote([a, b])
    if not left.ndim or not right.ndim:
        return multiply(left, right)
    if right.ndim <= 2:
        return matmul(left, right)
    columns = right.transpose(-2, *range(right.ndim - 2), -1)
    product = matmul(left, columns.reshape(len(columns), prod(columns.shape[1:])))
    return product.reshape(left.shape[:-1] + columns.shape[1:])


def norm(x: Tensor, ord: float | str | None = None, axis: Shape | None = None, keepdims: bool = False) -> Tensor:
    """Any norm of vectors, or Frobenius's of matrices."""
    x = x if x.dtype.kind == "f" else cast(x, float)
    rank = x.ndim if axis is None else len(integers(axis))
    if ord is None or (ord, rank) in ((2, 1), ("fro", 2)):
        return cast(sqrt(x._reduce("SQUARE_ADD", axis, keepdims, np.result_type(x.dtype, np.float32))), x.dtype)
    if rank != 1 or isinstance(ord, str):
        raise UnsupportedError(f"Abele has no norm {ord!r} over {rank} axes; over several, leave `ord` out")
    if abs(ord) == np.inf:
        return abs(x)._reduce("MAX" if ord > 0 else "MIN", axis, keepdims, x.dtype)
    if ord == 0:
        return (x != 0).sum(axis, x.dtype, keepdims=keepdims)
    return (abs(x) ** ord).sum(axis, keepdims=keepdims) ** (1 / ord)


NUMPY_NAMES.update(dot=dot, matmul=matmul, norm=norm)


def _result(like: Tensor, name: str, is_square: bool = False) -> Tensor:
    if like.ndim < 2:
        raise ShapeError(f"{name} needs a matrix, not a tensor of shape {like.shape}")
    graph, shape = like._recorder.graph, like.shape[:-1] + (like.shape[-2 if is_square else -1],)
    view = c.graph_add_variable(graph, name, type_of(like.dtype), len(shape), shape)
    c.graph_map_linearly(graph, view, ffi.NULL)
    return like._new(view)


def cholesky(a: Tensor, *, lower: bool = True) -> Tensor:
    """It has NaNs unless `a` is positive definite."""
    factor = _result(a, "cholesky")
    a._recorder.add(c.op_cholesky(factor._view, a._view, lower))
    return factor


def lu(a: Tensor) -> tuple[Tensor, Tensor]:
    """No rows are swapped, so it suits matrices such as those with a dominant diagonal."""
    lower, upper = _result(a, "lu", is_square=True), _result(a, "lu")
    a._recorder.add(c.op_lu(lower._view, upper._view, a._view))
    return lower, upper


def qr(a: Tensor) -> tuple[Tensor, Tensor]:
    """The complete factors: q is square."""
    q, r = _result(a, "qr", is_square=True), _result(a, "qr")
    a._recorder.add(c.op_qr(q._view, r._view, a._view))
    return q, r


def solve_triangular(a: Operand, b: Operand, *, lower: bool = False, unit_diagonal: bool = False) -> Tensor:
    """The x for which `a @ x` is `b`, a matrix or a vector."""
    matrix, given = promote([a, b])
    columns = given[:, None] if given.ndim == 1 else given
    x = _result(columns, "solve_triangular")
    x._recorder.add(c.op_solve_triangular(x._view, matrix._view, columns._view, [lower, unit_diagonal], True))
    return x.reshape(given.shape)
