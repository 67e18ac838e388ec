"""Joining, padding, choosing and sorting elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._native import c, constant, ffi, values
from ._views import Shape, axis_of, extents
from .errors import ArgumentError
from .tensor import NUMPY_NAMES, Operand, Tensor, as_tensor, cast, number, promote

_FAILS = {"bad": constant("OFFSET_FAILS")}


def concatenate(tensors: Sequence[Operand], axis: int = 0) -> Tensor:
    """A view, where NumPy would copy."""
    parts = promote(tensors)
    views = [part._view for part in parts]
    return parts[0]._like(c.tensor_concat(axis_of(axis, parts[0].ndim), len(views), views))


def stack(tensors: Sequence[Operand], axis: int = 0) -> Tensor:
    """A view, where NumPy would copy."""
    parts = promote(tensors)
    dim = axis_of(axis, parts[0].ndim + 1)
    return concatenate([part._like(c.tensor_expand(part._view, 1, [dim])) for part in parts], dim)


def broadcast_to(tensor: Tensor, shape: Shape) -> Tensor:
    return tensor._like(c.tensor_broadcast_to(tensor._view, len(extents(shape)), extents(shape)))


def pad(tensor: Tensor, width: ArrayLike, mode: str = "constant", value: float = 0) -> Tensor:
    """A view. `width` is as in NumPy, and `mode` is "constant", "edge" or "reflect"."""
    margins = np.broadcast_to(width, (tensor.ndim, 2)).tolist()
    if mode == "constant":
        return tensor._like(c.graph_pad(tensor._recorder.graph, tensor._view, tensor.ndim, margins,
                                        values(number(value, tensor.dtype)), constant("MARGIN_ON_EDGE")))
    if mode not in ("edge", "reflect"):
        raise ArgumentError(f"the mode {mode!r} is none of 'constant', 'edge' and 'reflect'")
    return tensor._like(c.tensor_extend(tensor._view, tensor.ndim, margins, mode == "reflect"))


def take(tensor: Tensor, indices: Operand, axis: int | None = None) -> Tensor:
    """An index that is negative or too large ends the run with an error."""
    if axis is None:
        tensor, axis = tensor.ravel(), 0
    places = as_tensor(tensor._recorder, indices)
    return tensor._make("take", tensor._view, places._view, axis_of(axis, tensor.ndim), _FAILS)


def _slicing(tensor: Tensor, size: int, axis: int) -> dict[str, Any]:
    return {"dim_count": 1, "dims": ffi.new("size_t[]", [axis_of(axis, tensor.ndim)]),
            "sizes": ffi.new("size_t[]", [size]), "rule": _FAILS}


def dynamic_slice(tensor: Tensor, start: Tensor, size: int, axis: int = 0) -> Tensor:
    """A copy of `size` entries from `start`, an integer scalar, on. It wraps round at the end."""
    slicing = _slicing(tensor, size, axis)
    return tensor._make("slice", tensor._view, start.reshape(1)._view, slicing)


def dynamic_update(tensor: Tensor, start: Tensor, window: Operand, axis: int = 0) -> None:
    """Writes `window` where `dynamic_slice` would read it."""
    source = cast(as_tensor(tensor._recorder, window), tensor.dtype)
    slicing = _slicing(tensor, source.shape[axis_of(axis, source.ndim)], axis)
    tensor._recorder.add(c.op_update(tensor._view, source._view, start.reshape(1)._view, slicing,
                                     constant("COMBINE_REPLACE")))


def top_k(tensor: Tensor, k: int, axis: int = -1, *, largest: bool = True) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest entries, the most extreme first, and their uint32 indices."""
    ranking = {"dim": axis_of(axis, tensor.ndim), "k": k, "largest": largest, "descending": largest}
    positions = ffi.new("const abele_tensor **")
    return tensor._make("top_k", tensor._view, ranking, positions), tensor._like(positions[0])


def sort(tensor: Tensor, axis: int = -1) -> Tensor:
    ranking = {"dim": axis_of(axis, tensor.ndim), "k": tensor.shape[axis]}
    return tensor._make("top_k", tensor._view, ranking, ffi.NULL)


def argsort(tensor: Tensor, axis: int = -1) -> Tensor:
    """Stable, and of type uint32."""
    return top_k(tensor, tensor.shape[axis_of(axis, tensor.ndim)], axis, largest=False)[1]


def _extreme(tensor: Tensor, axis: int | None, greatest: bool) -> Tensor:
    rows = tensor.ravel()._view if axis is None else c.tensor_move_dims(
        tensor._view, 1, [axis_of(axis, tensor.ndim)], [tensor.ndim - 1])
    return tensor._make("find_extreme", rows, greatest, ffi.NULL)


def argmax(tensor: Tensor, axis: int | None = None) -> Tensor:
    """Of type uint32. NaNs are passed over."""
    return _extreme(tensor, axis, True)


def argmin(tensor: Tensor, axis: int | None = None) -> Tensor:
    """Of type uint32. NaNs are passed over."""
    return _extreme(tensor, axis, False)


NUMPY_NAMES.update(broadcast_to=broadcast_to, concatenate=concatenate, pad=pad, sort=sort, stack=stack)
