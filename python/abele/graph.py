"""Graphs: variables on tiles, and the statements that work on them."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._native import FilePath, Options, Pointer, c, constant, ffi, lib, settings, type_of, values
from ._views import Shape, extents
from .errors import ArgumentError, GraphError, ShapeError
from .executable import Executable
from .grid import Grid
from .program import Program, Recorder
from .tensor import Operand, Tensor, as_tensor
from .vertices import ComputeSet


class Stream(NamedTuple):
    """Made by `Graph.stream_in` or `Graph.stream_out`. Calling it records a transfer."""

    name: str
    transfer: Callable[[Tensor], None]

    def __call__(self, tensor: Tensor) -> None:
        self.transfer(tensor)


class Graph:
    """Records assignments, operators and control flow, in the order in which Python meets them.

    `target` is "ipu1", "ipu2", "bow", "ipu21", "cpu" or a product's name. The replicas share `ipus`, which is
    one each unless it is given.
    """

    def __init__(self, target: str = "ipu2", *, ipus: int | None = None, replicas: int = 1,
                 tiles_per_ipu: int | None = None) -> None:
        with ffi.gc(c.target_create(target, replicas if ipus is None else ipus),
                    lib.abele_target_destroy) as machine:
            if tiles_per_ipu is not None:
                c.target_set(machine, constant("TARGET_TILES_PER_IPU"), tiles_per_ipu)
            self._recorder = Recorder(c.graph_create_replicated(machine, replicas))
        self._graph = self._recorder.graph
        self._last_if: Program | None = None

    @property
    def tiles(self) -> int:
        """Of one replica."""
        return int(c.target_get(c.graph_target(self._graph), constant("TARGET_TILES")))

    # ---- Tensors ----

    def variable(self, name: str, shape: Shape = (), dtype: DTypeLike = np.float32, *,
                 initial: ArrayLike | None = None) -> Tensor:
        """Spread evenly over the tiles. It holds `initial`, or zeros, when the engine is made."""
        dims = extents(shape)
        view = c.graph_add_variable(self._graph, name, type_of(dtype), len(dims), dims)
        c.graph_map_linearly(self._graph, view, ffi.NULL)
        if initial is not None:
            every = initial if np.ndim(initial) == 0 else np.broadcast_to(initial, dims)
            c.graph_set_initial(self._graph, view, values(every, dtype))
        return Tensor(self._recorder, view)

    def constant(self, array: ArrayLike, dtype: DTypeLike = None, *, name: str = "constant") -> Tensor:
        return as_tensor(self._recorder, np.asarray(array, dtype), name)

    def replica_index(self) -> Tensor:
        """A uint32 scalar that holds each replica's number."""
        view = c.graph_add_replica_index(self._graph, "replica")
        c.graph_map(self._graph, view, 0)
        return Tensor(self._recorder, view)

    def map(self, tensor: Tensor, tile: int) -> None:
        """Moves the elements beneath `tensor` to a tile."""
        c.graph_map(self._graph, tensor._view, tile)

    def grid(self, name: str, shape: Shape, dtype: DTypeLike = np.float32, *, halo: int = 1,
             corners: bool = False, periodic: Union[bool, Sequence[bool]] = False, outside: float = 0,
             blocks: Shape = 0) -> Grid:
        """`outside` is the value beyond an edge that is not periodic. `blocks` counts along each axis."""
        dims = extents(shape)
        if not 1 <= len(dims) <= len(ffi.new("abele_grid_layout *").shape):
            raise ShapeError(f"a grid has 1 to 3 dimensions, so the shape {dims} will not do")
        return Grid(self._recorder, name, type_of(dtype), {
            "rank": len(dims), "shape": dims, "halo": halo, "corners": corners, "outside": values(outside),
            "periodic": np.broadcast_to(periodic, len(dims)).tolist(),
            "blocks": np.broadcast_to(extents(blocks), len(dims)).tolist()})

    # ---- The host ----

    def input(self, name: str, shape: Union[Shape, Tensor] = (), dtype: DTypeLike = np.float32) -> Tensor:
        """A new variable for `Engine.write`. Given a tensor in place of a shape, it names that."""
        tensor = shape if isinstance(shape, Tensor) else self.variable(name, shape, dtype)
        c.graph_add_host_write(self._graph, name, tensor._view)
        return tensor

    def output(self, name: str, tensor: Operand) -> None:
        """Names a tensor for `Engine.read`."""
        c.graph_add_host_read(self._graph, name, as_tensor(self._recorder, tensor)._view)

    def _stream(self, name: str, kind: str, shape: Shape, dtype: DTypeLike) -> Pointer:
        count = int(np.prod(extents(shape)))
        return c.graph_add_stream(self._graph, name, constant("STREAM_" + kind), type_of(dtype), count)

    def stream_in(self, name: str, shape: Shape = (), dtype: DTypeLike = np.float32, *,
                  broadcast: bool = False) -> Stream:
        """`stream(tensor)` receives into the tensor. With `broadcast`, all replicas get the same."""
        stream, recorder = self._stream(name, "BROADCAST" if broadcast else "IN", shape, dtype), self._recorder
        return Stream(name, lambda tensor: recorder.add(c.program_receive(stream, tensor._view)))

    def stream_out(self, name: str, shape: Shape = (), dtype: DTypeLike = np.float32) -> Stream:
        """`stream(tensor)` sends the tensor."""
        stream, recorder = self._stream(name, "OUT", shape, dtype), self._recorder
        return Stream(name, lambda tensor: recorder.add(c.program_send(tensor._view, stream)))

    # ---- Codelets ----

    def add_codelets(self, source: str, *, language: str = "c", flags: str = "") -> None:
        """Compiles text in "c" or "c++". `flags` are popc's."""
        if language not in ("c", "c++"):
            raise ArgumentError(f"the language {language!r} is neither 'c' nor 'c++'")
        c.graph_add_codelet_text(self._graph, flags, "codelet.c" if language == "c" else "codelet.cpp", source)

    def add_codelet_files(self, *paths: FilePath, flags: str = "") -> None:
        """Compiles .c and .cpp files, and reads .gp files."""
        strings = [ffi.new("char[]", os.fsencode(path)) for path in paths]
        c.graph_add_codelets(self._graph, flags, len(strings), strings)

    def compute_set(self, name: str) -> ComputeSet:
        return ComputeSet(self._recorder, name)

    # ---- Statements ----

    def execute(self, work: Union[ComputeSet, Program]) -> None:
        """Runs a compute set, or calls a program, here."""
        self._recorder.add(work if isinstance(work, Program) else c.program_execute(work._set))

    def seed(self, seed: int) -> None:
        """Restarts the random numbers from a seed of 64 bits."""
        words = self.constant(divmod(seed, 1 << 32), np.uint32, name="seed")
        self._recorder.add(c.op_set_seed(self._graph, {"words": words._view}))

    def all_reduce(self, tensor: Tensor) -> Tensor:
        """The sum over the replicas."""
        how = {"kind": constant("ALL_REDUCE"), "reduction": constant("REDUCE_ADD")}
        return tensor._make("collective", how, tensor._view)

    def print(self, title: str, tensor: Tensor) -> None:
        """Prints to the process's standard error."""
        self._recorder.add(c.program_print(title, tensor._view, ffi.NULL))

    def abort(self, message: str) -> None:
        """Ends the run with a `RunError`."""
        self._recorder.add(c.program_abort(message, 0, ffi.NULL))

    # ---- Control. The body of a `with` is recorded once, so carry values with `x[...] = y`. ----

    @property
    def main(self) -> Program:
        """The statements outside any `program`."""
        return self._recorder.main

    @contextmanager
    def program(self, name: str) -> Iterator[Program]:
        """Records statements aside, for `execute` or `compile`. The name appears in profiles."""
        with self._recorder.into(Program()) as body:
            yield Program(lambda steps: c.program_named(steps, name), [body])

    @contextmanager
    def repeat(self, count: int) -> Iterator[None]:
        if not 0 <= operator.index(count) < 1 << 64:
            raise ArgumentError(f"cannot repeat {count} times")
        with self._recorder.into(Program()) as body:
            yield
        self._recorder.add(Program(lambda steps: c.program_repeat(count, steps), [body]))

    def _predicate(self, condition: Operand) -> Pointer:
        tensor = as_tensor(self._recorder, condition)
        if tensor.size != 1:
            raise ShapeError(f"a condition is one element, not {tensor.shape}; use its any() or all()")
        return (tensor != 0 if tensor.dtype.kind == "f" else tensor).reshape(())._view

    @contextmanager
    def while_(self, condition: Callable[[], Operand]) -> Iterator[None]:
        """`with graph.while_(lambda: error > 1e-6):` computes the condition before each pass."""
        if not callable(condition):
            raise TypeError("the condition is computed before each pass, so give a function: lambda: x > 0")
        with self._recorder.into(Program()) as test:
            predicate = self._predicate(condition())
        with self._recorder.into(Program()) as body:
            yield
        self._recorder.add(Program(lambda a, b: c.program_while(a, predicate, True, b), [test, body]))

    @contextmanager
    def if_(self, condition: Operand) -> Iterator[None]:
        predicate = self._predicate(condition)
        with self._recorder.into(Program()) as then:
            yield
        self._last_if = Program(lambda a, b: c.program_if(predicate, a, b), [then, Program()])
        self._recorder.add(self._last_if)

    @contextmanager
    def else_(self) -> Iterator[None]:
        branch, parts = self._last_if, self._recorder.block._parts
        if not branch or not parts or parts[-1] is not branch:
            raise GraphError("else_ must come straight after an if_")
        with self._recorder.into(branch._parts[1]):
            yield
        self._last_if = None

    def compile(self, *programs: Program, options: Options | None = None) -> Executable:
        """Compiles `main`, or else the programs, which `Engine.run` knows by their places in this list."""
        if self._recorder.block is not self.main:
            raise GraphError("cannot compile inside the `with` of a loop, branch or program")
        built: dict[Program, Pointer] = {}
        roots = [program._build(built) for program in programs or [self.main]]
        if self.main not in built and not self.main._is_empty():
            raise GraphError("statements outside the programs would never run; compile graph.main too")
        given, _held = settings(options)
        return Executable(c.compile(self._graph, len(roots), [c.program_retain(r) for r in roots], given))
