"""Graphs: variables on tiles, and the statements that work on them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._native import Array, FilePath, Options, Pointer, c, constant, ffi, lib, settings, type_of, values
from ._views import Shape, extents
from .control import Control
from .errors import ArgumentError, GraphError, ShapeError
from .executable import Executable
from .grid import Grid
from .host import RemoteBuffer, Stream
from .program import Program, Recorder
from .tensor import Operand, Tensor, as_tensor
from .vertices import ComputeSet


class Graph(Control):
    """Records assignments, operators and control flow, in the order in which Python meets them.

    `target` is "ipu1", "ipu2", "bow", "ipu21", "cpu" or a product's name. The replicas share `ipus`, which is
    one each unless it is given. With `saturate_halves`, a float16 that overflows becomes the largest, as on an IPU.
    """

    def __init__(self, target: str = "ipu2", *, ipus: int | None = None, replicas: int = 1,
                 tiles_per_ipu: int | None = None, saturate_halves: bool = False) -> None:
        with ffi.gc(c.target_create(target, replicas if ipus is None else ipus),
                    lib.abele_target_destroy) as machine:
            if tiles_per_ipu is not None:
                c.target_set(machine, constant("TARGET_TILES_PER_IPU"), tiles_per_ipu)
            self._recorder = Recorder(c.graph_create_replicated(machine, replicas))
        if saturate_halves:
            c.graph_saturate_halves(self._graph)
        self._unentered = []
        self._host_functions: dict[str, Pointer] = {}

    @property
    def _graph(self) -> Pointer:
        return self._recorder.graph

    @property
    def tiles(self) -> int:
        """Of one replica, or of the subgraph."""
        return int(c.target_get(c.graph_target(self._graph), constant("TARGET_TILES")))

    @contextmanager
    def subgraph(self, tiles: Iterable[int]) -> Iterator[None]:
        """Within the `with`, the graph has only these tiles, numbered from 0, and puts new tensors on them."""
        outer, numbers = self._graph, extents(list(tiles))
        self._recorder.graph = ffi.gc(c.graph_create_subgraph(outer, len(numbers), numbers), lib.abele_graph_release)
        try:
            yield
        finally:
            self._recorder.graph = outer

    # ---- Tensors ----

    def variable(self, name: str, shape: Shape = (), dtype: DTypeLike = np.float32, *,
                 initial: ArrayLike | None = None) -> Tensor:
        """Spread evenly over the tiles. It holds `initial`, or zeros, when the engine is made."""
        dims = extents(shape)
        if isinstance(initial, Tensor):
            raise ArgumentError(f"`initial` takes numbers; to give {name!r} a tensor's values, assign to its `[...]`")
        if initial is not None and np.ndim(initial):
            try:
                initial = np.broadcast_to(initial, dims)
            except ValueError:
                raise ShapeError(f"{name!r} has the shape {dims}, but `initial` has {np.shape(initial)}") from None
        view = c.graph_add_variable(self._graph, name, type_of(dtype), len(dims), dims)
        c.graph_map_linearly(self._graph, view, ffi.NULL)
        if initial is not None:
            c.graph_set_initial(self._graph, view, values(initial, dtype))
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
        c.graph_map(self._graph, tensor._place, tile)

    def mapping(self, tensor: Tensor) -> Array:
        """The tile of each element."""
        tiles, spans = np.empty(tensor.size, int), ffi.new("abele_span **")
        for s in range(c.graph_mapping(self._graph, tensor._place, spans, ffi.NULL)):
            tiles[spans[0][s].begin:spans[0][s].end] = spans[0][s].group
        c.free(spans[0])
        return tiles.reshape(tensor.shape)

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
        c.graph_add_host_write(self._graph, name, tensor._place)
        return tensor

    def output(self, name: str, tensor: Operand) -> None:
        """Names a tensor for `Engine.read`. An expression, or one element, has the value that it has here."""
        c.graph_add_host_read(self._graph, name, as_tensor(self._recorder, tensor)._view)

    def _stream(self, name: str, kind: str, shape: Shape, dtype: DTypeLike) -> Pointer:
        count = int(np.prod(extents(shape)))
        return c.graph_add_stream(self._graph, name, constant("STREAM_" + kind), type_of(dtype), count)

    def stream_in(self, name: str, shape: Shape = (), dtype: DTypeLike = np.float32, *,
                  broadcast: bool = False) -> Stream:
        """`stream(tensor)` receives into the tensor. With `broadcast`, all replicas get the same."""
        stream, recorder = self._stream(name, "BROADCAST" if broadcast else "IN", shape, dtype), self._recorder
        return Stream(name, lambda tensor: recorder.add(c.program_receive(stream, tensor._place)))

    def stream_out(self, name: str, shape: Shape = (), dtype: DTypeLike = np.float32) -> Stream:
        """`stream(tensor)` sends the tensor."""
        stream, recorder = self._stream(name, "OUT", shape, dtype), self._recorder
        return Stream(name, lambda tensor: recorder.add(c.program_send(tensor._view, stream)))

    def remote_buffer(self, name: str, rows: int, shape: Shape = (), dtype: DTypeLike = np.float32) -> RemoteBuffer:
        """Memory off the tiles, of `rows` rows of this shape. `Engine.write_row` and `read_row` reach it too."""
        count = int(np.prod(extents(shape)))
        return RemoteBuffer(self._recorder,
                            c.graph_add_remote_buffer(self._graph, name, type_of(dtype), count, *extents(rows)))

    def call_host(self, name: str, inputs: Sequence[Operand] = (), outputs: Sequence[Tensor] = ()) -> None:
        """Calls what `Engine.connect_function` gives for this name. The first call fixes types and sizes."""
        if isinstance(inputs, Tensor) or isinstance(outputs, Tensor):
            raise ArgumentError(f"the inputs and outputs of {name!r} are lists of tensors, such as [x]")
        sources = [as_tensor(self._recorder, operand) for operand in inputs]
        if name not in self._host_functions:
            ins, outs = ([(type_of(t.dtype), t.size) for t in tensors] for tensors in (sources, outputs))
            self._host_functions[name] = c.graph_add_host_function(self._graph, name, len(ins), ins, len(outs), outs)
        self._recorder.add(c.program_call_host(self._host_functions[name], len(sources), [t._view for t in sources],
                                               len(outputs), [t._place for t in outputs]))

    # ---- Codelets ----

    def add_codelets(self, source: str, *, language: str = "c", flags: str = "") -> None:
        """Compiles text in "c" or "c++". `flags` are popc's."""
        if language not in ("c", "c++"):
            raise ArgumentError(f"the language {language!r} is neither 'c' nor 'c++'")
        if isinstance(source, os.PathLike) or re.fullmatch(r"[^\n;{}#]*\.(c|cpp|gp)", source):
            raise ArgumentError(f"{source!r} is a path and not source text; use Graph.add_codelet_files")
        if language == "c" and re.search(r"^\s*#\s*include\s*<poplar/Vertex\.hpp>", source, re.MULTILINE) \
                and "__cplusplus" not in source:
            raise ArgumentError("Vertex.hpp is C++, so give language='c++'")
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
        if not isinstance(work, (ComputeSet, Program)):
            raise TypeError(f"execute needs the result of Graph.compute_set or Graph.program, not {work!r}")
        self._recorder.add(work if isinstance(work, Program) else c.program_execute(work._set))

    def seed(self, seed: int) -> None:
        """Restarts the random numbers from a seed of 64 bits."""
        words = self.constant(divmod(seed, 1 << 32), np.uint32, name="seed")
        self._recorder.add(c.op_set_seed(self._graph, {"words": words._view}))

    def all_reduce(self, tensor: Tensor) -> Tensor:
        """The sum over the replicas."""
        how = {"kind": constant("ALL_REDUCE"), "reduction": constant("REDUCE_ADD")}
        return tensor._make("op_collective", how, tensor._view)

    def print(self, title: str, tensor: Tensor) -> None:
        """Prints to the process's standard error."""
        self._recorder.add(c.program_print(title, tensor._view, ffi.NULL))

    def abort(self, message: str) -> None:
        """Ends the run with a `RunError`."""
        self._recorder.add(c.program_abort(message, 0, ffi.NULL))

    def compile(self, *programs: Program, options: Options | None = None) -> Executable:
        """Compiles `main`, or else the programs, which `Engine.run` knows by their places in this list."""
        if self._recorder.block is not self.main:
            raise GraphError("cannot compile inside the `with` of a loop, branch or program")
        for block in self._unentered:
            raise GraphError(block.misuse)
        for program in programs or [self.main]:
            program._check_repeats(False, {})
        built: dict[Program, Pointer] = {}
        roots = [program._build(built) for program in programs or [self.main]]
        if self.main not in built and not self.main._is_empty():
            raise GraphError("statements outside the programs would never run; compile graph.main too")
        given, _held = settings(options)
        return Executable(c.compile(c.graph_root(self._graph), len(roots), list(map(c.program_retain, roots)), given))
