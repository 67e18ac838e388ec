"""Compute sets: vertices of codelets that run as one step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Union

from ._native import Pointer, c, values
from .program import Recorder
from .tensor import Operand, Tensor


class ComputeSet:
    """Made by `Graph.compute_set`, and run by `Graph.execute`."""

    def __init__(self, recorder: Recorder, name: str) -> None:
        self._recorder = recorder
        self._set = c.graph_add_compute_set(recorder.graph, name)

    def add(self, vertex_type: str, tile: int, /, **fields: Union[Operand, Sequence[Tensor]]) -> None:
        """Adds a vertex. A field is given a tensor, a list of tensors for its rows, or numbers.

        One underscore is dropped from the end of a name, so `in_` is the field `in`.
        """
        graph = self._recorder.graph
        vertex = c.graph_add_vertex(graph, self._set, vertex_type)
        try:
            c.graph_map_vertex(graph, vertex, tile)
            for name, given in fields.items():
                _connect(vertex, name.removesuffix("_"), given)
        except BaseException:
            c.vertex_remove(vertex)
            raise


def _connect(vertex: Pointer, field: str, given: Any) -> None:
    if isinstance(given, Tensor):
        c.vertex_connect(vertex, field, given._place)
    elif isinstance(given, (list, tuple)) and given and all(isinstance(row, Tensor) for row in given):
        for number, row in enumerate(given):
            c.vertex_connect_row(vertex, field, number, row._place)
    else:
        c.vertex_set(vertex, field, values(given))
