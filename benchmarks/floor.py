"""The floor: reading and writing a case's bytes, and computing nothing.

It is written in Numba, so it owes nothing to opsmith. Whether threads and non-temporal stores
help depends on the size, so all four ways are tried.
"""

import functools
from collections.abc import Iterator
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
_CLOSE = 1.5  # times the best way's time; noise could put such a way ahead in another race

Addresses = tuple[int, ...]


@intrinsic(prefer_literal=True)
def _move_block(_: Any, sources: Any, targets: Any, offset: Any, streaming: Any) -> Any:
    """Combine the blocks at `offset` past each source, and store that past each target.

    Each stream has its own instructions. A loop over the streams took up to twice as long.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        def blocks(addresses: ir.Value) -> Iterator[ir.Value]:
            for start in cgutils.unpack_tuple(builder, addresses):
                yield builder.inttoptr(builder.add(start, arguments[2]), _BLOCK.as_pointer())

        value = _BLOCK(None)
        for source in blocks(arguments[0]):
            value = builder.xor(value, builder.load(source, align=64))
        for target in blocks(arguments[1]):
            store = builder.store(value, target, align=64)
            if streaming.literal_value:
                store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return numba.void(sources, targets, numba.int64, streaming), emit


@numba.njit(cache=True)
def _move(start: int, stop: int, sources: Addresses, targets: Addresses, streaming: bool) -> None:
    for block in range(start, stop):
        if streaming:
            _move_block(sources, targets, block * _BLOCK_BYTES, True)
        else:
            _move_block(sources, targets, block * _BLOCK_BYTES, False)


@numba.njit(cache=True, parallel=True)
def _move_in_parts(
    parts: int, blocks: int, sources: Addresses, targets: Addresses, streaming: bool
) -> None:
    for part in numba.prange(parts):
        _move(blocks * part // parts, blocks * (part + 1) // parts, sources, targets, streaming)


_space = functools.cache(aligned_empty)  # kept for good, since the movers hold bare addresses


@functools.cache
def fastest_moves(byte_count: int, reads: int, writes: int) -> list[Call]:
    """The best one or two ways to read `reads` arrays of `byte_count` and write `writes` more."""
    blocks = -(-byte_count // _BLOCK_BYTES)
    gap = blocks * _BLOCK_BYTES + _STAGGER_BYTES
    total = gap * (reads + writes)
    space = _space(1 << total.bit_length())[:total]
    space.fill(1)  # untouched pages would all be the same page of zeros
    starts = tuple(range(space.ctypes.data, space.ctypes.data + total, gap))
    ways = [
        partial(mover, blocks, starts[:reads], starts[reads:], streaming)
        for mover in (partial(_move, 0), partial(_move_in_parts, numba.get_num_threads()))
        for streaming in (False, True)
    ]
    seconds = timing.race({way: way for way in ways})
    best, second, *_ = sorted(ways, key=seconds.__getitem__)
    return [best, second] if seconds[second] < _CLOSE * seconds[best] else [best]
