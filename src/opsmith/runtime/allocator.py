"""Native code that aligns large results to cache lines, and keeps a few freed ones for reuse.

Faulting in fresh pages costs more than most kernels do. So freed blocks wait on a few shelves
for the next result, up to `MOST_BYTES`, and go back to the system once they have lain idle.
"""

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
from opsmith.runtime.c_api import memmove, memset

MOST_BYTES = 512 * 1024 * 1024
SHELVES = 8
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
    for turn in range(SHELVES):
        shelf = (store.turn - turn) & SHELVES - 1  # the newest is the likeliest to be in cache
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
    for turn in range(SHELVES):  # an empty shelf, or else the next in turn
        if not store.shelves[(store.turn + turn) & SHELVES - 1]:
            shelf = store.turn + turn - 1
            break
    store.turn = shelf + 1
    discard(store, exchange(store.shelves[store.turn & SHELVES - 1], block))
    for turn in range(1, SHELVES):
        if store.held_bytes > MOST_BYTES:
            discard(store, exchange(store.shelves[(store.turn + turn) & SHELVES - 1], 0))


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
    for shelf in range(SHELVES):
        block = exchange(store.shelves[shelf], 0)
        if block:
            header = view(Header, block - _HEADER_BYTES)
            if everything or header.is_idle:
                discard(store, block)
            else:
                header.is_idle = 1
                put_back(store, shelf, block)
