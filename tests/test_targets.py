"""Kernels import nothing: a symbol that the JIT cannot find would crash the process."""

import re

import ml_dtypes
import numpy as np
import pytest

import opsmith as ops
from opsmith.codegen import targets
from opsmith.codegen.native_types import SYMBOL_PREFIX
from opsmith.runtime import c_api, jit, natives

LEVELS = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"]
DTYPES = [np.dtype(code) for code in [*"?bBhHiIqQefd", ">f8", ml_dtypes.bfloat16]]


def outside_symbols(assembly):
    """The words that an instruction uses as symbols, and that no label defines."""
    code = "\n".join(re.findall(r"^\t[a-z].*", assembly, re.MULTILINE))
    used = re.findall(r"(?:\$|(?:call|jmp)q?\t|\tbl?\t|:abs_g0_nc:|:got:)([A-Za-z_][\w.]*)", code)
    return set(used) - set(re.findall(r"^([\w.]+):", assembly, re.MULTILINE))


def every_primitive(x, y):
    exact = [np.floor(x), np.ceil(x), np.trunc(x), np.rint(x), np.sqrt(x), np.copysign(x, y)]
    exact += [x % y, np.ldexp(x, y.astype(np.int32)), *np.frexp(x), np.nextafter(x, y)]
    return (*exact, np.sin(x), x**y, ops.erf(x), *(x.astype(dtype) for dtype in DTYPES))


def integers(x, y):
    return x // y, np.gcd(x, y), x << y, np.bitwise_count(x), x.astype("e"), x.astype("d")


@pytest.mark.parametrize("target", LEVELS)
@pytest.mark.parametrize(
    ("function", "dtype"),
    [(every_primitive, "f"), (every_primitive, "d"), (integers, "b"), (integers, "Q")]
    + [(lambda x, y: x * y, dtype) for dtype in ("e", ml_dtypes.bfloat16)],
)
def test_kernels_import_nothing(function, dtype, target):
    x = np.ones(9, dtype)
    (kernel,) = ops.explain(function, x, x, target=target).kernels
    assert outside_symbols(kernel.assembly) == set()


@pytest.mark.parametrize("name", ["x86-64", "aarch64"])
def test_the_runtime_imports_only_what_is_listed(name):
    target = targets.named(name)
    modules = [natives.emit(group, target) for group in natives.GROUPS]
    imported = set().union(*(outside_symbols(jit.assembly(ir, target)) for ir in modules))
    assert imported
    assert imported <= {SYMBOL_PREFIX + symbol for symbol in c_api.addresses()}


@pytest.mark.parametrize("target", ["x86-64", "aarch64"])
def test_a_call_of_libm_would_be_noticed(target):
    ir = "define double @f(double %x) {\n %y = frem double %x, 3.0\n ret double %y\n}"
    assert outside_symbols(jit.assembly(ir, targets.named(target))) == {"fmod"}


def test_an_unknown_cpu_is_an_exception(python):
    with pytest.raises(AssertionError, match="ValueError: unknown CPU 'fast'"):
        python("ops.exp(np.ones(3))", OPSMITH_CPU="fast")()
