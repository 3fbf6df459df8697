"""The floor: reading and writing a case's bytes, and computing nothing.

It is written in Numba, so it owes nothing to opsmith. Whether threads and non-temporal stores
help depends on the size, so all four ways are tried.
"""

import functools
from functools import partial
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from benchmarks import timing
from benchmarks.cases import Call, aligned_empty

_BLOCK_BYTES = 256
_BLOCK = ir.VectorType(ir.IntType(64), _BLOCK_BYTES // 8)
# Streams that start at one offset in their pages would compete for the same cache sets.
_STAGGER_BYTES = 4096 + 2 * _BLOCK_BYTES


@intrinsic(prefer_literal=True)
def _move_block(_: Any, address: Any, gap: Any, reads: Any, writes: Any, streaming: Any) -> Any:
    """Combine `reads` blocks that lie `gap` apart, and store that to the next `writes` blocks."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        first, step, read_count, write_count, _ = arguments

        def block(stream: ir.Value) -> ir.Value:
            place = builder.add(first, builder.mul(stream, step))
            return builder.inttoptr(place, _BLOCK.as_pointer())

        value = cgutils.alloca_once(builder, _BLOCK)
        builder.store(_BLOCK(None), value)
        with cgutils.for_range(builder, read_count) as loop:
            loaded = builder.load(block(loop.index), align=64)
            builder.store(builder.xor(builder.load(value), loaded), value)
        with cgutils.for_range(builder, write_count) as loop:
            target = block(builder.add(read_count, loop.index))
            store = builder.store(builder.load(value), target, align=64)
            if streaming.literal_value:
                store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return numba.void(*[numba.int64] * 4, streaming), emit


@numba.njit(cache=True)
def _move(start: int, blocks: int, gap: int, reads: int, writes: int, streaming: bool) -> None:
    for address in range(start, start + blocks * _BLOCK_BYTES, _BLOCK_BYTES):
        if streaming:
            _move_block(address, gap, reads, writes, True)
        else:
            _move_block(address, gap, reads, writes, False)


@numba.njit(cache=True, parallel=True)
def _move_in_parts(
    parts: int, start: int, blocks: int, gap: int, reads: int, writes: int, streaming: bool
) -> None:
    for part in numba.prange(parts):
        first, last = blocks * part // parts, blocks * (part + 1) // parts
        _move(start + first * _BLOCK_BYTES, last - first, gap, reads, writes, streaming)


_space = functools.cache(aligned_empty)  # kept for good, since the movers hold bare addresses


@functools.cache
def fastest_move(byte_count: int, reads: int, writes: int) -> Call:
    """A call that reads `reads` arrays of `byte_count` bytes, and writes `writes` more."""
    blocks = -(-byte_count // _BLOCK_BYTES)
    gap = blocks * _BLOCK_BYTES + _STAGGER_BYTES
    total = gap * (reads + writes)
    space = _space(1 << total.bit_length())
    space[:total] = 1  # untouched pages would all be the same page of zeros
    ways = [
        partial(mover, space.ctypes.data, blocks, gap, reads, writes, streaming)
        for mover in (_move, partial(_move_in_parts, numba.get_num_threads()))
        for streaming in (False, True)
    ]
    seconds = timing.race({way: way for way in ways})
    return min(ways, key=seconds.__getitem__)
