"""Seeded random programs of exact operations, on random dtypes and layouts, against NumPy."""

import operator

import numpy as np
import pytest

import opsmith as ops
from tests.arrays import (
    DTYPES,
    ERRORS,
    FLOATS,
    NARROW_FLOATS,
    arranged,
    assert_same,
    quietly,
    random_strides,
    samples,
)


def positive_zero(function):
    """For functions that give either zero, in NumPy, depending on the dtype or the processor."""
    return lambda *operands: function(*operands) + False


def converted(x, like):
    """NumPy leaves the integer value of NaN or of a large float undefined."""
    if x.dtype in FLOATS and like.dtype.kind in "iu":
        x = np.where(abs(x) < 100, abs(x), 0)
    return x.astype(like.dtype)


def where(condition, x, y):
    """A Python float goes last, or ml_dtypes would widen a bfloat16 beside it, unlike us."""
    if type(x) is float:
        return np.where(np.logical_not(condition), y, x)
    return np.where(condition, x, y)


BY_OPERAND_COUNT = {
    1: [
        *(operator.neg, operator.invert, abs, np.square, np.sqrt, positive_zero(np.sign)),
        *(np.floor, np.ceil, np.trunc, np.rint, np.isnan, np.isfinite, np.logical_not),
        *(np.bitwise_count, np.nan_to_num, np.ones_like),
    ],
    2: [
        *(operator.add, operator.sub, operator.mul, operator.truediv) * 3,
        *(operator.floordiv, operator.mod, np.fmod, np.gcd, np.heaviside, converted, converted),
        *(operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift),
        *(operator.lt, operator.ge, operator.eq, operator.ne, np.logical_and, np.logical_xor),
        *map(positive_zero, (np.maximum, np.minimum, np.fmax, np.fmin)),
    ],
    3: [where, positive_zero(np.clip)],
}
NUMBERS = [0, 1, -1, 2, 3, 100, 0.5, -0.0, 0.1, 1e10, True]


def pick(random, choices):
    return choices[random.integers(len(choices))]


def perform(step, values):
    function, sources = step
    result = function(*(values[at] if type(at) is int else at[0] for at in sources))
    # NumPy rounds a narrow float after every operation, and a fused function only when asked.
    return result.astype(result.dtype) if result.dtype in NARROW_FLOATS else result


def random_operand(random, shape, dtype):
    own = [extent if random.random() < 0.8 else 1 for extent in shape]
    own = own[random.integers(len(own)) :] if random.random() < 0.2 else own
    values = random.choice(samples(dtype, count=20)[0], own)
    return arranged(values, random_strides(own, random))


def random_program(random, operands, length):
    """Steps that NumPy accepts. A source is a position among the values, or a number in a tuple."""
    steps, values = [], list(operands)
    while len(steps) < length:
        count = pick(random, [1, 2, 2, 2, 2, 3])
        sources = [len(values) - 1 - int(random.integers(min(len(values), 4)))]
        for _ in range(count - 1):
            is_number = random.random() < 0.25
            source = (pick(random, NUMBERS),) if is_number else int(random.integers(len(values)))
            sources.insert(random.integers(len(sources) + 1), source)
        step = pick(random, BY_OPERAND_COUNT[count]), sources
        try:
            values.append(quietly(perform, step, values))
        except (*ERRORS, AttributeError):  # `converted` takes no numbers
            continue
        steps.append(step)
    return steps


@pytest.mark.parametrize("seed", range(60))
def test_random_program(seed):
    random = np.random.default_rng(seed)
    shape = [*random.choice([1, 2, 3, 5], random.integers(3)), pick(random, [3, 17, 150, 700])]
    dtypes = [pick(random, DTYPES) for _ in range(2)]
    operands = [random_operand(random, shape, pick(random, dtypes)) for _ in range(3)]
    steps = random_program(random, operands, length=random.integers(1, 14))

    def program(*operands):
        values = list(operands)
        for step in steps:
            values.append(perform(step, values))
        return values[len(operands) :][::-2]

    assert_same(ops.fuse(program)(*operands), quietly(program, *operands), f"{steps}")
