"""Which values NumPy takes as operands, and the dtypes in which it combines them."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from opsmith.graph.dtypes import FLOAT64, INT64, DType, is_float, is_supported, native
from opsmith.graph.node import Node
from opsmith.graph.operator import Operator
from opsmith.tracing.trace import Trace, Tracer, trace_for

# A dtype, or `int` or `float` for a Python number, which adapts to the other operands.
Kind: TypeAlias = DType | type

ARRAY_TYPES = (np.ndarray, np.memmap)


def check_array(value: Any, name: str) -> None:
    """Refuse arrays and NumPy scalars whose meaning a kernel would lose."""
    if type(value) not in ARRAY_TYPES and not isinstance(value, np.generic):
        is_masked = type(value).__module__.startswith("numpy.ma")
        way_out = "its .filled(np.nan)" if is_masked else "np.asarray of it"
        raise TypeError(
            f"{name} is a {type(value).__name__}, whose own rules opsmith would ignore; "
            f"pass {way_out}"
        )
    check_dtype(value.dtype, name)


def check_dtype(dtype: DType, name: str) -> DType:
    if not is_supported(dtype):
        way_out = "pass .real and .imag" if dtype.kind == "c" else "convert it with .astype(float)"
        raise TypeError(
            f"{name} has dtype {dtype}, and opsmith computes with booleans, integers and floats "
            f"of up to 64 bits; {way_out}"
        )
    return dtype


def is_foreign_array(value: Any) -> bool:
    return hasattr(value.__class__, "__array__") or hasattr(value.__class__, "__array_ufunc__")


def as_array(value: Any, name: str) -> Any:
    """An array or NumPy scalar as it is, and anything else as NumPy would convert it."""
    if not is_foreign_array(value):
        try:
            value = np.asarray(value)
        except ValueError as error:
            raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    check_array(value, name)
    return value


def as_operand(value: Any, name: str = "an operand") -> Any:
    """A tracer, a Python int or float, a NumPy scalar, or an array with at least one axis."""
    if isinstance(value, Tracer) or type(value) in (int, float):
        return value
    value = as_array(value, name)
    return value if value.ndim else value[()]


def as_strong(value: Any, name: str = "an operand") -> Any:
    """`as_operand`, with a Python number in the dtype that `np.asarray` would give it."""
    if isinstance(value, Tracer):
        return traced(value.node, []) if value.is_number else value
    return as_operand(as_array(value, name), name)


def kind_of(operand: Any) -> Kind:
    if isinstance(operand, Tracer):
        return operand.__class__ if operand.is_weak else native(operand.node.dtype)
    return type(operand) if type(operand) in (int, float) else native(operand.dtype)


def strong(kind: Kind) -> DType:
    return np.dtype(kind)


def common_dtype(operands: Sequence[Any]) -> DType:
    """`np.result_type`, except that bfloat16 absorbs Python floats as it does in arithmetic."""
    kinds = [kind_of(operand) for operand in operands]
    dtypes = [kind for kind in kinds if not isinstance(kind, type)]
    if dtypes and is_float(common := np.result_type(*dtypes)):
        return common
    return np.result_type(*dtypes, *(kind() for kind in kinds if isinstance(kind, type)))


def float_dtype(operands: Sequence[Any]) -> DType:
    dtype = common_dtype(operands)
    return dtype if is_float(dtype) else FLOAT64


def loop_dtypes(
    ufunc: np.ufunc, operands: Sequence[Any], dtype: Any, casting: str
) -> tuple[DType, ...]:
    """The dtypes of the operands and results in the loop that NumPy would choose."""
    kinds = tuple(map(kind_of, operands))
    if all(isinstance(kind, type) for kind in kinds) and dtype is None:
        kinds = tuple(map(strong, kinds))
    return _resolved(ufunc, kinds, None if dtype is None else np.dtype(dtype), casting)


@functools.lru_cache(maxsize=1024)
def _resolved(
    ufunc: np.ufunc, kinds: tuple[Kind, ...], dtype: DType | None, casting: str
) -> tuple[DType, ...]:
    options: dict[str, Any] = {"casting": casting}
    if dtype is not None:
        options["signature"] = (None,) * ufunc.nin + (dtype,) * ufunc.nout
    dtypes: tuple[DType, ...] = ufunc.resolve_dtypes(kinds + (None,) * ufunc.nout, **options)
    return tuple(check_dtype(own, f"the loop of {ufunc.__name__}") for own in dtypes)


def beyond(operand: Any, dtype: DType) -> int:
    """1 or -1 for a Python int above or below an integer dtype's range, and otherwise 0."""
    if kind_of(operand) is not int or dtype.kind not in "iu":
        return 0
    if isinstance(operand, Tracer) and dtype == INT64:
        return 0
    limits = np.iinfo(dtype)
    return int(operand > limits.max) - int(operand < limits.min)


def node_of(trace: Trace, operand: Any, dtype: DType) -> Node:
    """An operand converted to `dtype`."""
    if beyond(operand, dtype):
        raise OverflowError(f"Python integer {operand} out of bounds for {dtype}")
    if kind_of(operand) is int and is_float(dtype):  # NumPy rounds it to a Python float first
        if isinstance(operand, Tracer):
            return trace.cast(trace.cast(operand.node, FLOAT64), dtype)
        operand = float(operand)
    if isinstance(operand, Tracer):
        return trace.cast(operand.node, dtype)
    if isinstance(operand, np.ndarray):
        return trace.cast(trace.snapshot(operand), dtype)
    if isinstance(operand, np.generic):
        with np.errstate(all="ignore"):
            operand = operand.astype(dtype).item()
    return trace.constant(operand, dtype)


def traced(node: Node, operands: Sequence[Any]) -> Any:
    """The tracer for `node`, which was computed elementwise from `operands`."""
    trace = trace_for()
    masks = {
        x.mask if isinstance(x, Tracer) else None
        for x in operands
        if (x.node.shape if isinstance(x, Tracer) else np.shape(x))
    }
    if len(masks) > 1:
        way_out = "index every array with the same mask, or use np.where"
        raise trace.refuse("mix x[mask] with an array of another length", way_out)
    return trace.array_type(trace, node, masks.pop() if masks else None)


def results_of(call: Node, dtypes: Sequence[DType], operands: Sequence[Any] = ()) -> list[Any]:
    """The tracers for a `library` node's results. `operands` are those it takes elementwise."""
    return [
        traced(Node("result", dtype, (call,), position, call.shape), operands)
        for position, dtype in enumerate(dtypes)
    ]


def apply(operator: Operator, operands: Sequence[Any], dtypes: Sequence[DType]) -> Any:
    """Call `operator`. `dtypes` are those of its operands, and then its result's."""
    trace = trace_for(*operands)
    args = tuple([node_of(trace, x, dtype) for x, dtype in zip(operands, dtypes, strict=False)])
    return traced(trace.record("call", dtypes[-1], args, operator), operands)
