"""Finds names that the body of a loop or branch rebinds, where it had to write a tensor.

Python runs a body once, to record it, so `x = x + 1` cannot reach the next pass, and a name cannot depend on
a branch. What the caller's names hold is compared before and after, and its bytecode tells temporaries apart.
"""

import contextlib
import dis
import inspect
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ._native import c
from .program import Program, Recorder
from .tensor import Tensor

_Path = tuple[str, ...]  # a name, and the way into what it holds: ("state", ".u", "[0]")
_VALUES = (Tensor, int, float, np.number, np.ndarray)

# How far the search goes into lists, dictionaries and objects.
_DEEPEST, _WIDEST, _MOST = 5, 64, 2000


def _members(holder: Any) -> dict[str, Any]:
    kind = type(holder)
    if issubclass(kind, (list, tuple, deque)):
        return {f"[{i}]": item for i, item in enumerate(islice(holder, _WIDEST))}
    if issubclass(kind, dict):
        return {f"[{key!r}]": item for key, item in islice(holder.items(), _WIDEST)}
    if issubclass(kind, (*_VALUES, type, ModuleType, FunctionType, Recorder, Program)):
        return {}
    try:
        attributes = object.__getattribute__(holder, "__dict__")
    except AttributeError:
        attributes = {name: getattr(holder, name, None) for name in getattr(kind, "__slots__", ())}
    return {f".{name}": item for name, item in attributes.items()}


def _names(frame: FrameType) -> dict[str, Any]:
    own = frame.f_locals
    return {name: held for name, held in {**own, **frame.f_globals, **own}.items() if not name.startswith("__")}


def _search(names: dict[str, Any]) -> Iterator[tuple[_Path, Any]]:
    """Every value that has a name, and the tensors and floats that lie deeper."""
    queue: deque[tuple[_Path, Any]] = deque(((name,), held) for name, held in names.items())
    room = _MOST
    while queue:
        path, held = queue.popleft()
        if issubclass(type(held), _VALUES if len(path) == 1 else (Tensor, float, np.floating)):
            yield path, held
        elif room > 0 and len(path) < _DEEPEST:
            members = _members(held)
            room -= len(members)
            queue.extend(((*path, key), member) for key, member in members.items())


def _follow(names: dict[str, Any], path: _Path) -> Any:
    held = names.get(path[0])
    for key in path[1:]:
        held = _members(held).get(key)
    return held


def _is_same(old: Any, new: Any) -> bool:
    if old is new:
        return True
    if isinstance(old, Tensor) and isinstance(new, Tensor):
        return bool(old._stored and new._stored and c.tensor_equal(old._stored, new._stored))
    return all(isinstance(a, _VALUES) and not isinstance(a, Tensor) for a in (old, new)) and np.array_equal(old, new)


def _mentions(frame: FrameType, begin: int, end: float) -> list[tuple[str, bool]]:
    """Names, and whether they are read rather than bound, between two places in the code."""
    found: list[tuple[str, bool]] = []
    previous = ""
    for step in dis.get_instructions(frame.f_code):
        if begin < step.offset < end:
            verbs = re.findall("(LOAD|STORE|DELETE)_(?:FAST|NAME|GLOBAL|DEREF|CLOSURE)", step.opname)
            for verb, name in zip(verbs, step.argval if isinstance(step.argval, tuple) else [step.argval]):
                found.append((name, verb == "LOAD" and "CLEAR" not in step.opname))
                if previous == "FOR_ITER" or name == "_":  # bound for nobody's sake
                    found.append((name, True))
        previous = step.opname
    return found


def _reads(frame: FrameType, begin: int) -> tuple[dict[str, bool], dict[str, bool]]:
    """Whether each name is read before it is bound, in the body that is ending and after it."""
    inside, after = _mentions(frame, begin, frame.f_lasti), _mentions(frame, frame.f_lasti, np.inf)
    if not after and frame.f_locals is frame.f_globals:
        # A notebook compiles each statement alone. What the body bound and never read is meant for later ones.
        after = [(name, not is_read) for name, is_read in dict(inside).items()]
    return dict(reversed(inside)), dict(reversed(after))


def _stores(code: CodeType, begin: int = -1, end: float = np.inf) -> set[tuple[str, bool]]:
    """The names and `.attributes` that are bound, and whether by `+=` or its like."""
    steps = [step for step in dis.get_instructions(code)
             if begin < step.offset < end and step.opname not in ("SWAP", "ROT_TWO", "EXTENDED_ARG")]
    return {("." * (store.opname == "STORE_ATTR") + str(store.argval),
             step.opname.startswith("INPLACE_") or (step.opname == "BINARY_OP" and step.argrepr.endswith("=")))
            for step, store in zip(steps, steps[1:]) if store.opname.startswith("STORE_")}


