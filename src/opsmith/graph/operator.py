"""What `call` and `library` nodes refer to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from opsmith.graph.node import Node
from opsmith.graph.primitives import select


@dataclass(frozen=True, eq=False)
class Operator:
    """An elementwise function with one result, which kernels compute.

    `formula` takes primitive nodes in their working dtypes, so it sees a float16 as a float32,
    and the true dtype after them if it `takes_dtype`. `is_costly` marks work worth computing
    once for a small operand, not once for each element that it is broadcast to.
    """

    name: str
    formula: Callable[..., Node]
    is_costly: bool = False
    takes_dtype: bool = False

    def __str__(self) -> str:
        return self.name


class Library(NamedTuple):
    """A function that runs between kernels, on whole arrays.

    Its `library` node stands for the call, and a `result` node for each array that it returns.
    """

    function: Callable[..., Any]
    result_count: int

    def __str__(self) -> str:
        return self.function.__name__.lstrip("_")


# `like` lends only its shape.
BROADCAST = Operator("broadcast", lambda value, like: value)
WHERE = Operator("where", select)
