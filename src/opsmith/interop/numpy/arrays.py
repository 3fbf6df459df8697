"""The tracer of NumPy arrays and scalars."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from opsmith.graph.dtypes import BOOL, DType
from opsmith.graph.node import Node, Shape
from opsmith.interop.numpy.functions import array_function, astype
from opsmith.interop.numpy.promotion import as_operand, kind_of, node_of, strong
from opsmith.interop.numpy.ufuncs import array_ufunc
from opsmith.interop.numpy.writes import write
from opsmith.tracing.trace import Tracer, trace_for

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
BINARY_OPERATORS = (*_ARITHMETIC, "and", "or", "xor", "lshift", "rshift")


class NumPyTracer(Tracer, NDArrayOperatorsMixin):
    """What traced arrays and traced Python numbers share."""

    __array_ufunc__: Any = array_ufunc
    __array_function__ = array_function
    __pandas_priority__ = 5000  # or pandas would make a Series of tracers

    def __bool__(self) -> bool:
        way_out = "choose with np.where, combine masks with & and |, and use np.maximum for max"
        return bool(self._needed_for("branch on", way_out))

    def __float__(self) -> float:
        return float(self._as_number("take a float from", "use np.exp for math.exp, and so on"))

    def __int__(self) -> int:
        return int(self._as_number("take an int from", "use .astype(int)"))

    def __index__(self) -> int:
        return operator.index(self._as_number("index or count with", "do that outside"))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        way_out = (
            "drop any np.asarray(x), write x.astype(np.float32) for np.float32(x) and "
            "np.zeros_like(x) for np.zeros(x.shape), and call other libraries outside"
        )
        return np.asarray(self._needed_for("make a NumPy array of", way_out), dtype)

    def __round__(self, digits: Any = None) -> Any:
        return round(self._needed_for("call round on", "use np.round"), digits)

    def __hash__(self) -> int:
        return hash(self._needed_for("hash", "key on something else"))

    def __format__(self, spec: str) -> str:
        return format(self.concrete(), spec) if self.trace.is_known(self.node) else repr(self)

    def __str__(self) -> str:
        return format(self)

    def __repr__(self) -> str:
        return f"<traced {self.node.dtype}{list(self.node.shape)}>"

    def _as_number(self, action: str, way_out: str) -> Any:
        return self._needed_for(action, way_out, numpy_does_too=math.prod(self.node.shape) != 1)

    def _needed_for(self, action: str, way_out: str, numpy_does_too: bool = False) -> Any:
        trace = trace_for(self)
        if not trace.is_known(self.node):
            action = f"{action} the values of {trace.origin(self.node)}"
            raise trace.refuse(action, way_out, numpy_does_too)
        return self.concrete()


class TracedArray(NumPyTracer):
    listed: list[Any] | None = None  # the list that the caller passed, if it was one

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` sees."""
        return self.dtype.type if self._is_scalar else np.ndarray

    @property
    def _is_scalar(self) -> bool:
        """NumPy's operations give scalars, which are immutable, in place of 0-d arrays."""
        is_given_array = self.name and self.trace.guards[self.node.attr].is_array
        return not self.node.shape and not is_given_array

    @property
    def dtype(self) -> DType:
        return self.node.dtype

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def ndim(self) -> int:
        return len(self.node.shape) if self.mask is None else 1

    @property
    def shape(self) -> Shape:
        if self.mask is not None:
            raise self.trace.refuse("know the length of x[mask]", "use np.where")
        self.trace.pin(self.node, arrays=True)
        return self.node.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def real(self) -> Any:
        return self

    @property
    def imag(self) -> Any:
        return np.zeros_like(self)

    def astype(
        self,
        dtype: Any,
        order: Any = "K",
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Any:
        if not np.can_cast(self.dtype, np.dtype(dtype), casting):
            raise TypeError(f"cannot cast {self.dtype} to {np.dtype(dtype)} by rule {casting!r}")
        return astype(self, dtype, copy=copy)

    def copy(self, order: str = "C") -> Any:
        return TracedArray(self.trace, self.node, self.mask)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        return np.clip(self, min, max, out)

    def round(self, decimals: int = 0, out: Any = None) -> Any:
        return np.round(self, decimals, out)

    def fill(self, value: Any) -> None:
        self[...] = value

    def item(self) -> Any:
        return self._needed_for("take an item from", "use the array itself").item()

    conj = conjugate = __copy__ = copy

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")

        def refuse(*args: Any, **kwargs: Any) -> None:
            action = f"use .{name} of {self.trace.origin(self.node)}"
            raise self.trace.refuse(action, "do that outside, and pass the result in")

        return refuse if callable(getattr(np.ndarray, name)) else refuse()

    def __add__(self, other: Any) -> Any:
        if self.listed is not None and type(other) is list:
            return self._as_list("join") + other
        return np.add(self, other)

    def __radd__(self, other: Any) -> Any:
        if self.listed is not None and type(other) is list:
            return other + self._as_list("join")
        return np.add(other, self)

    def __pow__(self, exponent: Any) -> Any:
        is_square = isinstance(exponent, int) and exponent == 2  # which changes booleans' dtype
        return np.square(self) if is_square else np.power(self, exponent)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        if not self.ndim:
            raise TypeError("iteration over a 0-d array")
        # Refused only at the first item, since `np.iterable` asks for none.
        return (item for action in ["iterate over"] for item in self._as_list(action))

    def __getitem__(self, index: Any) -> Any:
        mask = self._mask_in(index)
        if mask is None:
            return self._as_list("index or slice")[index]
        return TracedArray(self.trace, self.node, mask)

    def __setitem__(self, index: Any, value: Any) -> None:
        trace, value = trace_for(self, value), as_operand(value)
        if index is ... or (type(index) is slice and index == slice(None)):
            write(self, value, casting="unsafe")
            return
        mask = self._mask_in(index)
        if mask is None:
            raise trace.refuse("assign to a slice or an index", "use a mask or np.where")
        if isinstance(value, Tracer) and value.mask is mask:
            value = TracedArray(trace, value.node)
        elif np.ndim(value):
            way_out = "assign a scalar or a formula of x[mask], or use np.where"
            raise trace.refuse("assign an array to y[mask]", way_out)
        write(self, value, TracedArray(trace, mask), casting="unsafe")

    def _mask_in(self, index: Any) -> Node | None:
        if not isinstance(index, (np.ndarray, np.bool_)) or strong(kind_of(index)) != BOOL:
            return None
        trace = trace_for(self, index)
        mask = node_of(trace, as_operand(index), BOOL)
        is_masked_twice = self.mask is not None or getattr(index, "mask", None) is not None
        if mask.shape != self.node.shape or is_masked_twice:
            raise trace.refuse("index with a mask of another shape", "use np.where")
        return mask

    def _as_list(self, action: str) -> list[Any]:
        if self.listed is None:
            way_out = "do that outside, and pass the parts as arguments"
            raise self.trace.refuse(f"{action} {self.trace.origin(self.node)}", way_out)
        self.trace.reason = f"it reads the items of the list {self.name}; pass a tuple"
        return self.listed


def _in_place(name: str) -> Callable[[TracedArray, Any], Any]:
    def method(self: TracedArray, other: Any) -> Any:
        if self._is_scalar:
            return NotImplemented  # so Python rebinds the name
        return getattr(NDArrayOperatorsMixin, name)(self, other)

    return method


for _name in BINARY_OPERATORS:
    setattr(TracedArray, f"__i{_name}__", _in_place(f"__i{_name}__"))
