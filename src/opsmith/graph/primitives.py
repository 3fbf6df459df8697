"""The primitives that `Node`'s operators do not spell.

Every target emits all of these. Those in `OPTIONAL` exist only on some targets, and
`approx.arithmetic` offers each with a portable second form.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from opsmith.graph.node import Node, Operand

OPTIONAL = {
    "fma": "fused multiply-add",
    "round": "floor, ceil, trunc and rint",
    "half": "conversion between float16 and float32",
    "scale": "multiplying by a power of two, and taking a float's exponent and mantissa",
    "estimate": "1 / sqrt(x) to 14 bits, and exactly at zero and infinity",
}

_available: ContextVar[frozenset[str]] = ContextVar("available")


@contextmanager
def lowering_with(features: frozenset[str]) -> Iterator[None]:
    """Let formulas use these optional primitives."""
    token = _available.set(features)
    try:
        yield
    finally:
        _available.reset(token)


def target_has(feature: str) -> bool:
    assert feature in OPTIONAL
    return feature in _available.get()


def alike(*operands: Operand) -> tuple[Node, ...]:
    """The operands as nodes, with numbers in the dtype of the first node among them."""
    model = next(operand for operand in operands if isinstance(operand, Node))
    return tuple(map(model.like, operands))


def select(condition: Node, if_true: Operand, if_false: Operand) -> Node:
    choices = alike(if_true, if_false)
    return Node("select", choices[0].dtype, (condition, *choices))


def rare(condition: Node, if_true: Operand, if_false: Operand) -> Node:
    """`select`, for a condition that ordinary data never meets.

    The hot loop computes only `if_false`, and hands over to a careful loop when the condition
    holds in any lane. Both loops give every lane the same value.
    """
    choices = alike(if_true, if_false)
    return Node("rare", choices[0].dtype, (condition, *choices))


def repeat(
    condition: Callable[..., Node], step: Callable[..., Sequence[Node]], *state: Node
) -> Node:
    """Apply `step` to `state` while `condition` holds, and give the first of the final state.

    Both functions may use only the state that they are given.
    """
    carried = carried_state(state)
    body = (condition(*carried), *step(*carried))
    return Node("repeat", state[0].dtype, (*state, *body), len(state))


def carried_state(state: Sequence[Node]) -> list[Node]:
    """The placeholders through which a `repeat` node's body reads its state."""
    return [Node("carried", start.dtype, attr=position) for position, start in enumerate(state)]


def eager_args(node: Node) -> Sequence[Node]:
    """The arguments that are computed before `node`; it computes the rest itself, if at all."""
    if node.op == "rare":
        return node.args[::2]
    return node.args[: node.attr] if node.op == "repeat" else node.args


def lookup(table: Sequence[float], index: Node, like: Node) -> Node:
    """`table[index % len(table)]` in `like`'s dtype. The length is a power of two."""
    assert index.dtype.itemsize == like.dtype.itemsize and len(table).bit_count() == 1
    return Node("lookup", like.dtype, (index,), tuple(table))


def sqrt(x: Node) -> Node:
    return x.combine("sqrt")


def copysign(magnitude: Operand, sign: Node) -> Node:
    return sign.like(magnitude).combine("copysign", sign)


def at_most(x: Node, limit: Operand) -> Node:
    """`x`, capped. NaN in `x` passes, and this is one instruction on x86."""
    return select(x > limit, limit, x)


def at_least(x: Node, limit: Operand) -> Node:
    return select(x < limit, limit, x)


def is_nan(x: Node) -> Node:
    return x.differs(x)


def is_finite(x: Node) -> Node:
    return abs(x) < math.inf


def is_infinite(x: Node) -> Node:
    return abs(x).equals(math.inf)


def sign_bit(x: Node) -> Node:
    return x.bits < 0


def flip_sign(x: Node, source: Node) -> Node:
    """`x`, negated where the top bit of the integer `source` is set."""
    top_bit = 1 << 8 * x.dtype.itemsize - 1
    return (x.bits ^ (source & top_bit)).view(x.dtype)
