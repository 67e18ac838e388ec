"""Programs, and the recording of a graph's statements into them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Union

from ._native import Pointer, c, ffi, lib
from .errors import GraphError


def own(program: Pointer) -> Pointer:
    """The C program, released when Python drops it."""
    return ffi.gc(program, lib.abele_program_release)


def _sequence(*steps: Pointer) -> Pointer:
    return c.program_sequence(len(steps), steps)


class Program:
    """Statements that have been recorded by `Graph.program`, to be called or compiled."""

    # The C program is made only when compiling, since an expression may yet be added to any part.
    def __init__(self, combine: Callable[..., Pointer] = _sequence, parts: Sequence[Program] = (), *,
                 is_loop: bool = False) -> None:
        self._combine, self._is_loop = combine, is_loop
        self._parts: list[Union[Program, Pointer]] = list(parts)
        self._fault_if_repeated = ""

    def _check_repeats(self, is_repeated: bool, seen: dict[Program, bool]) -> None:
        if not seen.get(self):
            seen[self] = is_repeated = is_repeated or self in seen
            if is_repeated and self._fault_if_repeated:
                raise GraphError(self._fault_if_repeated)
            for part in self._parts:
                if isinstance(part, Program):
                    part._check_repeats(is_repeated or self._is_loop, seen)

    def _build(self, built: dict[Program, Pointer]) -> Pointer:
        if self not in built:
            parts = [part._build(built) if isinstance(part, Program) else part for part in self._parts]
            built[self] = own(self._combine(*map(lib.abele_program_retain, parts)))
        return built[self]

    def _is_empty(self) -> bool:
        return all(isinstance(part, Program) and part._is_empty() for part in self._parts)


class Recorder:
    """A C graph, and the place at which its next statement goes. All that points into the graph holds it.

    A *moment* is a stretch of a program in which no existing tensor is written. An expression that is
    computed at the end of the moment in which it was made has the value that NumPy would have given it.
    """

    def __init__(self, graph: Pointer) -> None:
        self.graph = ffi.gc(graph, lib.abele_graph_release)  # or the subgraph that is being built
        self.main = self.block = Program()
        self.branches: tuple[Program, ...] = ()  # those that the block lies in
        self.clock = 0  # counts the bodies that have begun
        self._moment: Program | None = None

    def moment(self) -> Program:
        if self._moment is None:
            self._moment = Program()
            self.block._parts.append(self._moment)
        return self._moment

    def add(self, step: Union[Program, Pointer]) -> None:
        """Appends a step that may write anything. It takes over a C program."""
        self.block._parts.append(step if isinstance(step, Program) else own(step))
        self._moment = None

    def make(self, name: str, *arguments: Any, moment: Program | None = None, graph: Pointer = None) -> Any:
        """Calls abele_`name`, which makes new tensors and appends its work to a program."""
        steps = ffi.new("abele_program **", _sequence())
        try:
            result = getattr(c, name)(graph or self.graph, name.partition("_")[2], *arguments, steps)
        finally:
            work = own(steps[0])
        (moment or self.moment())._parts.append(work)
        return result

    @contextmanager
    def into(self, block: Program, *, is_branch: bool = False) -> Iterator[Program]:
        outer, branches, self.block, self._moment = self.block, self.branches, block, None
        self.branches += (block,) if is_branch else ()
        try:
            yield block
        finally:
            self.block, self.branches, self._moment = outer, branches, None
