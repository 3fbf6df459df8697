"""NumPy's comparisons, and its logical and bitwise ufuncs."""

import operator
from collections.abc import Callable

import numpy as np

from opsmith.graph.dtypes import BOOL, INT64, UINT8, UINT64, unsigned
from opsmith.graph.node import Node
from opsmith.graph.primitives import at_most, select
from opsmith.operators.define import Formula, ufunc


def _comparison(compare: Callable[[Node, Node], Node]) -> Formula:
    """No dtype holds both int64 and uint64, so NumPy has loops that compare one of each."""

    def formula(a: Node, b: Node) -> Node:
        if a.dtype == b.dtype:
            return compare(a, b)
        is_negative = (a if a.dtype == INT64 else b) < 0
        signs = (x if x.dtype == INT64 else x.view(INT64).like(0) for x in (a, b))
        return select(is_negative, compare(*signs), compare(a.view(UINT64), b.view(UINT64)))

    return formula


def _truth(x: Node) -> Node:
    return x if x.dtype == BOOL else x.differs(0)


def _shift(shift: Callable[[Node, Node], Node], keeps_sign: bool) -> Formula:
    """A count that is negative or too large shifts every bit out."""

    def formula(x: Node, count: Node) -> Node:
        last, distance = 8 * x.dtype.itemsize - 1, count.view(unsigned(x.dtype))
        shifted = shift(x, at_most(distance, last).view(x.dtype))
        return (
            shifted if keeps_sign and x.dtype.kind == "i" else select(distance > last, 0, shifted)
        )

    return formula


equal = ufunc(np.equal, _comparison(Node.equals))
not_equal = ufunc(np.not_equal, _comparison(Node.differs))
less = ufunc(np.less, _comparison(operator.lt))
less_equal = ufunc(np.less_equal, _comparison(operator.le))
greater = ufunc(np.greater, _comparison(operator.gt))
greater_equal = ufunc(np.greater_equal, _comparison(operator.ge))

logical_and = ufunc(np.logical_and, lambda a, b: _truth(a) & _truth(b))
logical_or = ufunc(np.logical_or, lambda a, b: _truth(a) | _truth(b))
logical_xor = ufunc(np.logical_xor, lambda a, b: _truth(a) ^ _truth(b))
logical_not = ufunc(np.logical_not, lambda x: ~_truth(x))

bitwise_and = ufunc(np.bitwise_and, operator.and_)
bitwise_or = ufunc(np.bitwise_or, operator.or_)
bitwise_xor = ufunc(np.bitwise_xor, operator.xor)
invert = ufunc(np.invert, operator.invert)
left_shift = ufunc(np.left_shift, _shift(operator.lshift, keeps_sign=False))
right_shift = ufunc(np.right_shift, _shift(operator.rshift, keeps_sign=True))
bitwise_count = ufunc(np.bitwise_count, lambda x: abs(x).combine("popcount").to(UINT8))
