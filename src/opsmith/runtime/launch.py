"""Turning a kernel and a call's layouts into the records that native code runs from."""

import ctypes
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opsmith.codegen.copies import SLACK, emit_copy
from opsmith.codegen.cpu_kernel import KernelSpec, emit_kernel
from opsmith.codegen.native_types import Array, reference
from opsmith.graph.node import Node, Shape, broadcast_shapes
from opsmith.plan.loops import (
    Access,
    Copy,
    Layout,
    LoopNest,
    OperandPlan,
    axis_order,
    broadcast_strides,
    dense_strides,
    plan_loops,
)
from opsmith.runtime import memory, natives, threads
from opsmith.runtime.dispatch import FREE, Launch, Result
from opsmith.runtime.jit import Code
from opsmith.runtime.walker import Nest, Operand, walk_contiguous, walk_segments

NOTHING: Any = 0  # a null pointer in a record
_OPEN_ENDED = 1 << 62
# Once a call moves this much, its results would leave the cache before anything reads them.
_STREAMING_BYTES = 30 * 1024 * 1024
# Rough speeds on Zen 5, for choosing the number of threads.
_BYTES_PER_NANOSECOND = 150
_WORK_PER_NANOSECOND = 10  # in registers, of the cost that a kernel states in bytes
# Shorter calls keep the GIL, since getting it back from a busy thread takes milliseconds.
_WORTH_RELEASING_GIL = 2000


class Kernel:
    def __init__(self, spec: KernelSpec) -> None:
        self.code = Code(str(spec), functools.partial(emit_kernel, spec))
        self.fast, self.careful = self.code.address("fast"), self.code.address("careful")
        facts = (ctypes.c_int64 * 3).from_address(self.code.address("facts"))
        self.lanes, self.block, self.cost = facts


# Routes keep the kernels that they use alive. This keeps a few that none does.
_kernel = functools.lru_cache(maxsize=256)(Kernel)


@functools.cache
def _copy_code(copy: Copy) -> Code:
    return Code(repr(copy), functools.partial(emit_copy, copy))


class Work(NamedTuple):
    """A kernel's body and one call's operands, by their positions among the call's values."""

    body: tuple[Node, ...]
    sources: Sequence[int]
    targets: Sequence[int | None]  # None for a result to allocate
    returns_tuple: bool


class Layouts(NamedTuple):
    shape: Shape
    order: list[int]
    operands: list[Layout]

    def nest(self) -> LoopNest:
        return plan_loops(self.shape, self.order, self.operands)


def layouts_of(work: Work, values: Sequence[Any]) -> Layouts:
    """How the operands lie in memory, and new results with them."""
    given = [*work.sources, *(target for target in work.targets if target is not None)]
    shape = broadcast_shapes(*(np.shape(values[position]) for position in given))

    def layout(position: int, is_output: bool) -> Layout:
        value = values[position]
        if not isinstance(value, np.ndarray):
            return Layout((0,) * len(shape), getattr(value, "itemsize", 8))
        return Layout(
            broadcast_strides(shape, value.shape, value.strides), value.itemsize, is_output
        )

    known = [layout(position, k >= len(work.sources)) for k, position in enumerate(given)]
    order = axis_order(shape, known)
    results = [
        Layout(dense_strides(shape, order, node.dtype.itemsize), node.dtype.itemsize, True)
        if target is None
        else layout(target, True)
        for node, target in zip(work.body, work.targets, strict=True)
    ]
    return Layouts(shape, order, known[: len(work.sources)] + results)


def spec_for(body: tuple[Node, ...], nest: LoopNest) -> KernelSpec:
    inputs = nest.operands[: -len(body)]
    return KernelSpec(body, tuple(operand.access == Access.UNIFORM for operand in inputs))


