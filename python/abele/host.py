"""A graph's ways to the host: streams and remote buffers."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ._native import Pointer, c
from .program import Recorder
from .tensor import Operand, Tensor, as_tensor


class Stream(NamedTuple):
    """Made by `Graph.stream_in` or `Graph.stream_out`. Calling it records a transfer."""

    name: str
    transfer: Callable[[Tensor], None]

    def __call__(self, tensor: Tensor) -> None:
        self.transfer(tensor)


class RemoteBuffer:
    """Made by `Graph.remote_buffer`. `rows` are integers; without them a transfer begins at row 0."""

    def __init__(self, recorder: Recorder, buffer: Pointer) -> None:
        self._recorder, self._buffer = recorder, buffer

    def _rows(self, rows: Operand | None) -> Pointer:
        return as_tensor(self._recorder, np.empty(0, np.uint32) if rows is None else rows).ravel()._view

    def load(self, tensor: Tensor, rows: Operand | None = None) -> None:
        """Records a copy of rows into the tensor."""
        self._recorder.add(c.program_load_rows(self._buffer, self._rows(rows), tensor._place))

    def store(self, tensor: Tensor, rows: Operand | None = None) -> None:
        """Records a copy of the tensor into rows."""
        self._recorder.add(c.program_store_rows(tensor._view, self._buffer, self._rows(rows)))
