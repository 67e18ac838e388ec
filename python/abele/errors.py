"""Abele's exceptions. Each is an `Error`, and also the built-in exception that NumPy would raise."""

from collections.abc import Iterator
from contextlib import contextmanager


class Error(Exception):
    """A call failed. `code` is the end of the name of its abele_error_code, such as "SHAPE"."""

    code = "ARGUMENT"


class ArgumentError(Error, ValueError):
    """A bad argument, target or option."""


class BoundsError(Error, IndexError):
    """An axis, index or range is out of bounds."""

    code = "INDEX"


class ShapeError(Error, ValueError):
    """Shapes or sizes do not fit together."""

    code = "SHAPE"


class DTypeError(Error, TypeError):
    """Element types do not fit together."""

    code = "TYPE"


class LimitError(Error, OverflowError):
    """A size is past a stated limit."""


class GraphError(Error, ValueError):
    """A graph or program is incomplete or contradicts itself."""

    code = "PROGRAM"


class CodeletError(Error):
    """A codelet does not compile or link."""


class FileError(Error, OSError):
    """A file is missing, unwritable, damaged or too new."""


class OutOfMemoryError(Error, MemoryError):
    """Storage for tensors cannot be had."""


class StreamError(Error, ValueError):
    """An input, output or stream is unknown, unconnected or of another size."""

    code = "STREAM"


class RunError(Error, RuntimeError):
    """A run was aborted or interrupted, or the engine was misused."""

    code = "RUNTIME"


class UnsupportedError(Error, NotImplementedError):
    """Abele cannot do this."""

    code = "UNSUPPORTED"


_BY_CODE: dict[str, type[Error]] = {
    **dict.fromkeys(["ARGUMENT", "TARGET", "OPTION"], ArgumentError),
    **dict.fromkeys(["MAPPING", "UNKNOWN_VERTEX", "UNKNOWN_FIELD", "CONNECTION", "WRITE_CONFLICT", "PROGRAM",
                     "REPLICATION"], GraphError),
    **dict.fromkeys(["CODELET", "LINK"], CodeletError),
    **dict.fromkeys(["RUNTIME", "CALLBACK"], RunError),
    "INDEX": BoundsError, "SHAPE": ShapeError, "TYPE": DTypeError, "OVERFLOW": LimitError, "FILE": FileError,
    "MEMORY": OutOfMemoryError, "STREAM": StreamError, "UNSUPPORTED": UnsupportedError,
}


@contextmanager
def as_abele_errors() -> Iterator[None]:
    """For asking NumPy about shapes, indices and types."""
    try:
        yield
    except (IndexError, TypeError, ValueError) as error:
        kind = BoundsError if isinstance(error, IndexError) else DTypeError if isinstance(error, TypeError) else None
        raise (kind or ShapeError)(str(error)) from None


def _from_code(code: str, message: str) -> Error:
    error = _BY_CODE.get(code, Error)(message)
    error.code = code
    return error
