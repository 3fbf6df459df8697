"""Native code that shares a range of elements between the caller and helper threads.

Each thread starts on its own slice, which keeps repeated calls in the same core's cache, and
then takes chunks from the others'. So the caller never waits for a helper that is slow to wake:
it closes the job once every chunk is taken, and waits only for helpers that are inside.
"""

from opsmith.codegen.native_types import (
    Array,
    Record,
    atomic_add,
    atomic_load,
    call_address,
    exchange,
    float_mode,
    native,
    pause,
    replace_if,
    set_float_mode,
)
from opsmith.runtime.c_api import (
    PyThread_acquire_lock_timed,
    PyThread_allocate_lock,
    PyThread_release_lock,
)

# Each thread has this many words, two cache lines, to itself. These are their uses.
SEAT = 16
_CURSOR, _ASLEEP, _LOCK = 0, 8, 9

# The gate counts the helpers inside in its low bits, and the jobs so far above `_OPEN`.
_OPEN, _JOB = 1 << 16, 1 << 17
# A helper spins for about 100 microseconds after a job, in case another follows.
_SPINS = 4000
# Waking a helper costs the caller some microseconds, so it waits for this many nanoseconds of
# work, whether in one job or in several that it has done alone.
_WORTH_WAKING = 40_000
_NAP_MICROSECONDS = 1_000_000


class Job(Record):
    """The same cache line that helpers spin on tells them what to do."""

    gate: int
    walk: int
    nest: int
    bases: int
    size: int
    chunk: int
    threads: int
    float_mode: int


class Pool(Record):
    job: Job
    seats: Array[int]
    busy: int = 0
    work_done_alone: int = 0


class Split(Record):
    """How one launch is shared."""

    share: int
    pool: Pool
    threads: int
    chunk: int
    nanoseconds: int


@native
def share(split: Split, walk: int, nest: int, bases: int, size: int) -> None:
    pool = split.pool
    if exchange(pool.busy, 1):  # another Python thread has the helpers
        call_address(walk, nest, bases, 0, size)
        return
    job, seats = pool.job, pool.seats
    for thread in range(split.threads):
        seats[thread * SEAT + _CURSOR] = 0
    job.walk, job.nest, job.bases, job.size = walk, nest, bases, size
    job.chunk, job.threads, job.float_mode = split.chunk, split.threads, float_mode()
    atomic_add(job.gate, _JOB + _OPEN)

    pool.work_done_alone += split.nanoseconds
    if pool.work_done_alone >= _WORTH_WAKING:
        pool.work_done_alone = 0
        for thread in range(1, split.threads):
            seat = thread * SEAT
            if atomic_load(seats[seat + _ASLEEP]) and exchange(seats[seat + _ASLEEP], 0):
                PyThread_release_lock(seats[seat + _LOCK])

    take_chunks(job, seats, 0)
    atomic_add(job.gate, -_OPEN)
    while atomic_load(job.gate) & _OPEN - 1:
        pause()
    exchange(pool.busy, 0)


@native
def take_chunks(job: Job, seats: Array[int], thread: int) -> None:
    walk, nest, bases, size = job.walk, job.nest, job.bases, job.size
    chunk, threads = job.chunk, job.threads
    portion = (size + threads - 1) // threads + 1023 & -1024
    for turn in range(threads):
        owner = (thread + turn) % threads
        first = owner * portion
        end = min(first + portion, size)
        while first + atomic_load(seats[owner * SEAT + _CURSOR]) < end:
            start = first + atomic_add(seats[owner * SEAT + _CURSOR], chunk)
            if start < end:
                call_address(walk, nest, bases, start, min(start + chunk, end))


@native
def help_out(job: Job, seats: Array[int], thread: int) -> None:
    """A helper's life. It returns after each idle second, and is then called again."""
    seat = thread * SEAT
    if not seats[seat + _LOCK]:
        seats[seat + _LOCK] = PyThread_allocate_lock()
        PyThread_acquire_lock_timed(seats[seat + _LOCK], 0, 0)
    seen, spins = 0, 0
    while True:
        gate = atomic_load(job.gate)
        if gate & _OPEN and gate // _JOB != seen:
            if replace_if(job.gate, gate, gate + 1):
                seen = gate // _JOB
                if thread < job.threads:
                    set_float_mode(job.float_mode)
                    take_chunks(job, seats, thread)
                    spins = _SPINS
                atomic_add(job.gate, -1)
        elif spins:
            spins -= 1
            pause()
        else:
            exchange(seats[seat + _ASLEEP], 1)
            # A job opened since the last look may have seen this helper awake.
            patience = _NAP_MICROSECONDS if atomic_load(job.gate) // _JOB == gate // _JOB else 0
            if PyThread_acquire_lock_timed(seats[seat + _LOCK], patience, 0) == 1:
                spins = _SPINS
            elif not exchange(seats[seat + _ASLEEP], 0):  # a caller is just waking it
                PyThread_acquire_lock_timed(seats[seat + _LOCK], -1, 0)
                spins = _SPINS
            elif patience:
                return
