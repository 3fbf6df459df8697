"""Measures a case: opsmith, with and without `out=`, its peers and the floor."""

import math
import sys
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from benchmarks import floor, peers, timing
from benchmarks.cases import Call, Case, Formula, Workload, as_tuple
from benchmarks.checking import Checker
from benchmarks.result import Result

_HOPELESS = 3  # times behind the best peer
_LONG_CALL_SECONDS = 1e-3  # past this, a call is all work and no overhead


def settle_allocator() -> None:
    """Free one large block, after which glibc reuses such blocks instead of mapping them afresh.

    Any long-running program gets there. Without this, a peer's time would depend on which cases
    had run before.
    """
    np.empty(31 << 20, np.uint8)


def _our_calls(case: Case, function: Formula, checker: Checker) -> dict[str, Call]:
    call = partial(function, *case.operands)
    results = call()
    out = tuple(np.full_like(result, np.nan) for result in as_tuple(results))
    call_into_out = partial(call, out=out if len(out) > 1 else out[0])
    call_into_out()
    checker.require(results)
    checker.require(out)
    return {"ours": call, "ours_into_out": call_into_out}


def _probe(
    case: Case, calls: dict[str, Call], checker: Checker, earlier: dict[str, float]
) -> dict[str, float]:
    """Rough seconds for each peer that is right. `earlier` has them by element, for fewer."""
    seconds: dict[str, float] = {}
    for name in sorted(calls, key=lambda name: earlier.get(name, 0)):
        # Larger arrays never run faster by the element, so the slowest need not be tried again.
        least = earlier.get(name, 0) * case.count
        if least > _HOPELESS * min(seconds.values(), default=math.inf):
            continue
        if not checker.accepts(calls[name]()):
            print(f"  {name} is left out: wrong values or dtype", file=sys.stderr)
            continue
        seconds[name] = timing.seconds_each(calls[name])
        if seconds[name] < timing.LONGEST_SPIN_SECONDS:  # another's threads may have slowed it
            seconds[name] = min(seconds[name], timing.burst(calls[name]))
        if seconds[name] > _LONG_CALL_SECONDS:
            earlier[name] = seconds[name] / case.count
    return seconds


def compare(
    workload: Workload, dtype: str, sizes: Sequence[int], peer_names: Sequence[str]
) -> Iterator[Result]:
    function = workload.compile_ours()
    earlier: dict[str, float] = {}
    for size in sorted(sizes):
        case = Case(workload, dtype, size)
        checker = Checker(case)
        calls = _our_calls(case, function, checker)
        calls["floor"] = floor.fastest_move(
            case.count * np.dtype(dtype).itemsize,
            reads=sum(operand.shape == case.shape for operand in case.operands),
            writes=len(checker.expected),
        )
        peer_calls = dict(peers.contenders(case, peer_names))
        probed = _probe(case, peer_calls, checker, earlier)
        rivals = [name for name in probed if probed[name] <= _HOPELESS * min(probed.values())]
        seconds = timing.race(calls | {name: peer_calls[name] for name in rivals})
        peer_seconds = {name: seconds.pop(name) for name in rivals}
        yield Result(workload.name, dtype, size, peers=peer_seconds, **seconds)
