"""`opsmith.mshadow` against MXNet's recorded results, and against mpmath where those are wrong."""

import inspect
import json
import math
import operator
import pickle
from fractions import Fraction
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from ml_dtypes import bfloat16

import opsmith as ops
from opsmith import mshadow

STRUCTS = """
    identity identity_grad left right negation sigmoid sigmoid_grad relu relu_grad xelu xelu_grad
    elu elu_grad tanh tanh_grad softrelu softrelu_grad exp expm1 log log10 log2 log_grad sin
    sin_grad log1p log1p_grad cos cos_grad tan tan_grad arcsin arcsin_grad arccos arccos_grad
    arctan arctan_grad hypot hypot_grad_left hypot_grad_right degrees degrees_grad radians
    radians_grad sinh sinh_grad cosh cosh_grad arcsinh arcsinh_grad arccosh arccosh_grad arctanh
    arctanh_grad square square_grad threshold abs sign sign_grad power power_grad power_rgrad
    rpower rpower_grad maximum minimum ge gt lt le eq ne square_root square_root_grad
    reciprocal_square_root reciprocal_square_root_grad round ceil floor trunc rint fix minus_sign
    rminus div_grad div_rgrad rdiv rdiv_grad mod mod_grad mod_rgrad rmod rmod_grad clip gamma
    gamma_grad gammaln gammaln_grad smooth_l1_loss smooth_l1_gradient
    product nansum nansum_grad nanprod nanprod_grad
""".split()  # noqa: SIM905
REDUCERS = {"product", "nansum", "nansum_grad", "nanprod", "nanprod_grad"}
FUNCTORS = {name: getattr(mshadow, name, None) for name in STRUCTS if name not in REDUCERS}

EPSILONS = 4  # the relative tolerance, in units of the dtype's epsilon
NAN, INF = math.nan, math.inf


def _rational(x):
    return Fraction(x if isinstance(x, int) else float(x))


def _floored_quotient(a, b):
    return _rational(a) // _rational(b)


def _remainder(a, b):
    return _rational(a) % _rational(b) if b else 0


# Each functor's meaning for finite operands. The first group holds for Python's integers too.
EXACT_FOR_INTEGERS = {
    "identity": lambda a: a,
    "identity_grad": lambda a: 1,
    "left": lambda a, b: a,
    "right": lambda a, b: b,
    "negation": operator.neg,
    "abs": abs,
    "sign": lambda a: (a > 0) - (a < 0),
    "sign_grad": lambda a: 0,
    "minus_sign": lambda a, b: 1 if a > b else -1,
    "relu": lambda a: max(a, 0),
    "relu_grad": lambda a: a > 0,
    "xelu": lambda a, b: a if a > 0 else a * b,
    "xelu_grad": lambda a, b: 1 if a > 0 else b,
    "square": lambda a: a * a,
    "square_grad": lambda a: 2 * a,
    "rminus": lambda a, b: b - a,
    "mod": _remainder,
    "rmod": lambda a, b: _remainder(b, a),
    "maximum": max,
    "minimum": min,
    "clip": lambda x, bound: bound if x > bound else max(x, -bound),
    "floor": lambda a: math.floor(_rational(a)),
    "ceil": lambda a: math.ceil(_rational(a)),
    "trunc": lambda a: math.trunc(_rational(a)),
    "fix": lambda a: math.trunc(_rational(a)),
    "rint": lambda a: math.ceil(_rational(a) - Fraction(1, 2)),
    "round": lambda a: math.trunc(_rational(a) + Fraction(1 if a > 0 else -1, 2)),
    "threshold": operator.lt,
    **{name: getattr(operator, name) for name in ("eq", "ne", "gt", "ge", "lt", "le")},
}
EXACT = EXACT_FOR_INTEGERS | {
    "rdiv": lambda a, b: b / a,
    "rdiv_grad": lambda a, b: -b / a**2,
    "div_grad": lambda a, b: 1 / b,
    "div_rgrad": lambda a, b: -a / b**2,
    "mod_grad": lambda a, b: 1,
    "mod_rgrad": lambda a, b: -_floored_quotient(a, b),
    "rmod_grad": lambda a, b: -_floored_quotient(b, a),
    "power": lambda a, b: a**b,
    "rpower": lambda a, b: b**a,
    "power_grad": lambda a, b: b * a**b / a,
    "power_rgrad": lambda a, b: a**b * mp.log(a),
    "rpower_grad": lambda a, b: a * mp.log(b),
    "square_root_grad": lambda a: 0.5 / a,
    "reciprocal_square_root_grad": lambda a: -0.5 / a**1.5,
    "hypot": mp.hypot,
    "hypot_grad_left": lambda a, b: a / mp.hypot(a, b),
    "hypot_grad_right": lambda a, b: b / mp.hypot(a, b),
    "elu": lambda x, a: x if x > 0 else a * mp.expm1(x),
    "elu_grad": lambda x, a: 1 if x > 0 else x + a,
    "sigmoid": mp.sigmoid,
    "sigmoid_grad": lambda a: a * (1 - a),
    "softrelu": lambda a: max(a, 0) + mp.log1p(mp.exp(-abs(a))),
    "softrelu_grad": lambda a: -mp.expm1(-a),
    "smooth_l1_loss": lambda a, b: (a * b) ** 2 / 2 if abs(a) * b**2 <= 1 else abs(a) - 0.5 / b**2,
    "smooth_l1_gradient": lambda a, b: a * b**2 if abs(a) * b**2 <= 1 else mp.sign(a),
    "log_grad": lambda a: 1 / a,
    "log1p_grad": lambda a: 1 / (1 + a),
    "cos_grad": lambda a: -mp.sin(a),
    "tan_grad": lambda a: 1 + a**2,
    "tanh_grad": lambda a: 1 - a**2,
    "arcsin_grad": lambda a: 1 / mp.sqrt(1 - a**2),
    "arccos_grad": lambda a: -1 / mp.sqrt(1 - a**2),
    "arctan_grad": lambda a: 1 / (1 + a**2),
    "arcsinh_grad": lambda a: 1 / mp.sqrt(1 + a**2),
    "arccosh_grad": lambda a: 1 / mp.sqrt(a**2 - 1) if a > 1 else NAN,
    "arctanh_grad": lambda a: 1 / (1 - a**2),
    "degrees": mp.degrees,
    "degrees_grad": lambda a: 180 / mp.pi,
    "radians": mp.radians,
    "radians_grad": lambda a: mp.pi / 180,
    "gamma_grad": lambda a: mp.gamma(a) * mp.digamma(a),
    "gammaln": lambda a: mp.re(mp.loggamma(a)),
    "gammaln_grad": mp.digamma,
}


