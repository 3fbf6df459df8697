"""Whatever a fused function reads, the next call sees its change."""

import dataclasses
import enum
import functools
import gc
import sys
import types
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opsmith as ops

X = np.arange(1.0, 9.0)


def module(source):
    namespace = types.ModuleType("user")
    vars(namespace).update(np=np, ops=ops, dataclasses=dataclasses, functools=functools, enum=enum)
    exec(source.replace("; ", "\n"), vars(namespace))
    return vars(namespace)


BOX = "class Box:\n  def get(self): return self.a\nbox = Box(); box.a = 2.0; "
# (set-up that defines f, a change)
GUARDED = {
    "global": ("A = 2.0; f = lambda x: x * A", "A = 3.0"),
    "sign of zero": ("A = 0.0; f = lambda x: np.copysign(x, A)", "A = -0.0"),
    "type": ("A = 2; f = lambda x: x.astype(int) * A", "A = 2.0"),
    "huge integer": ("A = 2**70; f = lambda x: x * A", "A += 2**69"),
    "NumPy scalar": ("A = np.float32(2); f = lambda x: x * A", "A = np.float32(3)"),
    "string": ("A = 'up'; f = lambda x: x if A == 'up' else -x", "A = 'down'"),
    "none": ("A = None; f = lambda x: x if A is None else x * A", "A = 2"),
    "enum": ("E = enum.Enum('E', 'a b'); A = E.a; f = lambda x: x * A.value", "A = E.b"),
    "enum attribute": ("A = enum.Enum('E', 'a').a; A.k = 2; f = lambda x: x * A.k", "A.k = 3"),
    "named tuple's class": (
        "import collections; T = collections.namedtuple('T', 'a'); T.k = 2; t = T(1)\n"
        "f = lambda x: x * t.k",
        "T.k = 3",
    ),
    "cell": ("f = (lambda a: lambda x: x * a)(2)", "f.__closure__[0].cell_contents = 3"),
    "default": ("def f(x, a=2): return x * a", "f.__defaults__ = (3,)"),
    "keyword default": ("def f(x, *, a=2): return x * a", "f.__kwdefaults__['a'] = 3"),
    "code": ("f = lambda x: x * 2", "f.__code__ = (lambda x: x * 3).__code__"),
    "array contents": ("W = np.ones(8); f = lambda x: x * W", "W[3] = 5"),
    "array function": ("W = np.zeros(8); f = lambda x: x * np.exp(W * 0) * -W", "W += 1"),
    "array rebound": ("W = np.ones(8); f = lambda x: x * W", "W = np.zeros((2, 1), int)"),
    "array reshaped": ("W = np.ones(8); f = lambda x: x * W", "W.resize((8, 1))"),
    "0-d array": ("W = np.array(2.0); f = lambda x: x * W", "W[()] = 3"),
    "coefficients": ("W = np.ones(3); f = lambda x: np.polyval(W, x)", "W[0] = 3"),
    "helper": ("g = lambda x: x * 2; f = lambda x: g(x)", "g = lambda x: x * 3"),
    "helper's global": ("A = 2; g = lambda: A; f = lambda x: x * g()", "A = 3"),
    "fused helper": ("A = 2; g = ops.fuse(lambda x: x * A); f = lambda x: g(x)", "A = 3"),
    "fused constant": ("A = 2; g = ops.fuse(lambda x: x * A); f = lambda x: x * g(2)", "A = 3"),
    "inner function": ("A = 2; f = lambda x: sum(x * A for _ in range(2))", "A = 3"),
    "function attribute": ("f = lambda x: x * f.a; f.a = 2", "f.a = 3"),
    "ufunc": ("g = np.floor; f = lambda x: g(x / 3)", "g = np.ceil"),
    "builtin hidden": ("f = lambda x: abs(x)", "abs = np.negative"),
    "attribute": (BOX + "f = lambda x: x * box.a", "box.a = 3.0"),
    "method": (BOX + "f = lambda x: x * box.get()", "box.a = 3.0"),
    "method replaced": (BOX + "f = lambda x: x * box.get()", "Box.get = lambda self: 5"),
    "class attribute": (BOX + "Box.b = 2; f = lambda x: x * Box.b * box.b", "Box.b = 3"),
    "deep": (BOX + "box.a = {1: [(2,)]}; f = lambda x: x * box.a[1][0][0]", "box.a[1][0] = (3,)"),
    "list grown": ("L = [1, 2]; f = lambda x: x * sum(L)", "L.append(3)"),
    "dict grown": ("D = {}; f = lambda x: x * D.get('a', 1)", "D['a'] = 3"),
    "partial": ("f = functools.partial(lambda x, a: x * a, a=2)", "f.keywords['a'] = 3"),
}
# (set-up, a change, words in the explanation)
RETRACED = {
    "array reduced": ("W = np.ones(8); f = lambda x: x * W.sum()", "W[3] = 5", ".sum of W"),
    "array indexed": ("W = np.ones(8); f = lambda x: x * W[3]", "W[3] = 5", "index or slice W"),
    "array tested": ("W = np.array(1); f = lambda x: x if W else -x", "W[()] = 0", "branch on"),
    "array sorted": ("W = np.ones(8); f = lambda x: x * np.sort(W)", "W[3] = 5", "np.sort"),
    "refusal caught": (
        "W = np.ones(8)\ndef f(x):\n  try: return x * W[0]\n  except TypeError: return x",
        "W[0] = 5",
        "index or slice W",
    ),
    "property": (BOX + "Box.p = property(Box.get); f = lambda x: x * box.p", "box.a = 3", "box.p"),
    "getattr": (BOX + "f = lambda x: x * getattr(box, 'b', 1)", "box.b = 3", "calls getattr"),
    "dict key": (BOX + "D = {box: 1}; f = lambda x: x * sum(k.a for k in D)", "box.a = 3", "D, a"),
    "arithmetic caught": (
        "from fractions import Fraction; A = Fraction(2)\n"
        "def f(x):\n  try: return x * float(A * 2)\n  except TypeError: return x",
        "A = Fraction(3)",
        "A, a Fraction",
    ),
    "set": ("S = {1}; f = lambda x: x * len(S)", "S.add(2)", "S, a set"),
    "identity": (BOX + "b = box; f = lambda x: x if b is box else -x", "b = Box()", "`is`"),
    "globals": ("A = 2; f = lambda x: x * globals()['A']", "A = 3", "calls globals"),
    "import": (
        "import sys; sys.gain = 2\ndef f(x):\n  import sys\n  return x * sys.gain",
        "sys.gain = 3",
        "imports sys",
    ),
}


