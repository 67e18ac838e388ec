"""Random tensors, with the shape and type of `like`. They are new each time; see `Graph.seed`."""

from __future__ import annotations

from ._native import constant, ffi, type_of
from .errors import ArgumentError
from .tensor import Tensor


def _draw(like: Tensor, kind: str, **parameters: float) -> Tensor:
    return like._make("op_random", type_of(like.dtype), like._view, {"kind": constant(kind), **parameters},
                      ffi.NULL)


def uniform(like: Tensor, low: float = 0, high: float = 1) -> Tensor:
    """Both ends are included."""
    return _draw(like, "UNIFORM", low=low, high=high)


def normal(like: Tensor, mean: float = 0, deviation: float = 1) -> Tensor:
    return _draw(like, "NORMAL", mean=mean, deviation=deviation)


def bernoulli(like: Tensor, probability: float = 0.5) -> Tensor:
    return _draw(like, "BERNOULLI", probability=probability)


def dropout(x: Tensor, rate: float) -> Tensor:
    """Zeroes each element with probability `rate`, and scales the others to keep the mean."""
    if not 0 <= rate < 1:
        raise ArgumentError(f"the rate of a dropout must be at least 0 and below 1, not {rate}")
    return x._make("op_dropout", x._view, x._view, 1 - rate, 1 / (1 - rate), ffi.NULL)
