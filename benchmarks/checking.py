"""Checks a contender's results before it is timed."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from benchmarks.cases import Array, Case, as_tuple

# This catches a wrong formula or loop, and is loose enough to admit every peer's approximations.
_TOLERANCE = {"float32": 1e-3, "float64": 1e-9}
_SAMPLES, _ENDS = 4096, 128


class Checker:
    """Compares both ends and a random sample with the formula run by NumPy in float64."""

    def __init__(self, case: Case) -> None:
        self.case = case
        scattered = np.random.default_rng(0).integers(case.count, size=_SAMPLES)
        places = np.concatenate([np.arange(-_ENDS, _ENDS) % case.count, scattered])
        self.index = np.unravel_index(places, case.shape)
        operands = [np.broadcast_to(operand, case.shape) for operand in case.operands]
        self.expected = as_tuple(case.workload.formula(*self._sample(operands)))

    def _sample(self, arrays: Iterable[Array]) -> list[Array]:
        return [array[self.index].astype(np.float64) for array in arrays]

    def accepts(self, results: Any) -> bool:
        arrays = [np.asarray(result) for result in as_tuple(results)]
        if any((x.shape, x.dtype) != (self.case.shape, self.case.dtype) for x in arrays):
            return False
        tolerance = _TOLERANCE[self.case.dtype]
        return all(
            np.allclose(actual, expected, tolerance, tolerance * np.median(abs(expected)))
            for actual, expected in zip(self._sample(arrays), self.expected, strict=True)
        )

    def require(self, results: Any) -> None:
        case = self.case
        if not self.accepts(results):
            raise AssertionError(f"wrong on {case.workload.name}, {case.dtype}, {case.shape}")