def exact(name, *operands):
    """The rounded value of `EXACT[name]` for each element, and NaN where it is not real."""

    def element(*numbers):
        if operands[0].dtype.kind != "f":
            return int(EXACT[name](*numbers))
        value = EXACT[name](*map(mp.mpf, numbers))
        value = mp.fdiv(*value.as_integer_ratio()) if isinstance(value, Fraction) else value
        return NAN if isinstance(value, mp.mpc) else float(mp.mpf(value))

    with mp.workdps(40), np.errstate(over="ignore"):
        values = [element(*row) for row in zip(*(x.tolist() for x in operands), strict=True)]
        return np.array(values, operands[0].dtype)


def assert_close(actual, expected, scale=0):
    """Errors are relative to the larger of `expected` and `scale`, the size of what cancelled."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected)
        return
    limits = np.finfo(expected.dtype)
    with np.errstate(all="ignore"):
        allowed = EPSILONS * limits.eps * np.fmax(np.fmax(abs(expected), scale), limits.tiny)
        is_close = np.isfinite(expected) & (abs(actual - expected) <= allowed)
    np.testing.assert_array_equal(np.where(is_close, expected, actual), expected)


def cancelled(name, a):
    """Below zero the gamma family has roots, beside which only its absolute error is small."""
    if name == "gamma_grad":
        return np.where(a < 0, abs(ops.gamma(a)), 0)
    return a < 0 if name in ("gammaln", "gammaln_grad") else 0


def arity(name):
    return len(inspect.signature(FUNCTORS[name]).parameters)


def grid(name, values):
    """Operands that hold each value, or each pair of them."""
    return [x.ravel() for x in np.meshgrid(*[values] * arity(name))]


def test_every_elementwise_struct_exists():
    assert len(set(STRUCTS)) == 106
    assert [name for name, functor in FUNCTORS.items() if functor is None] == []


def test_functors_pickle_by_name():
    for functor in FUNCTORS.values():
        assert pickle.loads(pickle.dumps(functor)) is functor


def test_every_functor_is_an_alias_or_has_an_exact_statement():
    assert {name for name in FUNCTORS if FUNCTORS[name].__module__ != "opsmith"} <= set(EXACT)


# The recordings.


def _load_cases():
    cases = {}
    with np.load(Path(__file__).parent / "data" / "mxnet_elementwise.npz") as archive:
        for key in archive:
            name, field = key.split("/")
            cases.setdefault(name, {})[field] = archive[key]
    for fields in cases.values():
        fields |= json.loads(str(fields["meta"]))
    return cases


CASES = _load_cases()


def _is_extreme(*operands):
    """Whether a square would leave float32's normal range."""
    is_finite = np.isfinite(operands).all(axis=0)
    return is_finite & np.any([(abs(x) > 1e19) | (abs(x) < 1e-19) for x in operands], axis=0)


