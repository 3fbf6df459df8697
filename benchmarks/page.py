"""Writes results into docs/benchmarks.md."""

import os
import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from benchmarks.cases import format_size
from benchmarks.result import Result

_PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
_PACKAGES = "opsmith", "llvmlite", "numpy", "scipy", "numexpr", "numba", "torch", "jax"


def write_section(name: str, text: str) -> None:
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, rest = _PAGE.read_text("utf-8").split(opening)
    _PAGE.write_text(f"{before}{opening}\n{text}\n{closing}{rest.split(closing)[1]}", "utf-8")


def describe_machine() -> str:
    import llvmlite.binding as llvm

    import opsmith as ops

    processor = platform.processor()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    tuning = os.environ.get("OPSMITH_CPU") or llvm.get_host_cpu_name()
    return (
        f"{processor} (`{tuning}`), {ops.get_num_threads()} threads, {platform.system()}, "
        f"Python {platform.python_version()}.\n"
        f"{', '.join(f'{package} {version(package)}' for package in _PACKAGES)}."
    )


def write_chart(results: Sequence[Result]) -> None:
    """One line for each formula, with a mark for each size and dtype."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="times as fast as the fastest peer")
    dtypes = sorted({result.dtype for result in results})
    sizes = sorted({result.size for result in results})
    for dtype, colour in zip(dtypes, ("#0072b2", "#d55e00"), strict=True):
        for size, marker in zip(sizes, "os^", strict=True):
            group = [result for result in results if (result.dtype, result.size) == (dtype, size)]
            ratios, names = [result.ratio for result in group], [result.name for result in group]
            label = f"{dtype}, {format_size(size)}"
            axes.plot(ratios, names, marker, color=colour, fillstyle="none", label=label)
    axes.axvline(1, color="black", linewidth=1)
    axes.xaxis.set_major_locator(matplotlib.ticker.LogLocator(subs=(1, 2, 3, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.grid(color="0.9")
    figure.legend(loc="outside right upper", frameon=False)
    # Text stays text and nothing is dated, so the file is small and changes only with the figures.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "opsmith"}):
        figure.savefig(_PAGE.with_suffix(".svg"), metadata={"Date": None})
