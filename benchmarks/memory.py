"""Resident memory, as Linux reports it. Each measure runs in a process of its own."""

import gc
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import opsmith as ops
from benchmarks import box_cox, chains, fresh, timing
from benchmarks.cases import SIZES, Case, Formula, as_tuple
from benchmarks.report import Row, verdict

_MIB = 1 << 20
_CALLS = 1_000_000
# The first kernels fill the bounded caches in memory, so growth is counted after them.
_SETTLING_KERNELS, _KERNELS = 1500, 2000
# Huge pages round each result up by as much as 2 MiB. A temporary would take 64.
_PEAK_LIMIT, _GROWTH_LIMIT = 8 * _MIB, 2 * _MIB
_WORKLOADS = {each.name: each for each in (*chains.SUITE.workloads, *box_cox.SUITE.workloads)}


def _resident_bytes(field: str = "VmRSS") -> int:
    gc.collect()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def bytes_beyond_outputs(name: str, library: str) -> int:
    workload = _WORKLOADS[name]
    function = workload.compile_ours() if library == "opsmith" else workload.formula
    # Compile on smaller arrays, so that no freed block is left over for a temporary to hide in.
    function(*Case(workload, "float32", SIZES[1]).operands)
    operands = Case(workload, "float32", SIZES[2]).operands
    before = _resident_bytes()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    results = as_tuple(function(*operands))
    return _resident_bytes("VmHWM") - before - sum(result.nbytes for result in results)


def growth_over_calls() -> int:
    call = partial(ops.fuse(chains.gelu), np.ones(16))
    timing.seconds_each(call, 1000)
    before = _resident_bytes()
    timing.seconds_each(call, _CALLS)
    return _resident_bytes() - before


def _numbered_formula(number: int) -> Formula:
    """The bits of the number choose the operators, so that no two formulas share a kernel."""
    text = "x"
    for bit in f"{number:b}":
        text = f"({text} {'+*'[int(bit)]} y)"
    return eval(f"lambda x, y: {text}")


def growth_over_kernels() -> int:
    x, y = np.ones((2, 16))

    def bytes_after(numbers: range) -> int:
        for number in numbers:
            ops.fuse(_numbered_formula(number))(x, y)
        return _resident_bytes()

    before = bytes_after(range(_SETTLING_KERNELS))
    return bytes_after(range(_SETTLING_KERNELS, _SETTLING_KERNELS + _KERNELS)) - before


def _format_bytes(count: int) -> str:
    return f"{max(count, 0) / _MIB:.1f} MiB"


def _row(label: str, ours: int, limit: int, beside: str = "") -> Row:
    return label, _format_bytes(ours), beside, f"under {limit // _MIB} MiB: {verdict(ours < limit)}"


def peak() -> Iterator[Row]:
    for name in "gelu", "black_scholes", "3 columns":
        ours, theirs = (fresh.run(bytes_beyond_outputs, name, by) for by in ("opsmith", "numpy"))
        label = f"Peak beyond the outputs, 16M of float32: {_WORKLOADS[name].formula.__name__}"
        yield _row(label, ours, _PEAK_LIMIT, f"NumPy {_format_bytes(theirs)}")


def calls() -> Iterator[Row]:
    yield _row(f"Growth over {_CALLS:,} calls", fresh.run(growth_over_calls), _GROWTH_LIMIT)


def kernels() -> Iterator[Row]:
    label = f"Growth over {_KERNELS:,} discarded kernels, after {_SETTLING_KERNELS}"
    yield _row(label, fresh.run(growth_over_kernels), _GROWTH_LIMIT)


MEASURES = {measure.__name__: measure for measure in (peak, calls, kernels)}
