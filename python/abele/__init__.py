"""Abele, a compiler and runtime for tile-graph programs, from Python.

Record statements in a `Graph`, compile it, and run it in an `Engine`. docs/python.md is the guide.
"""

from . import _native, linalg
from .arrange import (argsort, broadcast_to, concatenate, dynamic_slice, dynamic_update, full_like, ones_like, pad,
                      roll, sort, stack, take, top_k, zeros_like)
from .control import Switch
from .elementwise import (absolute, add, arcsin, arctan2, bitwise_and, bitwise_or, bitwise_xor, cbrt, ceil, clip,
                          cos, divide, equal, erf, exp, exp2, expm1, floor, floor_divide, fmax, fmin, fmod, gelu,
                          greater, greater_equal, invert, isfinite, isinf, isnan, left_shift, less, less_equal,
                          log, log1p, logaddexp, logical_and, logical_not, logical_or, maximum, minimum, multiply,
                          negative, not_equal, power, relu, remainder, right_shift, rint, round, rsqrt, sigmoid,
                          sign, sin, sqrt, square, subtract, tan, tanh, trunc, where)
from .engine import Engine
from .errors import (ArgumentError, BoundsError, CodeletError, DTypeError, Error, FileError, GraphError,
                     LimitError, OutOfMemoryError, RunError, ShapeError, StreamError, UnsupportedError)
from .executable import Endpoint, Executable, Signature, load
from .graph import Graph
from .grid import Block, Grid
from .host import RemoteBuffer, Stream
from .linalg import cholesky, dot, lu, matmul, norm, qr, solve_triangular
from .neural import batch_norm, convolve, group_norm, log_softmax, logsumexp, max_pool, mean_pool, softmax, swish
from .profile import Profile
from .program import Program
from .random import bernoulli, dropout, normal, uniform
from .shapes import column_stack, diag, diagonal, diff, expand_dims, flip, hstack, outer, tile, trace, vstack
from .statistics import argmax, argmin, cumprod, cumsum, std, var
from .tensor import Tensor
from .vertices import ComputeSet

__version__ = _native.text(_native.c.version())
__all__ = [
    "ArgumentError", "Block", "BoundsError", "CodeletError", "ComputeSet", "DTypeError", "Endpoint", "Engine",
    "Error", "Executable", "FileError", "Graph", "GraphError", "Grid", "LimitError", "OutOfMemoryError", "Profile",
    "Program", "RemoteBuffer", "RunError", "ShapeError", "Signature", "Stream", "StreamError", "Switch", "Tensor",
    "UnsupportedError", "absolute", "add", "arcsin", "arctan2", "argmax", "argmin", "argsort", "batch_norm",
    "bernoulli", "bitwise_and", "bitwise_or", "bitwise_xor", "broadcast_to", "cbrt", "ceil", "cholesky", "clip",
    "column_stack", "concatenate", "convolve", "cos", "cumprod", "cumsum", "diag", "diagonal", "diff", "divide",
    "dot", "dropout", "dynamic_slice", "dynamic_update", "equal", "erf", "exp", "exp2", "expand_dims", "expm1",
    "flip", "floor", "floor_divide", "fmax", "fmin", "fmod", "full_like", "gelu", "greater", "greater_equal",
    "group_norm", "hstack", "invert", "isfinite", "isinf", "isnan", "left_shift", "less", "less_equal", "linalg",
    "load", "log", "log1p", "log_softmax", "logaddexp", "logical_and", "logical_not", "logical_or", "logsumexp",
    "lu", "matmul", "max_pool", "maximum", "mean_pool", "minimum", "multiply", "negative", "norm", "normal",
    "not_equal", "ones_like", "outer", "pad", "power", "qr", "relu", "remainder", "right_shift", "rint", "roll",
    "round", "rsqrt", "sigmoid", "sign", "sin", "softmax", "solve_triangular", "sort", "sqrt", "square", "stack",
    "std", "subtract", "swish", "take", "tan", "tanh", "tile", "top_k", "trace", "trunc", "uniform", "var",
    "vstack", "where", "zeros_like",
]
