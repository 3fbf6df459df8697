"""What must hold of a call for an earlier trace to serve it."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from opsmith.runtime.dispatch import Test

LEAST_WORD, MOST_WORD = -(2**63), 2**63 - 1


@dataclass(slots=True)
class Guard:
    """One value that a call depends on: how to find it again, and what it must then be.

    Arguments come first and need no finding. Any other value is `reader(base, key)`, where an
    index names an earlier value in place of either. Without a reader, the value is its base.
    """

    value: Any
    test: Test
    reader: Callable[[Any, Any], Any] | None = None
    base: Any = None
    base_index: int | None = None
    key: Any = None
    key_index: int | None = None
    is_pinned: bool = False  # the trace has used this very number, or this array's very shape
    is_written: bool = False

    @property
    def is_array(self) -> bool:
        return self.test == Test.ARRAY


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
