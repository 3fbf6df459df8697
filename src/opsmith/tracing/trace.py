"""The record of one run of a function on tracers: its graph's inputs, and what it relied on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from opsmith.graph.dtypes import DType, unsigned
from opsmith.graph.node import Node, Shape, broadcast_shapes, const, walk
from opsmith.runtime.guards import LEAST_WORD, MOST_WORD, Guard, bits_of, operand_test
from opsmith.runtime.program import program_for

MOST_OPERATIONS = 10_000
_MOST_KEPT_BYTES = 256 * 1024  # of an array that the function made, which its route holds
_MOST_LIFTED = 1000  # constants that become inputs, each of which takes room on the stack

_current: ContextVar[Trace | None] = ContextVar("trace", default=None)
current_trace = _current.get


class Tracer:
    """What a function holds in place of a value. Writing to it replaces its node.

    The result of `x[mask]` keeps every element of `x`, and remembers the mask.
    """

    is_number = False  # one of the call's values, not an array nor computed by a kernel
    is_weak = False  # a Python number

    def __init__(self, trace: Trace, node: Node, mask: Node | None = None) -> None:
        self.trace, self.node, self.mask = trace, node, mask
        self.name: str | None = None  # only for what came from outside, which is read-only

    def concrete(self) -> Any:
        """The value of a scalar that depends on no array. The trace then serves only for it."""
        return self.trace.evaluate(self.node)


class Precedent(NamedTuple):
    """The numbers in a function's first trace.

    Those go into the kernel's code. One that differs in a later trace has changed once and may
    well keep changing, so it is read at run time, and its further values compile nothing.
    """

    constants: set[float]
    captured: dict[str, int]  # the bits of each global, attribute and so on, by its name


class Trace:
    def __init__(self, array_type: Callable[..., Tracer], precedent: Precedent | None) -> None:
        self.array_type, self.precedent = array_type, precedent
        self.numbers = Precedent(set(), {})
        self.guards: list[Guard] = []
        self.names: list[str] = []
        self.reason: str | None = None  # why this trace cannot serve another call
        self.refused: str | None = None
        self.swallowed: TypeError | None = None  # a refusal, if the function returns after all
        self._operations = 0
        self._literals: set[float] = set()
        self._snapshots: dict[Any, Node] = {}

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    @property
    def values(self) -> list[Any]:
        return [guard.value for guard in self.guards]

    def refuse(self, action: str, way_out: str, numpy_does_too: bool = False) -> TypeError:
        error = TypeError(f"a fused function cannot {action}; {way_out}")
        self.refused = action
        if not numpy_does_too:
            self.swallowed = TypeError(*error.args)  # a copy holds no frames
        return error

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

    def has_changed(self, name: str, number: Any) -> bool:
        """Whether a captured number differs from what it was in the first trace."""
        bits = self.numbers.captured[name] = bits_of(number)
        return self.precedent is not None and self.precedent.captured.get(name, bits) != bits

    def constant(self, value: Any, dtype: DType) -> Node:
        """A Python number in `dtype`: in the code, or an input if it looks likely to change."""
        self.numbers.constants.add(value)
        is_new = self.precedent is not None and value not in self.precedent.constants
        if type(value) is float:  # which may be an argument, where only arrays are traced
            may_change = (is_new or self.reason is not None) and value == value
        else:
            may_change = is_new and type(value) is int and LEAST_WORD <= value <= MOST_WORD
        if may_change and value not in self._literals and len(self._snapshots) < _MOST_LIFTED:
            return self.cast(self.snapshot(value), dtype)
        return const(value, dtype)

    def keep_literal(self, value: float) -> None:
        """Keep `value` in the code, for a kernel that is much the faster for knowing it."""
        self._literals.add(value)

    def snapshot(self, value: Any) -> Node:
        """An input that holds an untraced scalar or array as it is now, whatever becomes of it."""
        is_array = isinstance(value, np.ndarray)
        if is_array:
            key: Any = (value.ctypes.data, value.shape, value.strides, value.dtype)
            if value.nbytes > _MOST_KEPT_BYTES:
                self.reason = self.reason or "it makes a large array; pass that as an argument"
        else:
            key = (type(value), bits_of(value))
        node = self._snapshots.get(key)
        if node is None or (is_array and not _same_bits(value, self.guards[node.attr].value)):
            value = value.copy("K") if is_array else value
            name = "an array that NumPy computed" if is_array else repr(value)
            position = self.watch(Guard(value, operand_test(value), base=value), name)
            node = self._snapshots[key] = self.input(position)
        return node

    def count_operation(self) -> None:
        self._operations += 1
        if self._operations > MOST_OPERATIONS:
            way_out = "fuse the body of the loop, and loop outside"
            raise self.refuse(f"take more than {MOST_OPERATIONS:,} operations", way_out)

    def cast(self, node: Node, dtype: DType) -> Node:
        return node if node.dtype == dtype else self.record("cast", dtype, (node,))

    def record(self, op: str, dtype: DType, args: tuple[Node, ...], attr: Any = None) -> Node:
        """An elementwise node, in the shape to which its arguments broadcast."""
        self.count_operation()
        shapes = {arg.shape for arg in args} - {()}
        try:
            shape: Shape = broadcast_shapes(*shapes) if len(shapes) > 1 else max({(), *shapes})
        except ValueError:
            self.reason = self.reason or "it meets shapes that do not broadcast"  # if it goes on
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

    def pin(self, node: Node, arrays: bool) -> None:
        """Serve only calls with the same shapes behind `node`, or else the same numbers."""
        for position in self.sources(node):
            if self.guards[position].is_array == arrays:
                self.guards[position].is_pinned = True

    def is_known(self, node: Node) -> bool:
        """Whether `node` is a scalar that depends on no array's contents."""
        return not any(self.guards[position].is_array for position in self.sources(node))

    def evaluate(self, node: Node) -> Any:
        self.pin(node, arrays=False)
        if node.op == "input":
            return self.guards[node.attr].value
        return program_for((node,)).run(self.values)[0]


def _same_bits(a: np.ndarray, b: np.ndarray) -> bool:
    return np.array_equal(a.view(unsigned(a.dtype)), b.view(unsigned(b.dtype)))


def trace_for(*operands: Any) -> Trace:
    """The trace being recorded, to which any tracers among `operands` must belong."""
    trace = _current.get()
    if trace is None or any(isinstance(x, Tracer) and x.trace is not trace for x in operands):
        raise TypeError(
            "a traced value was used outside the call of the fused function that made it; "
            "return it from the function, and keep the result"
        )
    return trace
