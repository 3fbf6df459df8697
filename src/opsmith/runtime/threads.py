"""How many threads there are, and their starting."""

import ctypes
import functools
import operator
import os
import threading
from typing import cast

from opsmith.codegen.native_types import Array
from opsmith.runtime import memory, natives
from opsmith.runtime.c_api import keep_forever
from opsmith.runtime.sharing import SEAT, Job, Pool, Split, help_out, share

MOST_THREADS = 1024
# Each thread should get this much work, to repay moving the job between cores.
_NANOSECONDS_EACH = 1000
# A chunk is long enough to hide the cost of taking it, and short enough to even out the end.
_CHUNK_NANOSECONDS = 1500
_CHUNKS_EACH = 16

# Launches plan their threads once. This counts the changes that outdate those plans.
generation = Array[int]([0])
_count: int | None = None


def get_num_threads() -> int:
    """The most threads that one call uses, the caller's included.

    Until it is set, this is `OPSMITH_NUM_THREADS`, or else the number of CPUs that the process
    may run on.
    """
    global _count
    if _count is None:
        if setting := os.environ.get("OPSMITH_NUM_THREADS"):
            _count = _checked(
                "OPSMITH_NUM_THREADS", int(setting) if setting.isdecimal() else setting
            )
        elif hasattr(os, "sched_getaffinity"):
            _count = min(len(os.sched_getaffinity(0)), MOST_THREADS)
        else:
            _count = min(os.cpu_count() or 1, MOST_THREADS)
    return _count


def set_num_threads(count: int) -> None:
    """Let each call use up to `count` threads. Results do not depend on it."""
    global _count
    _count = _checked("count", operator.index(count))
    generation[0] += 1


def _checked(name: str, count: int | str) -> int:
    if isinstance(count, str) or not 1 <= count <= MOST_THREADS:
        raise ValueError(f"{name} must be a whole number from 1 to {MOST_THREADS}, not {count!r}")
    return count


class _Helpers:
    """The process's helper threads, started as they are needed."""

    def __init__(self) -> None:
        space = keep_forever(ctypes.create_string_buffer(8 * SEAT * (MOST_THREADS + 2)))
        self.job = ctypes.addressof(space) + 127 & -128
        self.seats = self.job + 8 * SEAT
        self.pool = keep_forever(Pool(job=cast(Job, self.job), seats=cast(Array[int], self.seats)))
        self.started = 0
        self.lock = threading.Lock()

    def start(self, count: int) -> None:
        with self.lock:
            while self.started < count:
                number = self.started + 1
                name = f"opsmith-{number}"
                work = (natives.address(help_out), number)
                try:
                    threading.Thread(None, self._live, name, work, daemon=True).start()
                except RuntimeError:  # none is to be had, so the caller takes its chunks too
                    return
                self.started = number

    def _live(self, entry: int, number: int) -> None:
        help_until_idle = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(entry)
        while True:
            help_until_idle(self.job, self.seats, number)
            if number == 1:
                memory.release_idle()


_helpers = functools.cache(_Helpers)


def start_housekeeping() -> None:
    """Have a helper alive, even on one core: it gives idle memory back."""
    _helpers().start(1)


def split_work(size: int, nanoseconds: float) -> Split | None:
    """How to share `size` elements that one thread would finish in that time, if at all."""
    threads = min(get_num_threads(), int(nanoseconds // _NANOSECONDS_EACH))
    if threads < 2:
        return None
    helpers = _helpers()
    helpers.start(threads - 1)
    chunk = max(size * _CHUNK_NANOSECONDS / nanoseconds, size / threads / _CHUNKS_EACH)
    return Split(
        share=natives.address(share),
        pool=helpers.pool,
        threads=threads,
        chunk=int(chunk) + 1023 & -1024,
        nanoseconds=int(nanoseconds),
    )


def _forget_parents_threads() -> None:
    _helpers.cache_clear()
    generation[0] += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_threads)
