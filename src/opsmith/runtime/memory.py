"""Our allocator as a NumPy memory handler, so that results own their data like any array."""

import ctypes
import functools
import operator
from typing import Any

from opsmith.codegen.native_types import Array
from opsmith.runtime import allocator, c_api, natives
from opsmith.runtime.c_api import keep_forever

LEAST_BYTES = 128 * 1024  # malloc reuses smaller blocks itself, and changing handler takes time


class _Handler(ctypes.Structure):
    """NumPy's PyDataMem_Handler."""

    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("calls", ctypes.c_int64 * 5),
    )


_CAPSULE_NAME = keep_forever(b"mem_handler")


@functools.cache
def _parts() -> tuple[object, Any]:
    """(the handler's capsule, a function that frees idle blocks)."""
    *calls, clear = map(natives.address, natives.MEMORY)
    default = ctypes.py_object.from_address(c_api.addresses()["PyDataMem_DefaultHandler"]).value
    source: Any = c_api.capsule_pointer(default, _CAPSULE_NAME) + _Handler.calls.offset
    shelves: Array[int] = Array([0] * allocator.SHELVES)
    store = operator.index(keep_forever(allocator.Store(source=source, shelves=shelves)))
    handler = keep_forever(_Handler(b"opsmith", 1, (store, *calls)))
    pointer, text = ctypes.c_void_p, ctypes.c_char_p
    wrap = c_api.python_function("PyCapsule_New", ctypes.py_object, pointer, text, pointer)
    clear_idle = ctypes.PYFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(clear)
    capsule = wrap(ctypes.addressof(handler), _CAPSULE_NAME, None)
    return capsule, functools.partial(clear_idle, store, 0)


def handler() -> object:
    return _parts()[0]


def release_idle() -> None:
    if _parts.cache_info().currsize:
        _parts()[1]()