def _either_is_nan(a, b):
    return np.isnan(a) | np.isnan(b)


def _is_large_integer(*operands):
    return np.any([(x.dtype.kind == "i") & (abs(x) > 2**24) for x in operands], axis=0)


def _is_regular(a):
    return np.isfinite(a) & ((a > 0) | (a != np.floor(a)))


def _is_pole(a):
    return (a < 0) & (a == np.floor(a))


def _swapped(corrections):
    return [(lambda a, b, where=where: where(b, a), right) for where, right in corrections]


_SQUARES = [(_is_extreme, None)]
_HYPOT_GRAD = [*_SQUARES, (lambda a, b: (a == 0) & (b == 0), 0)]
_MOD = [
    (_is_large_integer, None),
    (lambda a, b: (np.fmod(a, b) == 0) & (b > 0), 0.0),
    (lambda a, b: (np.fmod(a, b) == 0) & (b < 0), -0.0),
]
_MOD_RGRAD = [
    (lambda a, b: (a.dtype.kind == "f") & np.isfinite(a + b) & (a / b == np.floor(a / b)), None),
    (lambda a, b: np.isfinite(a) & np.isinf(b) & (a * b < 0), 1),
    (lambda a, b: (a.dtype.kind == "f") & (b == 0), NAN),
]
_DIV_RGRAD = [(lambda a, b: (b != 0) & _is_extreme(b), None)]

# By functor, where MXNet is wrong and the right value there; None stands for `EXACT`'s.
# A later entry overrides an earlier one.
CORRECTIONS = {
    # It swallows NaN.
    "relu": [(np.isnan, NAN)],
    "sign": [(np.isnan, NAN)],
    "maximum": [(_either_is_nan, NAN)],
    "minimum": [(_either_is_nan, NAN)],
    # It loses precision.
    "abs": [(_is_large_integer, None)],
    "floor": [(_is_large_integer, None)],
    "mod": _MOD,
    "rmod": _swapped(_MOD),
    "degrees": [(lambda a: np.isfinite(a) & (a != 0), None)],
    "radians": [(lambda a: np.isfinite(a) & (a != 0), None)],
    "degrees_grad": [(lambda a: np.ones_like(a, bool), None)],
    "radians_grad": [(lambda a: np.ones_like(a, bool), None)],
    "softrelu": [(lambda a: a > 20, None)],
    "elu": [(lambda x, a: abs(x) < 1, None), (lambda x, a: (x == 0) & np.signbit(x), -0.0)],
    "tanh_grad": [(lambda a: abs(a) > 0.5, None)],
    "gamma_grad": [(_is_regular, None), (lambda a: a == 0, -INF)],
    "gammaln_grad": [
        (_is_regular, None),
        (_is_pole, NAN),
        (lambda a: (a == 0) & np.signbit(a), INF),
        (lambda a: (a == 0) & ~np.signbit(a), -INF),
    ],
    # An intermediate value overflows or vanishes.
    "sigmoid": [(lambda a: a < -88, None)],
    "xelu": [(lambda a, b: (a == -INF) & (b == 0), 0)],
    "smooth_l1_loss": [(lambda a, b: np.isfinite(a) & (abs(a) > 1e19), None)],
    "hypot": [*_SQUARES, (lambda a, b: np.isinf(a) | np.isinf(b), INF)],
    "hypot_grad_left": _HYPOT_GRAD,
    "hypot_grad_right": _HYPOT_GRAD,
    "div_rgrad": _DIV_RGRAD,
    "rdiv_grad": _swapped(_DIV_RGRAD),
    "arctan_grad": _SQUARES,
    "arcsinh_grad": _SQUARES,
    # Its gradient is wrong.
    "arccosh_grad": [(lambda a: a != 1, None)],
    "arctanh_grad": [(lambda a: abs(a) > 0.5, None), (lambda a: abs(a) == 1, INF)],
    "xelu_grad": [(lambda a, b: (a < 0) & (b < 0), None)],
    "mod_grad": _MOD_RGRAD[-1:],
    "mod_rgrad": _MOD_RGRAD,
    "rmod_grad": _swapped(_MOD_RGRAD),
    "power_grad": [
        (lambda a, b: (a != 0) & np.isfinite(a) & _is_extreme(b), None),  # b - 1 rounds
        (lambda a, b: (a == 0) & (b == 0), 0),
    ],
    "power_rgrad": [
        (lambda a, b: (a > 0) & _is_extreme(a) & np.isfinite(b), None),
        (lambda a, b: ((a == 0) & (b > 0)) | ((a == INF) & (b < 0)), 0),
        (lambda a, b: (a == 0) & (b < 0), -INF),
    ],
    "rpower_grad": [(lambda a, b: (a == 0) & (b == 0), 0)],
    # Version 1.9.1 departs from the header.
    "relu_grad": [(np.isnan, 0)],
}


