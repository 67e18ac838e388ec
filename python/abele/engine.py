"""Engines: an executable with its data, and NumPy arrays in and out."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import prod
from typing import Any, NamedTuple, TypeVar, Union

import numpy as np
from numpy.typing import ArrayLike

from . import _interrupt
from ._native import Array, DType, Options, Pointer, c, ffi, lib, owned_text, settings
from ._views import extents
from .errors import ArgumentError, DTypeError, RunError, ShapeError, StreamError
from .executable import Endpoint, Executable
from .profile import Profile

_Found = TypeVar("_Found")


def _find(endpoints: Mapping[str, _Found], kind: str, name: str) -> _Found:
    if not isinstance(name, str) or name not in endpoints:
        raise StreamError(f"there is no {kind} {name!r}; the executable has {sorted(endpoints) or 'none'}")
    return endpoints[name]


def _convert(name: str, given: ArrayLike, dtype: DType) -> Array:
    """A contiguous array. NumPy's may only widen; Python's numbers have no width, and must just fit."""
    array = np.asarray(given)
    if array.dtype.kind in "OSU":
        raise DTypeError(f"{name!r} holds {dtype}, but was given {reprlib.repr(given)}")
    fits = np.can_cast(array.dtype, dtype)
    if not fits and not isinstance(given, (np.ndarray, np.generic)):
        if dtype.kind == "f":
            fits = array.dtype.kind in "iuf"
        else:
            fits = array.dtype.kind in "iu" and np.array_equal(array, array.astype(dtype))
    if not fits:
        raise DTypeError(f"{name!r} holds {dtype}, but was given {array.dtype}; "
                         f"convert it with astype(np.{dtype.type.__name__})")
    return np.require(array, dtype, ["C", "A"])


def _array_at(data: Pointer, endpoint: Endpoint) -> Array:
    return np.frombuffer(ffi.buffer(data, prod(endpoint.shape) * endpoint.dtype.itemsize), endpoint.dtype)


def _fill(memory: Array, name: str, values: ArrayLike) -> None:
    given = _convert(name, values, memory.dtype)
    if given.size != memory.size:
        raise ShapeError(f"a transfer of {name!r} has {memory.size} elements, but was given {given.size}")
    memory[:] = given.ravel()


def _next(name: str, transfers: Iterator[ArrayLike]) -> ArrayLike:
    for transfer in transfers:
        return transfer
    raise StreamError(f"the program reads {name!r} again, but its iterator has ended")


class _Ring(NamedTuple):
    """An array that a stream is connected to, through a copy if C cannot use it as it is."""

    array: Array
    memory: Array
    is_out: bool


class Engine:
    """Holds an executable's data, and runs its programs. `options` are those of docs/running.md.

    With several replicas, arrays have a first axis for them.
    """

    def __init__(self, executable: Executable, options: Options | None = None) -> None:
        if not isinstance(executable, Executable):
            raise TypeError(f"an engine needs the result of Graph.compile or abele.load, not {executable!r}")
        self.executable = executable
        given, _held = settings(options)
        self._open: Pointer = ffi.gc(c.engine_create(c.executable_retain(executable._executable), given),
                                     lib.abele_engine_destroy)
        self._rings: dict[str, _Ring] = {}
        self._callbacks: dict[tuple[str, str, int], Pointer] = {}
        self._failures: list[BaseException] = []

    @property
    def _engine(self) -> Pointer:
        if self._open is None:
            raise RunError("the engine has been closed")
        return self._open

    def close(self) -> None:
        """Frees its memory and threads, once any call in progress has returned."""
        self._open = None

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _shape(self, endpoint: Endpoint) -> tuple[int, ...]:
        replicas = self.executable.replicas
        return (replicas, *endpoint.shape) if replicas > 1 else endpoint.shape

    def _replica(self, name: str, replica: int | None) -> int:
        if replica is None and self.executable.replicas > 1:
            raise ArgumentError(f"say which of the {self.executable.replicas} replicas of {name!r} is meant")
        return extents(replica or 0)[0]

    def write(self, name: str, array: ArrayLike) -> None:
        """Copies an array of exactly the input's shape, and of its type or a narrower one."""
        endpoint = _find(self.executable.inputs, "input", name)
        data = _convert(name, array, endpoint.dtype)
        if data.shape != self._shape(endpoint):
            note = ", with the replicas first" if self.executable.replicas > 1 else ""
            raise ShapeError(f"{name!r} has the shape {self._shape(endpoint)}{note}, "
                             f"but was given {data.shape}")
        c.engine_write(self._engine, name, ffi.from_buffer(data), data.nbytes)

    def read(self, name: str) -> Array:
        """A new array with an output's values."""
        endpoint = _find(self.executable.outputs, "output", name)
        data = np.empty(self._shape(endpoint), endpoint.dtype)
        c.engine_read(self._engine, name, ffi.from_buffer(data), data.nbytes)
        return data

    def write_row(self, name: str, row: int, array: ArrayLike, *, replica: int | None = None) -> None:
        """Copies one row into a remote buffer."""
        buffer = _find(self.executable.remote_buffers, "remote buffer", name)
        data = np.empty(buffer.shape[1], buffer.dtype)
        _fill(data, name, array)
        c.engine_write_row(self._engine, name, self._replica(name, replica), *extents(row), ffi.from_buffer(data),
                           data.nbytes)

    def read_row(self, name: str, row: int, *, replica: int | None = None) -> Array:
        """A new flat array with one row of a remote buffer."""
        buffer = _find(self.executable.remote_buffers, "remote buffer", name)
        data = np.empty(buffer.shape[1], buffer.dtype)
        c.engine_read_row(self._engine, name, self._replica(name, replica), *extents(row), ffi.from_buffer(data),
                          data.nbytes)
        return data

    def connect(self, name: str,
                end: Union[Array, Iterator[ArrayLike], Callable[[], ArrayLike], Callable[[Array], object]], *,
                replica: int | None = None) -> None:
        """Connects a stream to an array or a function.

        An array is laid out as (transfer, replica, element). Transfers go through it in order, from one run
        to the next, and wrap round. A function serves one replica, and is called for each transfer: it
        returns the values of a stream in, or is given those of a stream out as a flat array. An iterator, such as
        a generator, serves a stream in as a function does.
        """
        executable = self.executable
        if name in executable.host_functions and name not in executable.streams_in | executable.streams_out:
            raise StreamError(f"{name!r} is a host function and not a stream; use connect_function")
        endpoint = _find(executable.streams_in | executable.streams_out, "stream", name)
        is_out = name in executable.streams_out
        if isinstance(end, Iterator) and not is_out:
            end = partial(_next, name, end)
        if callable(end):
            self._connect_stream(name, endpoint, is_out, end,
                                 (replica or 0) if endpoint.is_broadcast else self._replica(name, replica))
        elif replica is not None:
            raise ArgumentError(f"an array serves all replicas of {name!r}, so takes no `replica`")
        else:
            self._connect_array(name, endpoint, is_out, end)

    def _connect_array(self, name: str, endpoint: Endpoint, is_out: bool, array: Any) -> None:
        if is_out and not (isinstance(array, np.ndarray) and array.flags.writeable):
            raise ArgumentError(f"{name!r} is a stream out, and needs a writeable array or a function")
        if is_out and array.dtype != endpoint.dtype:
            raise DTypeError(f"{name!r} holds {endpoint.dtype}, but was given {array.dtype}")
        memory = _convert(name, array, endpoint.dtype)
        c.engine_connect_buffer(self._engine, name, ffi.from_buffer(memory), memory.nbytes)
        self._rings[name] = _Ring(np.asarray(array), memory, is_out)

    def _callback(self, parameters: str, function: Callable[..., bool]) -> Pointer:
        failures = self._failures

        def fail(_kind: type, exception: BaseException, traceback: Any) -> None:
            failures.append(exception.with_traceback(traceback))

        return ffi.callback(f"bool(void *, {parameters})", function, error=False, onerror=fail)

    def _connect_stream(self, name: str, endpoint: Endpoint, is_out: bool, function: Callable[..., Any],
                        replica: int) -> None:
        def transfer(_context: Pointer, data: Pointer) -> bool:
            if is_out:
                function(_array_at(data, endpoint).copy())
            else:
                _fill(_array_at(data, endpoint), name, function())
            return True

        callback = self._callback("void *", transfer)
        c.engine_connect_callback(self._engine, name, replica, {"fetch": callback})
        self._callbacks["stream", name, replica] = callback

    def connect_function(self, name: str, function: Callable[..., Any], *, replica: int | None = None) -> None:
        """Connects a host function. It is given flat arrays, and returns its output, or a tuple of several."""
        inputs, outputs = _find(self.executable.host_functions, "host function", name)
        served = self._replica(name, replica)

        def call(_context: Pointer, _input_count: int, sources: Pointer, _output_count: int, sinks: Pointer) -> bool:
            given = function(*(_array_at(sources[i], end).copy() for i, end in enumerate(inputs)))
            if len(outputs) > 1 and not (isinstance(given, (tuple, list)) and len(given) == len(outputs)):
                raise ShapeError(f"the host function {name!r} must return a tuple of {len(outputs)} arrays")
            for i, end in enumerate(outputs):
                _fill(_array_at(sinks[i], end), name, given[i] if len(outputs) > 1 else given)
            return True

        callback = self._callback("size_t, void **, size_t, void **", call)
        c.engine_connect_function(self._engine, name, served, {"call": callback})
        self._callbacks["function", name, served] = callback

    def run(self, program: int = 0) -> None:
        """Runs a program to its end, while other Python threads go on. Data lasts between runs.

        An exception in a connected function ends the run and is raised here. Ctrl-C ends it too, and leaves
        unspecified values in whatever the program writes.
        """
        if not isinstance(program, (int, np.integer)):
            raise TypeError(f"a program is run by its place in the arguments of Graph.compile, not by {program!r}")
        copied = [ring for ring in self._rings.values() if not np.may_share_memory(ring.memory, ring.array)]
        for ring in copied:
            ring.memory[...] = ring.array
        try:
            _interrupt.run(self._engine, program)
        except RunError:
            if not self._failures:
                raise
            raise self._failures.pop() from None
        finally:
            self._failures.clear()
            for ring in copied:
                if ring.is_out:
                    ring.array[...] = ring.memory

    def interrupt(self) -> None:
        """Makes a run on another thread end soon with a `RunError`."""
        c.engine_interrupt(self._engine)

    def reset(self) -> None:
        """Puts all data back as it was when the engine was made. Connections stay."""
        c.engine_reset(self._engine)

    def summary(self) -> str:
        return owned_text(c.engine_summary(self._engine))

    def profile(self) -> Profile:
        """Of the runs so far. For host times of steps, make the engine with the option debug.instrument."""
        return Profile(c.engine_profile(self._engine))
