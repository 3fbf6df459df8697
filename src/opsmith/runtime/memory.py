"""Memory for large results: aligned to cache lines, and reused while calls keep coming.

Faulting in fresh pages costs more than most kernels do. So a few freed blocks wait here for the
next result, up to `MOST_BYTES`, and go back to the system after a second or two unused. This is
a NumPy memory handler over NumPy's own, so results own their data like any other array.
"""

import ctypes
import functools
import operator
from typing import Any

from opsmith.codegen.native_types import (
    Array,
    Record,
    atomic_add,
    call_address,
    exchange,
    native,
    replace_if,
    view,
)
from opsmith.runtime import c_api
from opsmith.runtime.c_api import keep_forever, memmove, memset
from opsmith.runtime.jit import load_native

LEAST_BYTES = 32 * 1024  # smaller results do not repay the change of handler
MOST_BYTES = 512 * 1024 * 1024
_SHELVES = 8
_HEADER_BYTES = 24


class Allocator(Record):
    """NumPy's PyDataMemAllocator."""

    context: int
    malloc: int
    calloc: int
    realloc: int
    free: int


class Store(Record):
    source: Allocator
    shelves: Array[int]  # a block is owned by whoever exchanges it off its shelf
    held_bytes: int = 0
    turn: int = 0


class Header(Record):
    """What lies just before each block."""

    start: int
    capacity: int
    is_idle: int


@native
def allocate(store: Store, size: int) -> int:
    for turn in range(_SHELVES):
        shelf = (store.turn - turn) & _SHELVES - 1  # the newest is the likeliest to be in cache
        block = exchange(store.shelves[shelf], 0) if store.shelves[shelf] else 0
        if block:
            capacity = view(Header, block - _HEADER_BYTES).capacity
            if size <= capacity and capacity - size <= size >> 3:
                atomic_add(store.held_bytes, -capacity)
                return block
            put_back(store, shelf, block)
    start = call_address(store.source.malloc, store.source.context, size + 128)
    if not start:
        clear_shelves(store, 1)
        start = call_address(store.source.malloc, store.source.context, size + 128)
        if not start:
            return 0
    block = start + _HEADER_BYTES + 63 & -64
    header = view(Header, block - _HEADER_BYTES)
    header.start, header.capacity = start, size
    return block


@native
def allocate_zeros(store: Store, count: int, itemsize: int) -> int:
    block = allocate(store, count * itemsize)
    return memset(block, 0, count * itemsize) if block else 0


@native
def reallocate(store: Store, old: int, size: int) -> int:
    block = allocate(store, size)
    if block and old:
        memmove(block, old, min(size, view(Header, old - _HEADER_BYTES).capacity))
        shelve(store, old, 0)
    return block


@native
def shelve(store: Store, block: int, size: int) -> None:
    if not block:
        return
    header = view(Header, block - _HEADER_BYTES)
    header.is_idle = 0
    atomic_add(store.held_bytes, header.capacity)
    if header.capacity > MOST_BYTES:
        discard(store, block)
        return
    shelf = store.turn
    for turn in range(_SHELVES):  # an empty shelf, or else the next in turn
        if not store.shelves[(store.turn + turn) & _SHELVES - 1]:
            shelf = store.turn + turn - 1
            break
    store.turn = shelf + 1
    discard(store, exchange(store.shelves[store.turn & _SHELVES - 1], block))
    for turn in range(1, _SHELVES):
        if store.held_bytes > MOST_BYTES:
            discard(store, exchange(store.shelves[(store.turn + turn) & _SHELVES - 1], 0))


@native
def put_back(store: Store, shelf: int, block: int) -> None:
    if not replace_if(store.shelves[shelf], 0, block):
        discard(store, block)


@native
def discard(store: Store, block: int) -> None:
    if block:
        header = view(Header, block - _HEADER_BYTES)
        atomic_add(store.held_bytes, -header.capacity)
        call_address(store.source.free, store.source.context, header.start, header.capacity + 128)


@native
def clear_shelves(store: Store, everything: int) -> None:
    """Free the blocks that have lain here since the last call."""
    for shelf in range(_SHELVES):
        block = exchange(store.shelves[shelf], 0)
        if block:
            header = view(Header, block - _HEADER_BYTES)
            if everything or header.is_idle:
                discard(store, block)
            else:
                header.is_idle = 1
                put_back(store, shelf, block)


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
    *calls, clear = load_native(allocate, allocate_zeros, reallocate, shelve, clear_shelves)
    default = ctypes.py_object.from_address(c_api.addresses()["PyDataMem_DefaultHandler"]).value
    source: Any = c_api.capsule_pointer(default, _CAPSULE_NAME) + _Handler.calls.offset
    store = operator.index(keep_forever(Store(source=source, shelves=Array([0] * _SHELVES))))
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
