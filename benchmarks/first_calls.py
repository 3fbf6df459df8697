"""Times the first call of every chain in turn. Each of these needs a process to itself."""

import gc

from benchmarks import chains, timing
from benchmarks.cases import SIZES, Case


def _cases() -> list[Case]:
    gc.collect()  # or the imports' 40 ms of collection falls on one chain or another
    return [Case(workload, "float32", SIZES[0]) for workload in chains.SUITE.workloads]


def with_opsmith() -> list[float]:
    import opsmith as ops

    return [
        timing.seconds_each(lambda case=case: ops.fuse(case.workload.formula)(*case.operands))
        for case in _cases()
    ]


def cache_the_runtime() -> None:
    """Leave the cache as any earlier use of opsmith would, without any of the chains."""
    import opsmith as ops

    ops.tan(*_cases()[0].operands)


def with_jax() -> list[float]:
    from benchmarks.peers import with_jax

    return [timing.seconds_each(with_jax.prepare_formula(case)) for case in _cases()]
