"""Executables: compiled graphs, which can be saved and run elsewhere."""

import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ._native import DType, FilePath, Pointer, c, constant, dtype_of, ffi, lib, text
from .profile import Profile


class Endpoint(NamedTuple):
    """For one replica. That of a stream is one transfer, and flat. FP8 appears as its bits, in uint8."""

    shape: tuple[int, ...]
    dtype: DType
    is_broadcast: bool = False


class Signature(NamedTuple):
    """Of a host function. Its arrays are flat."""

    inputs: list[Endpoint]
    outputs: list[Endpoint]


def _each(lister: Callable[..., int], executable: Pointer, kind: str) -> Iterator[Any]:
    listed = ffi.new(kind + " **")
    count = lister(executable, listed)
    yield from (listed[0][i] for i in range(count))
    c.free(listed[0])


class Executable:
    """Made by `Graph.compile` or `load`. It needs no graph."""

    def __init__(self, executable: Pointer) -> None:
        self._executable = ffi.gc(executable, lib.abele_executable_release)
        self.replicas: int = c.executable_replica_count(executable)
        self.program_count: int = c.executable_program_count(executable)
        self.inputs: dict[str, Endpoint] = {}
        self.outputs: dict[str, Endpoint] = {}
        self.streams_in: dict[str, Endpoint] = {}
        self.streams_out: dict[str, Endpoint] = {}

        broadcast = constant("ENDPOINT_STREAM_BROADCAST")
        by_kind = {constant("ENDPOINT_HOST_WRITE"): self.inputs, constant("ENDPOINT_HOST_READ"): self.outputs,
                   constant("ENDPOINT_STREAM_IN"): self.streams_in, broadcast: self.streams_in,
                   constant("ENDPOINT_STREAM_OUT"): self.streams_out}
        for end in _each(c.executable_endpoints, executable, "abele_endpoint"):
            shape = tuple(end.shape[d] for d in range(end.rank))
            by_kind[end.kind][text(end.name)] = Endpoint(shape, dtype_of(end.type), end.kind == broadcast)

        self.remote_buffers: dict[str, Endpoint] = {
            text(buffer.name): Endpoint((buffer.rows, buffer.count), dtype_of(buffer.type))
            for buffer in _each(c.executable_remote_buffers, executable, "abele_buffer_description")}
        self.host_functions: dict[str, Signature] = {}
        for function in _each(c.executable_host_functions, executable, "abele_function_description"):
            ends = [Endpoint((function.arguments[i].count,), dtype_of(function.arguments[i].type))
                    for i in range(function.input_count + function.output_count)]
            self.host_functions[text(function.name)] = Signature(ends[:function.input_count],
                                                                 ends[function.input_count:])

    def save(self, path: FilePath) -> None:
        c.executable_save(self._executable, os.fsencode(path))

    def profile(self) -> Profile:
        """What the IPU model expects of one run of each program. Nothing is run."""
        return Profile(c.executable_profile(self._executable))


def load(path: FilePath) -> Executable:
    """Reads an executable that Python, C or Poplar code has saved."""
    return Executable(c.executable_load(os.fsencode(path)))
