"""Native code that runs a kernel over any range of a loop nest's elements.

It finds each operand's place in a segment, stages what is not contiguous, and gives the kernel
only whole vectors, so that no byte outside an array is ever touched.
"""

from opsmith.codegen.native_types import (
    Array,
    Record,
    call_address,
    finish_streaming,
    native,
    stack,
    view,
)
from opsmith.plan.loops import Access
from opsmith.runtime.c_api import memmove, memset

# Aligning stores pays for the ragged start once a run has this many blocks.
_BLOCKS_WORTH_ALIGNING = 32


class Operand(Record):
    access: int
    itemsize: int
    outer_strides: Array[int]
    # The rest is for operands that go through a buffer.
    rank: int = 0  # at least 2
    extents: Array[int]
    strides: Array[int]
    period: int = 0
    copy: int = 0
    buffer: int = 0  # an offset into the scratch space


class Nest(Record):
    fast: int
    careful: int
    lanes: int
    block: int
    input_count: int
    count: int
    operands: Array[Operand]
    outer_rank: int
    outer: Array[int]
    segment: int
    tile: int
    scratch_bytes: int
    streams: int


@native
def walk_contiguous(nest: Nest, bases: Array[int], start: int, stop: int) -> None:
    """`walk_segments` for a nest that is one segment, with nothing to stage."""
    pointers = view(Array[int], stack(8 * nest.count))
    for k in range(nest.count):
        operand = nest.operands[k]
        pointers[k] = bases[k] + (0 if operand.access else start * operand.itemsize)
    run(nest, pointers, stop - start)
    if nest.streams:
        finish_streaming()


@native
def walk_segments(nest: Nest, bases: Array[int], start: int, stop: int) -> None:
    count = nest.count
    origins, pointers = view(Array[int], stack(8 * count)), view(Array[int], stack(8 * count))
    laid_out = view(Array[int], stack(8 * count))  # whose period each buffer holds
    counters = view(Array[int], stack(8 * nest.outer_rank))
    scratch = stack(nest.scratch_bytes)
    for k in range(count):
        origins[k], laid_out[k] = bases[k], 0

    rest, first = start // nest.segment, start % nest.segment
    axis = nest.outer_rank
    while axis:
        axis -= 1
        # The outermost extent is left open, so that one nest serves many lengths.
        counters[axis] = rest % nest.outer[axis] if axis else rest
        rest //= nest.outer[axis]
        step_origins(nest, origins, axis, counters[axis])

    longest = min(nest.segment, stop - start)
    while start < stop:
        length = min(min(nest.segment - first, stop - start), nest.tile)
        for k in range(count):
            operand = nest.operands[k]
            buffer = scratch + operand.buffer
            if operand.access == Access.DIRECT:
                pointers[k] = origins[k] + first * operand.itemsize
            elif operand.access == Access.UNIFORM:
                pointers[k] = origins[k]
            elif operand.access == Access.PERIODIC:
                if laid_out[k] != origins[k]:
                    laid_out[k] = origins[k]
                    lay_out(operand, buffer, origins[k], min(longest, nest.tile))
                pointers[k] = buffer + first % operand.period * operand.itemsize
            else:
                pointers[k] = buffer
                if k < nest.input_count:
                    stage(operand, buffer, origins[k], first, length)
        run(nest, pointers, length)
        for k in range(nest.input_count, count):
            if nest.operands[k].access == Access.STAGED:
                stage(nest.operands[k], pointers[k], origins[k], first, length)

        start, first = start + length, first + length
        if first == nest.segment:
            first, axis = 0, nest.outer_rank - 1
            while axis > 0 and counters[axis] + 1 == nest.outer[axis]:
                step_origins(nest, origins, axis, -counters[axis])
                counters[axis] = 0
                axis -= 1
            if axis >= 0:
                counters[axis] += 1
                step_origins(nest, origins, axis, 1)
    if nest.streams:
        finish_streaming()


@native
def step_origins(nest: Nest, origins: Array[int], axis: int, steps: int) -> None:
    for k in range(nest.count):
        origins[k] += steps * nest.operands[k].outer_strides[axis]


