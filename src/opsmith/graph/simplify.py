"""Rewrites of primitive graphs. Each keeps every bit: NaN, infinities and signed zeros too."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsmith.graph.node import Node, const, rewrite

_FOLDS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "abs": abs,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "eq": operator.eq,
    "lt": operator.lt,
    "le": operator.le,
}


def simplify(roots: Sequence[Node]) -> tuple[Node, ...]:
    """Fold constants and drop work that changes nothing. Interning has merged the repeats."""
    with np.errstate(all="ignore"):
        return rewrite(roots, _simplified)


def _simplified(node: Node, args: tuple[Node, ...]) -> Node:
    op, dtype = node.op, node.dtype
    if op in _FOLDS and all(arg.op == "const" for arg in args):
        return const(_FOLDS[op](*(arg.dtype.type(arg.value) for arg in args)), dtype)
    match op, args:
        case "bitcast" | "convert", (x,) if x.dtype == dtype:
            return x
        case "bitcast", (x,) if x.op == "bitcast" and x.args[0].dtype == dtype:
            return x.args[0]
        case "neg", (x,) if x.op == "neg":
            return x.args[0]
        case "abs", (x,) if x.op in ("abs", "neg"):
            return abs(x.args[0])
        case "select" | "rare", (condition, if_true, if_false):
            if condition.op == "const" or if_true is if_false:
                return if_true if condition.value else if_false
        case "mul" | "div", (x, y) if y.value == 1:
            return x
        case "mul", (x, y) if x.value == 1:
            return y
        case "div", (x, y) if _has_exact_reciprocal(y):
            return x * (1 / float(y.value))
        case "and" | "or", (x, y) if dtype.kind == "b" and "const" in (x.op, y.op):
            known, other = (x, y) if x.op == "const" else (y, x)
            return other if known.value == (op == "and") else known
    return node if args == node.args else Node(op, dtype, args, node.attr)


def _has_exact_reciprocal(x: Node) -> bool:
    if x.op != "const" or x.dtype.kind != "f":
        return False
    fraction, exponent = math.frexp(x.value)
    return abs(fraction) == 0.5 and abs(exponent) < x.format.max_exponent