def _stores_of_methods(kind: type) -> set[tuple[str, bool]]:
    return {store for base in kind.__mro__ for name, method in vars(base).items()
            if type(method) is FunctionType and not name.endswith("init__") for store in _stores(method.__code__)}


def _callers() -> Iterator[FrameType]:
    """The function with the `with`, which may lie behind the user's own context managers."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals.get("__package__") != __package__ and frame.f_globals is not vars(contextlib):
            yield frame
            if not frame.f_code.co_flags & inspect.CO_GENERATOR:
                return
        frame = frame.f_back


class Rename(NamedTuple):
    name: str
    old: Any
    new: Any
    is_nested: bool  # in a list, dictionary or object
    was_read: bool  # the body read the old value, so another pass would expect the new one
    is_read_next: bool  # the code after the body reads the name
    is_lost: bool  # no other name holds the old value

    def mistake(self, place: str) -> str:
        name = self.name
        fix = (f"write into the tensor instead: `{name}[...] = value`, or `{name} += value`"
               if isinstance(self.old, Tensor)
               else f"make it a tensor beforehand, with Graph.variable, and write `{name}[...] = value`")
        return f"`{name}` is rebound inside {place}, whose body Python runs only once, to record it; {fix}"


class Watch:
    """Made as a body begins. `condition` is a function that is part of it."""

    def __init__(self, recorder: Recorder, condition: object = None) -> None:
        recorder.clock += 1
        self._recorder, self._begun, self._condition = recorder, recorder.clock, condition
        self._before = [(frame, frame.f_lasti, dict(_search(_names(frame)))) for frame in _callers()]
        self._lists = [{name: (held, len(held)) for name, held in _names(frame).items() if type(held) is list}
                       for frame, _, _ in self._before]

    def renames(self) -> Iterator[Rename]:
        """To be called as the body ends."""
        for frame, begin, before in self._before:
            names = _names(frame)
            now = {path: _follow(names, path) for path in before}
            changed = [path for path, old in before.items()
                       if (old._recorder is self._recorder if isinstance(old, Tensor) else len(path) == 1)
                       and isinstance(now[path], _VALUES) and not _is_same(old, now[path])]
            if not changed:
                continue
            inside, after = _reads(frame, begin)
            shared = {name for held in [*names.values(), self._condition]
                      if isinstance(held, FunctionType) and held.__globals__ is frame.f_globals
                      for name in held.__code__.co_names + held.__code__.co_freevars}
            for path in changed:
                old, name, is_nested = before[path], path[0], len(path) > 1
                if isinstance(old, Tensor):
                    was_read = old._last_use >= self._begun and (inside.get(name, True) or name in shared)
                else:
                    was_read = inside.get(name, False)
                yield Rename("".join(path), old, now[path], is_nested, was_read,
                             not is_nested and name in inside and after.get(name, False),
                             not any(held is old for held in now.values()))

    def updated_numbers(self) -> Iterator[str]:
        """NumPy's arrays, and objects' floats, that only `+=` and its like change. An integer may count names."""
        for frame, begin, before in self._before:
            names = _names(frame)
            paths = [path for path, old in before.items() if not isinstance(old, Tensor)
                     and (not _is_same(old, _follow(names, path)) if len(path) > 1
                          else isinstance(old, np.ndarray) and names.get(path[0]) is old)]
            inside = _stores(frame.f_code, begin, frame.f_lasti) if paths else set()
            for path in paths:
                stores = inside | _stores_of_methods(type(_follow(names, path[:-1]))) if len(path) > 1 else inside
                if (path[-1], True) in stores and (path[-1], False) not in stores:
                    yield "".join(path)

    def grown_lists(self) -> Iterator[str]:
        """Those that got a computed tensor, which another pass or later code would expect more of."""
        for (frame, begin, _), lists in zip(self._before, self._lists):
            for name, (items, length) in lists.items():
                if any(isinstance(item, Tensor) and item._branches is not None for item in items[length:]):
                    inside, after = _reads(frame, begin)
                    is_last = frame.f_locals is frame.f_globals and not _mentions(frame, frame.f_lasti, np.inf)
                    last = items[length - 1] if length else None
                    is_chained = isinstance(last, Tensor) and last._last_use >= self._begun
                    if (name in inside and "clear" not in frame.f_code.co_names
                            and (is_chained or is_last or after.get(name, False))):
                        yield name
