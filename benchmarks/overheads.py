"""What a call costs beyond its arithmetic: small arrays, first calls and the import."""

import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np

import opsmith as ops
from benchmarks import chains, first_calls, fresh, timing
from benchmarks.cases import DTYPES, Array, Case
from benchmarks.checking import Checker
from benchmarks.report import Row, format_seconds, verdict

_PROCESSES = 3
_TIME_IMPORT = """
import time, numpy
start = time.perf_counter()
import opsmith
print(time.perf_counter() - start)
"""


def _race_numpy(case: Case) -> tuple[float, float]:
    """Seconds for (ours, the formula as it stands)."""
    ours = partial(case.workload.compile_ours(), *case.operands)
    Checker(case).require(ours())
    seconds = timing.race({"ours": ours, "numpy": partial(case.workload.formula, *case.operands)})
    return seconds["ours"], seconds["numpy"]


def _row(label: str, ours: float, rival: str = "", theirs: float = 0, limit: float = 0) -> Row:
    targets = [f"under {format_seconds(limit)}: {verdict(ours < limit)}"] if limit else []
    if rival:
        targets.append(f"no slower: {verdict(ours <= theirs)}")
        rival += f" {format_seconds(theirs)}"
    return label, format_seconds(ours), rival, "; ".join(targets)


def small_exp() -> Iterator[Row]:
    for dtype in DTYPES:
        x = np.linspace(-5, 5, 16, dtype=dtype)
        # Written out, as a user's call is: Python takes longer to enter a function from `partial`.
        calls = {"ours": lambda x=x: ops.exp(x), "numpy": lambda x=x: np.exp(x)}
        np.testing.assert_allclose(ops.exp(x), np.exp(x), rtol=1e-6)
        ours, theirs = timing.race(calls).values()
        yield _row(f"`ops.exp`, 16 of {dtype}", ours, "`np.exp`", theirs)


def small_chains() -> Iterator[Row]:
    """At each size, the chain that gains least. Larger sizes are in the suite of chains."""
    for size in (1, 16, 256, 4096):
        seconds = {
            workload.name: _race_numpy(Case(workload, "float64", size))
            for workload in chains.SUITE.workloads
        }
        name, (ours, theirs) = max(seconds.items(), key=lambda each: each[1][0] / each[1][1])
        yield _row(f"Chain that gains least, {size} of float64: {name}", ours, "unfused", theirs)


def first_call() -> Iterator[Row]:
    runs = []
    for _ in range(_PROCESSES):
        with tempfile.TemporaryDirectory() as cache:
            ours = [fresh.run(first_calls.with_opsmith, cache=cache) for _ in range(2)]
        with tempfile.TemporaryDirectory() as cache:
            fresh.run(first_calls.cache_the_runtime, cache=cache)
            ours.append(fresh.run(first_calls.with_opsmith, cache=cache))
        runs.append([*ours, fresh.run(first_calls.with_jax)])
    installed, cached, compiled, with_jax = np.median(runs, axis=0)
    names = [workload.name for workload in chains.SUITE.workloads]

    def notable(seconds: Array) -> Iterator[tuple[str, int]]:
        """The first in a process also starts the runtime, so it stands apart from the rest."""
        later = 1 + np.argsort(seconds[1:])
        indices = 0, later[len(later) // 2], later[-1]
        for label, index in zip(("first in a process", "median", "slowest"), indices, strict=True):
            yield f"{label} ({names[index]})", index

    label = f"New chain, first after installing ({names[0]})"
    yield _row(label, installed[0], "`jax.jit`", with_jax[0], limit=0.06)
    for label, index in notable(compiled):
        yield _row(f"New chain, {label}", compiled[index], "`jax.jit`", with_jax[index], limit=0.06)
    for label, index in notable(cached):
        yield _row(f"From the disk cache, {label}", cached[index], limit=0.01)


def import_time() -> Iterator[Row]:
    seconds = np.median([fresh.run_code(_TIME_IMPORT) for _ in range(2 * _PROCESSES + 1)])
    yield _row("`import opsmith` after NumPy", seconds, limit=0.1)


MEASURES = {
    measure.__name__: measure for measure in (small_exp, small_chains, first_call, import_time)
}
