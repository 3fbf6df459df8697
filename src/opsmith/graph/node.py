"""The one node type, and walks over graphs of it."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from opsmith.graph.dtypes import BOOL, FORMATS, DType, Format, signed

Shape: TypeAlias = tuple[int, ...]
Operand: TypeAlias = "Node | float"


class Node:
    """An immutable, interned expression: equal subexpressions are one object.

    A traced graph is made of `input`, `const`, `cast`, `call`, `library` and `result` nodes,
    which have shapes. Lowering turns one kernel's part of it into the nodes of
    `graph.primitives`, which describe a single element. The Python operators here build those.
    They never promote: a Python number takes the dtype of the node beside it. `==` stays
    identity, so that nodes can be keys; `equals` and `differs` compare values.
    """

    __slots__ = ("__weakref__", "args", "attr", "dtype", "op", "shape")

    op: str
    dtype: DType
    args: tuple[Node, ...]
    attr: Any
    shape: Shape

    def __new__(
        cls, op: str, dtype: DType, args: tuple[Node, ...] = (), attr: Any = None, shape: Shape = ()
    ) -> Node:
        key = (op, dtype, args, attr, shape)
        node = _interned.get(key)
        if node is None:
            node = object.__new__(cls)
            node.op, node.dtype, node.args, node.attr, node.shape = key
            _interned[key] = node
        return node

    def __repr__(self) -> str:
        return f"<{self.op} {self.dtype}>"

    def __bool__(self) -> bool:
        raise TypeError("a node has no truth value; use select()")

    @property
    def value(self) -> Any:
        """The number that a `const` node holds, and None for any other node."""
        if self.op != "const":
            return None
        return struct.unpack(">d", self.attr)[0] if isinstance(self.attr, bytes) else self.attr

    @property
    def format(self) -> Format:
        return FORMATS[self.dtype]

    @property
    def bits(self) -> Node:
        """The same bits, as a signed integer."""
        return self.view(signed(self.dtype))

    def like(self, operand: Operand) -> Node:
        """`operand` as a node of this node's dtype."""
        if isinstance(operand, Node):
            assert operand.dtype == self.dtype, f"{operand} beside {self}"
            return operand
        return const(operand, self.dtype)

    def view(self, dtype: DType) -> Node:
        return Node("bitcast", dtype, (self,))

    def to(self, dtype: DType) -> Node:
        """Convert as C does. A float outside an integer's range gives no defined value."""
        return Node("convert", dtype, (self,))

    def combine(self, op: str, *others: Operand, dtype: DType | None = None) -> Node:
        args = (self, *map(self.like, others))
        return Node(op, self.dtype if dtype is None else dtype, args)

    def equals(self, other: Operand) -> Node:
        return self.combine("eq", other, dtype=BOOL)

    def differs(self, other: Operand) -> Node:
        return ~self.equals(other)

    def __lt__(self, other: Operand) -> Node:
        return self.combine("lt", other, dtype=BOOL)

    def __le__(self, other: Operand) -> Node:
        return self.combine("le", other, dtype=BOOL)

    def __gt__(self, other: Operand) -> Node:
        return self.like(other) < self

    def __ge__(self, other: Operand) -> Node:
        return self.like(other) <= self

    def __add__(self, other: Operand) -> Node:
        return self.combine("add", other)

    def __sub__(self, other: Operand) -> Node:
        return self.combine("sub", other)

    def __mul__(self, other: Operand) -> Node:
        return self.combine("mul", other)

    def __truediv__(self, other: Operand) -> Node:
        """Integers divide towards zero. The divisor must not be 0, nor the quotient overflow."""
        return self.combine("div", other)

    def __and__(self, other: Operand) -> Node:
        return self.combine("and", other)

    def __or__(self, other: Operand) -> Node:
        return self.combine("or", other)

    def __xor__(self, other: Operand) -> Node:
        return self.combine("xor", other)

    def __lshift__(self, other: Operand) -> Node:
        return self.combine("shl", other)

    def __rshift__(self, other: Operand) -> Node:
        return self.combine("shr", other)

    def __radd__(self, other: float) -> Node:
        return self + other

    def __rmul__(self, other: float) -> Node:
        return self * other

    def __rsub__(self, other: float) -> Node:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Node:
        return self.like(other) / self

    def __neg__(self) -> Node:
        return self.combine("neg") if self.dtype.kind == "f" else 0 - self

    def __abs__(self) -> Node:
        return self if self.dtype.kind in "bu" else self.combine("abs")

    def __invert__(self) -> Node:
        return self ^ -1


