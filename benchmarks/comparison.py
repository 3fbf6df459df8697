"""Measures a case: opsmith, with and without `out=`, its peers and the floor."""

import math
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from benchmarks import floor, peers, timing
from benchmarks.cases import Call, Case, Formula, Workload, as_tuple
from benchmarks.checking import Checker
from benchmarks.result import Result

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


def _hopeless(seconds: dict[str, float]) -> float:
    """The time past which a peer is too far behind the best of these for noise to explain it."""
    best = min(seconds.values(), default=math.inf)
    return best * (2 if best > _LONG_CALL_SECONDS else 3)


def _leaders(seconds: dict[str, float]) -> list[str]:
    best_three = sorted(seconds, key=seconds.__getitem__)[:3]
    return [name for name in best_three if seconds[name] <= _hopeless(seconds)]


def _probe(
    case: Case, calls: dict[str, Call], checker: Checker, earlier: dict[str, float]
) -> dict[str, float]:
    """Rough seconds for each correct peer. `earlier` has them per element at smaller sizes."""
    seconds: dict[str, float] = {}
    for name in sorted(calls, key=lambda name: earlier.get(name, 0)):
        # Larger arrays are seldom faster by the element, so the slowest are not tried again.
        if earlier.get(name, 0) * case.count > _hopeless(seconds):
            continue
        if not checker.accepts(calls[name]()):
            print(f"  {name} is left out: wrong values or dtype", file=sys.stderr)
            continue
        seconds[name] = timing.burst(calls[name], is_warm=True)
        if seconds[name] > _LONG_CALL_SECONDS:
            earlier[name] = seconds[name] / case.count
    return seconds


def _measure(
    case: Case, function: Formula, peer_names: Sequence[str], earlier: dict[str, float]
) -> Result:
    checker = Checker(case)
    calls = _our_calls(case, function, checker)
    peer_calls = dict(peers.contenders(case, peer_names))
    moves = floor.fastest_moves(
        case.size * np.dtype(case.dtype).itemsize,  # within 1%, and shared by many cases
        reads=sum(operand.shape == case.shape for operand in case.operands),
        writes=len(checker.expected),
    )
    probed = _probe(case, peer_calls, checker, earlier)  # which may run a peer's C++ compiler
    rivals = {name: peer_calls[name] for name in _leaders(probed)}
    used_by_others, start = timing.seconds_used_by_others(), time.perf_counter()
    seconds = timing.race(calls | rivals | {move: move for move in moves})
    used_by_others = timing.seconds_used_by_others() - used_by_others
    return Result(
        case.workload.name,
        case.dtype,
        case.size,
        **{name: seconds[name] for name in calls},
        floor=min(seconds[move] for move in moves),
        peers={name: seconds[name] for name in rivals},
        # The kernel counts in ticks of 10 ms, so short cases need some slack.
        was_disturbed=used_by_others > 0.05 + 0.1 * (time.perf_counter() - start),
    )


def compare(
    workload: Workload, dtype: str, sizes: Sequence[int], peer_names: Sequence[str]
) -> Iterator[Result]:
    function = workload.compile_ours()
    earlier: dict[str, float] = {}
    for size in sorted(sizes):
        yield _measure(Case(workload, dtype, size), function, peer_names, earlier)
