"""Results depend on the operands' values alone, however those lie in memory."""

import functools
import itertools

import numpy as np
import pytest

import opsmith as ops
from tests.arrays import (
    arranged,
    assert_same,
    blank,
    ordinary,
    past_the_cache,
    random_strides,
    strides_for,
)


def line(a, b, c):
    return a * b + c


def delicate(x, y):
    """Each function here leaves its fast loop at some of `with_rare_values`."""
    return np.sin(x) + np.log(y), x % y


fused_line, fused_delicate = ops.fuse(line), ops.fuse(delicate)

VIEWS = {
    "contiguous": lambda x: x,
    "fortran": np.asfortranarray,
    "reversed": lambda x: arranged(x, strides_for(x.shape, (0, 1, 2), (-1, -1, -1))),
    "every other": lambda x: arranged(x, strides_for(x.shape, (0, 1, 2), (1, 1, 2))),
    "padded rows": lambda x: arranged(x, strides_for(x.shape, (0, 1, 2), (1, 1, 1), padding=3)),
    "transposed": lambda x: arranged(x, strides_for(x.shape, (2, 0, 1), (1, -1, 5))),
    "unaligned": lambda x: shifted(x, 1),
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "field of a record": lambda x: np.rec.fromarrays([x > 0, x]).view(np.ndarray)["f1"],
}


