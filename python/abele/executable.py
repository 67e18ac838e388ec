"""Executables: compiled graphs, which can be saved and run elsewhere."""

import os
from typing import NamedTuple

from ._native import DType, FilePath, Pointer, c, constant, dtype_of, ffi, lib, text
from .profile import Profile


class Endpoint(NamedTuple):
    """For one replica. That of a stream is one transfer, and flat. FP8 appears as its bits, in uint8."""

    shape: tuple[int, ...]
    dtype: DType
    is_broadcast: bool = False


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
        listed = ffi.new("abele_endpoint **")
        for end in [listed[0][e] for e in range(c.executable_endpoints(executable, listed))]:
            shape = tuple(end.shape[d] for d in range(end.rank))
            by_kind[end.kind][text(end.name)] = Endpoint(shape, dtype_of(end.type), end.kind == broadcast)
        c.free(listed[0])

    def save(self, path: FilePath) -> None:
        c.executable_save(self._executable, os.fsencode(path))

    def profile(self) -> Profile:
        """What the IPU model expects of one run of each program. Nothing is run."""
        return Profile(c.executable_profile(self._executable))


def load(path: FilePath) -> Executable:
    """Reads an executable that Python, C or Poplar code has saved."""
    return Executable(c.executable_load(os.fsencode(path)))