def follows(setup, change, traces):
    """Check the results around a change, and give the explanation and the traces before it."""
    namespace = module(setup)
    function = namespace["f"]
    fused, before = ops.fuse(function), function(X)
    traces.clear()
    for _ in range(3):
        assert_array_equal(fused(X), before, strict=True)
    count = len(traces)
    exec(change, namespace)
    after = function(X)
    assert (after.dtype, after.tobytes()) != (before.dtype, before.tobytes())
    for _ in range(3):
        assert_array_equal(fused(X), after, strict=True)
    return ops.explain(fused, X), count


@pytest.mark.parametrize("case", GUARDED)
def test_guarded(case, traces):
    explanation, count = follows(*GUARDED[case], traces)
    assert (explanation.reason, count) == (None, 1)


@pytest.mark.parametrize("case", RETRACED)
def test_retraced(case, traces, monkeypatch):
    monkeypatch.setattr(sys, "gain", None, raising=False)
    setup, change, words = RETRACED[case]
    explanation, count = follows(setup, change, traces)
    assert count == 3
    assert words in str(explanation)


@pytest.mark.parametrize(
    "source",
    [
        "n = 0\ndef f(x):\n  global n\n  n += 1\n  return x * n",
        "def g(n):\n def f(x):\n  nonlocal n\n  n += 1\n  return x * n\n return f\nf = g(0)",
        "L = []\ndef f(x):\n  L.append(1)\n  return x * len(L)",
        "D = {'n': 0}\ndef f(x):\n  D['n'] += 1\n  return x * D['n']",
        "def f(x, L=[]):\n  L += [1]\n  return x * len(L)",
        BOX + "box.a = 0\ndef f(x):\n  box.a += 1\n  return x * box.a",
        "W = np.zeros(1)\ndef f(x):\n  W[0] += 1\n  return x * W",
        "counter = iter(range(1, 99)); f = lambda x: x * next(counter)",
    ],
)
def test_side_effects_happen_once_for_each_call(source):
    fused = ops.fuse(module(source)["f"])
    for count in range(1, 6):
        assert_array_equal(fused(X), X * count)


def test_random_numbers_are_drawn_anew():
    generator, twin = np.random.default_rng(0), np.random.default_rng(0)
    fused = ops.fuse(lambda x: x + generator.random(8) + generator.random())
    for _ in range(3):
        assert_array_equal(fused(X), X + twin.random(8) + twin.random())


@pytest.mark.parametrize("size", [8, 100_000])
def test_a_local_array_keeps_the_value_that_it_had(size):
    def function(x):
        weights, total = np.zeros((size, 1)), 0
        for _ in range(3):
            weights[-1] += 1
            total = total + x * weights[:, 0]
        return total

    assert_array_equal(ops.fuse(function)(np.ones(size)), function(np.ones(size)))


def test_numbers_that_the_function_stores_are_real():
    clock = types.SimpleNamespace(t=0.0)

    @ops.fuse
    def step(x, dt):
        clock.t += dt
        return x + clock.t

    assert_array_equal([step(X, 0.5), step(X, 0.25)], [X + 0.5, X + 0.75])
    assert type(clock.t) is float


def test_instances_share_a_trace_and_are_not_kept(traces):
    @dataclasses.dataclass
    class Layer:
        weights: np.ndarray

        @ops.fuse
        def __call__(self, x):
            return self.weights * x

    for gain in (1.0, 2.0, 3.0):
        layer, x = Layer(np.full(8, gain)), X.copy()
        assert_array_equal(layer(x), gain * X)
        references = [weakref.ref(held) for held in (layer, layer.weights, x)]
        del layer, x
        gc.collect()
        assert [reference() for reference in references] == [None] * 3
    assert len(traces) == 1


def test_a_changing_global_is_traced_only_twice(kernels, traces):
    namespace = module("f = ops.fuse(lambda x: x * A + 0.125)")
    for step in range(20):
        namespace["A"] = 1.5 + step
        assert_array_equal(namespace["f"](X), X * (1.5 + step) + 0.125)
    assert len(kernels) == len(traces) == 2


def test_a_deleted_global_is_missed():
    namespace = module("A = 2; f = ops.fuse(lambda x: x * A)")
    namespace["f"](X)
    del namespace["A"]
    with pytest.raises(NameError):
        namespace["f"](X)