def shifted(x, offset):
    strides = [stride // x.itemsize for stride in x.strides]
    return arranged(x, strides, functools.partial(blank, offset=offset))


def with_rare_values(dtype, count, share, seed):
    random, values = np.random.default_rng(seed), abs(ordinary(dtype, count, seed))
    places = random.random(count) < share
    values[places] = random.choice([np.nan, np.inf, 1e30, -1e9, 0, 1e-40], places.sum())
    return values


@pytest.fixture
def restored_threads():
    count = ops.get_num_threads()
    yield
    ops.set_num_threads(count)


@pytest.mark.parametrize("shape", [(5, 7, 3), (3, 2, 131)], ids=str)
@pytest.mark.parametrize("view", VIEWS)
def test_inputs_and_out_of_every_layout(view, shape):
    a, b, c = (ordinary("f4", shape, seed) for seed in range(3))
    expected = line(a, b, c)
    for name, other in VIEWS.items():
        assert_same(fused_line(VIEWS[view](a), other(b), c), expected, name)
        out = VIEWS[view](np.zeros_like(a))
        assert fused_line(a, other(b), c, out=out) is out
        assert_same(out.astype("f4"), expected, name)


@pytest.mark.parametrize("shape", [(4, 3, 5), (300, 2, 3), (2, 70, 33)], ids=str)
def test_every_broadcast(shape):
    shapes = list(itertools.product(*((1, extent) for extent in shape)))
    for first, second in itertools.product(shapes, [*shapes, shape[1:], shape[2:], ()]):
        a, b = ordinary("f4", first), ordinary("f4", second, seed=1)
        assert_same(ops.subtract(a, b), a - b, f"{first} and {second}")


@pytest.mark.parametrize("columns", [2, 3, 7, 16, 17, 255, 4095, 4097, 13_000])
def test_rows_and_columns_of_a_table(columns):
    rows = 40_000 // columns
    table, row = ordinary("f4", (rows, columns)), ordinary("f4", columns, seed=1)
    column = ordinary("f4", (rows, 1), seed=2)
    for operands in [(table, row, column), (row, row[::-1], table), (column, row, row)]:
        assert_same(fused_line(*operands), line(*operands))


def test_a_costly_function_of_a_small_operand_is_the_same_once_hoisted():
    table, row = ordinary("f4", (5000, 7)), ordinary("f4", 7, seed=1)
    formula = ops.fuse(lambda table, row: table * np.sin(row))
    assert len(ops.explain(formula, table, row).kernels) == 2
    assert_same(formula(table, row), table * ops.sin(row))


def test_high_rank():
    a = ordinary("f4", (2,) * 10 + (1,) * 22).transpose(np.random.default_rng(0).permutation(32))
    b = ordinary("f4", (2, 1) * 5, seed=1)
    assert_same(ops.subtract(a, b), a - b)
    tallest = ordinary("f4", (1,) * 62 + (2, 3))
    assert_same(ops.subtract(tallest, tallest[..., ::-1]), tallest - tallest[..., ::-1])


@pytest.mark.parametrize(
    "shapes", [[(0,), ()], [(0, 3), (3,)], [(3, 0), (3, 1)], [(2, 1, 4), (0, 1)]], ids=str
)
def test_empty_arrays(shapes):
    a, b = (np.ones(shape, "f4") for shape in shapes)
    assert_same(ops.subtract(a, b), a - b)
    assert_same(ops.subtract(a, b, out=a - b), a - b)


def test_read_only_and_memory_mapped_arrays_and_lists(tmp_path):
    x = ordinary("f8", (30, 3))
    x.tofile(tmp_path / "x")
    mapped = np.memmap(tmp_path / "x", "f8", "r", shape=x.shape)
    out = np.memmap(tmp_path / "out", "f8", "w+", shape=x.shape)
    repeated = np.broadcast_to(x[0], x.shape)
    assert fused_line(mapped, repeated, x.tolist(), out=out) is out
    assert_same(np.fromfile(tmp_path / "out").reshape(x.shape), line(x, x[0], x))
    assert_same(ops.subtract(range(3), (True, 2, 3.5)), np.array([-1, -1, -1.5]))


@pytest.mark.parametrize("view", ["contiguous", "fortran", "transposed", "reversed"])
def test_new_results_are_laid_out_as_numpys(view):
    x = VIEWS[view](ordinary("f4", (4, 5, 6)))
    assert ops.subtract(x, 1).strides == (x - 1).strides


SHAPE_HISTORIES = {
    "same size": [[(6, 4), (6, 4)], [(4, 6), (4, 6)], [(24, 1), (1, 24)], [(6, 4), (4, 6)]],
    "rows": [[(5, 3), (3,)], [(9, 3), (3,)], [(1, 3), (3,)], [(0, 3), (3,)], [(5, 4), (3,)]],
    "square": [[(3, 3), (3,)], [(4, 3), (3,)], [(4, 4), (4,)], [(4, 3), (4,)]],
    "columns": [[(5, 3), (5, 1)], [(9, 3), (9, 1)], [(9, 3), (5, 1)], [(9, 3), (1, 1)]],
    "outer": [[(3, 1), (3,)], [(5, 1), (3,)], [(5, 1), (5,)], [(1, 1), (3,)]],
    "one becomes many": [[(1,), (1,)], [(7,), (7,)], [(7,), (1,)], [(1,), (7,)], [(7,), (6,)]],
    "first axis of one": [[(1, 4), (1, 4)], [(3, 4), (1, 4)], [(3, 4), (3, 4)], [(2, 4), (3, 4)]],
}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("history", SHAPE_HISTORIES)
@pytest.mark.parametrize(
    "formula",
    [lambda a, b: a - b, lambda a, b: (-b, a - b), lambda a, b: a - b * len(a)],
    ids=["one kernel", "two shapes", "reads a length"],
)
def test_a_function_is_not_misled_by_earlier_shapes(formula, history, order):
    fused = ops.fuse(formula)
    for shapes in SHAPE_HISTORIES[history] * 2:
        a, b = (ordinary("f4", shape, i).copy(order) for i, shape in enumerate(shapes))
        try:
            expected = formula(a, b)
        except ValueError:
            with pytest.raises(ValueError, match="cannot broadcast"):
                fused(a, b)
        else:
            assert_same(fused(a, b), expected, f"{shapes}")


@pytest.mark.parametrize("seed", range(4))
def test_random_layouts_at_several_lengths(seed):
    """Slices keep their strides, so later lengths meet the first one's route."""
    random, filler = np.random.default_rng(seed), functools.partial(np.ones, dtype=np.uint8)
    for _ in range(40):
        shape = (9, *random.choice([1, 2, 3, 8, 17, 70], random.integers(4)).tolist())
        operands = []
        for position in range(3):
            own = [extent if random.random() < 0.75 else 1 for extent in shape]
            operands.append(arranged(ordinary("f4", own, position), random_strides(own, random)))
        strides = random_strides(shape, random)
        for length in (5, 9, 2, 1):
            parts = [operand[:length] for operand in operands]
            assert_same(fused_line(*parts), line(*parts))
            out, expected = (arranged(np.zeros(shape, "f4"), strides, filler) for _ in range(2))
            fused_line(*parts, out=out[:length])
            expected[:length] = line(*parts)
            assert_same(out.base, expected.base)  # the bytes between elements too


OVERLAPS = {
    "in place": lambda x: (x, x),
    "in place with a stride": lambda x: (x[:, ::2], x[:, ::2]),
    "one ahead": lambda x: (x.ravel()[:-1], x.ravel()[1:]),
    "one behind": lambda x: (x.ravel()[1:], x.ravel()[:-1]),
    "last element only": lambda x: (x.ravel()[:200], x.ravel()[199:399]),
    "reversed": lambda x: (x[::-1, ::-1], x),
    "transposed": lambda x: (x.T, x),
    "interleaved": lambda x: (x[:, ::2], x[:, 1::2]),
    "same start, other stride": lambda x: (x.ravel()[: x.size // 2], x.ravel()[::2]),
    "its own row": lambda x: (x[0], x),
    "its own column": lambda x: (x[:, :1], x),
    "its own element": lambda x: (x[0, 0, ...], x),
    "narrower dtype": lambda x: (x.view("i2").ravel()[: x.size], x.ravel()),
}


@pytest.mark.parametrize("side", [20, 600])
@pytest.mark.parametrize("overlap", OVERLAPS)
def test_out_that_overlaps_an_input(overlap, side):
    memory, expected, apart = (ordinary("f4", (side, side)) for _ in range(3))
    source, out = OVERLAPS[overlap](memory)
    # A first call without overlap leaves a route that the second matches.
    ops.subtract(source, np.float32(1), out=OVERLAPS[overlap](apart)[1])
    ops.subtract(source, np.float32(1), out=out)
    source, out = OVERLAPS[overlap](expected)
    out[...] = source - np.float32(1)
    assert_same(memory, expected)


def test_out_that_overlaps_itself_is_refused():
    memory = np.zeros(10)
    windows = np.lib.stride_tricks.sliding_window_view(memory, 3, writeable=True)
    with pytest.raises(ValueError, match="elements overlap"):
        ops.add(windows, 1, out=windows)
    assert not memory.any()


def test_several_outs_that_are_each_others_inputs():
    a, b = ordinary("f4", 1000), ordinary("f4", 1000, seed=1)
    expected = a + b, a - b
    ops.fuse(lambda a, b: (a + b, a - b))(a, b, out=(b, a))
    assert_same((b, a), expected)
    table = ordinary("f4", (50, 3))
    expected = -table[0], table * table[0]
    row = table[0]
    ops.fuse(lambda table, row: (-row, table * row))(table[1:], row, out=(row, table[1:]))
    assert_same((row, table[1:]), (expected[0], expected[1][1:]))


@pytest.mark.parametrize("dtype", ["f2", "f8", ">f8"])
def test_out_of_another_dtype_or_a_larger_shape(dtype):
    x = ordinary("f4", 37)
    expected = np.divide(x, 3, out=np.zeros((2, 37), dtype))
    assert_same(ops.divide(x, 3, out=np.zeros((2, 37), dtype)), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("share", [0.002, 0.3])
def test_one_answer_whatever_the_length_stride_and_alignment(dtype, share):
    x, y = (with_rare_values(dtype, 6000, share, seed) for seed in range(2))
    expected = np.array(fused_delicate(x, y))

    def check(index, x, y):
        assert_same(np.array(fused_delicate(x[index], y[index])), expected[:, index], f"{index}")

    for length in range(1, 140):
        check(slice(7 * length, 8 * length), x, y)
    for step in (-1, 2, 3, 7):
        check(slice(None, None, step), x, y)
    for offset in (1, 8, 24, 56):
        check(slice(None), shifted(x, offset), y)
        outs = shifted(x, offset), shifted(y, 64 - offset)
        assert_same(np.array(fused_delicate(*outs, out=outs)), expected, f"in place at {offset}")
    for position in [*range(5), *np.flatnonzero(~(x < 50))[:20]]:
        check(position, x, y)


@pytest.mark.usefixtures("restored_threads")
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_one_answer_with_threads_and_streaming_stores(threads):
    x, y = (with_rare_values("f4", 1009, 0.002, seed) for seed in range(2))
    tiled = functools.partial(past_the_cache, bytes_per_element=16)
    expected = tuple(map(tiled, fused_delicate(x, y)))
    long_x, long_y = tiled(x), tiled(y)
    ops.set_num_threads(threads)
    assert_same(fused_delicate(long_x, long_y), expected)
    assert_same(fused_delicate(long_x[::-1], long_y[::-1]), tuple(own[::-1] for own in expected))
    by_rows = fused_delicate(long_x.reshape(-1, 1009), y)
    assert_same(tuple(own.ravel() for own in by_rows), expected)
    for offsets in [(0, 0), (20, 20), (4, 36), (1, 1)]:
        outs = shifted(long_x, offsets[0]), shifted(long_y, offsets[1])
        assert_same(fused_delicate(*outs, out=outs), expected, f"in place at {offsets}")


def test_streaming_stores_of_outputs_with_different_item_sizes():
    def formula(x):
        return x > 0, x.astype("f2"), x + 1

    x = past_the_cache(ordinary("f8", 1009), bytes_per_element=19)
    assert_same(ops.fuse(formula)(x), formula(x))
