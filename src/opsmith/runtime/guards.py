"""What must hold of a call for an earlier trace to serve it."""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opsmith.runtime.dispatch import Test

LEAST_WORD, MOST_WORD = -(2**63), 2**63 - 1


@dataclass(slots=True)
class Guard:
    """One value that a call depends on: how to find it again, and what it must then be.

    Arguments come first and need no finding. Any other value is `reader(base, key)`, where the
    base is the earlier value at `base_index` if that is given. Without a reader it is fixed.
    """

    value: Any
    test: Test
    reader: Callable[[Any, Any], Any] | None = None
    base: Any = None
    base_index: int | None = None
    key: Any = None
    low: int = LEAST_WORD  # the range of a number's bits
    high: int = MOST_WORD
    is_pinned: bool = False  # an array whose exact shape the trace has used
    is_written: bool = False

    @property
    def is_array(self) -> bool:
        return self.test == Test.ARRAY

    def pin(self) -> None:
        """Admit only this number, or this shape."""
        if self.is_array:
            self.is_pinned = True
        else:
            self.low = self.high = bits_of(self.value)

    def stay_between(self, fences: Sequence[float]) -> None:
        """Admit only Python numbers that compare with each fence as this one does."""
        value = self.value
        if value in fences or value != value or (isinstance(value, float) and value == 0):
            self.pin()
            return
        below = max((fence for fence in fences if fence < value), default=-math.inf)
        above = min((fence for fence in fences if fence > value), default=math.inf)
        if isinstance(value, int):
            low = math.floor(max(below, LEAST_WORD)) + 1
            high = math.ceil(min(above, MOST_WORD)) - 1
        else:  # bits keep the order of sizes only among floats of one sign
            inner, outer = (max(below, 0.0), above) if value > 0 else (min(above, -0.0), below)
            low = bits_of(math.copysign(inner, value)) + 1
            high = bits_of(float(outer)) - 1
        if low <= bits_of(value) <= high:
            self.low, self.high = max(self.low, low), min(self.high, high)
        else:
            self.pin()


def bits_of(number: Any) -> int:
    """A number as the dispatcher compares it."""
    if isinstance(number, np.generic):
        return int.from_bytes(number.tobytes(), "little", signed=number.itemsize == 8)
    return (
        int(struct.unpack("q", struct.pack("d", number))[0])
        if isinstance(number, float)
        else number
    )


def operand_test(value: Any) -> Test:
    """The test for an array or a number that a kernel reads."""
    if isinstance(value, np.ndarray):
        return Test.ARRAY
    return Test.INTEGER if type(value) is int else Test.SCALAR
