"""The dtypes that kernels handle, and facts about the floating-point formats."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

BOOL: DType = np.dtype(np.bool_)
INT32: DType = np.dtype(np.int32)
INT64: DType = np.dtype(np.int64)
UINT8: DType = np.dtype(np.uint8)
UINT16: DType = np.dtype(np.uint16)
UINT32: DType = np.dtype(np.uint32)
UINT64: DType = np.dtype(np.uint64)
FLOAT16: DType = np.dtype(np.float16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)


def is_bfloat16(dtype: DType) -> bool:
    # Known by name, so that ml_dtypes stays unimported until the caller imports it.
    return dtype.type.__name__ == "bfloat16"


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or is_bfloat16(dtype)


def is_narrow_float(dtype: DType) -> bool:
    return dtype.itemsize == 2 and is_float(dtype)


def is_supported(dtype: DType) -> bool:
    return dtype.char in "?bBhHiIlLqQefd" or is_bfloat16(dtype)


def native(dtype: DType) -> DType:
    """`dtype` in the machine's byte order."""
    return dtype if dtype.isnative else dtype.newbyteorder()


def working(dtype: DType) -> DType:
    """The dtype in which values of `dtype` are held while a kernel computes."""
    return FLOAT32 if is_narrow_float(dtype) else native(dtype)


def signed(dtype: DType) -> DType:
    return np.dtype(f"i{dtype.itemsize}")


def unsigned(dtype: DType) -> DType:
    return np.dtype(f"u{dtype.itemsize}")


class Format(NamedTuple):
    """An IEEE 754 binary format."""

    fraction_bits: int
    max_exponent: int

    @property
    def epsilon(self) -> float:
        return math.ldexp(1, -self.fraction_bits)

    @property
    def tiny(self) -> float:
        """The smallest normal number."""
        return math.ldexp(1, 1 - self.max_exponent)

    @property
    def huge(self) -> float:
        """The largest finite number."""
        return math.ldexp(2 - self.epsilon, self.max_exponent)

    @property
    def rounder(self) -> float:
        """Adding this rounds a small number to an integer, held in the sum's low bits."""
        return math.ldexp(1.5, self.fraction_bits)


FORMATS = {FLOAT32: Format(23, 127), FLOAT64: Format(52, 1023)}
