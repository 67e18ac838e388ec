# The build makes this module from the C headers.
from typing import Any

ffi: Any
