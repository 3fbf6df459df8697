"""From a kernel's operators to the primitives of one element's computation."""

from collections.abc import Sequence

from opsmith.approx import conversion
from opsmith.graph.dtypes import working
from opsmith.graph.node import Node, const, rewrite
from opsmith.graph.primitives import lowering_with
from opsmith.graph.simplify import simplify


def lower(outputs: Sequence[Node], features: frozenset[str]) -> tuple[Node, ...]:
    """The values to store, over `load` nodes that give each operand's stored element."""
    with lowering_with(features):
        values = rewrite(outputs, _lowered)
        pairs = zip(values, outputs, strict=True)
        return simplify([conversion.encode(value, output.dtype) for value, output in pairs])


def _lowered(node: Node, args: tuple[Node, ...]) -> Node:
    if node.op == "const":
        return const(node.value, working(node.dtype))
    if node.op == "input":
        raw = Node("load", conversion.stored(node.dtype), attr=node.attr)
        return conversion.decode(raw, node.dtype)
    if node.op == "cast":
        return conversion.cast(args[0], node.dtype)
    if node.attr.takes_dtype:
        result: Node = node.attr.formula(*args, node.args[0].dtype)
    else:
        result = node.attr.formula(*args)
    assert result.dtype == working(node.dtype), f"{node.attr} gave {result} for {node}"
    return result
