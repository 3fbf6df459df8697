"""From a shape and its operands' strides to a way of walking them.

Kernels read only contiguous runs and single values. So the elements, numbered in loop order,
are cut into segments of a few inner axes, and each operand is served in one of four ways.
Narrow tables, strides and broadcasts all come down to choosing the segment well.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from opsmith.graph.node import Shape

# Buffers for staged operands share this much, which leaves room in a 32 KB level 1 cache.
TILE_BYTES = 16 * 1024
# A repeating pattern up to this size is laid out once, not walked row by row.
PERIOD_BYTES = 16 * 1024
MOST_PERIOD_BYTES = 48 * 1024
# Costs in tenths of a nanosecond, measured on Zen 5: starting a segment, and staging an element.
_SEGMENT_COST, _STAGING_COST, _FILLING_COST = 250, 1.5, 0.5


class Access(IntEnum):
    """How an operand is served within one segment."""

    DIRECT = 0  # it is contiguous
    UNIFORM = 1  # it is one value
    PERIODIC = 2  # it repeats, so one period and a tile more are copied once
    STAGED = 3  # each tile is copied through a buffer


class Layout(NamedTuple):
    """An operand, with a stride in bytes for every axis of the shape: zero where it broadcasts."""

    strides: tuple[int, ...]
    itemsize: int
    is_output: bool = False


class Copy(NamedTuple):
    """A kind of copy between an array and a buffer. `step` is the stride in items, if special."""

    itemsize: int
    step: int | None
    scatters: bool
    is_short: bool


class OperandPlan(NamedTuple):
    """One operand's part in a nest. Its own axes merge further than the nest's can."""

    access: Access
    outer_strides: tuple[int, ...]
    extents: Shape  # within a segment; just one period if it is periodic
    strides: tuple[int, ...]
    copy: Copy | None


class LoopNest(NamedTuple):
    outer: Shape
    segment: int
    tile: int  # the most elements staged at once, or 0 where nothing is
    operands: tuple[OperandPlan, ...]

    @property
    def strategy(self) -> str:
        kinds = {operand.access for operand in self.operands}
        if Access.STAGED in kinds or Access.PERIODIC in kinds:
            return max(kinds).name.lower()
        return "rows" if self.outer else "flat"


def broadcast_strides(shape: Shape, own: Shape, strides: Sequence[int]) -> tuple[int, ...]:
    """The strides with which an array of shape `own` covers `shape`."""
    kept = [stride if extent != 1 else 0 for extent, stride in zip(own, strides, strict=True)]
    return (0,) * (len(shape) - len(own)) + tuple(kept)


def axis_order(shape: Shape, layouts: Sequence[Layout]) -> list[int]:
    """The axes from outermost to innermost: the operands' order where they agree, else C's."""
    order: list[int] = []
    for axis in range(len(shape)):
        place = len(order)
        for earlier in reversed(range(len(order))):
            votes = [
                abs(layout.strides[axis]) > abs(layout.strides[order[earlier]])
                for layout in layouts
                if layout.strides[axis] and layout.strides[order[earlier]]
            ]
            if not all(votes):
                break
            place = earlier if votes else place
        order.insert(place, axis)
    return order


def dense_strides(shape: Shape, order: Sequence[int], itemsize: int) -> tuple[int, ...]:
    """The strides of a new array that is contiguous in that order."""
    strides = [0] * len(shape)
    for axis in reversed(order):
        strides[axis] = itemsize
        itemsize *= max(shape[axis], 1)
    return tuple(strides)


def merge_axes(
    extents: Sequence[int], strides: Sequence[Sequence[int]]
) -> tuple[Shape, list[tuple[int, ...]]]:
    """Drop unit axes, and join neighbours that every operand steps through as one."""
    merged: list[int] = []
    columns: list[list[int]] = []
    for axis, extent in enumerate(extents):
        column = [own[axis] for own in strides]
        if extent == 1:
            continue
        if merged and columns[-1] == [stride * extent for stride in column]:
            merged[-1] *= extent
            columns[-1] = column
        else:
            merged.append(extent)
            columns.append(column)
    return tuple(merged), [tuple(column[i] for column in columns) for i in range(len(strides))]


def plan_loops(shape: Shape, order: Sequence[int], layouts: Sequence[Layout]) -> LoopNest:
    """The cheapest way to walk `shape` in that order.

    >>> table, row = Layout((12, 4), 4), Layout((0, 4), 4)
    >>> plan_loops((1000, 3), (0, 1), [table, row, table._replace(is_output=True)]).strategy
    'periodic'
    """
    extents, strides = merge_axes(
        [shape[axis] for axis in order], [[own.strides[axis] for axis in order] for own in layouts]
    )
    if math.prod(extents) <= 1:
        extents, strides = (
            (1,),
            [(own.itemsize * (own.is_output or any(shape)),) for own in layouts],
        )
    nests = [_nest(extents, split, strides, layouts) for split in range(len(extents))]
    return min(nests, key=_cost)


def _nest(
    extents: Shape, split: int, strides: list[tuple[int, ...]], layouts: Sequence[Layout]
) -> LoopNest:
    """The nest whose segments are the axes from `split` on."""
    operands, period_room = [], MOST_PERIOD_BYTES
    for steps, layout in zip(strides, layouts, strict=True):
        inner, (own,) = merge_axes(extents[split:], [steps[split:]])
        period = math.prod(inner[1:]) * layout.itemsize
        if own in ((), (layout.itemsize,)) and (own or steps[-1]):
            access = Access.DIRECT
        elif not any(own):
            access = Access.UNIFORM
        elif own[0] == 0 and period <= min(PERIOD_BYTES, period_room):
            access, inner, own = Access.PERIODIC, inner[1:], own[1:]
            period_room -= period
        else:
            access = Access.STAGED
        copy = _copy(layout, inner[-1], own[-1]) if access >= Access.PERIODIC else None
        operands.append(OperandPlan(access, steps[:split], inner, own, copy))
    staged = sum(operand.copy.itemsize for operand in operands if operand.copy)
    tile = max(TILE_BYTES // staged // 256 * 256, 64) if staged else 0
    return LoopNest(extents[:split], math.prod(extents[split:]), tile, tuple(operands))


def _copy(layout: Layout, columns: int, stride: int) -> Copy:
    special = (1,) if layout.is_output else (-1, 0, 1, 2, 3, 4)
    steps = [step for step in special if step * layout.itemsize == stride]
    is_short = columns * layout.itemsize <= 32
    step = steps[0] if steps and not (is_short and stride) else None
    return Copy(layout.itemsize, step, layout.is_output, is_short)


def _cost(nest: LoopNest) -> float:
    """Time for each element, beyond the kernel's own."""
    cost = _SEGMENT_COST / nest.segment
    for operand in nest.operands:
        if operand.copy:
            each = _FILLING_COST if operand.copy.step in (0, 1) else _STAGING_COST
            copied = math.prod(operand.extents)
            if operand.access == Access.PERIODIC:
                copied = min(copied + nest.tile, nest.segment)
            cost += each * copied / nest.segment
    return cost
