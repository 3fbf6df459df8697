"""`jax.jit` of the formula, and of JAX's own function where it has one."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.scipy.special

from benchmarks.cases import Call, Case, Formula, as_tuple
from benchmarks.transcript import Dialect, translate

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")
# We wait for every result, so handing the call to another thread would only add latency.
jax.config.update("jax_cpu_enable_async_dispatch", False)

_BUILT_INS = {
    "gelu": jax.nn.gelu,
    "mish": jax.nn.mish,
    "softplus": jax.nn.softplus,
    "elu": jax.nn.elu,
    "rsqrt": jax.lax.rsqrt,
}


def _find(name: str) -> str | None:
    if hasattr(jax.numpy, name):
        return f"jax.numpy.{name}"
    return f"jax.scipy.special.{name}" if hasattr(jax.scipy.special, name) else None


_DIALECT = Dialect({"psi": "jax.scipy.special.digamma({0})"}, _find)


def _run_to_end(function: Formula, *operands: jax.Array) -> tuple[jax.Array, ...]:
    results = as_tuple(function(*operands))
    for result in results:
        result.block_until_ready()
    return results


def _prepare(function: Formula, case: Case) -> Call:
    return partial(_run_to_end, jax.jit(function), *map(jax.device_put, case.aligned_operands))


def prepare_formula(case: Case) -> Call:
    function = translate(case.workload.formula, len(case.operands), _DIALECT, "import jax")
    return _prepare(function, case)


def jitted(case: Case) -> Iterator[tuple[str, Call]]:
    if built_in := _BUILT_INS.get(case.workload.name):
        yield "jax built-in", _prepare(built_in, case)
    yield "jax", prepare_formula(case)
