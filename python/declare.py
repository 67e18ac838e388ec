"""usage: declare.py COMPILER INCLUDE_DIRECTORY OUTPUT.py

Writes the cffi module that declares Abele's public C API.
"""

import contextlib
import io
import subprocess
import sys
from pathlib import Path

import cffi  # type: ignore[import]


def declarations(compiler: str, include: Path) -> str:
    """The preprocessed headers, less the C library's, whose types cffi knows."""
    text = subprocess.run(
        [compiler, "-E", "-D__attribute__(x)=", "-I.", "-xc", "-"],
        input="".join(f"#include <abele/{name}.h>\n" for name in ("abele", "binding", "host_io", "numpy")),
        cwd=include, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    lines, is_ours = [], False
    for line in text.splitlines():
        if line.startswith("# "):
            is_ours = '"./abele/' in line
        elif is_ours:
            lines.append(line)
    return "\n".join(lines)


if __name__ == "__main__":
    ffi = cffi.FFI()
    ffi.cdef(declarations(sys.argv[1], Path(sys.argv[2])))
    ffi.set_source("abele._declarations", None)
    with contextlib.redirect_stdout(io.StringIO()):
        ffi.emit_python_code(sys.argv[3])
