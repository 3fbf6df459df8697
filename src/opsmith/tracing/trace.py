"""The record of one run of a function on tracers: its graph's inputs, and what it relied on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from opsmith.graph.dtypes import DType
from opsmith.graph.node import Node, Shape, broadcast_shapes, const, walk
from opsmith.runtime import c_api
from opsmith.runtime.guards import LEAST_WORD, MOST_WORD, Guard, bits_of, operand_test
from opsmith.runtime.program import program_for

MOST_OPERATIONS = 10_000
# An array that the function made or captured is copied up to this size, and locked beyond it.
_MOST_COPIED_BYTES = 256 * 1024
_MOST_LIFTED = 64

_current: ContextVar[Trace | None] = ContextVar("trace", default=None)
current_trace = _current.get


class Tracer:
    """What a function holds in place of a value. Writing to it replaces its node.

    The result of `x[mask]` keeps every element of `x`, and remembers the mask.
    """

    is_weak = False  # whether it stands for a Python number

    def __init__(self, trace: Trace, node: Node, mask: Node | None = None) -> None:
        self.trace, self.node, self.mask = trace, node, mask
        self.name: str | None = None  # only for what came from outside, which is read-only

    def concrete(self) -> Any:
        """The value of a scalar that depends on no array. The trace then serves only for it."""
        raise NotImplementedError

    def relative_to(self, fences: Sequence[float]) -> Any:
        """`concrete`, for a caller that uses only the value's order among `fences`."""
        return self.concrete()


class Trace:
    """`habits` are the constants of the function's first trace, or None during that one."""

    def __init__(self, array_type: Callable[..., Tracer], habits: frozenset[float] | None) -> None:
        self.array_type, self.habits = array_type, habits
        self.guards: list[Guard] = []
        self.names: list[str] = []
        self.constants: set[float] = set()
        self.reason: str | None = None  # why this trace cannot serve another call
        self.refusal: str | None = None
        self._operations = 0
        self._fixed: dict[Any, Node] = {}
        self._locked: list[np.ndarray] = []

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        except ValueError as error:
            if self._locked and "read-only" in str(error):
                way_out = "write to a copy, or before the call"
                raise self.refuse("write to an array that the result reads", way_out) from error
            raise
        finally:
            _current.reset(token)
            for array in self._locked:
                c_api.field_of(array, c_api.ArrayFields, "flags").value |= c_api.WRITEABLE

    @property
    def values(self) -> list[Any]:
        return [guard.value for guard in self.guards]

    def refuse(self, action: str, way_out: str) -> TypeError:
        self.refusal = action
        return TypeError(f"a fused function cannot {action}; {way_out}")

    def watch(self, guard: Guard, name: str) -> int:
        """Add a value to those of the call, and give its position."""
        self.guards.append(guard)
        self.names.append(name)
        return len(self.guards) - 1

    def input(self, position: int) -> Node:
        guard = self.guards[position]
        guard.test = operand_test(guard.value)
        array = np.asarray(guard.value)
        return Node("input", array.dtype, attr=position, shape=array.shape)

    def constant(self, value: Any, dtype: DType) -> Node:
        """A Python number in `dtype`.

        One that the first trace did not have comes from a global or the like, and may well keep
        changing. So the kernel reads it at run time, and one compilation serves all its values.
        """
        self.constants.add(value)
        is_new = self.habits is not None and value == value and value not in self.habits
        fits = type(value) is float or (type(value) is int and LEAST_WORD <= value <= MOST_WORD)
        if is_new and fits and len(self._fixed) < _MOST_LIFTED:
            return self.cast(self.fixed(value), dtype)
        return const(value, dtype)

    def bake(self, value: float) -> None:
        """Keep `value` a constant in the code, since kernels are much the faster for knowing it."""
        if self.habits is not None:
            self.habits |= {value}

    def fixed(self, value: Any) -> Node:
        """An input that holds this scalar or array, as it is now."""
        if not isinstance(value, np.ndarray):
            key: Any = (type(value), bits_of(value))
        elif value.nbytes <= _MOST_COPIED_BYTES:
            key, value = (value.dtype, value.shape, value.tobytes()), value.copy()
        else:
            key = id(value)
            self.lock(value)
            self.reason = self.reason or "it makes a large array; pass that as an argument"
        if key not in self._fixed:
            name = "a constant array" if np.ndim(value) else repr(value)
            position = self.watch(Guard(value, operand_test(value), base=value), name)
            self._fixed[key] = self.input(position)
        return self._fixed[key]

    def lock(self, array: np.ndarray) -> None:
        """Kernels run after the function has returned, so it must not change what they read."""
        if array.flags.writeable:
            # NumPy's own setter will not always give the permission back.
            c_api.field_of(array, c_api.ArrayFields, "flags").value &= ~c_api.WRITEABLE
            self._locked.append(array)

    def cast(self, node: Node, dtype: DType) -> Node:
        return node if node.dtype == dtype else self.record("cast", dtype, (node,))

    def record(self, op: str, dtype: DType, args: tuple[Node, ...], attr: Any = None) -> Node:
        """An elementwise node, in the shape to which its arguments broadcast."""
        self._operations += 1
        if self._operations > MOST_OPERATIONS:
            way_out = "fuse the body of the loop, and loop outside"
            raise self.refuse(f"take more than {MOST_OPERATIONS:,} operations", way_out)
        shapes = {arg.shape for arg in args} - {()}
        try:
            shape: Shape = broadcast_shapes(*shapes) if len(shapes) > 1 else max({(), *shapes})
        except ValueError:
            sides = " with ".join(f"{a.shape} from {self.origin(a)}" for a in args if a.shape)
            raise ValueError(
                f"{attr}: cannot broadcast shape {sides}; counted from the last axis, "
                "extents must be equal or 1"
            ) from None
        return Node(op, dtype, args, attr, shape)

    def sources(self, node: Node) -> list[int]:
        """The positions of the values that `node` depends on."""
        return [source.attr for source in walk([node]) if source.op == "input"]

    def origin(self, node: Node) -> str:
        """Where `node` comes from, for a message."""
        sources = self.sources(node)
        arrays = [position for position in sources if self.guards[position].is_array]
        return " and ".join(self.names[position] for position in arrays or sources) or "a constant"

    def pin(self, nodes: Sequence[Node], arrays: bool) -> None:
        """Serve only calls with the same shapes behind `nodes`, or else the same numbers."""
        for node in nodes:
            for position in self.sources(node):
                if self.guards[position].is_array == arrays:
                    self.guards[position].pin()

    def is_known(self, node: Node) -> bool:
        """Whether `node` is a scalar that depends on no array's contents."""
        return not any(self.guards[position].is_array for position in self.sources(node))

    def evaluate(self, node: Node) -> Any:
        self.pin([node], arrays=False)
        if node.op == "input":
            return self.guards[node.attr].value
        return program_for((node,)).run(self.values)[0]


def trace_for(*operands: Any) -> Trace:
    """The trace being recorded, to which any tracers among `operands` must belong."""
    trace = _current.get()
    if trace is None or any(isinstance(x, Tracer) and x.trace is not trace for x in operands):
        raise TypeError(
            "a traced value was used outside the call of the fused function that made it; "
            "return it from the function, and keep the result"
        )
    return trace
