"""Making, joining, padding, choosing and sorting elements.

Joining and padding give copies, as in NumPy. With `copy=False` they give views, which a codelet can write.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._native import Pointer, c, constant, ffi, type_of, values
from ._views import Shape, axis_of, extents, integers
from .elementwise import where
from .errors import ArgumentError, as_abele_errors
from .tensor import NUMPY_NAMES, Operand, Tensor, as_tensor, cast, number, promote, recorder_of

_FAILS = {"bad": constant("OFFSET_FAILS")}


def full_like(like: Tensor, value: Operand, dtype: DTypeLike = None) -> Tensor:
    """It is filled at this point of the program, so afresh in each pass of a loop."""
    element_type = type_of(like.dtype if dtype is None else dtype)
    result = like._new(c.graph_add_like(like._recorder.graph, "full", element_type, 1, [like._view]))
    result[...] = value
    return result


def zeros_like(like: Tensor, dtype: DTypeLike = None) -> Tensor:
    return full_like(like, 0, dtype)


def ones_like(like: Tensor, dtype: DTypeLike = None) -> Tensor:
    return full_like(like, 1, dtype)


def _arranged(like: Tensor, view: Pointer, copy: bool) -> Tensor:
    return like._like(view).copy() if copy else like._like(view)


def concatenate(tensors: Sequence[Operand], axis: int | None = 0, *, copy: bool = True) -> Tensor:
    parts = [part.ravel() if axis is None else part for part in promote(tensors)]
    views = [part._view for part in parts]
    return _arranged(parts[0], c.tensor_concat(axis_of(axis or 0, parts[0].ndim), len(views), views), copy)


def stack(tensors: Sequence[Operand], axis: int = 0, *, copy: bool = True) -> Tensor:
    parts = promote(tensors)
    dim = axis_of(axis, parts[0].ndim + 1)
    return concatenate([part._like(c.tensor_expand(part._view, 1, [dim])) for part in parts], dim, copy=copy)


def roll(tensor: Tensor, shift: Shape, axis: Shape | None = None, *, copy: bool = True) -> Tensor:
    if axis is None:
        return roll(tensor.ravel(), shift, 0, copy=copy).reshape(tensor.shape)
    with as_abele_errors():
        shifts, axes = np.broadcast_arrays(integers(shift), integers(axis))
    view = tensor._view
    for distance, each in zip(shifts.tolist(), axes.tolist()):
        dim = axis_of(each, tensor.ndim)
        extent = tensor.shape[dim]
        cut = -distance % max(extent, 1)
        view = c.tensor_concat(dim, 2, [c.tensor_slice(view, dim, cut, extent), c.tensor_slice(view, dim, 0, cut)])
    return _arranged(tensor, view, copy)


def broadcast_to(tensor: Tensor, shape: Shape) -> Tensor:
    return tensor._like(c.tensor_broadcast_to(tensor._view, len(extents(shape)), extents(shape)))


def pad(tensor: Tensor, width: ArrayLike, mode: str = "constant", *, constant_values: float = 0,
        copy: bool = True) -> Tensor:
    """`width` is as in NumPy, and `mode` is "constant", "edge" or "reflect"."""
    with as_abele_errors():
        margins = [extents(pair) for pair in np.broadcast_to(width, (tensor.ndim, 2))]
    if mode == "constant":
        view = c.graph_pad(tensor._recorder.graph, tensor._view, tensor.ndim, margins,
                           values(number(constant_values, tensor.dtype)), constant("MARGIN_ON_EDGE"))
    elif mode in ("edge", "reflect"):
        view = c.tensor_extend(tensor._view, tensor.ndim, margins, mode == "reflect")
    else:
        raise ArgumentError(f"the mode {mode!r} is none of 'constant', 'edge' and 'reflect'")
    return _arranged(tensor, view, copy)


def along(tensor: Tensor, axis: int | None) -> tuple[Tensor, int]:
    """No axis stands for all the elements."""
    return (tensor.ravel(), 0) if axis is None else (tensor, axis_of(axis, tensor.ndim))


def take(tensor: Operand, indices: Operand, axis: int | None = None) -> Tensor:
    """An index that is out of bounds ends the run with an error."""
    recorder = recorder_of([tensor, indices])
    (source, dim), places = along(as_tensor(recorder, tensor), axis), as_tensor(recorder, indices)
    if places.dtype.kind == "i":
        places = where(places < 0, cast(places, np.int64) + source.shape[dim], places)
    return source._make("op_take", source._view, places._view, dim, _FAILS)


def _slicing(tensor: Tensor, size: int, axis: int) -> dict[str, Any]:
    return {"dim_count": 1, "dims": ffi.new("size_t[]", [axis_of(axis, tensor.ndim)]),
            "sizes": ffi.new("size_t[]", [size]), "rule": _FAILS}


def dynamic_slice(tensor: Tensor, start: Tensor, size: int, axis: int = 0) -> Tensor:
    """A copy of `size` entries from `start`, an integer scalar, on. It wraps round at the end."""
    slicing = _slicing(tensor, size, axis)
    return tensor._make("op_slice", tensor._view, start.reshape(1)._view, slicing)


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
    return tensor._make("op_top_k", tensor._view, ranking, positions), tensor._new(positions[0])


def sort(tensor: Tensor, axis: int | None = -1) -> Tensor:
    source, dim = along(tensor, axis)
    return source._make("op_top_k", source._view, {"dim": dim, "k": source.shape[dim]}, ffi.NULL)


def argsort(tensor: Tensor, axis: int | None = -1) -> Tensor:
    """It is stable."""
    source, dim = along(tensor, axis)
    return top_k(source, source.shape[dim], dim, largest=False)[1].astype(np.int64)


NUMPY_NAMES.update(argsort=argsort, broadcast_to=broadcast_to, concatenate=concatenate, full_like=full_like,
                   ones_like=ones_like, pad=pad, roll=roll, sort=sort, stack=stack, take=take, zeros_like=zeros_like)
