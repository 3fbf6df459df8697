"""Times rival calls in turn, without letting one's idle threads slow the next."""

import gc
import math
import os
import statistics
import time
from collections.abc import Hashable, Mapping
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import TypeVar

from benchmarks.cases import Call

Name = TypeVar("Name", bound=Hashable)

# Data that nearly fill the last cache level take about four calls to settle there.
_WARM_UP_CALLS, _LEAST_WARM_UP_SECONDS, _MOST_WARM_UP_SECONDS = 3, 0.002, 0.008
# After a rival's turn, a first call that allocates 128 MiB was seen to take 140 ms too long.
_NEEDS_NO_WARM_UP_SECONDS = 0.25
_BURST_SECONDS, _BATCHES = 0.003, 5
_LEAST_ROUNDS, _MOST_ROUNDS = 3, 5
_RACE_SECONDS = 0.6
# GNU OpenMP's workers, which PyTorch and Numba use, were seen to spin for 10 ms after a call.
_LONGEST_SPIN_SECONDS = 0.03
_THREADS = Path("/proc/self/task")


def _other_threads_may_run() -> bool:
    with suppress(OSError):
        states = [(thread / "stat").read_bytes() for thread in _THREADS.iterdir()]
        return sum(b") R " in state for state in states) > 1
    return True


def _wait_for_free_cores() -> None:
    deadline = time.perf_counter() + _LONGEST_SPIN_SECONDS
    while _other_threads_may_run() and time.perf_counter() < deadline:
        time.sleep(0.001)


def seconds_used_by_others() -> float:
    """A running total of other processes' CPU time, where Linux reports it."""
    with suppress(OSError):
        user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
        return (user + nice + system) / os.sysconf("SC_CLK_TCK") - time.process_time()
    return 0


def seconds_each(call: Call, count: int = 1) -> float:
    """Each result is dropped inside the timing, so freeing it counts as allocating it does."""
    start = time.perf_counter()
    for _ in repeat(None, count):
        call()
    return (time.perf_counter() - start) / count


def burst(call: Call, is_warm: bool = False) -> float:
    """Seconds a call, once its threads are awake and its data are in cache."""
    _wait_for_free_cores()
    start = time.perf_counter()
    estimate = seconds_each(call)
    if estimate > (_MOST_WARM_UP_SECONDS if is_warm else _NEEDS_NO_WARM_UP_SECONDS):
        return estimate
    warm_up = min(_LEAST_WARM_UP_SECONDS + _WARM_UP_CALLS * estimate, _MOST_WARM_UP_SECONDS)
    while time.perf_counter() < start + warm_up:
        estimate = seconds_each(call)
    count = math.ceil(_BURST_SECONDS / estimate)
    batches = min(count, _BATCHES)
    return statistics.median(seconds_each(call, count // batches) for _ in range(batches))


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