def corrected(name, operands, recorded, factor=1):
    """`recorded`, which is `factor` times a functor's result, with MXNet's errors put right."""
    operands = np.broadcast_arrays(*(np.asarray(x, recorded.dtype) for x in operands))
    right_values = np.zeros_like(operands[0])
    is_wrong = np.zeros(right_values.shape, bool)
    with np.errstate(all="ignore"):
        for where, right in reversed(CORRECTIONS.get(name, [])):
            if (mask := where(*operands) & ~is_wrong).any():
                chosen = [x[mask] for x in operands]
                right_values[mask] = exact(name, *chosen) if right is None else right
                is_wrong |= mask
        return np.where(is_wrong, right_values * factor, recorded) if is_wrong.any() else recorded


def recording(name, field):
    """Version 0.11.0 has the header's functors, but only 1.9.1 computes float64 in float64."""
    return CASES[name][field + "_v1" * name.endswith("f64")]


def operands_of(name):
    case = CASES[name]
    if "x2" in case:
        return [case["x"], case["x2"][:, None] if name.startswith("prelu") else case["x2"]]
    keys = ("scalar", "slope", "a_max", "clip_gradient")
    return [case["x"], *(case["attrs"][key] for key in keys if key in case["attrs"])]


# Operators whose recorded functors serve only the gradient, or that do more than the functor.
FORWARD = {
    "broadcast_div": lambda a, b: mshadow.rdiv(b, a),
    "broadcast_mul": ops.multiply,
    "broadcast_sub": lambda a, b: mshadow.rminus(b, a),
    "MAERegressionOutput": mshadow.left,
    "sgd_update": lambda x, bound: 0 + mshadow.clip(x, bound),
}


@pytest.mark.parametrize("name", CASES)
def test_recorded_output(name):
    functor, operands = CASES[name]["functor"], operands_of(name)
    actual = (FORWARD.get(CASES[name]["op"]) or FUNCTORS[functor])(*operands)
    expected = corrected(functor, operands, recording(name, "y"))
    assert_close(actual, expected, cancelled(functor, operands[0]))
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]))


# The gradient functor for each operand, where it is not the functor's name plus "_grad".
GRADIENTS = {
    "exp": ["identity"],
    "expm1": ["exp"],
    "log2": ["log_grad"],
    "log10": ["log_grad"],
    "abs": ["sign"],
    "hypot": ["hypot_grad_left", "hypot_grad_right"],
    "power": ["power_grad", "power_rgrad"],
    "maximum": ["ge", "lt"],
    "minimum": ["le", "gt"],
    "mod": ["mod_grad", "mod_rgrad"],
    "smooth_l1_loss": ["smooth_l1_gradient"],
    "minus_sign": ["minus_sign"],
    "div_grad,div_rgrad": ["div_grad", "div_rgrad"],
    "left,right": ["right", "left"],
}
TAKES_OUTPUT = {"sigmoid", "tanh", "softrelu", "exp", "tan", "square_root", "elu", "rpower"}
_FLAT = ("eq", "ne", "gt", "ge", "lt", "le", "round")
# Gradients for which the header has no functor: the slopes, given the operands.
SLOPES = {
    **dict.fromkeys(_FLAT, lambda a, *_: [mshadow.sign_grad(a)] * 2),
    "negation": lambda a, *b: [1, mshadow.negation(1)] if b else [mshadow.negation(1)],
    "rminus": lambda a, b: [mshadow.negation(1)],
    "clip": lambda x, bound: [1 - mshadow.gt(mshadow.abs(x), bound)],
    "prelu": lambda a, b: [mshadow.xelu_grad(a, b), mshadow.minimum(a, 0)],
}
BASES = {"log2": 2, "log10": 10}  # 0.11.0 forgets to divide by their logarithms