_interned: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()


def const(value: Any, dtype: DType) -> Node:
    """A constant. Floats round to `dtype` and integers wrap."""
    if dtype.kind == "b":
        return Node("const", dtype, attr=bool(value))
    if dtype.kind in "iu":
        span = 1 << 8 * dtype.itemsize
        least = -span // 2 if dtype.kind == "i" else 0
        return Node("const", dtype, attr=(int(value) - least) % span + least)
    if dtype.itemsize < 8:
        with np.errstate(all="ignore"):
            value = dtype.type(value)
    # Bytes tell -0.0 from 0.0, and make NaN equal to itself.
    return Node("const", dtype, attr=struct.pack(">d", float(value)))


def broadcast_shapes(*shapes: Shape) -> Shape:
    """`np.broadcast_shapes`, which stops at 32 axes although arrays and ufuncs take 64."""
    axes = [{*axis} - {1} for axis in itertools.zip_longest(*map(reversed, shapes), fillvalue=1)]
    shape = tuple(max(extents, default=1) for extents in reversed(axes))
    if any(len(extents) > 1 for extents in axes) or math.prod(shape) >= 2**63:
        raise ValueError(f"shapes {shapes} do not broadcast to one that an array could have")
    return shape


def walk(
    roots: Iterable[Node],
    known: Container[Node] = (),
    children: Callable[[Node], Sequence[Node]] = lambda node: node.args,
) -> list[Node]:
    """The nodes that `roots` need, each after its arguments, leaving out those in `known`."""
    order: list[Node] = []
    seen: set[Node] = set()
    pending = [(root, False) for root in roots][::-1]
    while pending:
        node, expanded = pending.pop()
        if expanded:
            order.append(node)
        elif node not in seen and node not in known:
            seen.add(node)
            pending.append((node, True))
            pending += [(child, False) for child in reversed(children(node))]
    return order


def rewrite(
    roots: Sequence[Node],
    rule: Callable[[Node, tuple[Node, ...]], Node],
    replaced: dict[Node, Node] | None = None,
) -> tuple[Node, ...]:
    """Rebuild a graph from the leaves up: `rule` gets each node and its new arguments."""
    new = dict(replaced or {})
    for node in walk(roots, new):
        new[node] = rule(node, tuple([new[arg] for arg in node.args]))
    return tuple([new[root] for root in roots])


def describe(roots: Sequence[Node]) -> str:
    """A graph as text, a line for each node. Graphs that differ read differently."""
    names: dict[Node, str] = {}
    lines: list[str] = []
    for node in walk(roots):
        dtype = node.dtype.type.__name__ if node.dtype.isnative else node.dtype.str
        if node.op == "const":
            is_nan = node.value != node.value
            names[node] = f"{dtype}({'nan:' + node.attr.hex() if is_nan else node.value})"
            continue
        names[node] = f"v{len(lines)}"
        operands = [names[arg] for arg in node.args]
        if node.op == "call":
            action = f"{node.attr}({', '.join(operands)})"
        else:
            detail = [] if node.attr is None else [str(node.attr)]
            action = f"{node.op}({', '.join(detail + operands)})"
        lines.append(f"{names[node]}: {dtype}{list(node.shape) or ''} = {action}")
    return "\n".join([*lines, "return " + ", ".join(names[root] for root in roots)])
