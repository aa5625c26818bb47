"""detshim run -- python3 markers.py"""

import contextlib
import ctypes
from typing import Callable, Iterator


def find_marker(symbol: str) -> Callable[[bytes], None]:
    """The shim's function, or without the shim one that does nothing."""
    # PyDLL, unlike CDLL, keeps the interpreter's lock: a marker is then no cause to switch threads.
    marker = getattr(ctypes.PyDLL(None), symbol, None)
    if marker is None:
        return lambda name: None
    marker.argtypes = [ctypes.c_char_p]
    marker.restype = None
    return marker


begin = find_marker("detshim_begin")
end = find_marker("detshim_end")
mark = find_marker("detshim_mark")


@contextlib.contextmanager
def region(name: bytes) -> Iterator[None]:
    begin(name)
    try:
        yield
    finally:
        end(name)


with region(b"work"):
    for _ in range(3):
        numbers = [at * 7919 % 1000 for at in range(1000)]
        mark(b"filled")
        with region(b"sort"):
            numbers.sort()
print(numbers[-1])
