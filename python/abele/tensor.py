"""Tensors: views of a graph's variables, and element-wise expressions over them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any, NamedTuple, NoReturn, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _views
from ._native import Array, DType, Pointer, c, constant, dtype_of, ffi, lib, type_of, values
from ._views import Shape
from .errors import ArgumentError, DTypeError, GraphError, ShapeError
from .program import Program, Recorder

Operand = Union["Tensor", ArrayLike]

# Python's stack is the limit: a deeper expression is computed in stages.
_DEEPEST = 64

# What NumPy's functions of these names do when given a tensor. The modules that define them fill it.
NUMPY_NAMES: dict[str, Callable[..., Tensor]] = {}


class Formula(NamedTuple):
    operation: str  # a ufunc's name, or in capitals an abele_operation's
    arguments: Sequence[Union[Tensor, Array]]  # an array is one number
    moment: Program
    graph: Pointer
    depth: int


def _operator(name: str, reflected: bool = False) -> Callable[[Tensor, Operand], Tensor]:
    return lambda a, b: NUMPY_NAMES[name](b, a) if reflected else NUMPY_NAMES[name](a, b)


def _method(name: str) -> Callable[..., Tensor]:
    return lambda *arguments, **options: NUMPY_NAMES[name](*arguments, **options)


def _in_place(name: str) -> Callable[[Tensor, Operand], Tensor]:
    def update(a: Tensor, b: Operand) -> Tensor:
        return _store(name, NUMPY_NAMES[name](a, b), a)
    return update


def _store(name: str, result: Tensor, out: Tensor) -> Tensor:
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise DTypeError(f"cannot {name} in place: the result is {result.dtype}, the tensor {out.dtype}")
    out._assign(result)
    out._element = None
    return out


def _no_value(tensor: Tensor) -> NoReturn:
    raise TypeError(f"{tensor!r} has no value until an engine runs: compute with NumPy's functions rather than "
                    "Python's, and get values out with Graph.output and Engine.read, or Graph.print")


class Tensor:
    """An array in a graph, which has values only while an engine runs. Use it as you would NumPy's.

    Indexing and reshaping give views. Arithmetic gives an expression, which gets storage only if it needs it,
    so `y[...] = 2 * x + y` is one pass over memory.
    """

    shape: tuple[int, ...]
    dtype: DType

    _formula: Formula | None = None
    _element: Pointer = None  # the view that it is a copy of, if it is one element that was indexed
    _last_use = -1  # by the recorder's clock

    def __init__(self, recorder: Recorder, view: Pointer, branches: tuple[Program, ...] | None = None) -> None:
        """`branches` are those in which it was computed; a variable has None."""
        self._recorder, self._stored, self._branches = recorder, view, branches
        self.shape, self.dtype = _views.shape_of(view), dtype_of(c.tensor_type(view))

    def _use(self) -> None:
        self._last_use = self._recorder.clock
        if self._branches and self._recorder.branches[:len(self._branches)] != self._branches:
            raise GraphError(f"{self} was computed inside a branch, so has no value outside it; make a tensor `y` "
                             "before the branch, and write `y[...] = value` inside")

    def _storage(self) -> Pointer:
        if self._stored is None and self._formula:
            nodes: dict[int, Any] = {}
            moment, graph = self._formula.moment, self._formula.graph
            self._stored = self._recorder.make("op_map", self._node(moment, nodes), moment=moment, graph=graph)
        return self._stored

    @property
    def _view(self) -> Pointer:
        self._use()
        return self._storage()

    @property
    def _place(self) -> Pointer:
        """For connecting, mapping and receiving, where `x[0]` means that element of `x`."""
        return self._element or self._view

    def _node(self, moment: Program, nodes: dict[int, Any]) -> Pointer:
        """Its abele_expr, for a step in `moment`. `nodes` holds the memory."""
        if id(self) in nodes:
            return nodes[id(self)]
        formula = self._formula
        if self._stored is not None or not formula or formula.moment is not moment:
            node = ffi.new("abele_expr *", {"operation": constant("OP_TENSOR"), "tensor": self._storage()})
            return nodes.setdefault(id(self), node)
        arguments = [a._node(moment, nodes) if isinstance(a, Tensor) else _number_node(a, nodes)
                     for a in formula.arguments]
        if formula.operation.isupper():
            node = ffi.new("abele_expr *", {"operation": constant("OP_" + formula.operation),
                                            "arguments": arguments, "type": type_of(self.dtype)})
        else:
            types = [type_of(a.dtype) for a in formula.arguments]
            node = ffi.gc(c.numpy_apply(formula.operation, len(arguments), arguments, types), lib.abele_free)
        return nodes.setdefault(id(self), node)

    def _like(self, view: Pointer) -> Tensor:
        """Another view of its storage."""
        return Tensor(self._recorder, view, self._branches)

    def _new(self, view: Pointer) -> Tensor:
        """Storage that is computed here."""
        return Tensor(self._recorder, view, self._recorder.branches)

    def _make(self, name: str, *arguments: Any) -> Tensor:
        return self._new(self._recorder.make(name, *arguments))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self.dtype})"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor of no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise TypeError("a tensor has no value yet: use Graph.if_, Graph.while_ or abele.where")

    __float__ = __int__ = item = tolist = _no_value

    def __format__(self, spec: str) -> str:
        return _no_value(self) if spec else repr(self)

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("a tensor has no values yet: join tensors with numpy.stack, and get values out with "
                        "Graph.output and Engine.read")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Operand, **options: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        outs = options.pop("out", ())
        if any(hasattr(a, "__array_ufunc__") and not isinstance(a, (Tensor, np.ndarray)) for a in (*inputs, *outs)):
            return NotImplemented
        if name not in NUMPY_NAMES:
            raise TypeError(f"numpy.{name} does not take tensors; help(abele) lists the functions that do")
        if options:
            raise TypeError(f"with tensors, numpy.{name} takes no `{min(options)}`; use astype or abele.where")
        if outs and not isinstance(outs[0], Tensor):
            raise TypeError(f"cannot {name} a tensor into a NumPy array; make the array with Graph.variable, "
                            "or with numpy.zeros_like of a tensor")
        result = NUMPY_NAMES[name](*inputs)
        return _store(name, result, outs[0]) if outs else result

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        name = function.__name__
        if name not in NUMPY_NAMES or function is not getattr(np, name, getattr(np.linalg, name, None)):
            if not all(issubclass(kind, (Tensor, np.ndarray)) for kind in types):
                return NotImplemented
            instead = (f"use abele.{name}" if name in sys.modules[__package__].__all__
                       else "help(abele) lists the functions that do")
            raise TypeError(f"{function.__module__}.{name} does not take tensors; {instead}")
        return NUMPY_NAMES[name](*arguments, **options)

    # ---- Views ----

    def __getitem__(self, key: Any) -> Tensor:
        """A view, except that one element is a copy, as in NumPy."""
        view, is_element = _views.index(self._view, key)
        if not is_element:
            return self._like(view)
        result = self._like(view).copy()
        result._element = view
        return result

    def reshape(self, shape: Shape, *more: int) -> Tensor:
        """A view, since no shape needs a copy."""
        return self._like(_views.reshape(self._view, _views.integers(shape) + more))

    def ravel(self) -> Tensor:
        return self.reshape(self.size)

    def flatten(self) -> Tensor:
        return self.copy().ravel()

    def transpose(self, axes: Shape | None = None, *more: int) -> Tensor:
        order = _views.axes_of(range(self.ndim)[::-1] if axes is None else _views.integers(axes) + more,
                               self.ndim)
        return self._like(c.tensor_permute(self._view, len(order), order))

    @property
    def T(self) -> Tensor:
        return self.transpose()

    def swapaxes(self, first: int, second: int) -> Tensor:
        order, (a, b) = list(range(self.ndim)), (_views.axis_of(axis, self.ndim) for axis in (first, second))
        order[a], order[b] = b, a
        return self.transpose(order)

    def squeeze(self, axis: Shape | None = None) -> Tensor:
        ones = [d for d, extent in enumerate(self.shape) if extent == 1]
        dims = ones if axis is None else _views.axes_of(axis, self.ndim)
        return self._like(c.tensor_squeeze(self._view, len(dims), dims))

    def view(self, dtype: DTypeLike) -> Tensor:
        """The same bits as another type of the same size."""
        return self._like(c.tensor_reinterpret(self._view, type_of(dtype)))

    # ---- Values ----

    def __setitem__(self, key: Any, value: Operand) -> None:
        """Records an assignment. Everything is read before anything is written."""
        if self._element:
            raise ArgumentError("`x[i]` is a copy of one element; assign to `x[i]`, or take the view `x[i, ...]`, "
                                "or `x[i].copy()` for a tensor of its own")
        self._like(_views.index(self._view, key)[0])._assign(value)

    def _assign(self, value: Operand) -> None:
        to, recorder = self._view, self._recorder
        if is_number(value):
            recorder.add(c.op_fill(to, values(number(value, self.dtype))))
            return
        source = cast(as_tensor(recorder, value), self.dtype)
        while source.ndim > self.ndim and source.shape[0] == 1:
            source = source[0, ...]
        source._use()
        if source._stored is None or source.shape != self.shape:
            nodes: dict[int, Any] = {}
            recorder.add(c.op_assign(to, source._node(recorder.moment(), nodes)))
        elif not c.tensor_equal(source._view, to):  # `x[1:] += 1` ends with such a copy
            recorder.add(c.program_copy(source._view, to))

    def fill(self, value: Operand) -> None:
        self[...] = value

    def astype(self, dtype: DTypeLike) -> Tensor:
        type_of(dtype)
        return expression("CAST", [self], np.dtype(dtype))

    def copy(self) -> Tensor:
        """The values that the tensor has at this point of the program."""
        return self.astype(self.dtype)

    def _reduce(self, reduction: str, axis: Shape | None, keepdims: bool, dtype: DTypeLike) -> Tensor:
        dims = _views.axes_of(range(self.ndim) if axis is None else axis, self.ndim)
        source = self if self.dtype.kind == np.dtype(dtype).kind == "f" else cast(self, dtype)
        how = {"reduction": constant("REDUCE_" + reduction), "dim_count": len(dims),
               "dims": ffi.new("size_t[]", dims)}
        result = self._make("numpy_reduce", type_of(dtype), source._view, how)
        kept = [1 if d in dims else extent for d, extent in enumerate(self.shape)]
        return result.reshape(kept) if keepdims else result

    def sum(self, axis: Shape | None = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> Tensor:
        return self._reduce("ADD", axis, keepdims, np.ones(1, self.dtype).sum(dtype=dtype).dtype)

    def prod(self, axis: Shape | None = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> Tensor:
        return self._reduce("MULTIPLY", axis, keepdims, np.ones(1, self.dtype).prod(dtype=dtype).dtype)

    def mean(self, axis: Shape | None = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> Tensor:
        return self._reduce("MEAN", axis, keepdims, np.ones(1, self.dtype).mean(dtype=dtype).dtype)

    def min(self, axis: Shape | None = None, *, keepdims: bool = False) -> Tensor:
        return self._reduce("MIN", axis, keepdims, self.dtype)

    def max(self, axis: Shape | None = None, *, keepdims: bool = False) -> Tensor:
        return self._reduce("MAX", axis, keepdims, self.dtype)

    def all(self, axis: Shape | None = None, *, keepdims: bool = False) -> Tensor:
        return self._reduce("AND", axis, keepdims, bool)

    def any(self, axis: Shape | None = None, *, keepdims: bool = False) -> Tensor:
        return self._reduce("OR", axis, keepdims, bool)

    # The package's functions of these names.
    argmax, argmin, argsort, take = _method("argmax"), _method("argmin"), _method("argsort"), _method("take")
    cumprod, cumsum, std, var = _method("cumprod"), _method("cumsum"), _method("std"), _method("var")
    clip, dot, diagonal, trace = _method("clip"), _method("dot"), _method("diagonal"), _method("trace")
    round = __round__ = _method("round")

    # ---- Arithmetic ----

    def __pos__(self) -> Tensor:
        return self.copy()

    def __neg__(self) -> Tensor:
        return NUMPY_NAMES["negative"](self)

    def __abs__(self) -> Tensor:
        return NUMPY_NAMES["absolute"](self)

    def __invert__(self) -> Tensor:
        return NUMPY_NAMES["invert"](self)

    def __eq__(self, other: Operand) -> Tensor:  # type: ignore[override]
        return NUMPY_NAMES["equal"](self, other)

    def __ne__(self, other: Operand) -> Tensor:  # type: ignore[override]
        return NUMPY_NAMES["not_equal"](self, other)

    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _operator("floor_divide", True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", True)
    __and__, __rand__ = _operator("bitwise_and"), _operator("bitwise_and", True)
    __or__, __ror__ = _operator("bitwise_or"), _operator("bitwise_or", True)
    __xor__, __rxor__ = _operator("bitwise_xor"), _operator("bitwise_xor", True)
    __lshift__, __rlshift__ = _operator("left_shift"), _operator("left_shift", True)
    __rshift__, __rrshift__ = _operator("right_shift"), _operator("right_shift", True)
    __iadd__, __isub__, __imul__ = _in_place("add"), _in_place("subtract"), _in_place("multiply")
    __itruediv__, __ipow__, __imatmul__ = _in_place("divide"), _in_place("power"), _in_place("matmul")
    __iand__, __ior__, __ixor__ = _in_place("bitwise_and"), _in_place("bitwise_or"), _in_place("bitwise_xor")
    __ilshift__, __irshift__ = _in_place("left_shift"), _in_place("right_shift")
    __ifloordiv__, __imod__ = _in_place("floor_divide"), _in_place("remainder")


for _name in "all any copy max mean min prod ravel reshape squeeze sum swapaxes transpose".split():
    NUMPY_NAMES[_name] = getattr(Tensor, _name)
NUMPY_NAMES.update(amin=Tensor.min, amax=Tensor.max)


def _number_node(value: Array, nodes: dict[int, Any]) -> Pointer:
    fields = {"operation": constant("OP_NUMBER"), "number": values(value), "type": type_of(value.dtype)}
    return nodes.setdefault(id(value), (ffi.new("abele_expr *", fields), fields))[0]


def _tensors_in(operand: object) -> list[Tensor]:
    if isinstance(operand, (list, tuple)):
        return [tensor for item in operand if isinstance(item, (Tensor, list, tuple)) for tensor in _tensors_in(item)]
    return [operand] if isinstance(operand, Tensor) else []


def is_number(operand: Any) -> bool:
    return not isinstance(operand, (Tensor, list, tuple)) and np.ndim(operand) == 0


def number(value: Any, dtype: DType) -> Array:
    if isinstance(value, (int, np.integer)) and dtype.kind in "iu":
        if not np.iinfo(dtype).min <= int(value) <= np.iinfo(dtype).max:
            raise DTypeError(f"{value} is out of the range of {dtype}; widen the tensor with astype")
    elif np.asarray(value).dtype.kind not in "biuf":
        raise DTypeError(f"{value!r} is not a real number")
    return np.array(value, dtype)


def recorder_of(operands: Sequence[object]) -> Recorder:
    recorders = {tensor._recorder for tensor in _tensors_in(tuple(operands))}
    if len(recorders) != 1:
        raise ArgumentError("the tensors belong to different graphs" if recorders
                            else "at least one operand must be a tensor; make one with Graph.constant")
    return recorders.pop()


def as_tensor(recorder: Recorder, operand: Operand, name: str = "constant") -> Tensor:
    """An array becomes a constant, and a list with tensors in it is stacked."""
    if isinstance(operand, (list, tuple)) and _tensors_in(operand):
        operand = NUMPY_NAMES["stack"](operand)
    if isinstance(operand, Tensor):
        if operand._recorder is not recorder:
            raise ArgumentError(f"{operand} belongs to another graph")
        return operand
    given, shape = values(operand), np.shape(operand)
    view = c.graph_add_constant(recorder.graph, name, given["type"], len(shape), shape, given)
    c.graph_map_linearly(recorder.graph, view, ffi.NULL)
    return Tensor(recorder, view)


def cast(tensor: Tensor, dtype: DTypeLike) -> Tensor:
    return tensor if tensor.dtype == np.dtype(dtype) else tensor.astype(dtype)


def promote(operands: Sequence[Operand]) -> list[Tensor]:
    """The operands as tensors of their common type."""
    recorder = recorder_of(operands)
    tensors = [as_tensor(recorder, operand) for operand in operands]
    dtype = np.result_type(*(tensor.dtype for tensor in tensors))
    return [cast(tensor, dtype) for tensor in tensors]


def common_shape(shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return tuple(np.broadcast_shapes(*shapes))
    except ValueError:
        raise ShapeError(f"the shapes {', '.join(map(str, shapes))} cannot be broadcast together") from None


def expression(operation: str, arguments: Sequence[Union[Tensor, Array]], dtype: DType) -> Tensor:
    """A formula that gives `dtype`."""
    tensors = [a for a in arguments if isinstance(a, Tensor)]
    recorder = recorder_of(tensors)
    for tensor in tensors:
        tensor._use()
    depth = 1 + max((t._formula.depth for t in tensors if t._formula and t._stored is None), default=0)
    result = Tensor.__new__(Tensor)
    result.shape, result.dtype = common_shape([t.shape for t in tensors]), dtype
    result._recorder, result._stored, result._branches = recorder, None, recorder.branches
    result._formula = Formula(operation, arguments, recorder.moment(), recorder.graph, depth)
    if depth >= _DEEPEST:
        result._storage()
    return result