def summed_to(shape, terms):
    """Undo broadcasting."""
    terms = terms.sum(tuple(range(terms.ndim - len(shape))), terms.dtype)
    stretched = tuple(axis for axis, extent in enumerate(shape) if extent == 1)
    return terms.sum(stretched, terms.dtype, keepdims=True)


@pytest.mark.parametrize(
    ("name", "field"),
    [(name, field) for name in CASES for field in ("dx", "dx2") if field in CASES[name]],
)
def test_recorded_gradient(name, field):
    functor, operands = CASES[name]["functor"], operands_of(name)
    position, expected = int(field == "dx2"), recording(name, field)
    dy = 1 if functor == "minus_sign" else CASES[name]["dy"]
    shape, scale = operands[position].shape, 0

    if slopes := SLOPES.get("prelu" if name.startswith("prelu") else functor):
        terms = np.multiply(dy, slopes(*operands)[position], dtype=expected.dtype)
    else:
        gradient = GRADIENTS.get(functor, [functor + "_grad"])[position]
        if functor in TAKES_OUTPUT:
            operands[0] = recording(name, "y")
        if functor in BASES:
            dy = dy / math.log(BASES[functor])
            expected = expected if name.endswith("f64") else expected / math.log(BASES[functor])
        terms = ops.multiply(dy, FUNCTORS[gradient](*operands))
        if terms.shape == shape:
            expected = corrected(gradient, operands, expected, dy)
            scale = ops.multiply(abs(dy), cancelled(gradient, operands[0]))

    if terms.shape != shape:
        terms, scale = (summed_to(shape, x).reshape(expected.shape) for x in (terms, abs(terms)))
    assert_close(terms, expected, scale)


# Beyond the recordings.


def tails(dtype):
    """Ordinary values, the neighbours of ties and of 1, and both ends of the range."""
    limits = np.finfo(dtype)
    near = [x * (1 + side * limits.eps) for x in (0.5, 1) for side in (-1, 1)]
    ends = [limits.tiny, limits.tiny**0.6, limits.max**0.6, limits.max]
    sizes = [*near, *ends, 1e-5, 0.1, 0.3, 0.5, 0.999, 1.5, 2.5, 3, 7.1, 30.3, 1 / limits.eps + 1]
    return np.array([*sizes, *(-x for x in sizes)], dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", EXACT)
def test_accuracy_into_the_tails(name, dtype):
    values = tails(dtype)
    operands = grid(name, values[_is_regular(values)] if "gamma" in name else values)
    assert_close(FUNCTORS[name](*operands), exact(name, *operands), cancelled(name, operands[0]))


@pytest.mark.parametrize(
    ("name", "operands"),
    [
        ("power_grad", (1e-30, -0.29)),
        ("power_grad", (1e-40, 1e-3)),
        ("power_rgrad", (2, 128)),
        ("hypot_grad_left", (3e-45, 4e-45)),
        ("reciprocal_square_root_grad", (1e26,)),
        ("smooth_l1_gradient", (1e-42, 1e20)),
    ],
)
def test_result_fits_though_a_step_of_the_plain_formula_does_not(name, operands):
    operands = [np.float32([x]) for x in operands]
    assert_close(FUNCTORS[name](*operands), exact(name, *operands))


def _truncated(a, b):
    return math.trunc(Fraction(a, b)) if b else 0


def _integer_power(a, b):
    return pow(a if b >= 0 else _truncated(1, a), abs(b), 2**64)


INTEGER = EXACT_FOR_INTEGERS | {
    "rdiv": lambda a, b: _truncated(b, a),
    "rdiv_grad": lambda a, b: _truncated(-b, a * a),
    "div_grad": lambda a, b: _truncated(1, b),
    "div_rgrad": lambda a, b: _truncated(-a, b * b),
    "power": _integer_power,
    "rpower": lambda a, b: _integer_power(b, a),
    "power_grad": lambda a, b: b * _integer_power(a, b - 1),
    **dict.fromkeys(["mod_grad", "mod_rgrad", "rmod_grad"], lambda a, b: 0),
}


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64])
@pytest.mark.parametrize("name", INTEGER)
def test_integers_are_exact_and_wrap(name, dtype):
    limits = np.iinfo(dtype)
    candidates = {limits.min, -7, -2, -1, 0, 1, 2, 7, 10, 2**53 + 1, limits.max}
    operands = grid(name, np.array([x for x in candidates if limits.min <= x <= limits.max], dtype))
    rows = zip(*(x.tolist() for x in operands), strict=True)
    expected = np.array([int(INTEGER[name](*row)) % 2**64 for row in rows], np.uint64)
    assert_close(FUNCTORS[name](*operands), expected.astype(dtype))


