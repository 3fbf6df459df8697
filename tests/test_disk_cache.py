"""The kernel cache saves compiling, and no state of it changes a result."""

import os

import pytest

PROGRAM = """
    from opsmith.runtime import jit
    compiles, compile_object = [], jit.object_code
    jit.object_code = lambda *args: compiles.append(1) or compile_object(*args)
    x = np.arange(100.0)
    assert (ops.fuse(lambda x: x * x + 1)(x) == x * x + 1).all()
    print(len(compiles))
"""


@pytest.fixture
def compiles(python, tmp_path):
    return lambda: int(python(PROGRAM, OPSMITH_CACHE_DIR=tmp_path)())


def test_two_processes_fill_one_cache(python, tmp_path, compiles):
    racers = [python(PROGRAM, OPSMITH_CACHE_DIR=tmp_path) for _ in range(2)]
    assert sum(int(finish()) for finish in racers) > 0
    assert compiles() == 0
    assert not list(tmp_path.glob("kernels/*.*"))  # no drafts are left


def test_damaged_entries_are_replaced(tmp_path, compiles):
    count = compiles()
    damages = [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[:-1] + b"?"]
    for entry, damage in zip(tmp_path.glob("kernels/*"), damages * count, strict=False):
        entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles(), compiles()] == [count, 0]


def test_an_unwritable_cache_costs_only_time(tmp_path, compiles):
    (tmp_path / "kernels").write_text("a file where the folder should be")
    assert compiles() > 0


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_code_is_not_loaded_from_where_others_can_write(tmp_path, compiles):
    count = compiles()
    (tmp_path / "kernels").chmod(0o777)
    assert compiles() == count
