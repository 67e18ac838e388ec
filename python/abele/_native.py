"""The C library, and the conversion of arguments for it."""

import os
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import errors
from ._declarations import ffi as ffi

Pointer = Any
Array = NDArray[Any]
DType = np.dtype[Any]
FilePath = Union[str, os.PathLike[str]]
Options = Mapping[str, Union[str, bool, float]]

lib = ffi.dlopen(os.path.realpath(os.path.join(os.path.dirname(__file__), "lib", "libabele.so")))
_TEXT = ffi.typeof("char *")


def text(pointer: Pointer) -> str:
    return str(ffi.string(pointer).decode(errors="replace"))


def owned_text(pointer: Pointer) -> str:
    return text(ffi.gc(pointer, lib.abele_free))


def _argument(given: Any, kind: Any) -> Any:
    if isinstance(given, dict):  # cffi would leave rubbish in the members that are not named
        return ffi.new(kind, given) if kind.kind == "pointer" else ffi.new(kind.cname + "*", given)[0]
    if kind is _TEXT and not isinstance(given, (str, bytes, ffi.CData)):
        raise TypeError(f"expected a name or other text, not {given!r}")
    return os.fsencode(given) if isinstance(given, str) else given


class _Checked:
    """`c.graph_map(...)` calls abele_graph_map, without the GIL, and raises the error that it records."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = getattr(lib, "abele_" + name)
        kinds = ffi.typeof(function).args

        def checked(*arguments: Any) -> Any:
            converted = [_argument(given, kind) for given, kind in zip(arguments, kinds, strict=True)]
            record = ffi.new("abele_error *")
            try:
                result = function(*converted)
            finally:  # a record that a KeyboardInterrupt left behind would fail the next call
                code = lib.abele_error_take(record)
            if code:
                kind = ffi.typeof("abele_error_code").elements[code].removeprefix("ABELE_ERROR_")
                raise errors._from_code(kind, text(record.message))
            return result

        setattr(self, name, checked)
        return checked


c = _Checked()


def constant(name: str) -> int:
    """The enumerator ABELE_`name`."""
    return int(getattr(lib, "ABELE_" + name))


_TYPES = {np.dtype(numpy_name): constant(name) for numpy_name, name in {
    "bool": "BOOL", "int8": "INT8", "uint8": "UINT8", "int16": "INT16", "uint16": "UINT16", "int32": "INT32",
    "uint32": "UINT32", "int64": "INT64", "uint64": "UINT64", "float16": "HALF", "float32": "FLOAT",
    "float64": "DOUBLE"}.items()}
_DTYPES: dict[int, DType] = {number: dtype for dtype, number in _TYPES.items()}
_DTYPES |= {constant("CHAR"): np.dtype("int8"), constant("QUARTER"): np.dtype("uint8")}


def type_of(dtype: DTypeLike) -> int:
    if np.dtype(dtype) not in _TYPES:
        raise errors.DTypeError(f"Abele has no type {np.dtype(dtype)}; use {', '.join(map(str, _TYPES))}")
    return _TYPES[np.dtype(dtype)]


def dtype_of(number: int) -> DType:
    return _DTYPES[number]


def values(given: ArrayLike, dtype: DTypeLike = None) -> dict[str, Any]:
    """An abele_values, which holds its array."""
    array = np.asarray(given, dtype)
    if array.dtype.kind in "OSU":
        raise errors.DTypeError(f"expected a tensor or numbers, not {reprlib.repr(given)}")
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
    return {"type": type_of(array.dtype), "count": array.size, "data": ffi.from_buffer(array)}


def settings(options: Options | None) -> tuple[Pointer, object]:
    """An abele_settings, and what must be held while it is used."""
    strings = [[ffi.new("char[]", str(part).encode()) for part in pair] for pair in (options or {}).items()]
    array = ffi.new("abele_option[]", strings)
    return ffi.new("abele_settings *", [ffi.sizeof("abele_settings"), len(strings), array]), (array, strings)
