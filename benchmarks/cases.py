"""What a suite is made of: workloads, their operands and a target."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

Array = np.ndarray
Call = Callable[[], Any]
Formula = Callable[..., Any]
Interval = tuple[float, float]
MakeOperands = Callable[[int, str], Sequence[Array]]

SIZES = (64 << 10, 1 << 20, 16 << 20)
DTYPES = ("float32", "float64")
_RAGGED = 37
_UNITS = {"M": 1 << 20, "K": 1 << 10, "": 1}
# Longer than any branch predictor remembers, and far quicker to draw than 16M numbers.
_RANDOM_PERIOD = 250_007


@dataclass(frozen=True)
class Workload:
    name: str
    formula: Formula  # plain NumPy and SciPy: the reference, and the source of each peer's version
    make_operands: MakeOperands  # from a number of result elements and a dtype
    function_name: str | None = None  # our own function for it; without one, the formula is fused

    def compile_ours(self) -> Formula:
        import opsmith as ops

        return getattr(ops, self.function_name) if self.function_name else ops.fuse(self.formula)


class Case:
    """A workload in one dtype, at or near one size."""

    def __init__(self, workload: Workload, dtype: str, size: int) -> None:
        self.workload, self.dtype, self.size = workload, dtype, size
        # Half of the large cases, always the same half, get an odd size and so a ragged end.
        turn = zlib.crc32(workload.name.encode()) + DTYPES.index(dtype) + size.bit_length() // 4
        self.operands = workload.make_operands(
            size + (_RAGGED if turn % 2 and size >= SIZES[0] else 0), dtype
        )
        self.shape = np.broadcast_shapes(*(operand.shape for operand in self.operands))
        self.count = math.prod(self.shape)

    @cached_property
    def aligned_operands(self) -> list[Array]:
        """Copies on cache lines, where PyTorch and JAX put their own arrays and NumPy does not."""
        copies = [aligned_empty(x.nbytes).view(x.dtype).reshape(x.shape) for x in self.operands]
        for copy, operand in zip(copies, self.operands, strict=True):
            copy[...] = operand
        return copies


@dataclass(frozen=True)
class Suite:
    workloads: Sequence[Workload]
    least_ratio: float
    mean_ratio: float | None = None
    peers: Sequence[str] | None = None  # all of them, unless named


def random_array(shape: int | tuple[int, ...], dtype: str, span: Interval, seed: int = 0) -> Array:
    count = min(int(np.prod(shape)), _RANDOM_PERIOD)
    return np.resize(np.random.default_rng(seed).uniform(*span, count).astype(dtype), shape)


def uniform(*spans: Interval) -> MakeOperands:
    """One vector for each span."""
    return lambda size, dtype: [
        random_array(size, dtype, span, seed) for seed, span in enumerate(spans)
    ]


def aligned_empty(byte_count: int) -> Array:
    """Bytes that start on a cache line."""
    space = np.empty(byte_count + 64, np.uint8)
    start = -space.ctypes.data % 64
    return space[start : start + byte_count]


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def parse_size(text: str) -> int:
    digits = text.upper().rstrip("KM")
    return int(digits) * _UNITS[text[len(digits) :].upper()]


def format_size(size: int) -> str:
    return next(f"{size // unit}{suffix}" for suffix, unit in _UNITS.items() if size % unit == 0)