@native
def lay_out(operand: Operand, buffer: int, origin: int, length: int) -> None:
    """Repeat a period until `length` elements can be read from any phase."""
    stage(operand, buffer, origin, 0, operand.period)
    filled = operand.period * operand.itemsize
    wanted = filled + length * operand.itemsize
    while filled < wanted:
        memmove(buffer + filled, buffer, min(filled, wanted - filled))
        filled += filled


@native
def stage(operand: Operand, buffer: int, origin: int, first: int, length: int) -> None:
    """Copy elements `first` onwards of a segment, in blocks of rows of its last two axes."""
    last = operand.rank - 1
    width, height = operand.extents[last], operand.extents[last - 1]
    while length:
        rest, column = first // width, first % width
        rows = 1 if column else max(length // width, 1)
        columns = min(width - column, length)
        if last > 1:
            rows = min(rows, height - rest % height)
        address, axis = origin + column * operand.strides[last], last - 1
        while axis:
            address += rest % operand.extents[axis] * operand.strides[axis]
            rest //= operand.extents[axis]
            axis -= 1
        address += rest * operand.strides[0]
        strides = operand.strides
        call_address(operand.copy, buffer, address, rows, columns, strides[last - 1], strides[last])
        first, length = first + rows * columns, length - rows * columns
        buffer += rows * columns * operand.itemsize


@native
def run(nest: Nest, pointers: Array[int], length: int) -> None:
    """Run the kernel on `length` contiguous elements."""
    block, done, streams = nest.block, 0, nest.streams
    if streams and is_in_place(nest, pointers):  # reading has brought those lines in already
        streams = 0
    if streams or length >= _BLOCKS_WORTH_ALIGNING * block:
        gap = -pointers[nest.input_count] & 63
        if gap:
            done = min(gap // nest.operands[nest.input_count].itemsize, length)
            run_ragged(nest, pointers, 0, done, length)
        for k in range(nest.input_count, nest.count):
            if pointers[k] + done * nest.operands[k].itemsize & 63:
                streams = 0

    stop, patience = length - (length - done & block - 1), block
    while done < stop:
        reached = call_address(nest.fast, pointers, done, stop, streams)
        if reached == stop:
            break
        # Where rare values turn out to be common, stay in the careful loop for longer.
        patience = min(2 * patience, 64 * block) if reached == done else block
        done = call_address(nest.careful, pointers, reached, min(reached + patience, stop))
    if stop < length:
        run_ragged(nest, pointers, stop, length, length)


@native
def run_ragged(nest: Nest, pointers: Array[int], start: int, stop: int, length: int) -> None:
    """Run less than a block. A last part of a vector overlaps its neighbours, or is padded."""
    rest = stop - start & nest.lanes - 1
    if start < stop - rest:
        call_address(nest.careful, pointers, start, stop - rest)
    if not rest:
        return
    if length >= nest.lanes and not is_in_place(nest, pointers):
        end = max(stop, nest.lanes)
        call_address(nest.careful, pointers, end - nest.lanes, end)
        return
    padded, size = view(Array[int], stack(8 * nest.count)), 8 * nest.lanes
    space = memset(stack(size * nest.count), 0, size * nest.count)
    for k in range(nest.count):
        operand = nest.operands[k]
        padded[k] = pointers[k] if operand.access == Access.UNIFORM else space + k * size
        if k < nest.input_count and operand.access != Access.UNIFORM:
            source = pointers[k] + (stop - rest) * operand.itemsize
            memmove(padded[k], source, rest * operand.itemsize)
    call_address(nest.careful, padded, 0, nest.lanes)
    for k in range(nest.input_count, nest.count):
        itemsize = nest.operands[k].itemsize
        memmove(pointers[k] + (stop - rest) * itemsize, padded[k], rest * itemsize)


@native
def is_in_place(nest: Nest, pointers: Array[int]) -> int:
    for output in range(nest.input_count, nest.count):
        for k in range(nest.input_count):
            if pointers[k] == pointers[output]:
                return 1
    return 0
