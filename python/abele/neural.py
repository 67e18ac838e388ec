"""Layers of neural networks. Images and other fields have the axes (batch, channels, field...)."""

from __future__ import annotations

import numpy as np

from ._native import constant, ffi, type_of
from ._views import Shape, integers
from .errors import ShapeError
from .tensor import Operand, Tensor, as_tensor, cast, promote


def _each_axis(x: Tensor, name: str, given: Shape, least: int) -> tuple[int, ...]:
    rank, numbers = x.ndim - 2, integers(given)
    if rank < 0:
        raise ShapeError(f"the shape {x.shape} is not (batch, channels, field...)")
    if len(numbers) not in (1, rank) or min(numbers, default=least) < least:
        raise ShapeError(f"{name} is {given}, but must be one number or {rank}, of at least {least}")
    return numbers if len(numbers) == rank else numbers * rank


def convolve(x: Operand, weights: Operand, *, stride: Shape = 1, padding: Shape = 0, dilation: Shape = 1,
             groups: int = 1) -> Tensor:
    """`weights` is (outputs, channels / groups, taps...), and is not reversed."""
    field, taps = promote([x, weights])
    windows = [{"input": {"pad_lower": p, "pad_upper": p}, "weights": {"step": d}, "output": {"step": s}}
               for s, p, d in zip(_each_axis(field, "stride", stride, 1),
                                  _each_axis(field, "padding", padding, 0),
                                  _each_axis(field, "dilation", dilation, 1))]
    grouped = taps.reshape(groups, -1, *taps.shape[1:])
    return field._make("op_convolve", type_of(field.dtype), field._view, grouped._view, len(windows),
                       ffi.new("abele_window[]", windows))


def _pool(reduction: str, x: Tensor, size: Shape, stride: Shape | None, padding: Shape) -> Tensor:
    margins = _each_axis(x, "padding", padding, 0)
    strides = _each_axis(x, "stride", size if stride is None else stride, 1)
    windows = list(zip(_each_axis(x, "size", size, 1), strides, margins, margins))
    return x._make("op_pool", x._view, {"reduction": constant(reduction), "window_count": len(windows),
                                        "windows": ffi.new("abele_pool_window[]", windows)})


def max_pool(x: Tensor, size: Shape, *, stride: Shape | None = None, padding: Shape = 0) -> Tensor:
    """The stride is the size unless it is given."""
    return _pool("REDUCE_MAX", x, size, stride, padding)


def mean_pool(x: Tensor, size: Shape, *, stride: Shape | None = None, padding: Shape = 0) -> Tensor:
    """The stride is the size unless it is given. Padding is not counted."""
    return _pool("REDUCE_MEAN", x, size, stride, padding)


def _normalise(x: Tensor, groups: int, scale: Operand, shift: Operand, epsilon: float) -> Tensor:
    def per_channel(given: Operand) -> Tensor:
        if not isinstance(given, Tensor):
            given = np.broadcast_to(np.asarray(given, x.dtype), x.shape[1:2])
        return cast(as_tensor(x._recorder, given), x.dtype)

    statistics = x._recorder.make("op_statistics", x._view, groups, epsilon)
    return x._make("op_normalise", x._view, statistics, per_channel(scale)._view, per_channel(shift)._view)


def batch_norm(x: Tensor, scale: Operand = 1, shift: Operand = 0, *, epsilon: float = 1e-5) -> Tensor:
    """Normalises each channel by its statistics in this batch."""
    return _normalise(x, 0, scale, shift, epsilon)


def group_norm(x: Tensor, groups: int, scale: Operand = 1, shift: Operand = 0, *,
               epsilon: float = 1e-5) -> Tensor:
    """One group is a layer norm, and one for each channel is an instance norm."""
    if groups < 1:
        raise ShapeError(f"a group norm needs at least one group, not {groups}")
    return _normalise(x, groups, scale, shift, epsilon)


def swish(x: Tensor) -> Tensor:
    return x._make("op_activate", constant("SWISH"), x._view)


def softmax(x: Tensor, axis: int = -1) -> Tensor:
    return x._make("op_activate", constant("SOFTMAX"), x.swapaxes(axis, -1)._view).swapaxes(axis, -1)


def log_softmax(x: Tensor, axis: int = -1) -> Tensor:
    return x._make("op_activate", constant("LOG_SOFTMAX"), x.swapaxes(axis, -1)._view).swapaxes(axis, -1)


def logsumexp(x: Tensor, axis: Shape | None = None, *, keepdims: bool = False) -> Tensor:
    return x._reduce("LOG_ADD", axis, keepdims, x.dtype)
