"""Threads and forks give right results."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opsmith as ops

X = np.random.default_rng(0).uniform(-5, 5, 300_007)


@pytest.fixture(autouse=True)
def _restore_thread_count():
    count = ops.get_num_threads()
    yield
    ops.set_num_threads(count)


def test_the_thread_count_changes_no_bit():
    ops.set_num_threads(1)
    expected = ops.sin(X)
    for count in (2, 3, 7, 2):
        ops.set_num_threads(count)
        assert ops.get_num_threads() == count
        for _ in range(20):
            assert_array_equal(ops.sin(X), expected)


def test_many_callers_at_once_from_the_first_compile():
    ops.set_num_threads(3)
    shared, start = ops.fuse(lambda x, a: x * a - 0.375 * x), threading.Barrier(8)

    def work(caller):
        own = ops.fuse(lambda x: (x + caller) * x)
        start.wait()
        for turn in range(30):
            x = X[: len(X) >> turn % 15 : 1 + turn % 2]
            assert_array_equal(shared(x, caller + 0.5), x * (caller + 0.5) - 0.375 * x)
            assert_array_equal(own(x), (x + caller) * x)
        return caller

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == list(range(8))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_works_with_threads_even_during_a_compile(python):
    program = """
        import os, threading
        x = np.linspace(0, 1, 500_000)
        expected = ops.exp(x)

        def keep_busy():
            for power in range(3, 13):
                ops.fuse(lambda x: np.sin(x) ** power)(x)

        busy = threading.Thread(target=keep_busy)
        busy.start()
        for turn in range(6):
            if not (child := os.fork()):
                is_right = (ops.exp(x) == expected).all()
                is_right &= (ops.fuse(lambda x: x - turn)(x) == x - turn).all()
                os._exit(not (is_right and threading.active_count() == 2))
            print(os.waitpid(child, 0)[1])
        busy.join()
    """
    assert python(program, OPSMITH_NUM_THREADS=2)().split() == ["0"] * 6


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_during_a_compile_is_raised_after_it(python):
    program = """
        import signal, llvmlite.binding as llvm
        x, steps, emit = np.ones(3), [], llvm.TargetMachine.emit_object
        ops.exp(x)

        def interrupted(machine, module):
            signal.raise_signal(signal.SIGINT)
            steps.append("went on")
            return emit(machine, module)

        llvm.TargetMachine.emit_object = interrupted
        try:
            ops.sin(x)
        except KeyboardInterrupt:
            llvm.TargetMachine.emit_object = emit
            print(*steps, ops.sin(x - 1))
    """
    assert python(program, OPSMITH_CACHE_DIR=os.devnull)() == "went on [0. 0. 0.]"


def test_exit_with_work_in_flight(python):
    program = """
        import threading, time
        x = np.ones(1_000_000)
        ops.exp(x)
        forever = lambda: [ops.exp(x).size for _ in iter(int, 1)]
        threading.Thread(target=forever, daemon=True).start()
        time.sleep(0.05)
        print(ops.get_num_threads())
    """
    assert python(program, OPSMITH_NUM_THREADS=3)() == "3"


def test_a_bad_setting_is_named(python):
    with pytest.raises(AssertionError, match="ValueError: OPSMITH_NUM_THREADS must be"):
        python("ops.exp(np.ones(3))", OPSMITH_NUM_THREADS="many")()
