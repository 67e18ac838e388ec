"""Abele, a compiler and runtime for tile-graph programs, from Python.

Record statements in a `Graph`, compile it, and run it in an `Engine`. docs/python.md is the guide.
"""

from . import _native
from .arrange import (argmax, argmin, argsort, broadcast_to, concatenate, dynamic_slice, dynamic_update, pad,
                      sort, stack, take, top_k)
from .elementwise import (absolute, add, arcsin, arctan2, bitwise_and, bitwise_or, bitwise_xor, cbrt, ceil,
                          clip, cos, divide, equal, erf, exp, exp2, expm1, floor, floor_divide, fmax, fmin,
                          fmod, gelu, greater, greater_equal, invert, isfinite, isinf, isnan, left_shift,
                          less, less_equal, log, log1p, logaddexp, logical_and, logical_not, logical_or,
                          maximum, minimum, multiply, negative, not_equal, power, relu, remainder,
                          right_shift, rint, rsqrt, sigmoid, sign, sin, sqrt, square, subtract, tan, tanh,
                          trunc, where)
from .engine import Engine
from .errors import (ArgumentError, BoundsError, CodeletError, DTypeError, Error, FileError, GraphError,
                     LimitError, OutOfMemoryError, RunError, ShapeError, StreamError, UnsupportedError)
from .executable import Endpoint, Executable, load
from .graph import Graph, Stream
from .grid import Block, Grid
from .linalg import cholesky, lu, matmul, qr, solve_triangular
from .neural import (batch_norm, convolve, group_norm, log_softmax, logsumexp, max_pool, mean_pool, softmax,
                     swish)
from .profile import Profile
from .program import Program
from .random import bernoulli, dropout, normal, uniform
from .tensor import Tensor
from .vertices import ComputeSet

__version__ = _native.text(_native.c.version())
__all__ = [
    "ArgumentError", "Block", "BoundsError", "CodeletError", "ComputeSet", "DTypeError", "Endpoint", "Engine",
    "Error", "Executable", "FileError", "Graph", "GraphError", "Grid", "LimitError", "OutOfMemoryError",
    "Profile", "Program", "RunError", "ShapeError", "Stream", "StreamError", "Tensor", "UnsupportedError",
    "absolute", "add", "arcsin", "arctan2", "argmax", "argmin", "argsort", "batch_norm", "bernoulli",
    "bitwise_and", "bitwise_or", "bitwise_xor", "broadcast_to", "cbrt", "ceil", "cholesky", "clip",
    "concatenate", "convolve", "cos", "divide", "dropout", "dynamic_slice", "dynamic_update", "equal", "erf",
    "exp", "exp2", "expm1", "floor", "floor_divide", "fmax", "fmin", "fmod", "gelu", "greater",
    "greater_equal", "group_norm", "invert", "isfinite", "isinf", "isnan", "left_shift", "less", "less_equal",
    "load", "log", "log1p", "log_softmax", "logaddexp", "logical_and", "logical_not", "logical_or",
    "logsumexp", "lu", "matmul", "max_pool", "maximum", "mean_pool", "minimum", "multiply", "negative",
    "normal", "not_equal", "pad", "power", "qr", "relu", "remainder", "right_shift", "rint", "rsqrt",
    "sigmoid", "sign", "sin", "softmax", "solve_triangular", "sort", "sqrt", "square", "stack", "subtract",
    "swish", "take", "tan", "tanh", "top_k", "trunc", "uniform", "where",
]
