"""The tracer of Python numbers, so that a new value of an argument needs no new trace."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from opsmith.graph.node import Node
from opsmith.interop.numpy.arrays import BITWISE_NAMES, OPERATOR_NAMES, NumPyTracer
from opsmith.interop.numpy.ufuncs import call_ufunc
from opsmith.tracing.trace import Trace

# Only ints below this are traced, so that their sums and products cannot leave 64 bits.
INTEGER_REACH = 2**31

_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
}
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


class TracedNumber(NumPyTracer):
    """An int or a float. It knows its value, and narrows its guard whenever Python looks."""

    is_weak = True

    def __init__(self, trace: Trace, node: Node, value: float) -> None:
        super().__init__(trace, node)
        self.value = value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.value)

    def concrete(self) -> Any:
        self.trace.pin([self.node], arrays=False)
        return self.value

    def relative_to(self, fences: Sequence[float]) -> Any:
        if self.node.op != "input":
            return self.concrete()
        self.trace.guards[self.node.attr].stay_between(fences)
        return self.value

    def __bool__(self) -> bool:
        return bool(self.relative_to([0]))

    def __repr__(self) -> str:
        return repr(self.concrete())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.value, name):
            raise AttributeError(f"{type(self.value).__name__!r} object has no attribute {name!r}")
        return getattr(self.concrete(), name)


def _is_number(value: Any) -> bool:
    return type(value) in (bool, int, float, TracedNumber)


def _value(number: Any) -> Any:
    return number.value if type(number) is TracedNumber else number


def _concrete(value: Any) -> Any:
    return value.concrete() if type(value) is TracedNumber else value


def _compare(function: Callable[..., Any], a: Any, b: Any) -> Any:
    return function(a.relative_to([_concrete(b)]), _value(b))


def _calculate(name: str, function: Callable[..., Any], *numbers: Any) -> Any:
    """Python's arithmetic: traced where a kernel gives the same, and otherwise done now."""
    tracers = [number for number in numbers if type(number) is TracedNumber]
    value = function(*map(_value, numbers))
    is_small = all(type(x) is not int or abs(x) < INTEGER_REACH for x in numbers)
    is_first_step = all(tracer.node.op == "input" for tracer in tracers)
    if name in ("truediv", "floordiv", "mod") and numbers[1] is tracers[-1] and is_first_step:
        tracers[-1].relative_to([0])  # for Python raises at zero
    if type(value) is int:
        is_traced = is_first_step and name in ("add", "sub", "mul", "neg", "pos", "abs")
    else:  # a power of two ints is a float only for some values
        is_traced = type(value) is float and (name != "pow" or float in map(_type, numbers))
    if not (is_traced and is_small):
        return function(*map(_concrete, numbers))
    result = call_ufunc(_UFUNCS[name], *numbers, dtype=type(value))
    return TracedNumber(result.trace, result.node, value)


def _type(number: Any) -> type:
    return type(_value(number))


def _method(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    function = divmod if name == "divmod" else getattr(operator, f"__{name}__")
    with_arrays = getattr(NDArrayOperatorsMixin, f"__{'r' * is_reflected}{name}__")

    def method(self: TracedNumber, *others: Any) -> Any:
        operands = (*others, self) if is_reflected else (self, *others)
        if all(map(_is_number, others)):
            if name in _COMPARISONS:
                return _compare(function, *operands)
            return _calculate(name, function, *operands)
        if isinstance(others[0], (np.ndarray, np.generic)):
            return with_arrays(self, *others)
        return function(*map(_concrete, operands))

    return method


for _name in (*OPERATOR_NAMES, *BITWISE_NAMES, "divmod"):
    setattr(TracedNumber, f"__{_name}__", _method(_name))
    setattr(TracedNumber, f"__i{_name}__", _method(_name))
    setattr(TracedNumber, f"__r{_name}__", _method(_name, is_reflected=True))
for _name in (*_COMPARISONS, "neg", "pos", "abs", "invert"):
    setattr(TracedNumber, f"__{_name}__", _method(_name))
for _rounding in (math.floor, math.ceil, math.trunc):
    setattr(TracedNumber, f"__{_rounding.__name__}__", lambda x, f=_rounding: f(x.concrete()))
