"""Times rival calls in turn, without letting one's idle threads slow the next."""

import gc
import math
import statistics
import time
from collections.abc import Hashable, Mapping
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import TypeVar

from benchmarks.cases import Call

Name = TypeVar("Name", bound=Hashable)

_WARM_UP_SECONDS = 0.003
_BURST_SECONDS = 0.004
_LEAST_ROUNDS, _MOST_ROUNDS = 3, 7
_RACE_SECONDS = 0.5
# GNU OpenMP's workers, which PyTorch and Numba use, were seen to spin for 10 ms after a call.
LONGEST_SPIN_SECONDS = 0.03
_THREADS = Path("/proc/self/task")


def _other_threads_may_run() -> bool:
    with suppress(OSError):
        states = [(thread / "stat").read_bytes() for thread in _THREADS.iterdir()]
        return sum(b") R " in state for state in states) > 1
    return True


def _wait_for_free_cores() -> None:
    deadline = time.perf_counter() + LONGEST_SPIN_SECONDS
    while _other_threads_may_run() and time.perf_counter() < deadline:
        time.sleep(0.001)


def seconds_each(call: Call, count: int = 1) -> float:
    """Each result is dropped inside the timing, so freeing it counts as allocating it does."""
    start = time.perf_counter()
    for _ in repeat(None, count):
        call()
    return (time.perf_counter() - start) / count


def burst(call: Call) -> float:
    """Seconds a call, once its threads are awake and its data are in cache."""
    _wait_for_free_cores()
    deadline = time.perf_counter() + _WARM_UP_SECONDS
    estimate = seconds_each(call)
    while time.perf_counter() < deadline:
        estimate = seconds_each(call)
    return seconds_each(call, math.ceil(_BURST_SECONDS / estimate))


def race(calls: Mapping[Name, Call]) -> dict[Name, float]:
    """Each call's median over rounds, in which all of them take turns."""
    samples: dict[Name, list[float]] = {name: [] for name in calls}
    deadline = time.perf_counter() + _RACE_SECONDS
    gc.disable()
    try:
        for done in range(_MOST_ROUNDS):
            if done >= _LEAST_ROUNDS and time.perf_counter() > deadline:
                break
            for name, call in calls.items():
                samples[name].append(burst(call))
    finally:
        gc.enable()
    return {name: statistics.median(seconds) for name, seconds in samples.items()}
