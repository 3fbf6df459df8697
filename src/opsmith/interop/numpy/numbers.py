"""The tracer of numbers, so that a new value needs no new trace.

Python itself does the arithmetic among them, at every call, as part of checking a route. So it
keeps Python's precision and exceptions, and a branch on a number guards only the branch taken.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from opsmith.graph.dtypes import is_supported
from opsmith.interop.numpy.arrays import BINARY_OPERATORS, NumPyTracer
from opsmith.runtime.dispatch import Test
from opsmith.runtime.guards import LEAST_WORD, MOST_WORD, Guard
from opsmith.tracing.trace import Trace, trace_for

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_FACTS_OF_THE_TYPE = ("dtype", "itemsize", "ndim", "shape", "size")


def is_kernel_number(value: Any) -> bool:
    """Whether `value` is a number that a kernel can read at run time."""
    if type(value) is int:
        return LEAST_WORD <= value <= MOST_WORD
    is_numpy = issubclass(type(value), np.generic)  # not `isinstance`, which tracers answer
    return type(value) is float or (is_numpy and is_supported(value.dtype))


class TracedNumber(NumPyTracer):
    """The Python number or NumPy scalar at `position` among a call's values."""

    is_number = True

    def __init__(self, trace: Trace, position: int) -> None:
        super().__init__(trace, trace.input(position))
        self.value, self.name = trace.guards[position].value, trace.names[position]
        self.is_weak = not isinstance(self.value, np.generic)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.value)

    def __bool__(self) -> bool:
        return bool(derive(bool, self))

    def __repr__(self) -> str:
        return repr(self.concrete())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.value, name):
            raise AttributeError(f"{type(self.value).__name__!r} object has no attribute {name!r}")
        return getattr(self.value if name in _FACTS_OF_THE_TYPE else self.concrete(), name)


def derive(function: Callable[..., Any], *numbers: Any) -> Any:
    """A pure function of one or two numbers, which every call will work out afresh."""
    trace = trace_for(*numbers)
    trace.count_operation()
    try:
        value = function(*(x.value if type(x) is TracedNumber else x for x in numbers))
    except Exception as error:  # no guard can say that this happens again
        trace.reason = trace.reason or f"it meets a {type(error).__name__}"
        raise
    is_unary = len(numbers) == 1  # and a reader takes two arguments
    guard = Guard(value, Test.EQUAL, operator.call if is_unary else function)
    operands = (function, *numbers) if is_unary else numbers
    for field, operand in zip(("base", "key"), operands, strict=True):
        if type(operand) is TracedNumber:
            setattr(guard, f"{field}_index", operand.node.attr)
        else:
            setattr(guard, field, operand)
    names = ", ".join(str(x.name if type(x) is TracedNumber else x)[:40] for x in numbers)
    position = trace.watch(guard, f"{function.__name__}({names})")
    is_traced = type(value) in (int, float) and is_kernel_number(value)
    return TracedNumber(trace, position) if is_traced else value


@functools.cache
def deriving(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function from `math`, made to follow traced numbers where it would pin them."""

    def call(*args: Any, **kwargs: Any) -> Any:
        kinds = set(map(type, args))
        is_simple = kinds <= {TracedNumber, int, float} and len(args) <= 2 and not kwargs
        if TracedNumber in kinds and is_simple:
            return derive(function, *args)
        return function(*args, **kwargs)

    return call


def _is_python_number(value: Any) -> bool:
    return type(value) in (bool, int, float) or (type(value) is TracedNumber and value.is_weak)


def _method(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    function = divmod if name == "divmod" else getattr(operator, f"__{name}__")
    in_a_kernel = getattr(NDArrayOperatorsMixin, f"__{'r' * is_reflected}{name}__")

    def method(self: TracedNumber, *others: Any) -> Any:
        operands = (*others, self) if is_reflected else (self, *others)
        if all(map(_is_python_number, operands)):
            return derive(function, *operands)
        is_scalar = all(type(x) in (bool, TracedNumber) or is_kernel_number(x) for x in others)
        if name in _COMPARISONS and is_scalar:
            return derive(function, *operands)
        if is_scalar or isinstance(others[0], (np.ndarray, np.generic)):
            return in_a_kernel(self, *others)  # where NumPy's scalars would warn, it does not
        return function(*(x.concrete() if type(x) is TracedNumber else x for x in operands))

    return method


for _name in (*BINARY_OPERATORS, "divmod"):
    setattr(TracedNumber, f"__{_name}__", _method(_name))
    setattr(TracedNumber, f"__i{_name}__", _method(_name))
    setattr(TracedNumber, f"__r{_name}__", _method(_name, is_reflected=True))
for _name in (*_COMPARISONS, "neg", "pos", "abs", "invert"):
    setattr(TracedNumber, f"__{_name}__", _method(_name))
for _rounding in (math.floor, math.ceil, math.trunc):
    setattr(TracedNumber, f"__{_rounding.__name__}__", lambda x, f=_rounding: derive(f, x))