def traced_results(x, second):
    """The dtype and shape of each functor's result, from a trace that compiles none of them."""
    found = {}

    @ops.fuse
    def probe(x, second):
        for name, functor in FUNCTORS.items():
            result = functor(*[x, second][: arity(name)])
            found[name] = (result.dtype, result.shape)
        return x

    probe(x, second)
    return found


@pytest.mark.parametrize("second", [2, 0.5])
@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32, np.float64])
def test_floats_keep_their_dtype_beside_python_numbers(dtype, second):
    found = traced_results(np.ones(3, dtype), second)
    assert found == dict.fromkeys(FUNCTORS, (dtype, (3,)))


def test_operands_broadcast_and_promote_even_where_one_is_unused():
    found = traced_results(np.ones((2, 1), np.float32), np.ones(3))
    assert all(found[name] == (np.float64, (2, 3)) for name in FUNCTORS if arity(name) == 2)


def test_integers_keep_their_dtype_unless_the_result_is_real():
    found = traced_results(np.ones(3, np.int32), 2)
    assert found == {name: (np.int32 if name in INTEGER else float, (3,)) for name in FUNCTORS}


def test_every_functor_takes_booleans():
    found = traced_results(np.ones(3, bool), np.ones(3, bool))
    assert {found[name][0] for name in INTEGER} == {np.dtype(bool), np.dtype(np.int8)}
    assert_close(mshadow.gt([True, True], [False, True]), np.array([True, False]))
    assert_close(mshadow.negation([True, False]), np.int8([-1, 0]))


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
@pytest.mark.parametrize(
    "name", ["rint", "round", "mod", "mod_rgrad", "power_grad", "hypot_grad_left", "tanh_grad"]
)
def test_narrow_floats_round_once(name, dtype):
    operands = grid(name, np.array([-300, -2.5, -0.5, 0, 1e-3, 0.1, 0.99, 1.5, 7, NAN], dtype))
    with np.errstate(over="ignore"):
        expected = FUNCTORS[name](*(x.astype(np.float32) for x in operands)).astype(dtype)
    actual = FUNCTORS[name](*operands)
    np.testing.assert_array_equal(actual.astype(float), expected.astype(float))


def test_python_numbers():
    assert mshadow.power(7, 10) == 282475249
    assert mshadow.mod(5.0, 0) == 0
    assert mshadow.rdiv(2, 7) == 3
    assert mshadow.rdiv(2, 7.0) == 3.5
    assert mshadow.clip(bound=1.5, x=-4) == -1.5
    assert_close(mshadow.lt(np.uint8([0, 255]), 300), np.uint8([1, 1]))
    with pytest.raises(OverflowError, match="300"):
        mshadow.rminus(np.uint8([1]), 300)


def test_nan_bound_passes_through_clip():
    assert np.isnan(mshadow.clip(1.0, NAN))


def test_identity_copies():
    x = np.arange(3.0)
    assert not np.shares_memory(mshadow.identity(x), x)


def test_out():
    x = np.float32([0.5, 1.5, -2.5])
    assert mshadow.rint(x, out=x) is x
    assert_close(x, np.float32([0, 1, -3]))


def test_functors_fuse_into_one_kernel():
    def backward(x, dy):
        return dy * mshadow.tanh_grad(mshadow.tanh(mshadow.clip(x, 2))) * mshadow.ge(x, -1)

    x, dy = np.linspace(-3, 3, 50, dtype=np.float32), np.float32([[1], [-2]])
    np.testing.assert_array_equal(ops.fuse(backward)(x, dy), backward(x, dy), strict=True)
    assert len(ops.explain(backward, x, dy).kernels) == 1


def test_bad_operand_is_named():
    with pytest.raises(TypeError, match="bound has dtype complex"):
        mshadow.clip(np.ones(2), np.ones(2, complex))