def make_launch(work: Work, layouts: Layouts, free: int | None, is_flat: bool) -> Launch:
    """`free` is the extent that may differ in later calls: the first, or the size if flat."""
    shape, inputs, size = layouts.shape, len(work.sources), math.prod(layouts.shape)
    plan = layouts.nest()
    kernel = _kernel(spec_for(work.body, plan))

    moved = size * sum(layout.itemsize for layout in layouts.operands if any(layout.strides))
    staged = sum(operand.access == Access.STAGED for operand in plan.operands)
    nanoseconds = max(moved / _BYTES_PER_NANOSECOND, size * kernel.cost / 64 / _WORK_PER_NANOSECOND)
    nanoseconds += size * staged / 10
    outputs = plan.operands[inputs:]
    streams = moved >= _STREAMING_BYTES and all(own.access == Access.DIRECT for own in outputs)

    new = [node for node, target in zip(work.body, work.targets, strict=True) if target is None]
    is_large = any(size * node.dtype.itemsize >= memory.LEAST_BYTES for node in new)
    if is_large:
        threads.start_housekeeping()
    results = [
        Result(
            source=-1 if target is None else target,
            dtype=reference(node.dtype),
            strides=NOTHING if is_flat else Array(layout.strides),
        )
        for node, target, layout in zip(
            work.body, work.targets, layouts.operands[inputs:], strict=True
        )
    ]
    kinds = [(_steps(layout, shape), layout.itemsize) for layout in layouts.operands]
    nest: Any = _nest_record(plan, layouts.operands, kernel, inputs, streams)
    return Launch(
        walk=natives.address(walk_contiguous if plan.strategy == "flat" else walk_segments),
        nest=nest,
        input_count=inputs,
        sources=Array(work.sources),
        layouts=Array(map(kinds.index, kinds)),
        result_count=len(results),
        results=Array(results),
        returns_tuple=work.returns_tuple,
        array_type=reference(np.ndarray),
        ndim=len(shape),
        shape=Array(shape if free is None else (FREE, *shape[1:])),
        size=size if free is None else size // free,
        memory_handler=reference(memory.handler()) if is_large else NOTHING,
        releases_gil=nanoseconds >= _WORTH_RELEASING_GIL,
        split=threads.split_work(size, nanoseconds) or NOTHING,
    )


def _steps(layout: Layout, shape: Shape) -> list[int]:
    return [stride for stride, extent in zip(layout.strides, shape, strict=True) if extent != 1]


def _nest_record(
    plan: LoopNest, layouts: list[Layout], kernel: Kernel, inputs: int, streams: bool
) -> Nest:
    operands, scratch = [], 0
    for operand, layout in zip(plan.operands, layouts, strict=True):
        period = math.prod(operand.extents) if operand.access == Access.PERIODIC else 0
        operands.append(_operand_record(operand, layout.itemsize, period, scratch))
        if operand.copy:
            scratch += (period + plan.tile) * layout.itemsize + SLACK + 63 & -64
    nest = Nest(
        fast=kernel.fast,
        careful=kernel.careful,
        lanes=kernel.lanes,
        block=kernel.block,
        input_count=inputs,
        count=len(operands),
        operands=Array(operands),
        outer_rank=len(plan.outer),
        outer=Array(plan.outer),
        segment=plan.segment if plan.outer else _OPEN_ENDED,
        tile=plan.tile or _OPEN_ENDED,
        scratch_bytes=scratch,
        streams=streams,
    )
    vars(nest)["kernel"] = kernel  # which owns the code at those addresses
    return nest


def _operand_record(operand: OperandPlan, itemsize: int, period: int, buffer: int) -> Operand:
    extents, strides = operand.extents, operand.strides
    if len(extents) == 1:  # one row, of any length
        extents, strides = (1, _OPEN_ENDED), (0, *strides)
    return Operand(
        access=operand.access,
        itemsize=itemsize,
        outer_strides=Array(operand.outer_strides),
        rank=len(extents),
        extents=Array(extents) if operand.copy else NOTHING,
        strides=Array(strides) if operand.copy else NOTHING,
        period=period,
        copy=_copy_code(operand.copy).address("copy") if operand.copy else 0,
        buffer=buffer,
    )
