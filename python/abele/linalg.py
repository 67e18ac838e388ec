"""Products, factors and triangular systems. A matrix is the last two axes; the others list problems."""

from ._native import c, ffi, type_of
from .arrange import broadcast_to
from .errors import ShapeError
from .tensor import NUMPY_NAMES, Operand, Tensor, common_shape, promote


def matmul(a: Operand, b: Operand) -> Tensor:
    """`a @ b`, by NumPy's rules."""
    left, right = promote([a, b])
    if not left.ndim or not right.ndim:
        raise ShapeError(f"cannot multiply {left.shape} and {right.shape} as matrices; use * for a scalar")
    rows, columns = left[None] if left.ndim == 1 else left, right[:, None] if right.ndim == 1 else right
    batch = common_shape([rows.shape[:-2], columns.shape[:-2]])
    views = [broadcast_to(matrix, batch + matrix.shape[-2:])._view for matrix in (rows, columns)]
    shape = batch + left.shape[-2:-1] + (right.shape[-1:] if right.ndim > 1 else ())
    return left._make("matmul", type_of(left.dtype), *views).reshape(shape)


NUMPY_NAMES["matmul"] = matmul


def _result(like: Tensor, name: str, is_square: bool = False) -> Tensor:
    if like.ndim < 2:
        raise ShapeError(f"{name} needs a matrix, not a tensor of shape {like.shape}")
    graph, shape = like._recorder.graph, like.shape[:-1] + (like.shape[-2 if is_square else -1],)
    view = c.graph_add_variable(graph, name, type_of(like.dtype), len(shape), shape)
    c.graph_map_linearly(graph, view, ffi.NULL)
    return like._like(view)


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
