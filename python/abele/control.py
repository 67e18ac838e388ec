"""Loops, branches and programs. The body of a `with` is recorded once, so it carries values with `x[...] = y`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import Any, Concatenate, Generic, NoReturn, ParamSpec, SupportsIndex, TypeVar

from ._native import Pointer, c, ffi
from ._renames import Watch
from .errors import ArgumentError, GraphError, ShapeError
from .program import Program, Recorder
from .tensor import Operand, Tensor, as_tensor

_Arguments = ParamSpec("_Arguments")
_Given = TypeVar("_Given")


@contextmanager
def _branch(recorder: Recorder, body: Program, place: str) -> Iterator[None]:
    watch = Watch(recorder)
    with recorder.into(body, is_branch=True):
        yield
    for rename in watch.renames():
        # What the branch computed is refused where it is used, if that is outside.
        is_guarded = isinstance(rename.new, Tensor) and body in (rename.new._branches or ())
        if rename.is_read_next or (rename.is_nested and rename.was_read and not is_guarded):
            raise GraphError(rename.mistake(place))


def _check_loop(watch: Watch, place: str, may_be_skipped: bool) -> None:
    for rename in watch.renames():
        if rename.was_read or (may_be_skipped and rename.is_read_next):
            raise GraphError(rename.mistake(place))
    for name in watch.updated_numbers():
        raise GraphError(f"`{name}` changes inside {place}, whose body Python runs only once, to record it; make it "
                         f"a tensor beforehand, with Graph.variable, and write `{name}[...] = value`")
    for name in watch.grown_lists():
        raise GraphError(f"the list `{name}` grows inside {place}, whose body Python runs only once, to record it; "
                         "to keep a value from each pass, use Graph.stream_out or abele.dynamic_update, and for "
                         "the values of one pass, make the list inside the body")


class _Block(Generic[_Given]):
    """The result of a method that does nothing without `with`."""

    def __init__(self, name: str, context: AbstractContextManager[_Given], unentered: list[_Block[Any]]) -> None:
        self.misuse = f"Graph.{name} records the body of a `with`, so write `with graph.{name}(...):`"
        self._context, self._unentered = context, unentered
        unentered.append(self)

    def __enter__(self) -> _Given:
        self._unentered.remove(self)
        return self._context.__enter__()

    def __exit__(self, *exception: Any) -> bool | None:
        return self._context.__exit__(*exception)

    def __bool__(self) -> NoReturn:
        self._unentered[:] = [block for block in self._unentered if block is not self]
        raise TypeError(self.misuse)

    __iter__ = __bool__


def _for_with(method: Callable[Concatenate[Control, _Arguments], Iterator[_Given]]
              ) -> Callable[Concatenate[Control, _Arguments], AbstractContextManager[_Given]]:
    @wraps(method)
    def make(self: Control, /, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Block[_Given]:
        steps = method(self, *arguments, **options)
        return _Block(method.__name__, contextmanager(lambda: steps)(), self._unentered)
    return make


class Switch:
    """Made by `Graph.switch`."""

    def __init__(self, recorder: Recorder, control: Pointer) -> None:
        self._recorder, self._control, self._between = recorder, control, Program()
        self._cases: dict[int | None, Program] = {}

    def case(self, value: int, *more: int) -> AbstractContextManager[None]:
        """Runs its body if the control is one of the values."""
        return self._add([operator.index(each) for each in (value, *more)])

    def default(self) -> AbstractContextManager[None]:
        """Runs its body if no case does."""
        return self._add([None])

    def _add(self, values: list[int | None]) -> AbstractContextManager[None]:
        if self._recorder.block is not self._between:
            raise GraphError("a case must lie directly inside the `with` of its switch")
        body = Program()
        for value in values:
            if self._cases.setdefault(value, body) is not body:
                raise GraphError(f"the switch already has {'a default' if value is None else f'a case {value}'}")
        return _branch(self._recorder, body, "Graph.switch")

    def _program(self) -> Program:
        control, values = self._control, [value for value in self._cases if value is not None]

        def combine(otherwise: Pointer, *bodies: Pointer) -> Pointer:
            choice = ffi.new("abele_program **", c.program_switch(control, otherwise))
            for value, body in zip(values, bodies):
                c.program_add_case(choice, value, body)
            return choice[0]

        return Program(combine, [self._cases.get(None, Program()), *(self._cases[value] for value in values)])


class Control:
    """The part of `Graph` that says in which order statements run."""

    _recorder: Recorder
    _unentered: list[_Block[Any]]
    _last_if: Program | None = None

    @property
    def main(self) -> Program:
        """The statements outside any `program`."""
        return self._recorder.main

    @_for_with
    def program(self, name: str) -> Iterator[Program]:
        """Records statements aside, for `execute` or `compile`. The name appears in profiles."""
        watch = Watch(self._recorder)
        with self._recorder.into(Program()) as body:
            yield Program(lambda steps: c.program_named(steps, name), [body])
        for rename in watch.renames():
            if rename.was_read and rename.is_lost and isinstance(rename.old, Tensor) and rename.old._branches is None:
                body._fault_if_repeated = rename.mistake(f"the program {name!r}, which runs more than once but")

    @_for_with
    def repeat(self, count: int) -> Iterator[None]:
        """The body has no counter of its own: make one with `variable`, and add to it."""
        if not isinstance(count, SupportsIndex):
            raise TypeError(f"the count must be an integer, not {count!r}; for a computed one, use Graph.while_")
        if not 0 <= operator.index(count) < 1 << 64:
            raise ArgumentError(f"cannot repeat {count} times")
        watch = Watch(self._recorder)
        with self._recorder.into(Program()) as body:
            yield
        _check_loop(watch, "Graph.repeat", count == 0)
        self._recorder.add(Program(lambda steps: c.program_repeat(count, steps), [body], is_loop=True))

    def _scalar(self, given: Operand) -> Tensor:
        tensor = as_tensor(self._recorder, given)
        if tensor.size != 1:
            raise ShapeError(f"a condition is one element, not {tensor.shape}; use its any() or all()")
        return tensor.reshape(())

    def _predicate(self, condition: Operand) -> Pointer:
        tensor = self._scalar(condition)
        return (tensor != 0 if tensor.dtype.kind == "f" else tensor)._view

    @_for_with
    def while_(self, condition: Callable[[], Operand]) -> Iterator[None]:
        """`with graph.while_(lambda: error > 1e-6):` computes the condition before each pass."""
        if not callable(condition):
            raise TypeError("the condition is computed before each pass, so give a function: lambda: x > 0")
        watch = Watch(self._recorder, condition)
        with self._recorder.into(Program()) as test:
            predicate = self._predicate(condition())
        with self._recorder.into(Program()) as body:
            yield
        _check_loop(watch, "Graph.while_", True)
        self._recorder.add(Program(lambda a, b: c.program_while(a, predicate, True, b), [test, body], is_loop=True))

    @_for_with
    def if_(self, condition: Operand) -> Iterator[None]:
        if callable(condition):
            raise TypeError("the condition is computed once, so give a tensor and not a function: x > 0")
        predicate, then = self._predicate(condition), Program()
        with _branch(self._recorder, then, "Graph.if_"):
            yield
        self._last_if = Program(lambda a, b: c.program_if(predicate, a, b), [then, Program()])
        self._recorder.add(self._last_if)

    @_for_with
    def else_(self) -> Iterator[None]:
        branch, parts = self._last_if, self._recorder.block._parts
        if not branch or not parts or parts[-1] is not branch:
            raise GraphError("else_ must come straight after an if_")
        with _branch(self._recorder, branch._parts[1], "Graph.else_"):
            yield
        self._last_if = None

    @_for_with
    def switch(self, control: Operand) -> Iterator[Switch]:
        """`with graph.switch(n) as switch:` holds `with switch.case(1):` and `with switch.default():`."""
        switch = Switch(self._recorder, self._scalar(control)._view)
        with self._recorder.into(switch._between):
            yield switch
        if switch._between._parts:
            raise GraphError("a statement inside a switch must be in a case; move it there, or before the switch")
        self._recorder.add(switch._program())
